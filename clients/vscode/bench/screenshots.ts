/** Plays a session and saves each state in three themes and two widths: `npm run screenshots -- FOLDER`. */
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { Editor } from "../test/support/editor";
import { acknowledge, bash, call, edit, hold, write } from "../test/support/model";
import { User } from "../test/support/user";

const THEMES = {
  light: ["Light Modern", ".monaco-workbench.vs"],
  contrast: ["Default High Contrast", ".monaco-workbench.hc-black"],
  dark: ["Dark Modern", ".monaco-workbench.vs-dark"],
} as const;
const WIDTHS = { narrow: 250, wide: 480 };
const SETTLE_MS = 400;

const ORDERS = `from shop.db import orders


def refundable():
    return [order for order in orders() if order.paid]


def refund_all():
    for order in refundable():
        order.refund()
`;
const EXPLANATION = `Refunds start from \`refundable()\`, so the **limit** belongs there:

\`\`\`python
def is_recent(order, days=30):  # inclusive
    return order.age <= days and order.state != "void"
\`\`\``;

const folder = process.argv[2] ?? "screenshots";
const editor = new Editor();
const user = new User(editor);
const { model } = editor;

async function resize(width: number): Promise<void> {
  const { x, width: now } = (await user.page.locator(".part.sidebar").boundingBox())!;
  await user.page.mouse.move(x + now, 15 * 4);
  await user.page.mouse.down();
  await user.page.mouse.move(x + width, 15 * 4, { steps: 2 });
  await user.page.mouse.up();
  await user.page.mouse.move(x + width + 300, 600);
}

async function capture(state: string): Promise<void> {
  for (const [theme, [name, selector]] of Object.entries(THEMES)) {
    editor.configure({ "workbench.colorTheme": name });
    await user.page.locator(selector).waitFor();
    for (const [size, width] of Object.entries(WIDTHS)) {
      await resize(width);
      await pause(SETTLE_MS);
      await user.page.locator(".part.sidebar").screenshot({ path: join(folder, `${state}-${theme}-${size}.png`) });
    }
  }
  await user.page.screenshot({ path: join(folder, `${state}.png`) });
}

function plan(...states: string[]) {
  const titles = ["Limit refunds to 30 days", "Preview the refunds", "Update the changelog"];
  const phases = ["Change", "Change", "Finish"];
  return call("plan", {
    subtasks: titles.map((title, at) => ({ title, phase: phases[at], status: states[at] ?? "pending" })),
  });
}

async function steering(): Promise<void> {
  await model.script(
    [{ think: "The refund rule is in orders.py." }, plan("active"), call("read_file", { path: "orders.py" })],
    [EXPLANATION, edit("orders.py", "if order.paid]", "if is_recent(order)]")],
    [plan("done", "active"), bash("for id in 1041 1042 1043; do echo refund $id; done; sleep 600")],
    [hold("reading"), acknowledge("I will skip cancelled orders, and run the preview again.", { running: "stop" })],
    [edit("orders.py", "in refundable():", "in without_cancelled(refundable()):"), write("NOTES.md")],
    ["Running the preview again.", hold()],
  );
  await user.say("Refund only the orders of the last 30 days.");
  await user.sidebar.locator(".output", { hasText: "refund 1043" }).waitFor();
  await user.say("Then add tests for partial refunds.");
  await user.say("Write the release note.");
  await user.say("Not the cancelled orders!", "Alt+Enter");
  await model.reached("reading");
  await capture("frozen");
  await model.release("reading");
  await model.reached();
  await capture("understood");
  await user.button("Pause").click();
  await user.button(/^Plan/).click();
  await user.button(/^Directives/).click();
  await user.queueItem("release note").getByText("release note").click();
  await capture("paused");
  await user.button("Cancel").click();
  await user.button(/^Plan/).click();
  await user.button("Stop", user.runBar).click();
  await user.idle();
  await user.showTimeline(true);
  await user.timelineRow("Edit orders.py").first().hover();
  await user.timelineRow("Edit orders.py").first().getByLabel("Undo This…").click();
  await user.region("Undo preview").waitFor();
  await capture("undo");
  await user.showTimeline(false);
}

async function asking(): Promise<void> {
  const irreversible = ["git push origin main", "npm publish"];
  const reading = call("read_file", { path: "orders.py" });
  await model.script([bash("sleep 600", { background: true })], ...Array.from({ length: 8 }, () => [reading]));
  await model.reply([call("plan", { subtasks: [{ title: "Release" }], irreversible }), write("VERSION")]);
  await user.say("Release version 2.");
  await user.region("Approval").or(user.button("Resume")).waitFor();
  await capture("approval");
  await user.button("Stop job").click();
}

async function delegating(): Promise<void> {
  const tasks = ["Find every caller of refund()", "Check the tax tables for 2027"];
  await model.reply(tasks.map((task) => call("delegate", { task, read_only: true })));
  for (const task of tasks) await model.reply(["Searching the **shop** package.", hold()], { task });
  await user.say("Audit the refunds.");
  await user.button(/^Agent 2/, user.region("Agents")).click();
  await user.box.fill("Look in @");
  await user.sidebar.getByRole("listbox").waitFor();
  await user.page.screenshot({ path: join(folder, "mention.png") });
  await user.box.press("Enter");
  await capture("agents");
}

async function main(): Promise<void> {
  await editor.start();
  user.write("orders.py", ORDERS);
  user.write(".midcourse.toml", '[mcpServers.docs]\ncommand = "docs-server"\n');
  await user.openWindow();
  await user.box.waitFor();
  await user.openFile("orders.py");
  await capture("welcome");
  user.write(".midcourse.toml", "");
  for (const scene of [steering, asking, delegating]) {
    await user.newSession();
    await model.reset();
    await scene();
  }
}

void main()
  .catch(async (error) => {
    await user.page.screenshot({ path: join(folder, "failure.png") });
    throw error;
  })
  .finally(() => editor.stop());
