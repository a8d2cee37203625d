import type { PutItem, Update, View } from "./wire";

export type ListName = PutItem["list"];
export type Fields = Omit<View, ListName>;
export type Lists = { [Name in ListName]: Map<string, View[Name][number]> };
export type Change = Update["changes"][number];

export const MAIN = "main";

/** A copy of the server's view. An item is replaced, never changed, so its identity tells whether to draw it again. */
export class Mirror {
  fields: Fields;
  readonly lists: Lists;

  constructor(view: View) {
    const { thread, queue, steps, plan, approvals, agents, directives, jobs, findings, ...fields } = view;
    const lists = Object.entries({ thread, queue, steps, plan, approvals, agents, directives, jobs, findings });
    this.fields = fields;
    this.lists = Object.fromEntries(
      lists.map(([name, items]) => [name, new Map(items.map((item) => [item.id, item]))]),
    ) as Lists;
  }

  all<Name extends ListName>(name: Name): View[Name][number][] {
    return [...this.lists[name].values()];
  }

  view(): View {
    const lists = Object.entries(this.lists).map(([name, items]) => [name, [...items.values()]]);
    return { ...this.fields, ...Object.fromEntries(lists) } as View;
  }

  /** After "missed", the whole view must be asked for again. */
  apply(update: Update): "applied" | "old" | "missed" {
    if (update.seq <= this.fields.seq) return "old";
    if (update.seq > this.fields.seq + 1 || update.changes.length === 0) return "missed";
    this.change(update.changes);
    this.fields.seq = update.seq;
    return "applied";
  }

  change(changes: Change[]): void {
    for (const change of changes) {
      if (change.op === "set") {
        this.fields = { ...this.fields, [change.field]: change.value };
      } else if (change.op === "append") {
        const entry = this.lists.thread.get(change.id);
        if (entry) this.lists.thread.set(entry.id, { ...entry, text: entry.text + change.text });
      } else if (Object.hasOwn(this.lists, change.list)) {
        if (change.op === "put") put(this.lists[change.list], change);
        else if (change.op === "remove") this.lists[change.list].delete(change.id);
      }
    }
  }
}

function put(items: Map<string, PutItem["item"]>, { item, index }: PutItem): void {
  if (index === null) {
    items.set(item.id, item);
    return;
  }
  items.delete(item.id);
  const ordered = [...items.values()].toSpliced(index, 0, item);
  items.clear();
  for (const each of ordered) items.set(each.id, each);
}

/** The part of the view that a change touches. */
export function partOf(change: Change): ListName | "fields" {
  return change.op === "set" ? "fields" : change.op === "append" ? "thread" : change.list;
}
