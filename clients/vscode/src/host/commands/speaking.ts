/** Correcting the agent without leaving the code. */
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { attachmentLabel, inert, messageOf } from "../../shared/text";
import { fileAttachment, selectionOf, whereabouts } from "../editor";
import { confirm, flash, inform } from "../notices";
import type { Session } from "../session";
import type { Sidebar } from "../sidebar";

const DELIVERY = { started: "Midcourse started the task.", steered: "Steer accepted.", queued: "Task queued." };

export function speakingCommands(session: Session, sidebar: Sidebar) {
  /** What was typed and not sent comes back the next time. */
  let unsent = "";

  function ask(verb: "steer" | "queue"): void {
    session.connection.wake();
    const steers = verb === "steer" && session.isActive;
    const place = whereabouts();
    const input = vscode.window.createInputBox();
    input.title = steers ? "Steer Midcourse" : session.isActive ? "Queue a task" : "Give Midcourse a task";
    input.placeholder = steers ? "What should it do differently?" : "What should it do?";
    input.prompt = place && inert(`Sent with ${attachmentLabel(place)}`);
    input.value = unsent;
    input.ignoreFocusOut = true;
    input.onDidChangeValue((value) => {
      unsent = value;
      input.validationMessage = undefined;
    });
    input.onDidHide(() => void input.dispose());
    input.onDidAccept(async () => {
      if (input.busy || !input.value.trim()) return;
      input.busy = true;
      try {
        const message = { id: randomUUID(), text: input.value, attachments: place ? [place] : [] };
        const steersNow = steers || (verb === "steer" && session.isActive);
        const { delivery } = await session.say(steersNow ? "steer" : "send", message);
        unsent = "";
        input.hide();
        flash(steersNow && delivery !== "steered" ? "The run had ended, so this is its own task." : DELIVERY[delivery]);
      } catch (error) {
        input.validationMessage = inert(messageOf(error));
        input.busy = false;
      }
    });
    input.show();
  }

  /** A question can stay open for longer than its run, and must not end the next one. */
  async function forceInterrupt(isWanted: () => Thenable<unknown> | true = () => true): Promise<void> {
    const runBefore = (await session.loaded()).fields.lastRun?.id;
    const detail = "An irreversible step that is cut short may be left half done, and undo cannot mend that.";
    if (!(await isWanted()) || !(await confirm("Kill the running step?", detail, "Kill It"))) return;
    if (session.mirror?.fields.lastRun?.id !== runBefore) return flash("That run has ended already.");
    await session.request("interrupt", { force: true });
  }

  return {
    focus: () => sidebar.show({ type: "focus" }),
    steer: () => ask("steer"),
    queue: () => ask("queue"),
    forceInterrupt: () => forceInterrupt(),

    async pause() {
      if ((await session.loaded()).fields.status === "paused") await session.request("resume", {});
      else flash(`Paused. ${(await session.request("pause", {})).headline}`);
    },

    async interrupt() {
      if (!(await session.request("interrupt", {})).waiting) return;
      const words = "The run will end once its irreversible step has finished.";
      await forceInterrupt(() => inform(words, "Interrupt by Force…"));
    },

    async markIgnored() {
      const steer = (await session.loaded()).all("directives").findLast((each) => each.state !== "retracted");
      if (!steer) return flash("There is no steer to mark.");
      await session.request("directive/ignored", { messageId: steer.id });
      flash("The steer is marked as ignored, and repeated.");
    },

    async attachSelection() {
      const editor = vscode.window.activeTextEditor;
      if (editor) await sidebar.show({ type: "attach", attachments: [selectionOf(editor)] });
    },

    async attachFile(clicked?: vscode.Uri, selected?: vscode.Uri[]) {
      const defaultUri = vscode.workspace.workspaceFolders?.[0]?.uri;
      const uris = clicked
        ? (selected ?? [clicked])
        : await vscode.window.showOpenDialog({ defaultUri, canSelectMany: true, openLabel: "Attach" });
      if (uris) await sidebar.show({ type: "attach", attachments: uris.map(fileAttachment) });
    },
  };
}
