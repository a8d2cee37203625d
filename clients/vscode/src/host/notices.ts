/** Telling and asking the user, outside the sidebar. */
import * as vscode from "vscode";
import { inert, messageOf } from "../shared/text";
import { log } from "./log";

export function showError(error: unknown): void {
  const message = messageOf(error);
  log.error(message);
  void vscode.window.showErrorMessage(inert(message), "Show Logs").then((chosen) => chosen && log.show());
}

export function inform(text: string, ...choices: string[]): Thenable<string | undefined> {
  return vscode.window.showInformationMessage(inert(text), ...choices);
}

/** A few words in the status bar, for an action whose result is otherwise out of sight. */
export function flash(text: string): void {
  vscode.window.setStatusBarMessage(inert(text), 5000);
}

export async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, action)) === action;
}
