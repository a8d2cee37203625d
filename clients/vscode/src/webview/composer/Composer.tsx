import { computed } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import { attachmentLabel } from "../../shared/text";
import type { AttachmentParams } from "../../shared/wire";
import { isWorking } from "../dock/Panels";
import { box, focusBox } from "../focus";
import { command } from "../host";
import { ALT, Button, Icon, IconButton, isSubmit } from "../parts";
import { byId, isActive, surroundings, watched } from "../store";
import { attachments, detach, popNewest, sending, submit, text, withEditor } from "./draft";
import { attachFrom } from "./dropping";
import { closeMention, lookUpMention, mention, mentionKey, Mentions } from "./mentions";

const isEmpty = computed(() => !text.value.trim());
/** The sub-agent that is being watched, while it can still be steered. */
const addressee = computed(() => (isWorking(byId("agents").get(watched.value)) ? watched.value : undefined));
const steerKey = computed(() => (surroundings.value.enter === "steer" || addressee.value ? "Enter" : `${ALT}Enter`));
const queueKey = computed(() => (steerKey.value === "Enter" ? `${ALT}Enter` : "Enter"));

const placeholder = computed(() => {
  if (!isActive.value) return "Describe a task";
  const steers = `${steerKey.value} steers${addressee.value ? ` agent ${addressee.value}` : ""}`;
  const queues = `${queueKey.value} queues`;
  return (steerKey.value === "Enter" ? [steers, queues] : [queues, steers]).join(" · ");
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
    else if (event.altKey === (steerKey.value !== "Enter")) void steer();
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

function onPaste(event: ClipboardEvent): void {
  // Copied cells and rich text come with a picture of themselves, which is not what the user means.
  if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/rtf")) return;
  event.preventDefault();
  void attachFrom(event.clipboardData);
}

function takesFiles(event: DragEvent): boolean {
  const takes = event.dataTransfer?.types.some((type) => type === "Files" || type.endsWith("uri-list")) ?? false;
  if (takes) {
    event.preventDefault();
    event.stopPropagation(); // Or VS Code takes the drag over, to open the file.
  }
  return takes;
}

export function Composer() {
  useLayoutEffect(focusBox, []);
  return (
    <div
      class="composer"
      onDragEnter={takesFiles}
      onDragOver={takesFiles}
      onDrop={(event) => takesFiles(event) && event.dataTransfer && void attachFrom(event.dataTransfer)}
    >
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

function Attachments() {
  const { editor } = surroundings.value;
  return (
    <div class="chips">
      {editor && (
        <button
          type="button"
          class="chip editor"
          aria-pressed={withEditor.value}
          title={
            withEditor.value
              ? "Your place in this file goes with the message. Click to leave it out."
              : "Click to send your place in this file."
          }
          onClick={() => (withEditor.value = !withEditor.value)}
        >
          <Icon name={withEditor.value ? "eye" : "eye-closed"} />
          <span class="clip">{editor}</span>
        </button>
      )}
      {attachments.value.map((attachment, index) => (
        <Chip key={index} attachment={attachment} />
      ))}
    </div>
  );
}

function Chip({ attachment }: { attachment: AttachmentParams }) {
  const { kind, data, path } = attachment;
  const label = attachmentLabel(attachment);
  return (
    <span class="chip" title={path ?? label}>
      {kind === "image" && data ? (
        <img alt="" src={`data:image/png;base64,${data}`} />
      ) : (
        <Icon name={kind === "file" ? "file" : "selection"} />
      )}
      <span class="clip">{label}</span>
      <IconButton icon="close" label={`Remove ${label}`} onClick={() => detach([attachment])} />
    </span>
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
