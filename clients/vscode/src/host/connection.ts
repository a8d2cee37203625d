import * as vscode from "vscode";
import type { Link } from "../shared/bridge";
import { messageOf } from "../shared/text";
import type { Update } from "../shared/wire";
import { findServer, installServer } from "./install";
import { log } from "./log";
import { Server } from "./server";
import { initializationOptions } from "./settings";

const MOST_CRASHES = 3;
const CRASH_WINDOW_MS = 60_000;

const NOT_STARTED: Partial<Record<Link["state"], string>> = {
  untrusted: "Midcourse starts only in a trusted workspace. Trust this one first.",
  noFolder: "Midcourse works in a folder. Open one first.",
  missing: "The Midcourse server is not installed. Open the Midcourse sidebar to install it.",
};

interface Owner {
  /** Runs on each new server before anything else may use it. */
  prepare(server: Server): Promise<void>;
  updated(update: Update): void;
}

/** Starts the server when it is first needed, and again after a crash. Starts never overlap. */
export class Connection {
  link: Link = { state: "stopped" };
  private readonly linkChanged = new vscode.EventEmitter<Link>();
  readonly onLink = this.linkChanged.event;
  private server: Server | undefined;
  private turn: Promise<void> = Promise.resolve();
  private startWaits = false;
  private crashes: number[] = [];

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly owner: Owner,
  ) {}

  get current(): Server | undefined {
    return this.link.state === "ready" ? this.server : undefined;
  }

  wake(): void {
    if (this.link.state === "stopped") void this.restart();
  }

  async ready(): Promise<Server> {
    this.wake();
    for (let awaited; awaited !== this.turn;) await (awaited = this.turn);
    if (this.current) return this.current;
    throw new Error(this.link.state === "failed" ? this.link.message : NOT_STARTED[this.link.state]);
  }

  /** Several calls in a row share one restart. */
  restart(state: "starting" | "restarting" = "starting"): Promise<void> {
    if (this.startWaits) return this.turn;
    this.startWaits = true;
    return this.inTurn(() => {
      this.startWaits = false;
      return this.start(state);
    });
  }

  install(signal: AbortSignal): Promise<void> {
    return this.inTurn(async () => {
      await this.end();
      this.set({ state: "installing" });
      await installServer(this.context, signal).catch((error) => {
        if (!signal.aborted) throw error;
      });
      await this.start("starting");
    });
  }

  async end(): Promise<void> {
    const server = this.server;
    this.server = undefined;
    await server?.end();
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    return (this.turn = this.turn.then(work).catch((error) => this.fail(messageOf(error))));
  }

  private async start(state: "starting" | "restarting"): Promise<void> {
    this.set({ state });
    await this.end();
    if (!vscode.workspace.isTrusted) return this.set({ state: "untrusted" });
    if (!vscode.workspace.workspaceFolders?.length) return this.set({ state: "noFolder" });
    const command = await findServer(this.context);
    if (!command) return this.set({ state: "missing" });
    log.info(`Starting ${command} serve`);
    const options = await initializationOptions(this.context.secrets);
    const server: Server = new Server(
      command,
      options,
      (update) => this.server === server && this.owner.updated(update),
    );
    this.server = server;
    // The language client's `start` does not always settle when the process ends under it.
    const endedEarly = server.gone.then(() => {
      throw new Error("The server ended as it started. The logs say why.");
    });
    await Promise.race([endedEarly, server.start().then(() => this.owner.prepare(server))]);
    void server.gone.then(() => this.server === server && this.crashed());
    this.set({ state: "ready" });
  }

  private crashed(): void {
    this.server = undefined;
    this.crashes = [...this.crashes.filter((at) => at > Date.now() - CRASH_WINDOW_MS), Date.now()];
    if (this.crashes.length < MOST_CRASHES) {
      void this.restart("restarting");
    } else {
      this.crashes = [];
      this.fail(`The server crashed ${MOST_CRASHES} times in a minute. Your session and queue are on disk.`);
    }
  }

  private fail(message: string): void {
    log.error(message);
    this.set({ state: "failed", message });
  }

  private set(link: Link): void {
    this.link = link;
    this.linkChanged.fire(link);
  }
}
