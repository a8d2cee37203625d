/** The sidebar's line to the extension host. */
import { signal } from "@preact/signals";
import type { Calls, Method, Params, Result, ToHost, ToSidebar } from "../shared/bridge";
import { messageOf } from "../shared/text";

declare function acquireVsCodeApi(): {
  postMessage(message: ToHost): void;
  getState(): unknown;
  setState(state: unknown): void;
};

export const vscode = acquireVsCodeApi();

/** Why the last action failed. */
export const problem = signal<string | null>(null);

const unanswered = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
// Not from 0, as the answer to a call by the page's last life may still come.
let lastId = Date.now();

export function call<Name extends keyof Calls>(name: Name, ...args: Parameters<Calls[Name]>): ReturnType<Calls[Name]> {
  return new Promise((resolve, reject) => {
    unanswered.set(++lastId, { resolve, reject });
    vscode.postMessage({ type: "call", id: lastId, name, args });
  }) as ReturnType<Calls[Name]>;
}

export function answered({ id, result, error }: Extract<ToSidebar, { type: "answer" }>): void {
  if (error === undefined) unanswered.get(id)?.resolve(result);
  else unanswered.get(id)?.reject(new Error(error));
  unanswered.delete(id);
}

/** Shows a failure above the box, and gives undefined for it. */
export async function attempt<Value>(work: Promise<Value>): Promise<Value | undefined> {
  problem.value = null;
  try {
    return await work;
  } catch (error) {
    problem.value = messageOf(error);
    return undefined;
  }
}

export function request<M extends Method>(method: M, params: Params<M>): Promise<Result<M> | undefined> {
  return attempt(call("request", method, params) as Promise<Result<M>>);
}

export function openFile(reference: string): Promise<void> {
  return attempt(call("openFile", reference));
}

export function command(name: string, argument?: unknown): Promise<void> {
  return attempt(call("command", name, argument));
}
