/** The key, the server's installation and its restarts. */
import * as vscode from "vscode";
import { log } from "../log";
import { inform } from "../notices";
import type { Session } from "../session";
import { storeApiKey } from "../settings";
import { mayEndWork } from "./sessions";

/** The server reads its settings as it starts. A change never ends work unasked. */
export async function applySettings(session: Session): Promise<void> {
  if (session.connection.link.state === "stopped") return;
  const question = "Midcourse takes up this change when its server restarts, which ends the run and its jobs.";
  if (!session.isBusy || (await inform(question, "Restart Now"))) await session.connection.restart();
}

export function setupCommands(context: vscode.ExtensionContext, session: Session) {
  async function useKey(key: string | undefined): Promise<void> {
    await storeApiKey(context.secrets, key);
    await applySettings(session);
  }

  return {
    showLogs: () => log.show(),
    openSettings: () => vscode.commands.executeCommand("workbench.action.openSettings", `@ext:${context.extension.id}`),
    clearApiKey: () => useKey(undefined),

    async setApiKey() {
      const key = await vscode.window.showInputBox({
        title: "Anthropic API key",
        prompt: "It is kept in VS Code's secret storage, and never reaches the commands that the agent runs.",
        password: true,
        ignoreFocusOut: true,
      });
      if (key?.trim()) await useKey(key.trim());
    },

    async restart() {
      if (await mayEndWork(session, "Restart")) await session.connection.restart();
    },

    async installServer() {
      if (!(await mayEndWork(session, "Install"))) return;
      const location = vscode.ProgressLocation.Notification;
      await vscode.window.withProgress({ location, title: "Installing Midcourse", cancellable: true }, (_, token) => {
        const cancelling = new AbortController();
        token.onCancellationRequested(() => cancelling.abort());
        return session.connection.install(cancelling.signal);
      });
    },
  };
}
