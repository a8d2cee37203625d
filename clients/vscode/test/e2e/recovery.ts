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
