import assert from "node:assert/strict";
import { bash, call } from "../support/model";
import { eventually } from "../support/user";
import { model, scenario, user } from "./fixture";

const MARKUP = '<img src="http://127.0.0.1:9/a.png" onerror="document.title = 1">';

scenario("Markdown is rendered, and markup from the user, the model and tools stays text", async () => {
  const reply = `**Bold** ${MARKUP} ![b](http://127.0.0.1:9/b.png) [c](command:midcourse.restart)\n\n\`\`\`python\ndef f(): "<i>"\n\`\`\``;
  await model.script([reply, bash(`echo '${MARKUP}'; false`)]);
  await user.run(MARKUP);
  const thread = user.sidebar.locator(".thread");
  assert.equal(await thread.locator("strong").innerText(), "Bold");
  assert.equal(await thread.locator(".hljs-keyword").innerText(), "def");
  for (const part of [".task", ".reply", ".output"]) await thread.locator(part, { hasText: MARKUP }).waitFor();
  assert.equal(await thread.locator('img, a:not([href^="http:"]), .code pre i').count(), 0);

  const blocked = await thread.evaluate(
    (element) =>
      new Promise((resolve) => {
        element.ownerDocument.onsecuritypolicyviolation = (event) => resolve(event.effectiveDirective);
        new Image().src = "http://127.0.0.1:9/c.png";
      }),
  );
  assert.equal(blocked, "img-src");
});

scenario("a file named in a reply opens at its line, if it is in the workspace", async () => {
  user.write("linked/lines.txt", "one\ntwo\nthree\n");
  await model.script(["See `linked/lines.txt:3`, not [the settings](../data/User/settings.json)."]);
  await user.run();
  await user.sidebar.getByRole("link", { name: "linked/lines.txt:3" }).click();
  await user.page.locator(".statusbar-item", { hasText: "Ln 3," }).waitFor();
  await user.closeEditors();
  await user.sidebar.getByRole("link", { name: "the settings" }).click();
  await user.sidebar.getByRole("alert").getByText("settings.json in this workspace").waitFor();
  await user.button("Dismiss error").click();
});

scenario("a long thread keeps only its end in the page, and earlier steps can be reached", async () => {
  const names = Array.from({ length: 100 }, (_, at) => `many/${at}.txt`);
  for (const name of names) user.write(name, name);
  await model.script(names.map((path) => call("read_file", { path })));
  await user.run("The first words.");
  await user.step("many/99.txt").waitFor();
  assert.equal(await user.step("many/0.txt").count(), 0);
  await user.sidebar.locator(".thread").hover();
  await eventually(async () => {
    await user.page.mouse.wheel(0, -600);
    return user.sidebar.getByText("The first words.").count();
  }, 1);
  await user.button("Latest").click();
  await eventually(() => user.step("many/0.txt").count(), 0);
});

scenario("a failed run gives its reason and the way out", async () => {
  await model.fail(401);
  await user.say("Work.");
  await user.button("Set API Key", user.sidebar.locator(".thread .error")).waitFor();
  await user.statusBar.getByText("run failed").waitFor();
  await user.seesQueue(["Work."]);
});
