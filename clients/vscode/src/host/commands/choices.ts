/** The model, effort and permissions of this session. */
import * as vscode from "vscode";
import { inert } from "../../shared/text";
import { confirm } from "../notices";
import type { Session } from "../session";

const OTHER = "Another model…";
const MODELS = { "claude-sonnet-5-6": "", "claude-opus-5-6": "", "claude-haiku-5-5": "" };
const EFFORTS = { low: "Quickest and cheapest", medium: "", high: "", max: "Thinks longest" };
const PERMISSIONS = {
  ask: "Asks before every edit and command",
  reversible: "Does whatever undo covers, and asks about the rest",
  auto: "Never asks, and runs commands outside the sandbox",
};

async function choose<Value extends string>(
  title: string,
  options: Record<Value, string>,
  current: string | null,
): Promise<Value | undefined> {
  const items = (Object.keys(options) as Value[]).map((value) => ({
    value,
    label: inert(value),
    description: options[value],
    iconPath: new vscode.ThemeIcon(value === current ? "check" : "blank"),
  }));
  return (await vscode.window.showQuickPick(items, { title }))?.value;
}

export function choiceCommands(session: Session) {
  return {
    async chooseModel() {
      const current = (await session.loaded()).fields.model;
      let model = await choose<string>("Model for this session", { ...MODELS, [current]: "", [OTHER]: "" }, current);
      if (model === OTHER) model = await vscode.window.showInputBox({ title: "The model's id", value: current });
      if (model?.trim()) await session.request("configure", { model: model.trim() });
    },

    async chooseEffort() {
      const effort = await choose("Effort for this session", EFFORTS, (await session.loaded()).fields.effort);
      if (effort) await session.request("configure", { effort });
    },

    async choosePermissions() {
      const current = (await session.loaded()).fields.permissions;
      const permissions = await choose("Permissions for this session", PERMISSIONS, current);
      if (!permissions || permissions === current) return;
      const detail = "That includes what cannot be undone, such as a push or a deploy. Use it on disposable machines.";
      if (permissions === "auto" && !(await confirm("Run everything without asking?", detail, "Allow Everything")))
        return;
      await session.request("configure", { permissions });
    },
  };
}
