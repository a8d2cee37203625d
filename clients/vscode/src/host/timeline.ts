import * as vscode from "vscode";
import { partOf } from "../shared/mirror";
import { inert, nodeIcon, stepIcon, stepMarks } from "../shared/text";
import { type Branch, timelineTree } from "../shared/tree";
import type { Session } from "./session";

const REFRESH_MS = 300;
const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

/** The native tree of goals, phases, subtasks and steps. Its menus pass a `Branch` to the commands. */
export class Timeline implements vscode.TreeDataProvider<Branch> {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private timer: NodeJS.Timeout | undefined;
  private canRedo = false;

  constructor(
    context: vscode.ExtensionContext,
    private readonly session: Session,
  ) {
    context.subscriptions.push(
      vscode.window.createTreeView("midcourse.timeline", { treeDataProvider: this, showCollapseAll: true }),
      session.onReplace(() => this.refresh()),
      session.onChange((changes) => {
        const touched = changes.some((each) => ["plan", "steps"].includes(partOf(each)));
        if (touched || this.canRedo !== session.mirror?.fields.canRedo) this.refresh();
      }),
    );
  }

  getChildren(branch?: Branch): Branch[] {
    const { mirror } = this.session;
    return branch?.children ?? (mirror ? timelineTree(mirror.all("plan"), mirror.all("steps")) : []);
  }

  getTreeItem(branch: Branch): vscode.TreeItem {
    // VS Code remembers by id whether an item is open, and a node that gains its first child should open.
    const id = `${this.session.id}/${branch.id}/${branch.children.length > 0}`;
    if (branch.kind === "page") return { id, label: branch.label, collapsibleState: Collapsed };
    const { title, undone } = branch.kind === "step" ? branch.step : branch.node;
    const traits = {
      node: true,
      changes: branch.changesFiles,
      undoable: branch.changesFiles && !undone,
      command: branch.kind === "step" && branch.step.tool === "bash",
    };
    const item: vscode.TreeItem = {
      id,
      label: inert(title.split("\n", 1).join()),
      tooltip: title,
      collapsibleState: branch.children.length ? Expanded : None,
      contextValue: Object.entries(traits)
        .flatMap(([trait, has]) => (has ? [trait] : []))
        .join(" "),
    };
    if (branch.kind === "node") {
      const description = undone ? `${branch.node.kind}, undone` : branch.node.kind;
      return { ...item, description, iconPath: new vscode.ThemeIcon(nodeIcon(branch.node)) };
    }
    const opens = traits.changes ? "showChanges" : traits.command ? "showOutput" : undefined;
    return {
      ...item,
      description: [branch.id, ...stepMarks(branch.step)].join(", "),
      iconPath: new vscode.ThemeIcon(stepIcon(branch.step)),
      command: opens && { title: "Show", command: `midcourse.${opens}`, arguments: [{ id: branch.id }] },
    };
  }

  private refresh(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.changed.fire();
      const canRedo = this.session.mirror?.fields.canRedo ?? false;
      if (canRedo !== this.canRedo) void vscode.commands.executeCommand("setContext", "midcourse.canRedo", canRedo);
      this.canRedo = canRedo;
    }, REFRESH_MS);
  }
}
