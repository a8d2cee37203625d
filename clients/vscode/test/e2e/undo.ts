import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { bash, call, edit, hold, write } from "../support/model";
import { cleanEnvironment } from "../support/places";
import { eventually, gone } from "../support/user";
import { editor, model, scenario, user } from "./fixture";

const preview = () => user.region("Undo preview");

/** VS Code loses a click on a tree that it is refreshing, so the tests first wait for the last change to show. */
const timelineShowsUndone = (steps: number) => eventually(() => user.timelineRow("undone").count(), steps);

async function fromTimeline(row: string, action: string): Promise<void> {
  await user.timelineRow(row).hover();
  await user.timelineRow(row).getByLabel(action).click();
}

async function apply(label = "Undo"): Promise<void> {
  await user.button(label, preview()).click();
  await gone(preview());
}

scenario(
  "an early step is undone from the timeline after a preview, later work stays, and redo restores it",
  async () => {
    user.write("early.txt", "before\n");
    const plan = call("plan", { subtasks: [{ title: "The subtask", phase: "The phase", status: "active" }] });
    await model.script([plan, edit("early.txt", "before", "after"), write("middle.txt"), write("late.txt")]);
    await user.showTimeline(true);
    await user.run("The goal");
    await user.timelineRow("The goal").locator(".codicon-pass").waitFor();
    const levels = ["The goal", "The phase", "The subtask", "Edit early.txt"].map((row) =>
      user.timelineRow(row).getAttribute("aria-level"),
    );
    assert.deepEqual(await Promise.all(levels), ["1", "2", "3", "4"]);

    await user.timelineRow("Edit early.txt").getByText("Edit early.txt").click();
    await user.page.locator(".monaco-diff-editor .editor.modified").getByText("after").waitFor();
    await user.closeEditors();

    await fromTimeline("Edit early.txt", "Undo This…");
    await preview().locator(".added", { hasText: "before" }).waitFor();
    assert.equal(user.read("early.txt"), "after\n");
    await apply();
    assert.deepEqual([user.read("early.txt"), user.read("late.txt")], ["before\n", "text\n"]);
    await timelineShowsUndone(1);
    await user.button("Redo").click();
    await apply("Redo");
    await timelineShowsUndone(0);
    assert.equal(user.read("early.txt"), "after\n");

    await fromTimeline("Write middle.txt", "Undo Since…");
    await apply();
    assert.deepEqual(["early.txt", "middle.txt", "late.txt"].map(user.read), ["after\n", null, null]);
    await user.showTimeline(false);
  },
);

scenario("an overlap changes nothing, and offers the later step that would have to go too", async () => {
  user.write("overlap.txt", "one\n");
  await model.script([edit("overlap.txt", "one", "two"), edit("overlap.txt", "two", "three")]);
  await user.run();
  const first = user.step("Edit overlap.txt").first();
  await first.locator(".toggle").hover();
  await user.button("Undo this step", first).click();
  await preview().getByText("nothing was changed").waitFor();
  await user.button(/^Preview with/, preview()).click();
  await apply();
  assert.equal(user.read("overlap.txt"), "one\n");
});

scenario("a preview that the agent has outrun is shown again instead of being applied", async () => {
  await model.script([write("seen.txt")], [hold("more"), write("unseen.txt")]);
  await user.say("Work.");
  await model.reached("more");
  await user.step("Write seen.txt").locator(".toggle").hover();
  await user.button("Undo this step").click();
  await preview().getByLabel("All steps since").check();
  await user.button("Undo", preview()).click({ trial: true });
  await model.release("more");
  await user.idle();
  await user.button("Undo", preview()).click();
  await preview().getByText("removes unseen.txt").waitFor();
  assert.equal(user.read("unseen.txt"), "text\n");
  await apply();
  assert.deepEqual(["seen.txt", "unseen.txt"].map(user.read), [null, null]);
});

scenario("a step's files open in one diff, and its undo can take the conversation back too", async () => {
  user.write("doomed.txt", "old words\n");
  await model.script([bash("rm doomed.txt; echo new words > born.txt")], ["A reply to forget."]);
  await user.run();
  const step = user.step("rm doomed.txt");
  await step.locator(".toggle").hover();
  await user.button("Show changes", step).click();
  const status = (name: string) => user.page.locator(".multiDiffEntry", { hasText: name }).locator(".status");
  await status("doomed.txt").getByText("D").waitFor();
  await status("born.txt").getByText("A").waitFor();
  await user.page
    .locator(".multiDiffEntry")
    .getByText(/new\swords/)
    .waitFor();
  await user.closeEditors();

  await step.locator(".toggle").hover();
  await user.button("Undo this step", step).click();
  await preview().getByLabel("All steps since").check();
  await preview().getByLabel("Conversation too").check();
  await preview().getByText("The conversation goes back too.").waitFor();
  await apply();
  await user.run("Start again.");
  assert.doesNotMatch((await model.heard("Start again.")).conversation, /A reply to forget/);
  assert.deepEqual(["doomed.txt", "born.txt"].map(user.read), ["old words\n", null]);
});

scenario("the footer says what undo does not cover", async () => {
  user.write(".gitignore", "build/\n");
  user.write("build/out.txt", "");
  await user.newSession();
  await user.button("What undo does not cover").click();
  await user.sees("Undo does not cover build/");
  await user.button("What undo does not cover").click();
});

scenario("a key undoes the last step, and a checkpoint becomes a stash or a worktree", async () => {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...args: string[]) =>
    execFileSync("git", [...identity, ...args], {
      cwd: editor.workspace,
      env: cleanEnvironment(editor.home),
      encoding: "utf8",
    });
  git("init", "--quiet");
  git("commit", "--quiet", "--allow-empty", "--message", "Start");
  await user.newSession();
  await user.showTimeline(true);
  await model.script([write("kept.txt"), write("last.txt")]);
  await user.run();
  await user.chord("z");
  await user.answerDialog("Undo");
  await eventually(() => ["kept.txt", "last.txt"].map(user.read), ["text\n", null]);

  await timelineShowsUndone(1);
  await user.contextMenu(user.timelineRow("Write kept.txt"), "Save Checkpoint as a Git Stash");
  await eventually(() => git("stash", "list").includes("Midcourse"), true);
  await user.clearNotification("in the stash");
  await user.contextMenu(user.timelineRow("Write last.txt"), "Open Checkpoint as a Worktree…");
  await user.answerInput("as a worktree", join(editor.root, "checkpoint"));
  await user.clearNotification("in the worktree");
  assert.equal(readFileSync(join(editor.root, "checkpoint/last.txt"), "utf8"), "text\n");
  await user.showTimeline(false);
});
