/** Finding the `midcourse` executable, and installing the wheel that comes with the extension. */
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import type * as vscode from "vscode";
import which from "which";
import { log } from "./log";
import { setting } from "./settings";

const INSTALLED = "installed";

export async function findServer(context: vscode.ExtensionContext): Promise<string | undefined> {
  const found = (await configured("serverPath")) ?? (await which("midcourse", { nothrow: true }));
  if (found) return found;
  const { environment } = await bundled(context);
  return existsSync(join(environment, INSTALLED)) ? join(environment, "bin/midcourse") : undefined;
}

export async function installServer(context: vscode.ExtensionContext, signal: AbortSignal): Promise<void> {
  const { wheel, environment } = await bundled(context);
  const cwd = context.globalStorageUri.fsPath;
  await mkdir(cwd, { recursive: true });
  const run = (program: string, ...args: string[]) => runLogged(program, args, cwd, signal);
  const chosen = await configured("pythonPath");
  const uv = chosen ? null : await which("uv", { nothrow: true });
  if (uv) {
    await run(uv, "venv", "--allow-existing", "--python", ">=3.11", environment);
    await run(uv, "pip", "install", "--compile-bytecode", "--python", environment, wheel);
  } else {
    const python = chosen ?? (await which("python3", { nothrow: true }));
    if (!python) throw new Error("Midcourse needs Python 3.11 or later. Install it, or set midcourse.pythonPath.");
    await run(python, "-m", "venv", "--clear", environment);
    await run(join(environment, "bin/python"), "-m", "pip", "install", "--disable-pip-version-check", wheel);
  }
  await writeFile(join(environment, INSTALLED), "");
}

/** Each wheel has an environment of its own, so an update never changes a server that another window runs. */
async function bundled(context: vscode.ExtensionContext): Promise<{ wheel: string; environment: string }> {
  const folder = context.asAbsolutePath("dist/server");
  const name = existsSync(folder) && (await readdir(folder)).find((each) => each.endsWith(".whl"));
  if (!name) throw new Error("This build has no server inside. Put midcourse on PATH, or set midcourse.serverPath.");
  const wheel = join(folder, name);
  const digest = createHash("sha256").update(await readFile(wheel));
  return { wheel, environment: join(context.globalStorageUri.fsPath, `server-${digest.digest("hex").slice(0, 12)}`) };
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/)/, homedir);
}

async function configured(name: "serverPath" | "pythonPath"): Promise<string | undefined> {
  const path = expandHome(setting(name).trim());
  if (!path) return undefined;
  const found = (isAbsolute(path) || !path.includes("/")) && (await which(path, { nothrow: true }));
  if (!found) throw new Error(`midcourse.${name} is "${path}", which is not an executable. Give its full path.`);
  return found;
}

function runLogged(program: string, args: string[], cwd: string, signal: AbortSignal): Promise<void> {
  log.info([program, ...args].join(" "));
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, signal, stdio: ["ignore", "pipe", "pipe"] });
    let last = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        log.info(text.trimEnd());
        last = text.trim().split("\n").at(-1) || last;
      });
    }
    child.on("error", reject);
    child.on("close", (code) => (code === 0 ? resolve() : reject(new Error(`The install failed. ${last}`))));
  });
}
