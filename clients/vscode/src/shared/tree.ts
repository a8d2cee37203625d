import type { Node, Step } from "./wire";

const PAGE = 100;

export type Branch =
  | { kind: "node"; id: string; node: Node; children: Branch[]; changesFiles: boolean }
  | { kind: "step"; id: string; step: Step; children: []; changesFiles: boolean }
  | { kind: "page"; id: string; label: string; children: Branch[]; changesFiles: boolean };

/** The timeline: goals, phases and subtasks with their steps, in the order in which the work was done. */
export function timelineTree(plan: Node[], steps: Step[]): Branch[] {
  const [nodesUnder, stepsUnder] = [byParent(plan), byParent(steps)];
  const position = new Map(steps.map((step, index) => [step.id, index]));

  function grow(node: Node): { branch: Branch; at: number } {
    const leaves = (stepsUnder.get(node.id) ?? []).map((step) => ({
      branch: { kind: "step", id: step.id, step, children: [], changesFiles: step.files.length > 0 } satisfies Branch,
      at: position.get(step.id) ?? 0,
    }));
    const parts = (nodesUnder.get(node.id) ?? []).map(grow);
    // A part with no steps keeps its place in the plan: just ahead of the next part that has some.
    parts.reduceRight((next, part) => (part.at = part.at < steps.length ? part.at : next), steps.length);
    const ordered = [...parts, ...leaves].sort((a, b) => a.at - b.at);
    const children = paged(ordered.map((each) => each.branch));
    const branch: Branch = { kind: "node", id: node.id, node, children, changesFiles: anyChange(children) };
    return { branch, at: ordered[0]?.at ?? steps.length };
  }

  return (nodesUnder.get(null) ?? []).map((goal) => grow(goal).branch);
}

/** Older children are folded into pages, so that a refresh stays cheap however long the run is. */
function paged(children: Branch[]): Branch[] {
  const pages: Branch[] = [];
  let from = 0;
  for (; children.length - from > PAGE * 1.5; from += PAGE) {
    const page = children.slice(from, from + PAGE);
    const label = `Steps ${from + 1} to ${from + PAGE}`;
    pages.push({ kind: "page", id: `page-${page[0]?.id}`, label, children: page, changesFiles: anyChange(page) });
  }
  return [...pages, ...children.slice(from)];
}

function anyChange(branches: Branch[]): boolean {
  return branches.some((each) => each.changesFiles);
}

function byParent<Item extends Node | Step>(items: Item[]): Map<string | null, Item[]> {
  const groups = new Map<string | null, Item[]>();
  for (const item of items) {
    const group = groups.get(item.parentId) ?? [];
    group.push(item);
    groups.set(item.parentId, group);
  }
  return groups;
}
