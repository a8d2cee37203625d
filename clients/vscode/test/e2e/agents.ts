import assert from "node:assert/strict";
import { acknowledge, bash, call, hold } from "../support/model";
import { gone } from "../support/user";
import { model, scenario, user } from "./fixture";

scenario("one sub-agent is watched, steered, paused and stopped while the other goes on", async () => {
  await model.reply(["Search north", "Search south"].map((task) => call("delegate", { task, read_only: true })));
  await model.reply(["Looking north.", hold("north")], { task: "Search north" });
  await model.reply(["Looking south.", hold("south")], { task: "Search south" });
  await model.reply([acknowledge("Only the coast, then."), call("list_files")], { task: "Search south" });
  for (let turn = 0; turn < 2; turn++) await model.reply([hold()], { task: "Search south" });
  await user.say("Find it.");
  await user.button(/^Agent \d Search south/).click();
  await user.sees("Looking south.");
  assert.equal(await user.sidebar.getByText("Looking north.").count(), 0);
  await user.say("Try the coast.");
  await user.sees("Only the coast, then.");

  const controls = user.sidebar.locator(".watching");
  await user.button(/^Pause agent/, controls).click();
  await user.button(/^Resume agent/, controls).click();
  await user.button(/^Stop agent/, controls).click();
  await controls.getByText("interrupted").waitFor();
  await user.button("Back to the main agent").click();
  await user.sees("1 of 2 working");
  await model.release("north");
  await user.idle();
});

scenario("a background job outlives its run, shows its output and can be stopped", async () => {
  await model.script([
    bash("echo listening; touch up; sleep 600", { background: true }),
    bash("until [ -e up ]; do sleep 0.02; done"),
  ]);
  await user.run();
  await user.button("Show output").click();
  await user.code.getByText("listening").waitFor();
  await user.closeEditors();
  await user.button("Stop job").click();
  await gone(user.region("Jobs"));
});

scenario("the supervisor's flag is marked as its own, and can be edited into a steer or dismissed", async () => {
  user.write("loop.txt", "same\n");
  const goInCircles = async () => {
    await model.script(
      ...Array.from({ length: 8 }, () => [call("read_file", { path: "loop.txt" })]),
      [hold()],
      [hold()],
    );
    await user.say("Go in circles.");
  };
  await goInCircles();
  await user.button("Edit", user.region("Supervisor finding")).click();
  await user.sidebar.getByRole("textbox", { name: "Your steer" }).fill("Stop rereading.");
  await user.page.keyboard.press("Enter");
  await model.heard("Stop rereading.");
  await user.sees("You accepted it.");

  await user.newSession();
  await model.reset();
  await goInCircles();
  await user.button("Dismiss").click();
  await user.sees("You dismissed it.");
});
