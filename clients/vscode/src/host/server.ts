import { homedir } from "node:os";
import type * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  ErrorCodes,
  LanguageClient,
  ResponseError,
  RevealOutputChannelOn,
} from "vscode-languageclient/node";
import type { Method, Result } from "../shared/bridge";
import { messageOf } from "../shared/text";
import type { Requests, SaveParams, Saved, Update } from "../shared/wire";
import { log } from "./log";
import { saveAsItIs } from "./saving";

const STOP_PATIENCE_MS = 15_000;

/** One `midcourse serve` process. The base class sends any delayed `didChange` ahead of each request. */
export class Server extends LanguageClient {
  /** Settles when the process has crashed or been ended. */
  readonly gone: Promise<void>;
  private markGone!: () => void;

  constructor(command: string, options: object, updated: (update: Update) => void) {
    super(
      "midcourse",
      "Midcourse",
      { command, args: ["serve"], options: { cwd: homedir() } },
      {
        documentSelector: [{ scheme: "file" }],
        initializationOptions: options,
        initializationFailedHandler: () => false,
        outputChannel: log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => {
            this.markGone();
            return { action: CloseAction.DoNotRestart, handled: true, message: "The server ended unexpectedly." };
          },
        },
      },
    );
    this.gone = new Promise((resolve) => (this.markGone = resolve));
    this.registerFeature({
      fillClientCapabilities(capabilities) {
        capabilities.experimental = { midcourseSave: true };
        // The status bar item shows the run already.
        capabilities.window = { ...capabilities.window, workDoneProgress: false };
      },
      initialize() {},
      clear() {},
      getState: () => ({ kind: "static" }),
    });
    this.onNotification("midcourse/update", updated);
    this.onRequest("midcourse/save", async ({ uri }: SaveParams): Promise<Saved> => {
      return { saved: await saveAsItIs(this.protocol2CodeConverter.asUri(uri)) };
    });
  }

  ask<M extends Method>(method: M, params: Requests[M]["params"]): Promise<Result<M>> {
    return this.sendRequest(`midcourse/${method}`, params);
  }

  /** Changes are sent after a delay, in which the agent could write to the disk under a buffer that it thinks saved. */
  announceIfNewlyUnsaved({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length || !document.isDirty || document.uri.scheme !== "file") return;
    // Any notification takes the delayed changes with it. A didChange of our own could follow them with older text.
    this.sendNotification("$/setTrace", { value: "off" }).catch((error) => this.error("A change was lost.", error));
  }

  async end(): Promise<void> {
    if (this.isRunning()) await this.dispose(STOP_PATIENCE_MS).catch((error) => this.error("Stopping failed.", error));
    this.markGone();
  }

  /** No pop-up, as the sidebar says what went wrong, and no stack to bury the server's own last words. */
  override error(message: string, data?: unknown): void {
    log.error(data ? `${message} ${messageOf(data)}` : message);
  }
}

/** True when the server answered with an error, as opposed to going away before it answered. */
export function isRefusal(error: unknown): boolean {
  const lost: number[] = [
    ErrorCodes.PendingResponseRejected,
    ErrorCodes.ConnectionInactive,
    ErrorCodes.MessageWriteError,
  ];
  return error instanceof ResponseError && !lost.includes(error.code);
}
