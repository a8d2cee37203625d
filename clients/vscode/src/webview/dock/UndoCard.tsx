import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { UndoScope } from "../../shared/bridge";
import type { UndoPreview } from "../../shared/wire";
import { focusBox, moveFocus } from "../focus";
import { request } from "../host";
import { Button, Icon } from "../parts";
import { undoScope } from "../store";
import { Diff } from "../thread/Diff";

const MOST_DIFFS = 20;

type Rollback = Exclude<UndoScope, "redo">;

function perform(scope: UndoScope, dryRun: boolean): Promise<UndoPreview | undefined> {
  return scope === "redo" ? request("redo", { dryRun }) : request("rollback", { ...scope, dryRun });
}

function close(): void {
  undoScope.value = null;
  focusBox();
}

/** What an undo or a redo would do, before it does it. */
export function UndoCard() {
  const scope = undoScope.value;
  const [shown, setShown] = useState<{ scope: UndoScope; preview: UndoPreview }>();
  const [applying, setApplying] = useState(false);
  const card = useRef<HTMLElement>(null);

  useEffect(() => {
    if (!scope) return setShown(undefined);
    void perform(scope, true).then((preview) => {
      if (undoScope.value !== scope) return;
      if (preview) setShown({ scope, preview });
      else undoScope.value = null;
    });
  }, [scope]);
  useLayoutEffect(() => moveFocus(card.current), [Boolean(scope && shown)]);

  if (!scope || !shown) return null;
  const { summary, files, conflicts, reverted } = shown.preview;
  const [headline, ...lines] = summary.split("\n");
  const later = [...new Set(conflicts.flatMap((conflict) => conflict.later))];
  const changesNothing =
    !files.length && !reverted.length && scope !== "redo" && !scope.dimensions?.includes("conversation");
  const ready = shown.scope === scope && !applying && !conflicts.length && !changesNothing;

  async function apply(scope: UndoScope): Promise<void> {
    setApplying(true);
    // The agent may have gone on since the preview, and no step is undone that the user has not seen listed.
    const latest = await perform(scope, true);
    const preview = latest?.reverted.join() === reverted.join() ? await perform(scope, false) : latest;
    setApplying(false);
    if (preview?.applied) close();
    else if (preview) setShown({ scope, preview });
  }

  return (
    <section
      ref={card}
      class={`card banner preview ${conflicts.length ? "asks" : ""}`}
      aria-label="Undo preview"
      tabIndex={-1}
      onKeyDown={(event) => {
        if (event.key === "Escape") close();
        if (event.key === "Enter" && event.target === card.current && ready) void apply(scope);
      }}
    >
      <div class="note">
        <Icon name={conflicts.length ? "warning" : scope === "redo" ? "redo" : "discard"} />
        <strong class="plain">{headline}</strong>
      </div>
      <div class="scrolls">
        {lines.length > 0 && <div class="plain">{lines.map((line) => line.trim()).join("\n")}</div>}
        {files.slice(0, MOST_DIFFS).map(({ path, diff }) => (
          <details key={path} open={files.length <= 3}>
            <summary>{path}</summary>
            <Diff text={diff} />
          </details>
        ))}
      </div>
      {scope !== "redo" && <Options scope={scope} />}
      <div class="buttons">
        {scope !== "redo" && conflicts.length > 0 && conflicts.every((conflict) => conflict.later.length) ? (
          <Button
            label={`Preview with ${later.join(", ")}`}
            look="primary"
            onClick={() => (undoScope.value = { ...scope, also: [...(scope.also ?? []), ...later] })}
          />
        ) : (
          <Button
            label={scope === "redo" ? "Redo" : "Undo"}
            look="primary"
            title="Enter"
            disabled={!ready}
            onClick={() => apply(scope)}
          />
        )}
        <Button label="Cancel" title="Esc" onClick={close} />
      </div>
    </section>
  );
}

function Options({ scope }: { scope: Rollback }) {
  const option = (label: string, checked: boolean, change: Partial<Rollback>) => (
    <label>
      <input type="checkbox" checked={checked} onChange={() => (undoScope.value = { ...scope, ...change })} />
      {label}
    </label>
  );
  const since = scope.mode === "since";
  const forgets = scope.dimensions?.includes("conversation") ?? false;
  return (
    <div class="buttons">
      {option("All steps since", since, { mode: since ? "only" : "since" })}
      {option("Conversation too", forgets, { dimensions: forgets ? ["files"] : ["files", "conversation"] })}
    </div>
  );
}
