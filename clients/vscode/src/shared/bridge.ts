/** What the extension host and the sidebar say to each other. */
import type { Change } from "./mirror";
import type { Accepted, AttachmentParams, Requests, RollbackParams, SteerParams, View } from "./wire";

export type Method = keyof Requests;
export type Params<M extends Method> = Omit<Requests[M]["params"], "sessionId">;
export type Result<M extends Method> = Requests[M]["result"];

/** How things stand with the server's process. */
export type Link =
  | { state: "stopped" | "starting" | "restarting" | "ready" | "untrusted" | "noFolder" | "missing" | "installing" }
  | { state: "failed"; message: string };

export type Verb = "send" | "steer";
export type Message = Omit<SteerParams, "sessionId"> & { id: string };

export type UndoScope = Omit<RollbackParams, "sessionId" | "dryRun"> | "redo";

export interface Surroundings {
  enter: "queue" | "steer";
  /** The active file and lines, as they would go with a message. */
  editor: string | null;
  needsKey: boolean;
}

export interface FileMatch {
  label: string;
  path: string;
}

/** What the sidebar can ask of the host. */
export interface Calls {
  request(method: Method, params: object): Promise<unknown>;
  say(verb: Verb, message: Message, withEditor: boolean): Promise<Accepted>;
  command(name: string, argument?: unknown): Promise<void>;
  /** A path in the workspace, with `:LINE` or `#LLINE` after it if wanted. */
  openFile(reference: string): Promise<void>;
  findFiles(query: string): Promise<FileMatch[]>;
  attachUris(uris: string[]): Promise<AttachmentParams[]>;
}

export type ToHost = { type: "ready" } | { type: "call"; id: number; name: keyof Calls; args: unknown[] };

export type ToSidebar =
  | { type: "link"; link: Link }
  | { type: "view"; view: View }
  | { type: "changes"; changes: Change[] }
  | { type: "surroundings"; surroundings: Surroundings }
  | { type: "attach"; attachments: AttachmentParams[] }
  | { type: "previewUndo"; scope: UndoScope }
  | { type: "focus" }
  | { type: "answer"; id: number; result?: unknown; error?: string };
