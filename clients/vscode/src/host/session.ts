import * as vscode from "vscode";
import type { Message, Method, Params, Result, Verb } from "../shared/bridge";
import { Follower } from "../shared/follower";
import type { Change, Mirror } from "../shared/mirror";
import { messageOf } from "../shared/text";
import type { Accepted } from "../shared/wire";
import { Connection } from "./connection";
import { log } from "./log";
import { inform } from "./notices";
import { isRefusal, type Server } from "./server";

const LAST_SESSION = "midcourse.sessionId";

/** The session that this window shows. It outlasts the server's process and the window. */
export class Session {
  readonly connection: Connection;
  private readonly replaced = new vscode.EventEmitter<void>();
  private readonly changed = new vscode.EventEmitter<Change[]>();
  /** The whole view is new: another session, or the same one after a restart or a gap. */
  readonly onReplace = this.replaced.event;
  readonly onChange = this.changed.event;
  private followed: { id: string; follower: Follower } | undefined;
  private switching: Promise<unknown> = Promise.resolve();

  constructor(private readonly context: vscode.ExtensionContext) {
    this.connection = new Connection(context, {
      prepare: (server) => this.resume(server),
      updated: (update) => update.sessionId === this.id && this.followed?.follower.take(update),
    });
  }

  get id(): string | undefined {
    return this.followed?.id;
  }

  get mirror(): Mirror | undefined {
    return this.followed?.follower.mirror;
  }

  get isActive(): boolean {
    return this.connection.current !== undefined && this.mirror?.fields.status !== "idle";
  }

  /** Whether closing the session would end any work. */
  get isBusy(): boolean {
    return this.isActive || (this.connection.current !== undefined && Boolean(this.mirror?.lists.jobs.size));
  }

  async loaded(): Promise<Mirror> {
    await this.server();
    if (!this.mirror) throw new Error("No session is open. Restart the Midcourse server.");
    return this.mirror;
  }

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return this.ask(await this.server(), method, params);
  }

  /** If the server dies before it answers, the message goes to the next one. Its id makes that harmless. */
  async say(verb: Verb, message: Message): Promise<Accepted> {
    const server = await this.server();
    try {
      return await this.ask(server, verb, message);
    } catch (error) {
      if (isRefusal(error)) throw error;
      await server.gone; // A write can fail well before the crash is reported.
      return this.request(verb, message);
    }
  }

  /** Show a stored session, or a new one. Naming the present one opens it afresh, with the settings read again. */
  switchTo(sessionId: string | undefined): Promise<void> {
    const switched = this.server().then(async (server) => {
      const previous = this.id;
      if (previous && previous === sessionId) await server.ask("close", { sessionId });
      await this.open(server, sessionId);
      if (previous && previous !== sessionId) await server.ask("close", { sessionId: previous });
    });
    this.switching = switched.catch(() => undefined);
    return switched;
  }

  private ask<M extends Method>(server: Server, method: M, params: Params<M>): Promise<Result<M>> {
    const session = method === "sessions" ? {} : { sessionId: this.id };
    return server.ask(method, { ...session, ...params });
  }

  private async server(): Promise<Server> {
    await this.switching;
    return this.connection.ready();
  }

  private async resume(server: Server): Promise<void> {
    const last = this.context.workspaceState.get<string>(LAST_SESSION);
    try {
      await this.open(server, this.id ?? last);
    } catch (error) {
      if (!last || !isRefusal(error)) throw error;
      await this.open(server, undefined);
      void inform(`This is a new session, as the last one could not be resumed. ${messageOf(error)}`);
    }
  }

  private async open(server: Server, wanted: string | undefined): Promise<void> {
    const { sessionId } = await server.ask("open", { sessionId: wanted });
    const follower = new Follower({
      state: () => server.ask("state", { sessionId }),
      replaced: () => this.replaced.fire(),
      changed: (changes) => this.changed.fire(changes),
      failed: (error) => log.error(messageOf(error)),
    });
    this.followed = { id: sessionId, follower };
    await follower.fetch();
    void this.context.workspaceState.update(LAST_SESSION, sessionId);
  }
}
