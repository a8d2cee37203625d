import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { put } from "../support/editor";
import { write } from "../support/model";
import { VENV } from "../support/places";
import { eventually } from "../support/user";
import { editor, model, scenario, user } from "./fixture";

function sitePackages(environment: string): string {
  const program = "import site; print(site.getsitepackages()[0], end='')";
  return execFileSync(join(environment, "bin/python"), ["-c", program], { encoding: "utf8" });
}

scenario("the key from secret storage reaches the model, and no settings file", async () => {
  const [server] = editor.midcoursePids();
  await user.command("Midcourse: Set API Key");
  await user.answerInput("Anthropic API key", "sk-dummy-from-secret-storage");
  await eventually(() => editor.midcoursePids().includes(server!), false);
  await user.run("Use the key.");
  assert.equal((await model.heard("Use the key.")).key, "sk-dummy-from-secret-storage");
  for (const scope of ["User", "Machine"]) {
    assert.doesNotMatch(readFileSync(join(editor.data, scope, "settings.json"), "utf8"), /sk-dummy/);
  }
});

scenario("a missing server is installed from the bundled wheel, and a failed start leads to the logs", async () => {
  editor.configure({ "midcourse.serverPath": "", "midcourse.pythonPath": join(VENV, "bin/python") });
  await user.button("Install Server").click();
  // Offline, the wheel is installed without its libraries.
  await user.button("Try Again").waitFor();
  await user.button("Show Logs").click();
  await user.page
    .locator(".part.panel")
    .getByText(/exited\swith\scode\s1/)
    .first()
    .waitFor();
  await user.page.getByRole("button", { name: /^Hide Panel/ }).click();

  const storage = join(editor.data, "User/globalStorage/midcourse.midcourse");
  const [installed] = readdirSync(storage);
  writeFileSync(join(sitePackages(join(storage, installed!)), "libraries.pth"), sitePackages(VENV));
  await user.button("Try Again").click();
  await user.run("Say hello.");
  await user.sees("Done.");
});

scenario("a multi-root workspace starts nothing until it is trusted, then both folders can be used", async () => {
  const [workspace, other] = [join(editor.root, "both.code-workspace"), join(editor.root, "other")];
  put(join(editor.root, "first/near.txt"), "");
  put(join(other, "far.txt"), "Far words.\n");
  put(workspace, JSON.stringify({ folders: [{ path: "first" }, { path: "other" }] }));
  const earlier = editor.midcoursePids();
  // VS Code starts from its cached copy of a remote workspace file, which is empty the first time, and misses the real
  // one if that arrives in the midst of its start. The copy is made all the same, so the second window has the folders.
  await eventually(async () => {
    await user.page.goto(`${editor.url}?workspace=${workspace}`);
    const file = user.page.getByRole("treeitem", { name: "far.txt" });
    await user.statusBar.waitFor();
    await file.or(user.page.getByText("not yet added a folder")).first().waitFor();
    return file.isVisible();
  }, true);
  await user.showSidebar();
  await user.button("Manage Workspace Trust").waitFor();
  assert.ok(editor.midcoursePids().every((pid) => earlier.includes(pid)));
  await user.trustWorkspace();
  await model.script([write(join(other, "made.txt"))]);
  await user.box.pressSequentially("Use @far");
  await user.sidebar.getByRole("option", { name: "far.txt" }).click();
  await user.box.press("Enter");
  await model.heard("Far words.");
  await user.sees("Done.");
  assert.equal(readFileSync(join(other, "made.txt"), "utf8"), "text\n");
});
