import { computed, signal } from "@preact/signals";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { count } from "../../shared/text";
import type { QueueItem } from "../../shared/wire";
import { putBack } from "../composer/draft";
import { focusBox } from "../focus";
import { request } from "../host";
import { Button, Icon, IconButton, InlineEditor, Panel } from "../parts";
import { fields, isActive, list } from "../store";

const PAGE = 100;
const KEYS = "Click or Enter to edit. Drag or Alt+Up and Alt+Down to move. Alt+Enter to send now. Delete to remove.";

const pauseReason = computed(() => (fields.value?.queuePaused ? (fields.value.queuePauseReason ?? "") : null));
const drag = signal<{ id: string; from: number; over: number } | null>(null);
/** The item that takes the focus when it is next drawn: moving a row or closing its editor drops the focus. */
let refocus: string | undefined;

export function Queue() {
  const items = list("queue");
  const [shown, setShown] = useState(PAGE);
  const paused = pauseReason.value !== null;
  if (!items.length) return null;
  const pause = <IconButton icon="debug-pause" label="Pause queue" onClick={() => request("queue/pause", {})} />;
  return (
    <Panel
      title="Queue"
      summary={`${count(items.length, "task")}${paused ? ", paused" : ""}`}
      startsOpen
      actions={!paused && pause}
    >
      {paused && (
        <div class="card asks paused" role="status">
          <span class="grow">
            <strong>The queue is paused.</strong> {pauseReason.value}
          </span>
          <Button label="Resume Queue" onClick={() => request("queue/resume", {})} />
        </div>
      )}
      <ol class="queue">
        {items.slice(0, shown).map((item, index) => (
          <Item key={item.id} item={item} index={index} last={items.length - 1} />
        ))}
      </ol>
      {items.length > shown && <Button look="quiet" label="Show more" onClick={() => setShown(shown + PAGE)} />}
    </Panel>
  );
}

function Item({ item, index, last }: { item: QueueItem; index: number; last: number }) {
  const messageId = item.id;
  const [editing, setEditing] = useState(false);
  const row = useRef<HTMLLIElement>(null);
  const unsaved = useRef("");
  const focusRow = (element?: Element | null) => element?.querySelector<HTMLElement>(".toggle")?.focus();

  useLayoutEffect(() => {
    if (refocus !== messageId || editing) return;
    refocus = undefined;
    focusRow(row.current);
  }, [index, editing]);

  // If the editor goes away while it is open, its words go to the box and its hold ends.
  useEffect(
    () => () => {
      if (!unsaved.current) return;
      if (unsaved.current !== item.text) putBack(unsaved.current, []);
      if (list("queue").some((each) => each.id === messageId)) void request("queue/hold", { messageId, held: false });
    },
    [item.text],
  );

  async function edit(): Promise<void> {
    if (!(await request("queue/hold", { messageId, held: true }))) return;
    unsaved.current = item.text;
    setEditing(true);
  }

  async function endEdit(text?: string): Promise<void> {
    const typed = unsaved.current;
    unsaved.current = "";
    refocus = messageId;
    const ending = text
      ? request("queue/edit", { messageId, text })
      : request("queue/hold", { messageId, held: false });
    if ((await ending) || !text) setEditing(false);
    else if (row.current) unsaved.current = typed;
    else putBack(text, []);
  }

  function moveTo(to: number): void {
    if (to < 0 || to > last) return;
    refocus = messageId;
    void request("queue/move", { messageId, index: to });
  }

  function leave(method: "queue/remove" | "queue/sendNow"): void {
    const neighbour = row.current?.nextElementSibling ?? row.current?.previousElementSibling;
    if (neighbour) focusRow(neighbour);
    else focusBox();
    void request(method, { messageId });
  }

  function onKeyDown(event: KeyboardEvent): void {
    const keys: Record<string, () => void> = {
      ArrowUp: () => focusRow(row.current?.previousElementSibling),
      ArrowDown: () => (index === last ? focusBox() : focusRow(row.current?.nextElementSibling)),
      "Alt+ArrowUp": () => moveTo(index - 1),
      "Alt+ArrowDown": () => moveTo(index + 1),
      "Alt+Enter": () => leave("queue/sendNow"),
      Delete: () => leave("queue/remove"),
      Backspace: () => leave("queue/remove"),
      Escape: focusBox,
    };
    const action = keys[`${event.altKey ? "Alt+" : ""}${event.key}`];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat || event.key.startsWith("Arrow")) action();
  }

  if (editing) {
    return (
      <li ref={row} class="editing">
        <InlineEditor
          label="Queued task"
          text={item.text}
          action="Save"
          onSave={endEdit}
          onCancel={() => endEdit()}
          onInput={(text) => (unsaved.current = text || item.text)}
        />
        <div class="dim small">The queue waits while you edit.</div>
      </li>
    );
  }

  const dragged = drag.value;
  const dropSide = dragged?.over === index && dragged.from !== index && (dragged.from < index ? "after" : "before");
  return (
    <li
      ref={row}
      class={`row reveals ${dropSide ? `drop-${dropSide}` : ""}`}
      draggable
      onDragStart={() => (drag.value = { id: messageId, from: index, over: index })}
      onDragEnd={() => (drag.value = null)}
      onDragOver={(event) => {
        if (!drag.value) return;
        event.preventDefault();
        if (drag.value.over !== index) drag.value = { ...drag.value, over: index };
      }}
      onDrop={() => drag.value && void request("queue/move", { messageId: drag.value.id, index })}
    >
      <button
        type="button"
        class="toggle"
        title={`${item.text}\n\n${KEYS}`}
        onClick={() => void edit()}
        onKeyDown={onKeyDown}
      >
        <Icon name="gripper" />
        <span class="clip title">{item.text}</span>
        {item.attachments.length > 0 && (
          <span class="dim" title={item.attachments.join("\n")}>
            <Icon name="attach" />
          </span>
        )}
        {item.late && <span class="mark">late steer</span>}
        {item.held && <span class="mark">being edited</span>}
      </button>
      <IconButton
        icon={isActive.value ? "milestone" : "play"}
        label={isActive.value ? "Send now, as a steer" : "Run now"}
        onClick={() => leave("queue/sendNow")}
      />
      <IconButton icon="close" label="Remove" onClick={() => leave("queue/remove")} />
    </li>
  );
}
