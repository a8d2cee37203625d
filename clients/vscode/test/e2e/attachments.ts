import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { hold } from "../support/model";
import { eventually } from "../support/user";
import { model, scenario, user } from "./fixture";

async function mention(typed: string, file: string): Promise<void> {
  await user.box.pressSequentially(typed);
  await user.sidebar.getByRole("option", { name: file, selected: true }).waitFor();
  await user.box.press("Enter");
}

function bringImage(how: "paste" | "drop"): Promise<void> {
  return user.box.evaluate(async (box, how) => {
    const canvas = new OffscreenCanvas(8, 8);
    canvas.getContext("2d")?.fillRect(0, 0, 4, 4);
    const data = new DataTransfer();
    data.items.add(new File([await canvas.convertToBlob()], `${how}.png`, { type: "image/png" }));
    const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
    box.dispatchEvent(how === "paste" ? new ClipboardEvent(how, init) : new DragEvent(how, init));
  }, how);
}

scenario("mentions and pasted or dropped images travel with a queued task, also after a pop", async () => {
  user.write("docs/café notes.md", "The mentioned words.\n");
  await model.script([hold("run")]);
  await user.say("Work.");
  await mention("See @notes", "café notes.md");
  assert.equal(await user.box.inputValue(), "See @docs/café notes.md ");
  await bringImage("paste");
  await bringImage("drop");
  const chips = () => user.sidebar.locator(".composer .chip").count();
  await eventually(chips, 3);
  await user.box.press("Enter");
  await eventually(chips, 0);
  await user.box.press("Escape");
  await eventually(chips, 3);
  await user.box.press("Enter");
  await eventually(chips, 0);
  await model.release("run");
  assert.equal((await model.heard("The mentioned words.")).images, 2);
});

scenario("a file from the Explorer can be dropped on the box", async () => {
  user.write("dragged.txt", "The dragged words.\n");
  await user.page.getByRole("tab", { name: /^Explorer/ }).click();
  // The events are made here, as a real drag is lost whenever the Explorer redraws. What they carry is VS Code's own.
  let carried: [string, string][] = [];
  await eventually(async () => {
    carried = await user.page.getByRole("treeitem", { name: "dragged.txt" }).evaluate((row) => {
      const dataTransfer = new DataTransfer();
      for (const type of ["dragstart", "dragend"])
        row.dispatchEvent(new DragEvent(type, { bubbles: true, dataTransfer }));
      return dataTransfer.types.map((type): [string, string] => [type, dataTransfer.getData(type)]);
    });
    return carried.join().includes("dragged.txt");
  }, true);
  await user.showSidebar();
  await user.boxHasFocus();
  await user.box.evaluate((box, carried) => {
    const dataTransfer = new DataTransfer();
    for (const [type, data] of carried) dataTransfer.setData(type, data);
    box.dispatchEvent(new DragEvent("drop", { bubbles: true, cancelable: true, dataTransfer }));
  }, carried);
  await user.button("Remove dragged.txt").waitFor();
  await user.run("Dropped.");
  assert.match((await model.heard("Dropped.")).text, /The dragged words/);
});

scenario("a message that the server refuses stays in the box, with the reason", async () => {
  user.write("fleeting.txt", "x");
  await mention("Read @fleeting", "fleeting.txt");
  rmSync(user.path("fleeting.txt"));
  await user.box.press("Enter");
  await user.sidebar.getByRole("alert").getByText("attach it again").waitFor();
  assert.equal(await user.box.inputValue(), "Read @fleeting.txt ");
  await user.button("Remove fleeting.txt").click();
  await user.box.press("Enter");
  await model.heard("Read @fleeting.txt");
});

scenario("the active file goes with a message unless it is switched off, and a selection can be attached", async () => {
  user.write("active.txt", "chosen line\n");
  await user.openFile("active.txt");
  const chip = user.button("active.txt");
  await chip.waitFor();
  await user.run("With it.");
  assert.match((await model.heard("With it.")).text, /active\.txt/);
  await chip.click();
  await user.run("Without it.");
  assert.doesNotMatch((await model.heard("Without it.")).text, /active\.txt/);
  await chip.click();
  await user.code.click();
  await user.page.keyboard.press("Control+a");
  await user.chord("a");
  await user.button("Remove active.txt:1").waitFor();
  await user.closeEditors();
  await user.run("Attached.");
  assert.match((await model.heard("Attached.")).text, /chosen line/);
});
