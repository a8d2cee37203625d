/** Real VS Code (code-server) with the packaged extension, in a headless browser that reaches only loopback. */
import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { type Browser, chromium, type Page } from "playwright-core";
import which from "which";
import { Model } from "./model";
import { cleanEnvironment, CODE_SERVER, EXTENSION, PATIENCE_MS, VENV } from "./places";

const QUIET_WORKBENCH = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.tips.enabled": false,
  "workbench.reduceMotion": "on",
  "workbench.colorTheme": "Dark Modern",
  "chat.disableAIFeatures": true,
  "git.enabled": false,
  "files.autoSave": "off",
  "editor.formatOnSave": true,
  "files.trimTrailingWhitespace": true,
  "editor.minimap.enabled": false,
  "editor.quickSuggestions": { other: "off" },
  "json.schemaDownload.enable": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "security.workspace.trust.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "security.workspace.trust.banner": "never",
  "remote.autoForwardPorts": false,
  "telemetry.telemetryLevel": "off",
};

export function put(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export class Editor {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "midcourse-vscode-")));
  readonly home = join(this.root, "home");
  readonly workspace = join(this.root, "shop");
  readonly data = join(this.root, "data");
  readonly model = new Model(this.home);
  page!: Page;
  url = "";
  private server: ChildProcess | undefined;
  private browser: Browser | undefined;
  private settings = {};

  async start(settings: object = {}, userSettings: object = {}): Promise<void> {
    for (const folder of [this.home, this.workspace]) mkdirSync(folder, { recursive: true });
    put(join(this.data, "User/settings.json"), JSON.stringify({ ...QUIET_WORKBENCH, ...userSettings }));
    this.configure({
      "midcourse.serverPath": join(VENV, "bin/midcourse"),
      "midcourse.baseUrl": await this.model.url(),
      ...settings,
    });
    const env = {
      ...cleanEnvironment(this.home),
      EXTENSIONS_GALLERY: "{}",
      // The bundled server's install must not go looking for packages.
      PIP_NO_INDEX: "1",
      PIP_NO_DEPS: "1",
    };
    const program = join(CODE_SERVER, "code-server");
    const folders = ["--user-data-dir", this.data, "--extensions-dir", join(this.root, "extensions")];
    execFileSync(program, [...folders, "--install-extension", join(EXTENSION, "midcourse.vsix")], { env });
    const off = ["telemetry", "update-check", "proxy"];
    const args = [
      ...folders,
      "--bind-addr",
      "127.0.0.1:0",
      "--auth",
      "none",
      ...off.map((each) => `--disable-${each}`),
    ];
    const server = (this.server = spawn(program, args, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] }));
    process.once("exit", () => this.killServer());
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit(1));
    const listening = new Promise<string>((resolve, reject) => {
      server.once("exit", () => reject(new Error("code-server ended as it started.")));
      createInterface(server.stdout).on("line", (line) => {
        const url = /HTTP server listening on (\S+)/.exec(line)?.[1];
        if (url) resolve(url);
      });
    });
    this.browser = await chromium.launch({
      executablePath: which.sync("chromium"),
      env: cleanEnvironment(this.home),
      args: ["--disable-quic", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    });
    this.page = await this.browser.newPage({ viewport: { width: 1200, height: 860 } });
    this.page.setDefaultTimeout(PATIENCE_MS);
    this.url = await listening;
  }

  /** Machine-scoped settings count only in the Machine file. */
  configure(settings: object): void {
    this.settings = { ...this.settings, ...settings };
    // Written in place, the file could be read while it is empty.
    const file = join(this.data, "Machine/settings.json");
    put(`${file}.new`, JSON.stringify(this.settings));
    renameSync(`${file}.new`, file);
  }

  /** Each `midcourse serve` of this editor: the children of its extension hosts, and not their own forks. */
  midcoursePids(): number[] {
    const find = (...args: string[]) =>
      spawnSync("pgrep", ["--pgroup", String(this.server?.pid), "--full", ...args], { encoding: "utf8" })
        .stdout.split("\n")
        .filter(Boolean);
    return find("--parent", find("type=extensionHost").join(), "/midcourse serve$").map(Number);
  }

  signalMidcourse(signal: NodeJS.Signals): void {
    const [pid, ...others] = this.midcoursePids();
    assert.ok(pid && !others.length, "Exactly one server should be running.");
    process.kill(pid, signal);
  }

  async stop(): Promise<void> {
    await this.browser?.close();
    this.killServer();
    this.model.close();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 10 });
  }

  /** Extension hosts outlive the browser, so the whole process group goes. */
  private killServer(): void {
    if (this.server?.pid && this.server.exitCode === null) process.kill(-this.server.pid, "SIGKILL");
    this.server = undefined;
  }
}
