/** Pasted and dropped files as attachments. */
import type { AttachmentParams } from "../../shared/wire";
import { attempt, call } from "../host";
import { attach } from "./draft";

/** As base64, this much fits in one frame of the protocol. */
const LARGEST_FILE_MB = 10;

export async function attachFrom(transfer: DataTransfer): Promise<void> {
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
