/** Times the packaged extension in real VS Code against the real server: `npm run bench`. */
import { cpus, loadavg } from "node:os";
import { setTimeout as pause } from "node:timers/promises";
import { Editor } from "../test/support/editor";
import { acknowledge, call, hold } from "../test/support/model";
import { User } from "../test/support/user";

const STEERS = 40;
const WARM_UP = 3;
const STEPS = 2000;
const STEPS_A_REPLY = 20;
const KEY_INTERVAL_MS = 80;
const PROSE = `The next files look **alike**, so I will read them together:\n\n\`\`\`python\n${"total += price(order)\n".repeat(4)}\`\`\``;

const editor = new Editor();
const user = new User(editor);
const { model } = editor;

function report(label: string, samples: number[]): void {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share: number) => sorted[Math.ceil(share * sorted.length) - 1]?.toFixed(1);
  console.log(`${label}: median ${at(0.5)} ms, p95 ${at(0.95)} ms, worst ${at(1)} ms (n=${sorted.length})`);
}

/** From the time stamp of the key's event to the model's server having read the request with the steer. */
async function steerLatency(): Promise<void> {
  await model.reply([hold("0")]);
  await user.say("Work.");
  const samples = [];
  for (let turn = 0; turn < WARM_UP + STEERS; turn++) {
    await model.reached(String(turn));
    await model.reply([acknowledge(), hold(String(turn + 1))]);
    await user.box.fill(`Steer number ${turn}.`);
    const key = await user.box.evaluateHandle((box) => {
      const pressed = { at: 0 };
      // The wall clock, as the model's server uses; `timeOrigin` drifts from it.
      box.addEventListener("keydown", (event) => (pressed.at = Date.now() - (performance.now() - event.timeStamp)));
      return pressed;
    });
    await pause(200);
    const heard = model.heard(`Steer number ${turn}.`);
    await user.page.keyboard.press("Alt+Enter");
    const arrived = (await heard).at;
    samples.push(arrived - (await key.jsonValue()).at);
    await pause(100);
  }
  report("Key press to model request (target 50 ms)", samples.slice(WARM_UP));
}

/** From a key's time stamp, so with its wait for the main thread, until its character is in the box and laid out. */
async function typing(): Promise<void> {
  for (let step = 0; step < STEPS; step++) user.write(`many/${step}.txt`, `${step}\n`);
  for (let step = 0; step < STEPS; step += STEPS_A_REPLY) {
    const reads = Array.from({ length: STEPS_A_REPLY }, (_, at) =>
      call("read_file", { path: `many/${step + at}.txt` }),
    );
    await model.reply([PROSE, ...reads], { delay: 0.002 });
  }
  await model.reply([hold("all"), PROSE.concat("\n\n").repeat(60), hold("end")], { delay: 0.05 });
  await user.say("Read everything.");
  const keys = await user.box.evaluateHandle((box) => {
    const times = { handled: [] as number[], painted: [] as number[] };
    let pressed = 0;
    box.addEventListener("keydown", (event) => (pressed = event.timeStamp));
    document.addEventListener("input", () => {
      const from = pressed;
      box.getBoundingClientRect();
      times.handled.push(performance.now() - from);
      requestAnimationFrame(() => setTimeout(() => times.painted.push(performance.now() - from)));
    });
    return times;
  });
  for (const [name, label] of [
    ["all", `while ${STEPS} steps stream in`],
    ["end", `while a reply streams after ${STEPS} steps`],
  ] as const) {
    let streaming = true;
    const reached = model.reached(name, 900).finally(() => (streaming = false));
    for (let key = 0; streaming; key++) {
      await Promise.all([user.page.keyboard.type(key % 6 ? "a" : " "), pause(KEY_INTERVAL_MS)]);
    }
    await reached;
    const times = await keys.evaluate(({ handled, painted }) => ({
      handled: handled.splice(0),
      painted: painted.splice(0),
    }));
    report(`Key to laid-out character, ${label} (target 16 ms)`, times.handled);
    report("  the same to the end of the next frame (one frame is 16.7 ms)", times.painted);
    await user.step(`many/${STEPS - 1}.txt`).waitFor({ state: "attached" });
    await model.release(name);
  }
}

async function main(): Promise<void> {
  await editor.start({ "midcourse.supervisor": "off" });
  user.write(".midcourse.toml", "contextWindow = 10000000\n");
  await user.openWindow();
  await user.run("Warm up.");
  await pause(3000);
  await steerLatency();
  await user.newSession();
  await model.reset();
  await typing();
  console.log(`${cpus().length} cores, load average ${loadavg()[0]?.toFixed(1)}`);
}

void main().finally(() => editor.stop());
