import assert from "node:assert/strict";
import { acknowledge, bash, call, hold, write } from "../support/model";
import { eventually, gone } from "../support/user";
import { editor, model, scenario, user } from "./fixture";

const steerState = () => user.sidebar.locator(".steer").getAttribute("data-state");
const placeholder = () => user.box.getAttribute("placeholder");

scenario("a steer from the box is accepted, delivered and understood, and the stale call never runs", async () => {
  await model.script(
    ["Writing REST.", write("rest.py"), hold("first")],
    [hold("second"), call("list_files")],
    [hold("third"), acknowledge("I will use gRPC."), write("grpc.py")],
  );
  await user.say("Add an API.");
  assert.equal(await placeholder(), "Enter queues · Alt+Enter steers");
  await model.reached("first");
  await user.say("Use gRPC.", "Alt+Enter");
  assert.equal(await steerState(), "accepted");
  await model.release("second");
  await eventually(steerState, "delivered");
  await model.release("third");
  await eventually(steerState, "understood");
  await user.sees("I will use gRPC.");
  await user.idle();
  assert.deepEqual([user.read("rest.py"), user.read("grpc.py")], [null, "text\n"]);
});

scenario("a setting swaps Enter and Alt+Enter", async () => {
  await model.script([hold()], [acknowledge(), hold()]);
  await user.say("Work.");
  await model.reached();
  editor.configure({ "midcourse.enter": "steer" });
  try {
    await eventually(placeholder, "Enter steers · Alt+Enter queues");
    await user.say("Afterwards.", "Alt+Enter");
    await user.say("At once.");
    await model.heard("At once.");
    await user.seesQueue(["Afterwards."]);
  } finally {
    editor.configure({ "midcourse.enter": "queue" });
    await eventually(placeholder, "Enter queues · Alt+Enter steers");
  }
});

scenario("keys in the editor steer with the selection, queue, mark as ignored, pause and interrupt", async () => {
  user.write("keys.txt", "first line\nsecond line\n");
  await model.script(
    [hold()],
    [acknowledge(), call("list_files")],
    [hold()],
    [acknowledge(), call("list_files")],
    [hold()],
  );
  await user.say("Work.");
  await model.reached();
  await user.openFile("keys.txt");
  for (const key of ["ArrowDown", "Shift+End", "Control+Alt+Enter"]) await user.page.keyboard.press(key);
  await user.answerInput("Steer Midcourse", "Not this part.");
  const { text } = await model.heard("Not this part.");
  assert.match(text, /keys\.txt[^]*second line/);
  assert.doesNotMatch(text, /first line/);
  await eventually(steerState, "understood");

  await user.chord("q");
  await user.answerInput("Queue a task", "Later.");
  await user.seesQueue(["Later."]);
  await user.chord("i");
  await model.heard("you have not followed this message");
  await user.chord("p");
  await user.region("Progress report").waitFor();
  await user.statusBar.getByText("paused, 1 queued").waitFor();
  await user.chord("x");
  await user.idle();
  await user.sees("The queue is paused.");
  await user.closeEditors();
});

scenario("a steer freezes the command, and the user can continue or stop it", async () => {
  const command = "echo begun; until [ -e go ]; do sleep 0.02; done; echo thawed; sleep 600";
  await model.script([bash(command)], [hold()], [hold()], [hold()]);
  await user.say("Run it.");
  const step = user.step("echo begun");
  await step.locator(".output", { hasText: "begun" }).waitFor();
  // A steer's report follows it, and moves the buttons.
  const reports = () => user.region("Progress report").count();
  await user.say("Wait.", "Alt+Enter");
  await eventually(reports, 1);
  await step.getByText("Frozen where it stood.").waitFor();
  user.write("go", "");
  await user.button("Continue", step).click();
  await step.locator(".output", { hasText: "thawed" }).waitFor();
  await user.say("Wait again.", "Alt+Enter");
  await eventually(reports, 2);
  await user.button("Stop", step).click();
  await step.locator(".mark", { hasText: "stopped" }).waitFor();
});

scenario("a steer for after the step lets the command finish, and a chord leaves no letter in the box", async () => {
  const command = "echo begun; until [ -e finish ]; do sleep 0.02; done; echo finished";
  await model.script([bash(command), write("held.txt")], [acknowledge(), hold()]);
  await user.say("Run it.");
  await user.step("echo begun").locator(".output", { hasText: "begun" }).waitFor();
  await user.say("Afterwards, think again.", "Shift+Alt+Enter");
  user.write("finish", "");
  assert.match((await model.heard("Afterwards, think again.")).text, /begun\nfinished/);
  await user.chord("x");
  await user.idle();
  assert.deepEqual([await user.box.inputValue(), user.read("held.txt")], ["", null]);
});

scenario("pause reports progress, resume goes on, and a directive can be retracted", async () => {
  await model.script(
    [hold("first")],
    [acknowledge(), write("paused.txt")],
    [hold("second")],
    [hold()],
    [acknowledge()],
  );
  await user.say("Work.");
  await model.reached("first");
  await user.say("Always use tabs.", "Alt+Enter");
  await model.reached("second");
  await user.button("Pause").click();
  await user.region("Progress report").getByText("Write paused.txt").waitFor();
  await user.button("Resume").click();
  await user.button("Pause").waitFor();
  await user.button(/^Directives/).click();
  await user.button("Retract", user.region("Directives")).click();
  await model.heard("The user takes back this message");
  await gone(user.region("Directives"));
});
