import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import manifest from "../../package.json";
import { EXTENSION, REPOSITORY } from "../support/places";

const { configuration, commands, keybindings, menus } = manifest.contributes;

test("a repository's settings cannot choose a program, an endpoint or permissions", () => {
  const open = Object.entries(configuration.properties).filter(
    ([, each]) => !("scope" in each && each.scope === "machine"),
  );
  const harmless = ["enter", "shareEditor", "shareDiagnostics", "model", "effort"];
  assert.deepEqual(
    open.map(([name]) => name),
    harmless.map((name) => `midcourse.${name}`),
  );
});

test("every key and menu item names a command", () => {
  const known = commands.map((each) => each.command);
  const used = [...keybindings, ...Object.values(menus).flat()].map((each) => each.command);
  assert.deepEqual(
    used.filter((command) => !known.includes(command)),
    [],
  );
});

test("the manual names every setting", () => {
  const manual = readFileSync(join(REPOSITORY, "docs/vscode.md"), "utf8");
  assert.deepEqual(
    Object.keys(configuration.properties).filter((name) => !manual.includes(`\`${name}\``)),
    [],
  );
});

test("the lock file holds no download address", () => {
  assert.doesNotMatch(readFileSync(join(EXTENSION, "package-lock.json"), "utf8"), /"resolved"/);
});
