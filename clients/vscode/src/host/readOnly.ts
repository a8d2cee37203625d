import * as vscode from "vscode";

const SCHEME = "midcourse";

/** Texts from the server, such as the two sides of a diff, as read-only documents. */
export class ReadOnlyDocuments implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private serial = 0;

  constructor(context: vscode.ExtensionContext) {
    context.subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => closed.length && this.forgetClosed()),
    );
  }

  add(path: string, text: string): vscode.Uri {
    const uri = vscode.Uri.from({ scheme: SCHEME, path: path.replace(/^\/*/, "/"), query: String(++this.serial) });
    this.texts.set(uri.query, text);
    return uri;
  }

  provideTextDocumentContent(uri: vscode.Uri): string | undefined {
    return this.texts.get(uri.query);
  }

  /** A tab of several diffs does not say what it holds, so texts are kept until no tab could need them. */
  private forgetClosed(): void {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    if (tabs.every(({ input }) => input instanceof vscode.TabInputText && input.uri.scheme !== SCHEME)) {
      this.texts.clear();
    }
  }
}
