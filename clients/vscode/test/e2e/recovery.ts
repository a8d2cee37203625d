import assert from "node:assert/strict";
import { call, hold } from "../support/model";
import { eventually } from "../support/user";
import { editor, model, scenario, user } from "./fixture";

scenario(
  "after a crash the session resumes with its queue and draft, and a message on its way arrives once",
  async () => {
    await model.script([call("list_files")], [hold()]);
    await user.say("Work.");
    await model.reached();
    await user.say("Queued before.");
    editor.signalMidcourse("SIGSTOP");
    await user.box.fill("On its way.");
    await user.box.press("Alt+Enter");
    await user.box.press("Alt+Enter");
    await user.box.pressSequentially("A draft");
    assert.equal(await user.box.inputValue(), "On its way.A draft");
    editor.signalMidcourse("SIGKILL");
    await user.seesQueue(["On its way.", "Queued before."]);
    await user.sees("The queue is paused.");
    await eventually(() => user.box.inputValue(), "A draft");
    await user.button("Resume Queue").click();
    await model.heard("Queued before.");
    await user.box.fill("");
  },
);

scenario("a server that keeps crashing is left alone until the user tries again", async () => {
  let crashes = 0;
  await eventually(async () => {
    editor.signalMidcourse("SIGKILL");
    await user.box.fill(`After crash ${++crashes}.`);
    await user.box.press("Enter");
    // Either the next server takes the message, or the box is told that there is none.
    const refusal = user.sidebar.getByRole("alert").getByText("crashed 3 times");
    await eventually(async () => !(await user.box.inputValue()) || refusal.isVisible(), true);
    await user.idle();
    return refusal.isVisible();
  }, true);
  await user.statusBar.getByText("not running").waitFor();
  assert.deepEqual(editor.midcoursePids(), []);
  await user.button("Try Again").click();
  await user.box.press("Enter");
  await model.heard(`After crash ${crashes}.`);
  await eventually(() => user.box.inputValue(), "");
});
