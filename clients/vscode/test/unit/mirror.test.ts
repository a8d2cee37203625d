import assert from "node:assert/strict";
import { test } from "node:test";
import { Follower } from "../../src/shared/follower";
import { type Change, Mirror } from "../../src/shared/mirror";
import type { Entry, QueueItem, Update, View } from "../../src/shared/wire";

const item = (id: string, text = id): QueueItem => ({ id, text, attachments: [], late: false, held: false });
const put = (id: string, index: number | null = null, text = id): Change => ({
  op: "put",
  list: "queue",
  item: item(id, text),
  index,
});
const update = (seq: number, ...changes: Change[]): Update => ({ sessionId: "s", seq, changes });
const texts = (mirror?: Mirror) => mirror?.all("queue").map((each) => each.text);

function view(seq: number, ...queued: string[]): View {
  const lists = { thread: [], steps: [], plan: [], approvals: [], agents: [], directives: [], jobs: [], findings: [] };
  return { seq, status: "idle", queue: queued.map((id) => item(id)), ...lists } as Partial<View> as View;
}

test("a put replaces in place, adds at the end, or moves to its index", () => {
  const mirror = new Mirror(view(0, "a", "b", "c"));
  mirror.apply(update(1, put("b", null, "B"), put("d"), put("a", 2), { op: "remove", list: "queue", id: "c" }));
  assert.deepEqual(texts(mirror), ["B", "a", "d"]);
});

test("an append makes a new entry and leaves the others as they were", () => {
  const thread = [
    { id: "1", text: "old" },
    { id: "2", text: "Hel" },
  ] as Entry[];
  const mirror = new Mirror({ ...view(0), thread });
  mirror.apply(update(1, { op: "append", id: "2", text: "lo" }));
  assert.equal(mirror.all("thread")[0], thread[0]);
  assert.deepEqual([thread[1]?.text, mirror.all("thread")[1]?.text], ["Hel", "Hello"]);
});

test("lists and kinds of change that a newer server adds are passed over", () => {
  const mirror = new Mirror(view(0, "a"));
  const unknown = [
    { op: "put", list: "moods", item: { id: "x" } },
    { op: "shuffle", list: "queue", id: "a" },
  ];
  mirror.apply(update(1, ...(unknown as Change[]), { op: "set", field: "status", value: "running" }));
  assert.deepEqual(mirror.view(), { ...view(1, "a"), status: "running" });
});

test("an old update is ignored, and a gap or an empty update is reported", () => {
  const mirror = new Mirror(view(5));
  const outcomes = [update(5, put("a")), update(7, put("a")), update(6)].map((each) => mirror.apply(each));
  assert.deepEqual(outcomes, ["old", "missed", "missed"]);
  assert.deepEqual(texts(mirror), []);
});

test("after a gap the view is fetched once, and the updates that came meanwhile are kept", async () => {
  const answers: ((view: View) => void)[] = [];
  let replaced = () => {};
  const follower = new Follower({
    state: () => new Promise((resolve) => answers.push(resolve)),
    replaced: () => replaced(),
    changed: () => {},
    failed: assert.ifError,
  });
  const first = follower.fetch();
  answers[0]?.(view(1, "a"));
  await first;
  for (const each of [update(3, put("c")), update(4, put("d")), update(5, put("e"))]) follower.take(each);
  answers[1]?.(view(4, "a", "b", "c", "d"));
  await new Promise<void>((resolve) => (replaced = resolve));
  assert.deepEqual(texts(follower.mirror), ["a", "b", "c", "d", "e"]);
  assert.equal(answers.length, 2);
});
