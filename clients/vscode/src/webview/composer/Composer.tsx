import { computed } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { box, focusBox } from "../focus";
import { command } from "../host";
import { ALT, isSubmit, keyFor } from "../keys";
import { Button, IconButton } from "../parts";
import { byId, isActive, isWorking, surroundings, watched } from "../store";
import { Attachments } from "./Attachments";
import { popNewest, sending, submit, text } from "./draft";
import { onDrop, onPaste, takesFiles } from "./dropping";
import { closeMention, lookUpMention, mention, mentionKey, Mentions } from "./mentions";

const isEmpty = computed(() => !text.value.trim());
/** The sub-agent that is being watched, while it can still be steered. */
const addressee = computed(() => (isWorking(byId("agents").get(watched.value)) ? watched.value : undefined));
const enter = computed(() => (addressee.value ? "steer" : surroundings.value.enter));
const steerKey = computed(() => keyFor("steer", enter.value));
const queueKey = computed(() => keyFor("queue", enter.value));

const placeholder = computed(() => {
  if (!isActive.value) return "Describe a task";
  const steers = `${steerKey.value} steers${addressee.value ? ` agent ${addressee.value}` : ""}`;
  const queues = `${queueKey.value} queues`;
  return (enter.value === "steer" ? [steers, queues] : [queues, steers]).join(" · ");
});

function steer(urgency: "now" | "step" = "now"): Promise<void> {
  return isActive.value ? submit("steer", { urgency, agentId: addressee.value }) : submit("send");
}

function onKeyDown(event: KeyboardEvent): void {
  if (event.isComposing) return;
  if (mentionKey(event)) {
    // The list of files took it.
  } else if (isSubmit(event)) {
    closeMention();
    if (event.shiftKey) void steer("step");
    else if (event.altKey === (enter.value === "queue")) void steer();
    else void submit("send");
  } else if (event.key === "Escape" && isEmpty.value && !event.repeat && byId("queue").size) {
    void popNewest();
  } else if (event.key === "ArrowUp" && !text.value) {
    document.querySelector<HTMLElement>(".queue li:last-child .toggle")?.focus();
  } else {
    return;
  }
  event.preventDefault();
  event.stopPropagation();
}

export function Composer() {
  useLayoutEffect(focusBox, []);
  return (
    <div class="composer" onDragEnter={takesFiles} onDragOver={takesFiles} onDrop={onDrop}>
      <Mentions />
      <Attachments />
      <Box />
      <Toolbar />
    </div>
  );
}

function Box() {
  return (
    <textarea
      ref={box}
      aria-label="Message"
      aria-controls="mentions"
      aria-activedescendant={mention.value ? `mention-${mention.value.chosen}` : undefined}
      placeholder={placeholder.value}
      value={text.value}
      onInput={(event) => {
        text.value = event.currentTarget.value;
        void lookUpMention();
      }}
      onKeyDown={onKeyDown}
      onPaste={onPaste}
      onBlur={closeMention}
    />
  );
}

function Toolbar() {
  const disabled = isEmpty.value;
  const lookOf = (key: string) => (key === "Enter" ? "primary" : "secondary");
  const afterClick = (sent: Promise<void>) => {
    focusBox();
    return sent;
  };
  const send = () => afterClick(submit("send"));
  return (
    <div class="row toolbar">
      <IconButton icon="attach" label="Attach a file" onClick={() => command("attachFile")} />
      <span class="grow dim small clip">{sending.value.length > 0 && <span class="late">Sending…</span>}</span>
      {isActive.value ? (
        <>
          <IconButton
            icon="debug-step-over"
            label={`Steer after the current step (Shift+${ALT}Enter)`}
            disabled={disabled}
            onClick={() => afterClick(steer("step"))}
          />
          <Button
            label="Steer"
            look={lookOf(steerKey.value)}
            title={`Correct the running task now (${steerKey.value})`}
            disabled={disabled}
            onClick={() => afterClick(steer())}
          />
          <Button
            label="Queue"
            look={lookOf(queueKey.value)}
            title={`Run it after this task (${queueKey.value})`}
            disabled={disabled}
            onClick={send}
          />
        </>
      ) : (
        <Button label="Start" look="primary" title="Enter" disabled={disabled} onClick={send} />
      )}
    </div>
  );
}
