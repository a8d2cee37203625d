import { attachmentLabel } from "../../shared/text";
import type { AttachmentParams } from "../../shared/wire";
import { Icon, IconButton } from "../parts";
import { surroundings } from "../store";
import { attachments, detach, withEditor } from "./draft";

export function Attachments() {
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
