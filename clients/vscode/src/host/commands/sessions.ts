/** Choosing, exporting and deleting sessions. */
import * as vscode from "vscode";
import { inert, revealed } from "../../shared/text";
import type { SessionSummary } from "../../shared/wire";
import { confirm, flash, showError } from "../notices";
import type { Session } from "../session";
import type { Sidebar } from "../sidebar";

const EXPORT = { iconPath: new vscode.ThemeIcon("export"), tooltip: "Export as Markdown" };
const DELETE = { iconPath: new vscode.ThemeIcon("trash"), tooltip: "Delete" };
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

type Row = vscode.QuickPickItem & { summary: SessionSummary };

export async function mayEndWork(session: Session, action: string): Promise<boolean> {
  const detail = "This ends the run and its background jobs. Finished work and the queue are kept.";
  return !session.isBusy || confirm("Midcourse is still working.", detail, action);
}

export function sessionCommands(session: Session, sidebar: Sidebar) {
  async function switchTo(sessionId: string | undefined): Promise<void> {
    const isAnother = sessionId === undefined || sessionId !== session.id;
    if (isAnother && !(await mayEndWork(session, "Leave Session"))) return;
    // The focus moves at once. After a slow switch, the user may be typing elsewhere.
    await Promise.all([sidebar.show({ type: "focus" }), isAnother && session.switchTo(sessionId)]);
  }

  async function exportSession(sessionId?: string): Promise<void> {
    const { text } = await session.request("session/export", sessionId ? { sessionId } : {});
    await vscode.window.showTextDocument(
      await vscode.workspace.openTextDocument({ language: "markdown", content: text }),
    );
  }

  async function deleteSession({ sessionId, title }: SessionSummary): Promise<void> {
    const detail = `"${title}" goes for good, with its undo history. Your files stay as they are.`;
    if (!(await confirm("Delete this session?", detail, "Delete"))) return;
    if (sessionId === session.id) {
      if (!(await mayEndWork(session, "Delete"))) return;
      await session.switchTo(undefined);
    }
    await session.request("session/delete", { sessionId });
    flash("The session is deleted.");
  }

  function row(summary: SessionSummary): Row {
    const where = summary.sessionId === session.id ? "this session" : summary.live ? "open elsewhere" : "";
    return {
      summary,
      label: inert(summary.title || "No task yet"),
      description: [WHEN.format(summary.updated * 1000), where].filter(Boolean).join(" · "),
      buttons: [EXPORT, DELETE],
    };
  }

  return {
    newSession: () => switchTo(undefined),
    exportSession: () => exportSession(),

    async pickSession() {
      const { sessions } = await session.request("sessions", {});
      const pick = vscode.window.createQuickPick<Row>();
      pick.title = "Midcourse sessions";
      pick.placeholder = "Choose a session to resume";
      pick.items = sessions.map(row);
      pick.onDidHide(() => void pick.dispose());
      pick.onDidAccept(() => {
        const [chosen] = pick.selectedItems;
        pick.hide();
        if (chosen) switchTo(chosen.summary.sessionId).catch(showError);
      });
      pick.onDidTriggerItemButton(({ button, item }) => {
        pick.hide();
        (button === EXPORT ? exportSession(item.summary.sessionId) : deleteSession(item.summary)).catch(showError);
      });
      pick.show();
    },

    async compact() {
      await session.request("compact", {});
      flash("The conversation will be summarised before the next request.");
    },

    async trustFolder() {
      const { untrusted } = (await session.loaded()).fields;
      if (!untrusted.length) return flash("This folder asks for nothing that needs your trust.");
      const detail = `It asks to:\n${untrusted.map((each) => `• ${revealed(each)}`).join("\n")}`;
      if (!(await confirm("Trust this folder's Midcourse settings?", detail, "Trust"))) return;
      if (!(await mayEndWork(session, "Apply Now"))) return;
      await session.request("trust", {});
      await session.switchTo(session.id);
    },
  };
}
