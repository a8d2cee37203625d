/** Looking at what was done, and undoing it. */
import { basename, resolve } from "node:path";
import * as vscode from "vscode";
import type { UndoScope } from "../../shared/bridge";
import type { FileDiff } from "../../shared/wire";
import { expandHome } from "../install";
import { flash, inform } from "../notices";
import type { ReadOnlyDocuments } from "../readOnly";
import type { Session } from "../session";
import type { Sidebar } from "../sidebar";

const MOST_OUTPUT = 32 * 1024 * 1024;

/** A goal, phase, subtask or step, from the timeline or the sidebar. */
interface Target {
  id: string;
  path?: string;
}

/** VS Code passes no row for a click that falls within a refresh of the timeline. */
function onTarget(run: (target: Target) => Promise<void>) {
  return (target?: Target) => (target ? run(target) : inform("The timeline changed just as you clicked. Click again."));
}

export function historyCommands(session: Session, sidebar: Sidebar, documents: ReadOnlyDocuments) {
  const preview = (scope: UndoScope) => sidebar.show({ type: "previewUndo", scope });

  function sides({ path, before, after, diff }: FileDiff): [vscode.Uri, vscode.Uri] {
    const isText = before !== null || after !== null;
    return [documents.add(path, before ?? ""), documents.add(path, isText ? (after ?? "") : diff)];
  }

  async function showChanges(target?: Target): Promise<void> {
    const { files } = await session.request("diff", { target: target?.id, path: target?.path, contents: true });
    const [first] = files;
    const label = target?.id ?? "session";
    if (!first) {
      void inform("No file was changed.");
    } else if (files.length === 1) {
      await vscode.commands.executeCommand("vscode.diff", ...sides(first), `${basename(first.path)} (${label})`);
    } else {
      const { workspace } = (await session.loaded()).fields;
      const resources = files.map((file) => {
        const [before, after] = sides(file);
        // A missing side is how this view knows that a file was added or deleted.
        const shown = [file.change === "added" ? undefined : before, file.change === "deleted" ? undefined : after];
        return [vscode.Uri.file(resolve(workspace, file.path)), ...shown];
      });
      await vscode.commands.executeCommand("vscode.changes", `Midcourse (${label})`, resources);
    }
  }

  /** Asks in a dialog, so that Enter undoes and the cursor stays in the code. */
  async function undoLastStep(): Promise<void> {
    const { summary, conflicts, reverted } = await session.request("rollback", { dryRun: true });
    // The steps are named, as the agent may make another while the dialog is open.
    const scope = { target: reverted[0], also: reverted.slice(1) };
    if (conflicts.length) return preview(scope);
    if (!reverted.length) return flash(summary);
    const [question = "", ...rest] = summary.split("\n");
    const options = { modal: true, detail: rest.map((line) => line.trim()).join("\n") };
    const choice = await vscode.window.showInformationMessage(question, options, "Undo", "Show Changes");
    if (!choice) return;
    if (choice === "Undo" && (await session.request("rollback", scope)).applied) flash("Undone.");
    else await preview(scope);
  }

  async function showOutput({ id }: Target): Promise<void> {
    let text = "";
    let offset: number | null = 0;
    while (offset !== null && text.length < MOST_OUTPUT) {
      const page: { text: string; next: number | null } = await session.request("output", { stepId: id, offset });
      text += page.text;
      offset = page.next;
    }
    if (offset !== null) text += "\n[The rest is too long to show.]";
    await vscode.window.showTextDocument(documents.add(`${id}.log`, text));
  }

  async function stash({ id }: Target): Promise<void> {
    void inform((await session.request("checkpoint/stash", { target: id })).text);
  }

  async function worktree({ id }: Target): Promise<void> {
    const { workspace } = (await session.loaded()).fields;
    const typed = await vscode.window.showInputBox({
      title: "Open the checkpoint as a worktree",
      prompt: "A new folder for the files as they were after this step",
      value: `${workspace}-${id}`,
    });
    if (!typed) return;
    const { text } = await session.request("checkpoint/worktree", { target: id, path: typed });
    if (await inform(text, "Open in New Window")) {
      const folder = vscode.Uri.file(resolve(workspace, expandHome(typed)));
      await vscode.commands.executeCommand("vscode.openFolder", folder, { forceNewWindow: true });
    }
  }

  return {
    showChanges: onTarget(showChanges),
    showSessionChanges: () => showChanges(),
    showOutput: onTarget(showOutput),
    undo: onTarget(({ id }) => preview({ target: id, mode: "only" })),
    undoSince: onTarget(({ id }) => preview({ target: id, mode: "since" })),
    undoLastStep,
    redo: () => preview("redo"),
    stash: onTarget(stash),
    worktree: onTarget(worktree),
  };
}
