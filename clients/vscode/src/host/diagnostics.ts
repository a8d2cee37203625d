import * as vscode from "vscode";
import { messageOf } from "../shared/text";
import type { DiagnosticsParams } from "../shared/wire";
import { log } from "./log";
import type { Session } from "./session";
import { setting } from "./settings";

const MOST_ERRORS = 100;
const NONE = "[]";

/** Sends a file's errors whenever they change. Each session that opens is told of those that stand already. */
export function shareDiagnostics(session: Session): vscode.Disposable {
  const sent = new Map<string, string>();

  function send(uris: readonly vscode.Uri[]): void {
    const server = session.connection.current;
    if (!server || !setting("shareDiagnostics")) return;
    for (const file of uris) {
      if (file.scheme !== "file" || !vscode.workspace.getWorkspaceFolder(file)) continue;
      const params: DiagnosticsParams = { uri: file.toString(), errors: errorsIn(file) };
      const text = JSON.stringify(params.errors);
      if (text === (sent.get(params.uri) ?? NONE)) continue;
      sent.set(params.uri, text);
      server.sendNotification("midcourse/diagnostics", params).catch((error) => log.warn(messageOf(error)));
    }
  }

  function sendAll(): void {
    sent.clear();
    send(vscode.languages.getDiagnostics().map(([uri]) => uri));
  }

  return vscode.Disposable.from(
    vscode.languages.onDidChangeDiagnostics(({ uris }) => send(uris)),
    session.onReplace(sendAll),
    session.connection.onLink(sendAll),
  );
}

function errorsIn(uri: vscode.Uri): DiagnosticsParams["errors"] {
  return vscode.languages
    .getDiagnostics(uri)
    .filter((each) => each.severity === vscode.DiagnosticSeverity.Error)
    .slice(0, MOST_ERRORS)
    .map(({ range, message, source }) => ({ line: range.start.line + 1, message, source }));
}
