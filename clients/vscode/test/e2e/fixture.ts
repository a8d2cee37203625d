import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Editor } from "../support/editor";
import { EXTENSION } from "../support/places";
import { User } from "../support/user";

export const editor = new Editor();
export const user = new User(editor);
export const { model } = editor;

/** A test in a new session. One that fails leaves a screenshot in dist/, and reloads the window for the next. */
export function scenario(name: string, body: () => Promise<void>): void {
  test(name, async () => {
    try {
      await user.newSession();
      await model.reset();
      await body();
      assert.deepEqual(await model.reset(), []);
    } catch (error) {
      await user.page.screenshot({
        path: join(EXTENSION, "dist/failures", `${name.slice(0, 40).replace(/\W/g, "-")}.png`),
      });
      await user.openWindow();
      throw error;
    }
  });
}
