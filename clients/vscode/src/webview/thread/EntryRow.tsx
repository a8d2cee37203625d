import { memo } from "preact/compat";
import { useState } from "preact/hooks";
import type { Directive, Entry, Finding, Step } from "../../shared/wire";
import { Remedies } from "../advice";
import { Button, Icon, Toggle } from "../parts";
import { status, undoScope } from "../store";
import { FindingCard } from "./FindingCard";
import { Markdown } from "./Markdown";
import { Steer, Task } from "./Spoken";
import { StepRow } from "./StepRow";

interface Props {
  entry: Entry;
  step: Step | undefined;
  finding: Finding | undefined;
  directive: Directive | undefined;
  isLast: boolean;
  offersRedo: boolean;
}

export const EntryRow = memo(({ entry, step, finding, directive, isLast, offersRedo }: Props) => {
  switch (entry.kind) {
    case "task":
      return <Task entry={entry} />;
    case "steer":
      return <Steer entry={entry} directive={directive} />;
    case "step":
      return step ? <StepRow step={step} /> : null;
    case "finding":
      return finding && finding.state !== "flagged" ? <FindingCard finding={finding} /> : null;
    case "thinking":
      return <Thinking entry={entry} isLast={isLast} />;
    case "reply":
      return (
        <div class="reply">
          <Markdown text={entry.text} />
          {entry.note && <div class="dim small">{entry.note}</div>}
        </div>
      );
    case "report":
      return <Report text={entry.text} isLast={isLast} />;
    case "undo":
      return (
        <div class="note undo">
          <Icon name="discard" />
          <div class="plain grow">{entry.text}</div>
          {offersRedo && <Button look="quiet" icon="redo" label="Redo" onClick={() => (undoScope.value = "redo")} />}
        </div>
      );
    case "error":
      return (
        <div class="card error">
          <div class="plain">{entry.text}</div>
          <Remedies message={entry.text} />
        </div>
      );
    case "notice":
      return (
        <div class="note dim">
          <Icon name="info" />
          <div class="plain">{entry.text}</div>
        </div>
      );
  }
});

/** Open while it streams, since a user cannot steer what they cannot see. */
function Thinking({ entry, isLast }: { entry: Entry; isLast: boolean }) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? isLast;
  return (
    <div class="thinking dim">
      <div class="row">
        <Toggle open={open} onToggle={setChosen} icon="lightbulb">
          <span class="clip">{open ? "Thinking" : entry.text.slice(0, 200).replaceAll("**", "")}</span>
        </Toggle>
      </div>
      {open && <Markdown text={entry.text} />}
    </div>
  );
}

/** The text is a headline, then headings with indented lines under them. Only the report of a pause opens by itself. */
function Report({ text, isLast }: { text: string; isLast: boolean }) {
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? (isLast && status.value === "paused");
  const [headline, ...lines] = text.split("\n");
  return (
    <section class={`report ${open ? "card" : ""}`} aria-label="Progress report">
      <div class="row">
        <Toggle open={open} onToggle={setChosen} icon="checklist">
          {open ? <strong class="plain">{headline}</strong> : <span class="clip dim">{headline}</span>}
        </Toggle>
      </div>
      {open &&
        lines.map((line, index) => (
          <div key={index} class={line.startsWith(" ") ? "item" : "heading dim"}>
            {line.startsWith(" ") ? line.trim() : line.replace(/:$/, "")}
          </div>
        ))}
    </section>
  );
}
