import * as vscode from "vscode";
import type { Calls, ToHost, ToSidebar } from "../shared/bridge";
import type { Change } from "../shared/mirror";
import { attachmentLabel, count, messageOf } from "../shared/text";
import { whereabouts } from "./editor";
import { log } from "./log";
import { page } from "./page";
import type { Session } from "./session";
import { needsKey, setting } from "./settings";
import { SidebarCalls } from "./sidebarCalls";

const SIDEBAR = "midcourse.chat";
const BATCH_MS = 30;

/** Keeps the webview told of the session, and answers its calls. */
export class Sidebar implements vscode.WebviewViewProvider {
  private view: vscode.WebviewView | undefined;
  private listening = false;
  private waiting: ToSidebar[] = [];
  private batch: Change[] = [];
  private timer: NodeJS.Timeout | undefined;
  private needsKey = false;
  private lastSurroundings = "";
  private readonly calls: SidebarCalls;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly session: Session,
  ) {
    this.calls = new SidebarCalls(session);
    const sendSurroundings = () => this.sendSurroundings();
    context.subscriptions.push(
      vscode.window.registerWebviewViewProvider(SIDEBAR, this, { webviewOptions: { retainContextWhenHidden: true } }),
      session.onReplace(() => this.sendView()),
      session.onChange((changes) => this.forward(changes)),
      session.connection.onLink(() => void this.sendLink()),
      vscode.window.onDidChangeActiveTextEditor(sendSurroundings),
      vscode.window.onDidChangeTextEditorSelection(sendSurroundings),
      vscode.workspace.onDidChangeConfiguration(sendSurroundings),
    );
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const assets = vscode.Uri.joinPath(this.context.extensionUri, "dist");
    this.view = view;
    view.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [assets] };
    view.webview.html = page(view.webview, assets);
    view.webview.onDidReceiveMessage((message: ToHost) => void this.receive(message));
    view.onDidChangeVisibility(() => this.sendView());
    view.onDidDispose(() => {
      this.view = undefined;
      this.listening = false;
      this.calls.releaseHolds();
    });
    this.session.connection.wake();
  }

  /**
   * Bring the sidebar into view, and give it `message` as soon as it can take it. One that is in view takes the focus
   * itself: VS Code would hand it over in stages, and the last could pull the user back from wherever they went next.
   */
  async show(message: ToSidebar): Promise<void> {
    if (!this.view?.visible) await vscode.commands.executeCommand(`${SIDEBAR}.focus`);
    if (this.listening) this.post(message);
    else this.waiting.push(message);
  }

  private async receive(message: ToHost): Promise<void> {
    if (message.type === "ready") {
      this.listening = true;
      this.lastSurroundings = "";
      this.calls.releaseHolds();
      this.sendView();
      await this.sendLink();
      for (const each of this.waiting.splice(0)) this.post(each);
      return;
    }
    const { id, name, args } = message;
    try {
      const calls: Record<keyof Calls, (...args: never[]) => Promise<unknown>> = this.calls;
      this.post({ type: "answer", id, result: await calls[name](...(args as never[])) });
    } catch (error) {
      log.warn(messageOf(error));
      this.post({ type: "answer", id, error: messageOf(error) });
    }
  }

  /** A hidden sidebar gets no changes, and the whole view when it is shown again. */
  private forward(changes: Change[]): void {
    this.showBadge();
    if (!this.view?.visible) return;
    for (const change of changes) this.batch.push(change);
    this.timer ??= setTimeout(() => this.flush(), BATCH_MS);
  }

  private flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.batch.length) this.post({ type: "changes", changes: this.batch.splice(0) });
  }

  private sendView(): void {
    this.batch = [];
    this.showBadge();
    if (this.view?.visible && this.session.mirror) this.post({ type: "view", view: this.session.mirror.view() });
  }

  private async sendLink(): Promise<void> {
    this.post({ type: "link", link: this.session.connection.link });
    this.needsKey = await needsKey(this.context.secrets);
    this.sendSurroundings();
  }

  private sendSurroundings(): void {
    if (!this.listening) return;
    const place = setting("shareEditor") ? whereabouts() : undefined;
    const surroundings = {
      enter: setting("enter"),
      editor: place ? attachmentLabel(place.kind === "cursor" ? { ...place, startLine: null } : place) : null,
      needsKey: this.needsKey,
    };
    const text = JSON.stringify(surroundings);
    if (text !== this.lastSurroundings) this.post({ type: "surroundings", surroundings });
    this.lastSurroundings = text;
  }

  private showBadge(): void {
    const value = this.session.mirror?.lists.approvals.size ?? 0;
    if (this.view && value !== (this.view.badge?.value ?? 0)) {
      this.view.badge = { value, tooltip: `${count(value, "question")} waiting` };
    }
  }

  /** Changes go first, so that an answer never overtakes what its request caused. */
  private post(message: ToSidebar): void {
    if (message.type !== "changes") this.flush();
    if (this.listening) void this.view?.webview.postMessage(message);
  }
}
