import assert from "node:assert/strict";
import type { Locator } from "playwright-core";
import { eventually } from "../support/user";
import { model, scenario, user } from "./fixture";

async function findInPicker(title: string): Promise<Locator> {
  await user.command("Midcourse: Sessions");
  await user.page.getByPlaceholder("Choose a session to resume").fill(title);
  return user.page.locator(".quick-input-list .monaco-list-row:visible", { hasText: title });
}

async function fromPicker(title: string, action?: string): Promise<void> {
  const row = await findInPicker(title);
  await row.hover();
  await (action ? row.getByLabel(action) : row).click();
}

scenario("the model and effort are chosen for the session, and its tokens and cost are shown", async () => {
  await user.button("claude-sonnet-5-6").click();
  await user.pick("claude-haiku-5-5");
  await user.button("claude-haiku-5-5").waitFor();
  await user.button("effort").click();
  await user.pick("Quickest");
  await user.button("low").waitFor();
  await user.run("Be quick.");
  assert.equal((await model.heard("Be quick.")).model, "claude-haiku-5-5");
  assert.match(await user.sidebar.locator(".usage").innerText(), /\d.* tokens · \d+% of context · <\$0\.01/);
});

scenario("compacting puts a summary in the place of the earlier turns", async () => {
  await model.script(["A first answer."], ["The gist of it."]);
  await user.run("A first task.");
  await user.command("Midcourse: Compact the Conversation");
  await user.sees("will be summarised");
  await user.run("A second task.");
  await user.sees("Earlier work was summarised.");
  const { conversation } = await model.heard("A second task.");
  assert.match(conversation, /The gist of it/);
  assert.doesNotMatch(conversation, /A first task/);
});

scenario("a session is resumed, exported and deleted from the picker", async () => {
  await model.script(["A memorable answer."]);
  await user.run("A memorable task");
  await user.newSession();
  await fromPicker("A memorable task");
  await user.sees("A memorable answer.");
  await fromPicker("A memorable task", "Export as Markdown");
  await user.code.getByText("A memorable answer.").waitFor();
  await user.closeEditors("View: Revert and Close Editor");
  await fromPicker("A memorable task", "Delete");
  await user.answerDialog("Delete");
  await eventually(async () => {
    const listed = await (await findInPicker("A memorable task")).count();
    await user.page.keyboard.press("Escape");
    return listed;
  }, 0);
});
