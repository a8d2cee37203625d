/** What is in the box. It survives a reload, and leaves only when the server has accepted it. */
import { effect, signal } from "@preact/signals";
import type { Message, Verb } from "../../shared/bridge";
import type { AttachmentParams } from "../../shared/wire";
import { attempt, call, request, vscode } from "../host";

const SAVE_DELAY_MS = 150;

interface Saved {
  text: string;
  attachments: AttachmentParams[];
  /** The server's `draft` that the box has had already, and that must not come back once it is deleted. */
  recovered: string | null;
}

const saved = (vscode.getState() as Saved | undefined) ?? { text: "", attachments: [], recovered: null };
export const text = signal(saved.text);
export const attachments = signal(saved.attachments);
const recovered = signal(saved.recovered);
export const withEditor = signal(true);

/** Messages that are still in the box because their answers have not come. */
export const sending = signal<{ typed: string; attachments: AttachmentParams[] }[]>([]);

effect(() => {
  const state: Saved = { text: text.value, attachments: attachments.value, recovered: recovered.value };
  const timer = setTimeout(() => vscode.setState(state), SAVE_DELAY_MS);
  return () => clearTimeout(timer);
});

export function attach(more: AttachmentParams[]): void {
  const known = new Set(attachments.value.map((each) => JSON.stringify(each)));
  attachments.value = [...attachments.value, ...more.filter((each) => !known.has(JSON.stringify(each)))];
}

export function detach(gone: AttachmentParams[]): void {
  attachments.value = attachments.value.filter((each) => !gone.includes(each));
}

export function putBack(words: string, more: AttachmentParams[]): void {
  text.value = text.value.trim() ? `${text.value}\n${words}` : words;
  attach(more);
}

export function recoverDraft(draft: string | null): void {
  if (draft !== null && draft !== recovered.value && !text.value) text.value = draft;
  recovered.value = draft;
}

export async function popNewest(): Promise<void> {
  const popped = await request("queue/pop", {});
  if (!popped) return;
  recovered.value = popped.text;
  putBack(
    popped.text,
    popped.attachments.filter((each) => each.kind !== "cursor"),
  );
}

/** Sends what has been typed since the last message, so a second Enter never repeats one that is on its way. */
export async function submit(verb: Verb, more: Pick<Message, "urgency" | "agentId"> = {}): Promise<void> {
  const sent = {
    typed: sending.value.reduce((rest, each) => rest.replace(each.typed, ""), text.value),
    attachments: attachments.value.filter((one) => !sending.value.some((each) => each.attachments.includes(one))),
  };
  if (!sent.typed.trim()) return;
  sending.value = [...sending.value, sent];
  const message = { id: crypto.randomUUID(), text: sent.typed, attachments: sent.attachments, ...more };
  if (await attempt(call("say", verb, message, withEditor.value))) {
    text.value = text.value.replace(sent.typed, "");
    detach(sent.attachments);
  }
  sending.value = sending.value.filter((each) => each !== sent);
}
