import assert from "node:assert/strict";
import { acknowledge, call, edit, hold } from "../support/model";
import { eventually } from "../support/user";
import { editor, model, scenario, user } from "./fixture";

const unsavedTabs = () => user.page.locator(".tab.dirty").count();

scenario("unsaved buffers, in front and behind, are edited and saved without formatting", async () => {
  editor.configure({ "editor.formatOnSave": true, "files.trimTrailingWhitespace": true });
  for (const name of ["behind.txt", "front.txt"]) {
    user.write(name, "old   \n");
    await user.openFile(name);
    await user.page.keyboard.type("typed ");
  }
  await model.script([edit("behind.txt", "typed old", "typed new"), edit("front.txt", "typed old", "typed new")]);
  await user.run();
  assert.deepEqual([user.read("behind.txt"), user.read("front.txt")], ["typed new   \n", "typed new   \n"]);
  await eventually(unsavedTabs, 0);
  assert.match(await user.page.locator(".tab.active").innerText(), /front\.txt/);
  assert.match(await user.code.innerText(), /typed\snew/);

  // The setting was in force: an ordinary save does trim.
  await user.code.click();
  await user.page.keyboard.press("Control+s");
  await eventually(() => user.read("front.txt"), "typed new\n");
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
  await model.script(
    [edit("data.json", "1", "")],
    [hold("broken"), call("list_files")],
    [call("list_files", { path: "." })],
  );
  await user.say("Break it.");
  await user.page.locator(".squiggly-error").first().waitFor({ state: "attached" });
  await user.say("Anything wrong?"); // Its answer shows that the server has read what was sent before it.
  await model.release("broken");
  await user.idle();
  const told = (await model.tails()).filter((tail) => tail.includes("Value expected"));
  assert.equal(told.length, 1);
  await user.closeEditors();
});
