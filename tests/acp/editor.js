// An editor made of the official SDK's client. It starts the command in its arguments as the agent, takes orders
// as JSON lines on standard input, and reports on standard output what the SDK makes of the agent's messages.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream } from "@agentclientprotocol/sdk";

const report = (event) => process.stdout.write(`${JSON.stringify(event)}\n`);
const [program, ...args] = process.argv.slice(2);
const agent = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
const answers = new Map();
const cancels = new Map();
const buffers = new Map();

agent.on("close", (status) => {
  process.exitCode = status ?? 1;
  process.stdin.destroy();
});
report({ pid: agent.pid });

function ask({ params, signal }) {
  const id = params.toolCall.toolCallId;
  report({ question: params });
  return new Promise((resolve, reject) => {
    answers.set(id, (outcome) => (outcome ? resolve({ outcome }) : reject(new Error("No dialog here."))));
    signal.addEventListener("abort", () => {
      if (answers.delete(id)) {
        report({ withdrawn: id });
        resolve({ outcome: { outcome: "cancelled" } });
      }
    });
  });
}

// A buffer that has a list of texts moves on to the next after each read, as if it were being reloaded.
function read({ params }) {
  const texts = buffers.get(params.path);
  if (!texts) throw new Error("The file is not open here.");
  return { content: texts.length > 1 ? texts.shift() : texts[0] };
}

// The SDK forgives a malformed optional field, so the raw messages are reported too, to be held to the schema.
const wire = ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout));
const tap = new TransformStream({
  transform(raw, controller) {
    report({ raw });
    controller.enqueue(raw);
  },
});
const connection = client({ name: "tests" })
  .onNotification(methods.client.session.update, ({ params }) => void report({ notified: params }))
  .onRequest(methods.client.session.requestPermission, ask)
  .onRequest(methods.client.fs.readTextFile, read)
  .connect({ writable: wire.writable, readable: wire.readable.pipeThrough(tap) });

async function request({ id, method, params }) {
  cancels.set(id, new AbortController());
  try {
    report({ id, result: await connection.agent.request(method, params, { cancellationSignal: cancels.get(id).signal }) });
  } catch (error) {
    report({ id, error: { code: error.code, message: error.message } });
  }
}

const orders = createInterface({ input: process.stdin });
orders.on("close", () => agent.stdin.end());
orders.on("line", (line) => {
  const order = JSON.parse(line);
  if (order.answer) {
    const settle = answers.get(order.answer);
    answers.delete(order.answer);
    settle(order.outcome);
  } else if (order.buffer) {
    buffers.set(order.buffer, order.texts);
  } else if (order.abort) {
    cancels.get(order.abort).abort();
  } else if (order.id) {
    void request(order);
  } else {
    void connection.agent.notify(order.method, order.params);
  }
});
