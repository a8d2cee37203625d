import fuzzysort from "fuzzysort";
import * as vscode from "vscode";
import type { FileMatch } from "../shared/bridge";

const MOST_FILES = 100_000;
const MOST_MATCHES = 12;
const FRESH_MS = 10_000;
const NEVER_WANTED = ["**/.venv", "**/__pycache__"];

/** Finds files for `@` mentions, in every folder of the workspace. */
export class FileSearch {
  private listing: { at: number; files: Promise<FileMatch[]> } | undefined;

  async find(query: string): Promise<FileMatch[]> {
    if (!this.listing || !query || Date.now() - this.listing.at > FRESH_MS) {
      this.listing = { at: Date.now(), files: listFiles() };
    }
    const files = await this.listing.files;
    if (query) return fuzzysort.go(query, files, { key: "label", limit: MOST_MATCHES, threshold: 0 }).map((m) => m.obj);
    const open = new Set(vscode.workspace.textDocuments.map((document) => document.uri.fsPath));
    return files.toSorted((a, b) => Number(open.has(b.path)) - Number(open.has(a.path))).slice(0, MOST_MATCHES);
  }
}

async function listFiles(): Promise<FileMatch[]> {
  const excluded = ["files", "search"]
    .flatMap((section) => Object.entries(vscode.workspace.getConfiguration(section).get<object>("exclude", {})))
    .filter(([glob, on]) => on === true && !glob.includes("{")) // Braces cannot be nested.
    .map(([glob]) => glob);
  const uris = await vscode.workspace.findFiles("**/*", `{${[...excluded, ...NEVER_WANTED].join(",")}}`, MOST_FILES);
  return uris.map((uri) => ({ label: vscode.workspace.asRelativePath(uri), path: uri.fsPath }));
}
