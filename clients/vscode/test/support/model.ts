import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { cleanEnvironment, PATIENCE_MS, VENV } from "./places";

export type Part = string | { hold: string } | { think: string } | { call: string; input: object };

export const hold = (name = "forever"): Part => ({ hold: name });
export const call = (name: string, input: object = {}): Part => ({ call: name, input });
export const write = (path: string, content = "text\n") => call("write_file", { path, content });
export const edit = (path: string, old: string, replacement: string) =>
  call("edit_file", { path, old, new: replacement });
export const bash = (command: string, more = {}) => call("bash", { command, ...more });
export const acknowledge = (understanding = "As you say.", more = {}) =>
  call("acknowledge", { understanding, ...more });

export interface Heard {
  /** What the request held since the model last spoke. */
  text: string;
  /** All its messages, as JSON. */
  conversation: string;
  /** Milliseconds since 1970. */
  at: number;
  model: string;
  key: string;
  images: number;
}

/** The server's own scripted Messages API, on loopback. With no reply queued, it says "Done." */
export class Model {
  private readonly child;
  private readonly waiting = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
  private lastId = 0;
  private ended: Error | undefined;

  constructor(home: string) {
    const script = join(__dirname, "model.py");
    this.child = spawn(join(VENV, "bin/python"), [script], {
      env: cleanEnvironment(home),
      stdio: ["pipe", "pipe", "inherit"],
    });
    createInterface(this.child.stdout).on("line", (line) => {
      const { id, result, error } = JSON.parse(line) as { id: number; result: never; error?: string };
      if (error) this.waiting.get(id)?.reject(new Error(error));
      else this.waiting.get(id)?.resolve(result);
    });
    this.child.on("exit", (code, signal) => {
      const ended = (this.ended = new Error(`The scripted model ended with ${signal ?? code}.`));
      this.waiting.forEach((each) => each.reject(ended));
    });
  }

  url = () => this.ask<string>("url");
  /** Each list of parts is one reply. */
  async script(...replies: Part[][]): Promise<void> {
    for (const parts of replies) await this.reply(parts);
  }
  /** `task` keeps the reply for the agent whose first message holds it. `delay` is the seconds between words. */
  reply = (parts: Part[], options: { task?: string; delay?: number } = {}) => this.ask("reply", { parts, ...options });
  fail = (status: number) => this.ask("fail", { status });
  release = (name: string) => this.ask("release", { name });
  reached = (name = "forever", seconds = PATIENCE_MS / 1000) => this.ask("reached", { name, seconds });
  /** Waits for the first request that brings `text`. */
  heard = (text: string) => this.ask<Heard>("heard", { text, seconds: PATIENCE_MS / 1000 });
  tails = () => this.ask<string[]>("tails");
  reset = () => this.ask<string[]>("reset");

  close(): void {
    this.child.stdin.end();
  }

  private ask<Result = void>(op: string, params: object = {}): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.ended) return reject(this.ended);
      this.waiting.set(++this.lastId, { resolve, reject });
      this.child.stdin.write(`${JSON.stringify({ id: this.lastId, op, ...params })}\n`);
    });
  }
}
