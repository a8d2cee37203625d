import * as vscode from "vscode";
import { choiceCommands } from "./commands/choices";
import { historyCommands } from "./commands/history";
import { sessionCommands } from "./commands/sessions";
import { applySettings, setupCommands } from "./commands/setup";
import { speakingCommands } from "./commands/speaking";
import { shareDiagnostics } from "./diagnostics";
import { showError } from "./notices";
import { ReadOnlyDocuments } from "./readOnly";
import { Session } from "./session";
import { needsRestart } from "./settings";
import { Sidebar } from "./sidebar";
import { statusBar } from "./statusBar";
import { Timeline } from "./timeline";

let active: Session | undefined;

/** The server is not started here, but when the sidebar or a command first needs it. */
export function activate(context: vscode.ExtensionContext): void {
  const session = (active = new Session(context));
  const sidebar = new Sidebar(context, session);
  new Timeline(context, session);
  const commands: Record<string, (...args: never[]) => unknown> = {
    ...speakingCommands(session, sidebar),
    ...historyCommands(session, sidebar, new ReadOnlyDocuments(context)),
    ...sessionCommands(session, sidebar),
    ...choiceCommands(session),
    ...setupCommands(context, session),
  };
  context.subscriptions.push(
    statusBar(session),
    shareDiagnostics(session),
    vscode.workspace.onDidChangeTextDocument((event) => session.connection.current?.announceIfNewlyUnsaved(event)),
    vscode.workspace.onDidChangeConfiguration((event) => needsRestart(event) && applySettings(session)),
    vscode.workspace.onDidChangeWorkspaceFolders(() => applySettings(session)),
    vscode.workspace.onDidGrantWorkspaceTrust(() => applySettings(session)),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`midcourse.${name}`, async (...args: never[]) => {
        try {
          await run(...args);
        } catch (error) {
          showError(error);
        }
      }),
    ),
  );
}

export async function deactivate(): Promise<void> {
  await active?.connection.end();
}
