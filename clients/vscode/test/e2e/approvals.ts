import assert from "node:assert/strict";
import { acknowledge, bash, call, write } from "../support/model";
import { eventually, gone } from "../support/user";
import { model, scenario, user } from "./fixture";

const question = () => user.region("Approval");

async function choosePermissions(mode: string): Promise<void> {
  await user.button("auto").click();
  await user.pick(mode === "ask" ? "Asks before every" : mode);
  await user.button(mode).waitFor();
}

scenario("a question calls from the status bar, and is allowed, or denied with a reason that steers", async () => {
  await choosePermissions("ask");
  await model.script([write("allowed.txt"), write("denied.txt")], [acknowledge()]);
  await user.say("Write both.");
  await question().getByText("allowed.txt").waitFor();
  await user.statusBar.getByText("needs your answer").waitFor();
  assert.equal(user.read("allowed.txt"), null);
  await user.button("Allow").click();
  await question().getByText("denied.txt").waitFor();
  await user.button("Deny with Reason…").click();
  await question().getByRole("textbox").fill("One is enough.");
  await user.page.keyboard.press("Enter");
  await model.heard("One is enough.");
  await user.idle();
  assert.deepEqual([user.read("allowed.txt"), user.read("denied.txt")], ["text\n", null]);
});

scenario("irreversible steps are listed before the first effect", async () => {
  await choosePermissions("reversible");
  const irreversible = ["echo one > sent", "echo two >> sent"];
  const plan = call("plan", { subtasks: [{ title: "Send" }], irreversible });
  await model.script([plan, write("prepared.txt"), ...irreversible.map((each) => bash(each, { irreversible: true }))]);
  await user.say("Send them.");
  await eventually(() => question().locator("pre").allTextContents(), irreversible);
  assert.equal(user.read("prepared.txt"), null);
  await user.button("Allow All").click();
  await user.idle();
  assert.equal(user.read("sent"), "one\ntwo\n");
});

scenario(
  "a prefix that is always allowed is not asked about again, and only force kills an irreversible step",
  async () => {
    await choosePermissions("reversible");
    const prefixed = ["git version", "git version --build-options"].map((each) => bash(each, { unsandboxed: true }));
    await model.script([...prefixed, bash("echo begun; sleep 600", { irreversible: true })]);
    await user.say("Deploy.");
    await user.button("Always Allow “git version”").click();
    await question().getByText("sleep 600").waitFor();
    await user.button("Allow").click();
    const step = user.step("echo begun");
    await step.locator(".output", { hasText: "begun" }).waitFor();
    await user.button("Stop", user.runBar).click();
    await user.button("Force…", user.runBar).click();
    await user.answerDialog("Kill It");
    await step.locator(".mark", { hasText: "stopped" }).waitFor();
    await user.idle();
  },
);

scenario("a folder's own settings apply only once it is trusted", async () => {
  user.write(".midcourse.toml", 'supervisorModel = "reviewer"\nmaxAgents = 9\n');
  await user.newSession();
  await user.sees(/set maxAgents to 9/);
  await user.button("Trust This Folder…").click();
  await user.answerDialog("Trust");
  await gone(user.button("Trust This Folder…"));
  user.write(".midcourse.toml", "");
  await user.run("Still here?");
  await model.heard("Still here?");
});
