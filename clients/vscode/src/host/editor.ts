/** Where the user is in the code: told as attachments, or reached from a link. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import * as vscode from "vscode";
import type { AttachmentParams } from "../shared/wire";

/** The cursor or the selection in the active file. A file outside the workspace is shared only on request. */
export function whereabouts(): AttachmentParams | undefined {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file" || !vscode.workspace.getWorkspaceFolder(editor.document.uri)) return;
  const { document, selection } = editor;
  if (!selection.isEmpty) return selectionOf(editor);
  return { kind: "cursor", path: document.uri.fsPath, startLine: selection.active.line + 1 };
}

export function selectionOf({ document, selection }: vscode.TextEditor): AttachmentParams {
  const { start, end } = selection.isEmpty ? document.lineAt(selection.active).range : selection;
  const endsAtLineStart = end.character === 0 && end.line > start.line;
  return {
    kind: "selection",
    ...(document.uri.scheme === "file" ? { path: document.uri.fsPath } : { name: document.fileName }),
    text: document.getText(new vscode.Range(start, end)),
    startLine: start.line + 1,
    endLine: endsAtLineStart ? end.line : end.line + 1,
  };
}

/** The server tells images from text. On a remote, a dragged file's URI has the same path under another scheme. */
export function fileAttachment(uri: vscode.Uri): AttachmentParams {
  if (!["file", "vscode-remote"].includes(uri.scheme)) throw new Error("Only files and images can be attached.");
  return { kind: "file", path: uri.with({ scheme: "file", authority: "" }).fsPath };
}

export async function openReference(workspace: string, reference: string): Promise<void> {
  const [, path = "", line] = /^(.*?)(?:(?::|#L)(\d+)[-:L\d]*)?$/s.exec(reference) ?? [];
  const uri = vscode.Uri.file(resolve(workspace, path));
  // The server names its workspace with links resolved, and VS Code as it was opened.
  const isInside = uri.path.startsWith(`${workspace}/`) || vscode.workspace.getWorkspaceFolder(uri);
  if (!isInside || !existsSync(uri.fsPath)) throw new Error(`There is no ${path} in this workspace.`);
  const at = line ? new vscode.Position(Math.max(0, Number(line) - 1), 0) : undefined;
  await vscode.commands.executeCommand("vscode.open", uri, { selection: at && new vscode.Range(at, at) });
}
