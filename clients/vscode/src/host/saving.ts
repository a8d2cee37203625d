/** Saving a buffer that the agent edited, without the formatters and code actions that a normal save runs. */
import * as vscode from "vscode";

const TYPING_PAUSE_MS = 400;
const LONGEST_WAIT_MS = 5000;

let saving: Promise<unknown> = Promise.resolve();

export function saveAsItIs(uri: vscode.Uri): Promise<boolean> {
  const saved = saving.then(() => save(uri));
  saving = saved.catch(() => undefined);
  return saved;
}

/** VS Code can do this only for the active editor, so another document is brought to the front for a moment. */
async function save(uri: vscode.Uri): Promise<boolean> {
  const document = vscode.workspace.textDocuments.find((each) => each.uri.toString() === uri.toString());
  if (!document) return false;
  if (!document.isDirty) return true;
  const { window } = vscode;
  const ownTab = () => window.tabGroups.activeTabGroup.tabs.find((tab) => shows(tab, uri));
  const saveActive = async () => {
    if (ownTab()?.isActive) await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  };
  if (ownTab()?.isActive) {
    await saveActive();
  } else if (await pauseInTyping()) {
    const [previous, hadTab] = [window.activeTextEditor, ownTab()];
    await window.showTextDocument(document, { preserveFocus: true, preview: false });
    await saveActive();
    const tab = ownTab();
    if (tab && !hadTab && !tab.isDirty) await window.tabGroups.close(tab, true);
    else if (previous) await window.showTextDocument(previous.document, { preserveFocus: true });
  }
  return !document.isDirty;
}

function shows(tab: vscode.Tab, uri: vscode.Uri): boolean {
  return tab.input instanceof vscode.TabInputText && tab.input.uri.toString() === uri.toString();
}

/** Keys pressed while another document is in front would land in it. False if the typing never let up. */
function pauseInTyping(): Promise<boolean> {
  return new Promise((resolve) => {
    const finish = (paused: boolean) => {
      clearTimeout(pause);
      clearTimeout(limit);
      listener.dispose();
      resolve(paused);
    };
    const pause = setTimeout(finish, TYPING_PAUSE_MS, true);
    const limit = setTimeout(finish, LONGEST_WAIT_MS, false);
    const listener = vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (document === vscode.window.activeTextEditor?.document) pause.refresh();
    });
  });
}
