/** What a user does and sees, in terms of the page. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { inspect, isDeepStrictEqual } from "node:util";
import type { Locator } from "playwright-core";
import { type Editor, put } from "./editor";
import { PATIENCE_MS } from "./places";

/** Waits until `look` gives `expected`. */
export async function eventually<Value>(look: () => Value | Promise<Value>, expected: Value): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let seen; !isDeepStrictEqual((seen = await look()), expected); await pause(40)) {
    if (Date.now() > deadline) throw new Error(`Expected ${inspect(expected)}, and still see ${inspect(seen)}.`);
  }
}

export function gone(locator: Locator): Promise<void> {
  return locator.waitFor({ state: "hidden" });
}

export class User {
  constructor(private readonly editor: Editor) {}

  get page() {
    return this.editor.page;
  }
  get sidebar() {
    return this.page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
  }
  get box() {
    return this.sidebar.getByRole("textbox", { name: "Message" });
  }
  get runBar() {
    return this.sidebar.getByRole("toolbar", { name: "Run" });
  }
  get statusBar() {
    return this.page.locator('[id="midcourse.midcourse.status"]');
  }
  get quickInput() {
    return this.page.locator(".quick-input-widget input[type=text], .quick-input-widget input[type=password]").first();
  }
  get code() {
    return this.page.locator(".editor-group-container.active .monaco-editor .view-lines").first();
  }

  region = (name: string) => this.sidebar.getByRole("region", { name, exact: true });
  button = (name: string | RegExp, within: Pick<Locator, "getByRole"> = this.sidebar) =>
    within.getByRole("button", { name, exact: true });
  sees = (text: string | RegExp) => this.sidebar.getByText(text).first().waitFor();
  step = (title: string) => this.sidebar.locator(".step", { has: this.sidebar.locator(".title", { hasText: title }) });
  queueItem = (text: string) => this.sidebar.locator(".queue li", { hasText: text });
  seesQueue = (texts: string[]) => eventually(() => this.sidebar.locator(".queue .title").allTextContents(), texts);
  timelineRow = (text: string) => this.page.locator(".customview-tree .monaco-list-row", { hasText: text });
  answerDialog = (name: string) => this.button(name, this.page.locator(".monaco-dialog-box")).click();

  path = (name: string) => join(this.editor.workspace, name);
  write = (name: string, text: string) => put(this.path(name), text);
  read = (name: string) => (existsSync(this.path(name)) ? readFileSync(this.path(name), "utf8") : null);

  async openWindow(): Promise<void> {
    await this.page.goto(`${this.editor.url}?folder=${this.editor.workspace}`);
    await this.showSidebar();
  }

  async trustWorkspace(): Promise<void> {
    await this.button("Manage Workspace Trust").click();
    await this.page
      .locator(".workspace-trust-editor")
      .getByRole("button", { name: /^Trust\b/ })
      .first()
      .click();
    await this.box.waitFor();
    await this.page
      .locator(".monaco-modal-editor-block")
      .getByRole("button", { name: /^Close/ })
      .last()
      .click();
    await gone(this.page.locator(".monaco-modal-editor-block"));
  }

  async showSidebar(): Promise<void> {
    await this.statusBar.click();
    await this.sidebar.locator("#app > *").first().waitFor();
  }

  /** Types into the box, and waits until the server has taken it. */
  async say(text: string, key = "Enter"): Promise<void> {
    await this.box.fill(text);
    await this.box.press(key);
    await eventually(() => this.box.inputValue(), "");
  }

  async idle(): Promise<void> {
    await gone(this.runBar);
  }

  async run(task = "Do the task."): Promise<void> {
    await this.say(task);
    await this.idle();
  }

  async newSession(): Promise<void> {
    const previous = await this.sidebar.locator("main").elementHandle();
    // The run may end by itself at any moment, so looking for Stop and pressing it are one act.
    await eventually(
      () =>
        this.button("Stop", this.runBar).evaluateAll(
          (found: HTMLElement[]) => found.map((each) => each.click()).length,
        ),
      0,
    );
    await this.page.locator(".pane-header", { hasText: "Session" }).hover();
    await this.page.getByRole("button", { name: "New Session" }).click();
    await eventually(async () => {
      if (await this.page.locator(".monaco-dialog-box").isVisible()) await this.answerDialog("Leave Session");
      return previous.evaluate((element) => element.isConnected);
    }, false);
    await this.boxHasFocus();
  }

  async boxHasFocus(): Promise<void> {
    await eventually(() => this.box.evaluate((box) => document.hasFocus() && document.activeElement === box), true);
  }

  async pick(label: string): Promise<void> {
    await this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first().click();
  }

  async command(title: string): Promise<void> {
    await this.quickOpen(`>${title}`, title);
  }

  async openFile(name: string): Promise<void> {
    await this.quickOpen(this.path(name), name.split("/").at(-1)!);
    // The tab is there before the editor has changed over to its text.
    await this.page.locator(`.editor-group-container.active .monaco-editor[data-uri$="/${name}"]`).waitFor();
    await this.code.click();
    await this.page.keyboard.press("Control+Home");
  }

  async closeEditors(command = "View: Close All Editors"): Promise<void> {
    await this.command(command);
    await eventually(() => this.page.locator(".tab").count(), 0);
  }

  async answerInput(title: string, text: string): Promise<void> {
    await this.page.locator(".quick-input-title", { hasText: title }).waitFor();
    await this.quickInput.fill(text);
    await this.page.keyboard.press("Enter");
    await gone(this.quickInput);
  }

  async contextMenu(target: Locator, item: string): Promise<void> {
    await target.click({ button: "right" });
    await this.page.getByRole("menuitem", { name: item }).hover();
    await this.page.keyboard.press("Enter");
  }

  async clearNotification(text: string): Promise<void> {
    const toast = this.page.locator(".notification-toast", { hasText: text });
    await toast.hover();
    await toast.getByLabel(/^Clear Notification/).click();
  }

  async chord(key: string): Promise<void> {
    await this.page.keyboard.press("Alt+m");
    await this.page.keyboard.press(key);
  }

  async showTimeline(open: boolean): Promise<void> {
    const header = this.page.locator(".pane-header", { hasText: "Timeline" });
    if ((await header.getAttribute("aria-expanded")) !== String(open)) await header.click();
  }

  private async quickOpen(typed: string, label: string): Promise<void> {
    await this.page.locator(".command-center-center").click();
    await this.quickInput.fill(typed);
    // Rows are drawn again as slower results come, which can fall between the two halves of a click.
    await this.page.locator(".quick-input-list .monaco-list-row.focused", { hasText: label }).waitFor();
    await this.page.keyboard.press("Enter");
  }
}
