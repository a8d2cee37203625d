import assert from "node:assert/strict";
import { acknowledge, hold } from "../support/model";
import { eventually, gone } from "../support/user";
import { model, scenario, user } from "./fixture";

async function queueBehindARun(...tasks: string[]): Promise<void> {
  await model.script([hold("run")]);
  await user.say("Work.");
  await model.reached("run");
  for (const task of tasks) await user.say(task);
  await user.seesQueue(tasks);
}

const editBox = () => user.sidebar.getByRole("textbox", { name: "Queued task" });

scenario("the queue is arranged by mouse: drag, remove and send now", async () => {
  await queueBehindARun("One", "Two", "Three");
  await user.queueItem("Three").dragTo(user.queueItem("One"));
  await user.seesQueue(["Three", "One", "Two"]);
  await user.button("Remove", user.queueItem("One")).click();
  await user.seesQueue(["Three", "Two"]);
  await model.script([acknowledge(), hold()]);
  await user.button("Send now, as a steer", user.queueItem("Two")).click();
  await user.sidebar.locator(".steer", { hasText: "Two" }).waitFor();
  await model.heard("Two");
  await user.seesQueue(["Three"]);
});

scenario("the queue is arranged by keyboard alone, and Esc pops the newest", async () => {
  await queueBehindARun("One", "Two", "Three", "Four");
  const { keyboard } = user.page;
  await keyboard.press("ArrowUp");
  await keyboard.press("Alt+ArrowUp");
  await user.seesQueue(["One", "Two", "Four", "Three"]);
  await keyboard.press("Alt+ArrowUp");
  await user.seesQueue(["One", "Four", "Two", "Three"]);
  await keyboard.press("ArrowDown");
  await keyboard.press("Delete");
  await user.seesQueue(["One", "Four", "Three"]);
  await keyboard.press("Enter");
  await editBox().waitFor();
  await keyboard.type(" more");
  await keyboard.press("Enter");
  await user.seesQueue(["One", "Four", "Three more"]);
  await keyboard.press("Escape");
  await keyboard.press("Escape");
  await eventually(() => user.box.inputValue(), "Four");
  await user.seesQueue(["One", "Three more"]);
  await user.box.fill("");
});

scenario("an item that is being edited holds the queue until it is saved", async () => {
  await queueBehindARun("First wording");
  await user.queueItem("First wording").getByText("First wording").click();
  await editBox().fill("Second wording");
  await model.release("run");
  await user.idle();
  await editBox().press("Enter");
  await model.heard("Second wording");
  assert.doesNotMatch((await model.tails()).join(), /First wording/);
});

scenario("Stop keeps the queue behind a banner, and it runs in order on resume", async () => {
  await queueBehindARun("One", "Two");
  await user.button("Stop", user.runBar).click();
  await user.sees("The queue is paused.");
  await user.seesQueue(["One", "Two"]);
  await user.button("Resume Queue").click();
  await model.heard("Two");
  await gone(user.region("Queue"));
  assert.deepEqual(await user.sidebar.locator(".task .words").allTextContents(), ["Work.", "One", "Two"]);
});
