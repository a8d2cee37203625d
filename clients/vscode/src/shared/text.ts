/** Small pieces of wording that both the host and the sidebar use. */
import type { AttachmentParams, Node, Step } from "./wire";

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function attachmentLabel({ kind, name, path, startLine, endLine }: AttachmentParams): string {
  const file = name ?? path?.split(/[\\/]/).at(-1) ?? kind;
  if (!startLine) return file;
  return endLine && endLine !== startLine ? `${file}:${startLine}-${endLine}` : `${file}:${startLine}`;
}

/** VS Code makes a link of `[a](command:b)` in a notification and an icon of `$(c)` in a label. */
export function inert(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

/** Spells out the characters that could hide or reorder part of what the user is asked to allow. */
export function revealed(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`);
}

export function stepMarks(step: Step): string[] {
  const marks = {
    [step.state === "unknown" ? "outcome unknown" : step.state]: !["running", "done"].includes(step.state),
    undone: step.undone,
    stale: step.stale,
    "affected by a steer": step.affected,
    "beyond undo": step.beyondUndo !== null,
  };
  return Object.keys(marks).filter((mark) => marks[mark]);
}

const STATE_ICONS = {
  running: "loading~spin",
  frozen: "debug-pause",
  failed: "error",
  stopped: "circle-slash",
  unknown: "question",
};
const TOOL_ICONS: Record<string, string> = {
  bash: "terminal",
  read_file: "file",
  write_file: "new-file",
  edit_file: "edit",
  list_files: "list-tree",
  search: "search",
  delegate: "hubot",
  plan: "checklist",
};

export function stepIcon(step: Step): string {
  if (step.undone) return "discard";
  return step.state === "done" ? (TOOL_ICONS[step.tool] ?? "tools") : STATE_ICONS[step.state];
}

export function nodeIcon(node: Node): string {
  if (node.undone) return "discard";
  return { pending: "circle-large-outline", active: "arrow-circle-right", done: "pass" }[node.state];
}
