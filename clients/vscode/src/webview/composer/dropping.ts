/** Pasted and dropped files as attachments. */
import type { AttachmentParams } from "../../shared/wire";
import { attempt, call } from "../host";
import { attach } from "./draft";

/** As base64, this much fits in one frame of the protocol. */
const LARGEST_FILE_MB = 10;

export function onPaste(event: ClipboardEvent): void {
  // Copied cells and rich text come with a picture of themselves, which is not what the user means.
  if (!event.clipboardData?.files.length || event.clipboardData.types.includes("text/rtf")) return;
  event.preventDefault();
  void attachFrom(event.clipboardData);
}

export function takesFiles(event: DragEvent): boolean {
  const takes = event.dataTransfer?.types.some((type) => type === "Files" || type.endsWith("uri-list")) ?? false;
  if (takes) {
    event.preventDefault();
    event.stopPropagation(); // Or VS Code takes the drag over, to open the file.
  }
  return takes;
}

export function onDrop(event: DragEvent): void {
  if (takesFiles(event) && event.dataTransfer) void attachFrom(event.dataTransfer);
}

async function attachFrom(transfer: DataTransfer): Promise<void> {
  const files = [...transfer.files];
  const list = transfer.getData("application/vnd.code.uri-list") || transfer.getData("text/uri-list");
  const uris = list.split(/\r?\n/).filter((line) => line && !line.startsWith("#"));
  attach((await attempt(files.length ? Promise.all(files.map(read)) : call("attachUris", uris))) ?? []);
}

async function read(file: File): Promise<AttachmentParams> {
  if (file.size > LARGEST_FILE_MB * 1024 * 1024) {
    throw new Error(`${file.name} is over ${LARGEST_FILE_MB} MB. Name its path in your message instead.`);
  }
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    reader.onload = resolve;
    reader.onerror = () => reject(new Error(`${file.name} could not be read. Attach a file, not a folder.`));
    reader.readAsDataURL(file);
  });
  const data = (reader.result as string).replace(/^[^,]*,?/, "");
  return { kind: /^image\/(png|jpeg|gif|webp)$/.test(file.type) ? "image" : "file", name: file.name, data };
}
