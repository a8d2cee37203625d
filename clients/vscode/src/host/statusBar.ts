import * as vscode from "vscode";
import type { Link } from "../shared/bridge";
import { type Mirror, partOf } from "../shared/mirror";
import type { Session } from "./session";

interface Look {
  icon: string;
  words?: string;
  alarm?: "warning" | "error";
}

export function statusBar(session: Session): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "Midcourse";
  item.command = "midcourse.focus";
  item.tooltip = "Open Midcourse";

  function draw(): void {
    const { icon, words, alarm } = look(session.connection.link, session.mirror);
    const label = words ? `Midcourse: ${words}` : "Midcourse";
    if (item.text === `$(${icon}) ${label}`) return;
    item.text = `$(${icon}) ${label}`;
    item.accessibilityInformation = { label, role: "button" };
    item.backgroundColor = alarm && new vscode.ThemeColor(`statusBarItem.${alarm}Background`);
  }

  draw();
  item.show();
  return vscode.Disposable.from(
    item,
    session.connection.onLink(draw),
    session.onReplace(draw),
    session.onChange((changes) => changes.some((each) => !["thread", "steps"].includes(partOf(each))) && draw()),
  );
}

function look(link: Link, mirror: Mirror | undefined): Look {
  if (link.state === "failed") return { icon: "error", words: "not running", alarm: "error" };
  if (["starting", "restarting", "installing"].includes(link.state)) return { icon: "loading~spin", words: link.state };
  if (link.state !== "ready" || !mirror) return { icon: "milestone" };
  const { status, queuePaused, lastRun } = mirror.fields;
  const queued = mirror.lists.queue.size ? `, ${mirror.lists.queue.size} queued` : "";
  if (mirror.lists.approvals.size) return { icon: "bell-dot", words: "needs your answer", alarm: "warning" };
  if (status === "paused") return { icon: "debug-pause", words: `paused${queued}` };
  if (status !== "idle" && mirror.all("findings").some((each) => each.state === "flagged")) {
    return { icon: "eye", words: "the supervisor has a flag", alarm: "warning" };
  }
  if (status !== "idle") return { icon: "loading~spin", words: `working${queued}` };
  if (lastRun?.outcome === "failed") return { icon: "error", words: `run failed${queued}`, alarm: "error" };
  return queuePaused && queued ? { icon: "debug-pause", words: `queue paused${queued}` } : { icon: "milestone" };
}
