import assert from "node:assert/strict";
import { test } from "node:test";
import { type Branch, timelineTree } from "../../src/shared/tree";
import type { Node, Step } from "../../src/shared/wire";

const node = (id: string, parentId: string | null) => ({ id, parentId }) as Node;
const step = (id: string, parentId: string, ...files: string[]) => ({ id, parentId, files }) as Step;
const outline = ({ id, children }: Branch): string =>
  children.length ? `${id}(${children.map(outline).join(" ")})` : id;
const leaves = (branch: Branch): string[] => (branch.kind === "step" ? [branch.id] : branch.children.flatMap(leaves));

test("steps and subtasks stand in the order of the work, and unstarted ones in the plan's", () => {
  const plan = [node("goal", null), ...["skipped", "first", "next", "last"].map((id) => node(id, "goal"))];
  const steps = [step("s1", "goal"), step("s2", "first"), step("s3", "goal")];
  assert.deepEqual(timelineTree(plan, steps).map(outline), ["goal(s1 skipped first(s2) s3 next last)"]);
});

test("a node changes files if any step under it does", () => {
  const plan = [node("goal", null), node("reads", "goal"), node("writes", "goal")];
  const [goal] = timelineTree(plan, [step("s1", "reads"), step("s2", "writes", "a.py")]);
  assert.deepEqual([goal?.changesFiles, ...goal!.children.map((each) => each.changesFiles)], [true, false, true]);
});

test("a long run is folded into pages that lose no step", () => {
  const steps = Array.from({ length: 2000 }, (_, at) => step(`s${at}`, "goal"));
  const [goal] = timelineTree([node("goal", null)], steps);
  assert.ok(goal!.children.length < 200);
  assert.deepEqual(
    leaves(goal!),
    steps.map((each) => each.id),
  );
});
