import * as vscode from "vscode";
import type { Calls, FileMatch, Message, Method, Verb } from "../shared/bridge";
import type { Accepted, AttachmentParams, HoldParams } from "../shared/wire";
import { fileAttachment, openReference, whereabouts } from "./editor";
import { FileSearch } from "./fileSearch";
import type { Session } from "./session";

const WORKBENCH_COMMANDS: Record<string, string> = {
  manageTrust: "workbench.trust.manage",
  openFolder: "workbench.action.files.openFolder",
};

/** What the host does on the sidebar's word. */
export class SidebarCalls implements Calls {
  private readonly files = new FileSearch();
  private readonly holds = new Set<string>();

  constructor(private readonly session: Session) {}

  request(method: Method, params: object): Promise<unknown> {
    if (method === "queue/hold") this.holds.add((params as HoldParams).messageId);
    return this.session.request(method, params);
  }

  /** An edit that was open when its page went away would hold the queue for good. */
  releaseHolds(): void {
    for (const messageId of this.holds) {
      if (!this.session.mirror?.lists.queue.get(messageId)?.held) continue;
      this.session.request("queue/hold", { messageId, held: false }).catch(() => undefined);
    }
    this.holds.clear();
  }

  say(verb: Verb, message: Message, withEditor: boolean): Promise<Accepted> {
    const attachments = message.attachments ?? [];
    const place = withEditor ? whereabouts() : undefined;
    const isNews = place && !attachments.some((each) => each.kind === place.kind && each.startLine === place.startLine);
    return this.session.say(verb, { ...message, attachments: isNews ? [...attachments, place] : attachments });
  }

  async command(name: string, argument?: unknown): Promise<void> {
    await vscode.commands.executeCommand(WORKBENCH_COMMANDS[name] ?? `midcourse.${name}`, argument ?? undefined);
  }

  async openFile(reference: string): Promise<void> {
    await openReference((await this.session.loaded()).fields.workspace, reference);
  }

  findFiles(query: string): Promise<FileMatch[]> {
    return this.files.find(query);
  }

  attachUris(uris: string[]): Promise<AttachmentParams[]> {
    return Promise.resolve(uris.map((uri) => fileAttachment(vscode.Uri.parse(uri))));
  }
}
