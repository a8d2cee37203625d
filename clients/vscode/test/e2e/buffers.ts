import assert from "node:assert/strict";
import { acknowledge, bash, call, edit, hold } from "../support/model";
import { eventually } from "../support/user";
import { model, scenario, user } from "./fixture";

const unsavedTabs = () => user.page.locator(".tab.dirty").count();

scenario("unsaved buffers, in front and behind, are edited and saved without formatting", async () => {
  for (const name of ["behind.txt", "front.txt"]) {
    user.write(name, "old   \n");
    await user.openFile(name);
    await user.page.keyboard.type("typed ");
  }
  await model.script([edit("behind.txt", "typed old", "typed new"), edit("front.txt", "typed old", "typed new")]);
  await user.run();
  assert.deepEqual([user.read("behind.txt"), user.read("front.txt")], ["typed new   \n", "typed new   \n"]);
  await eventually(unsavedTabs, 0);
  await user.page.locator(".tab.active", { hasText: "front.txt" }).waitFor();
  await user.code.getByText(/typed\snew/).waitFor();

  // The setting was in force: an ordinary save does trim.
  await user.code.click();
  await user.page.keyboard.press("Control+s");
  await eventually(() => user.read("front.txt"), "typed new\n");
  await eventually(unsavedTabs, 0);
  await user.closeEditors();
});

scenario("a steer straight after typing sees the buffer's latest text", async () => {
  user.write("fresh.txt", "\n");
  await model.script([hold()], [acknowledge(), call("read_file", { path: "fresh.txt" })]);
  await user.say("Work.");
  await model.reached();
  await user.box.fill("Look again.");
  await user.openFile("fresh.txt");
  await user.page.keyboard.insertText("only in the buffer");
  await user.box.press("Alt+Enter");
  await model.heard("only in the buffer");
  assert.equal(user.read("fresh.txt"), "\n");
  await user.code.click();
  await user.page.keyboard.press("Control+s");
  await eventually(unsavedTabs, 0);
  await user.closeEditors();
});

scenario("a language server's new error reaches the agent once", async () => {
  user.write("data.json", '{"a": 1}\n');
  await user.openFile("data.json");
  await model.script([edit("data.json", "1", "")], [hold("0"), bash("echo 0")]);
  await user.say("Break it.");
  await user.page.locator(".squiggly-error").first().waitFor({ state: "attached" });

  // Extensions hear of an error some time after it is drawn, so the agent works on until it is told.
  let turn = 0;
  async function timesToldAfterATurn(): Promise<number> {
    await model.reply([hold(`${turn + 1}`), bash(`echo ${turn + 1}`)]);
    await model.release(`${turn}`);
    await model.reached(`${++turn}`);
    return (await model.tails()).filter((tail) => tail.includes("Value expected")).length;
  }
  await eventually(timesToldAfterATurn, 1);
  assert.equal(await timesToldAfterATurn(), 1);
  await user.closeEditors();
});
