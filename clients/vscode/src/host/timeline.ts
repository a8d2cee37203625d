import * as vscode from "vscode";
import { type Change, partOf } from "../shared/mirror";
import { inert, nodeIcon, stepIcon, stepMarks } from "../shared/text";
import { type Branch, timelineTree } from "../shared/tree";
import type { Session } from "./session";

const REFRESH_MS = 300;
const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

/**
 * The native tree of goals, phases, subtasks and steps. Its menus pass a `Branch` to the commands, or nothing during a
 * refresh, so it is refreshed as seldom as can be.
 */
export class Timeline implements vscode.TreeDataProvider<Branch> {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private timer: NodeJS.Timeout | undefined;
  /** VS Code has yet to ask for the tree as it is now, which it puts off for as long as the view is hidden. */
  private isStale = false;
  private readonly stepLooks = new Map<string, string>();

  constructor(
    context: vscode.ExtensionContext,
    private readonly session: Session,
  ) {
    context.subscriptions.push(
      vscode.window.createTreeView("midcourse.timeline", { treeDataProvider: this, showCollapseAll: true }),
      session.onReplace(() => {
        this.stepLooks.clear();
        this.offerRedo();
        this.refresh();
      }),
      session.onChange((changes) => {
        if (changes.some((each) => each.op === "set" && each.field === "canRedo")) this.offerRedo();
        if (changes.filter((each) => this.shows(each)).length) this.refresh();
      }),
    );
  }

  getChildren(branch?: Branch): Branch[] {
    if (branch) return branch.children;
    this.isStale = false;
    clearTimeout(this.timer);
    const { mirror } = this.session;
    return mirror ? timelineTree(mirror.all("plan"), mirror.all("steps")) : [];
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

  /** Most changes to a step are only more output. */
  private shows(change: Change): boolean {
    if (change.op !== "put" || change.list !== "steps") return ["plan", "steps"].includes(partOf(change));
    const look = JSON.stringify({ ...change.item, output: "", diff: "" });
    const before = this.stepLooks.get(change.item.id);
    this.stepLooks.set(change.item.id, look);
    return look !== before;
  }

  private refresh(): void {
    if (!this.isStale) this.timer = setTimeout(() => this.changed.fire(), REFRESH_MS);
    this.isStale = true;
  }

  private offerRedo(): void {
    void vscode.commands.executeCommand("setContext", "midcourse.canRedo", this.session.mirror?.fields.canRedo);
  }
}
