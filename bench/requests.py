"""Every request of the protocol, in a session of usual length and in one ten times as long.

Run: python -m bench.requests
"""

import time
from collections import defaultdict

from bench.harness import bench, rest, run, show, take_steps
from midcourse.model.scripted.script import Hold, call
from midcourse.rpc.wire import REQUESTS
from tests.support.replies import acknowledge, bash

ROUNDS = 5


class Timed:
    """A session whose requests are timed."""

    def __init__(self, session):
        self.session, self.delays = session, defaultdict(list)

    async def __call__(self, method, **params):
        await rest(0.05)
        began = time.perf_counter()
        result = await (self.session.server.request if method == "sessions" else self.session)(method, **params)
        self.delays[method].append(time.perf_counter() - began)
        return result


async def messages(ask, model):
    model.reply(first := Hold())
    await ask("start", text="Go on.")
    await first.wait()
    await ask("queue/pause")
    a, b = [(await ask(verb, text="Next."))["messageId"] for verb in ("queue", "send")]
    await ask("queue/hold", messageId=a, held=True)
    await ask("queue/edit", messageId=a, text="Edited.")
    await ask("queue/move", messageId=b, index=0)
    await ask("queue/remove", messageId=b)
    model.respond = lambda request: [acknowledge()] if "acknowledge" in request.tail_text else [Hold()]
    await ask("queue/sendNow", messageId=a)
    steer = (await ask("steer", text="Use tabs."))["messageId"]
    await ask("directive/ignored", messageId=steer)
    await ask("directive/retract", messageId=steer)
    await ask("queue", text="Next.")
    await ask("queue/pop")
    await ask("queue/resume")
    await ask("report")
    await ask("interrupt")
    await rest(1)  # A request that was cut must not take the next scripted reply.


async def commands_and_questions(ask, model):
    session = ask.session
    model.reply(command := bash("seq 1000; echo started; sleep 600", unsandboxed=True))
    await session("start", text="Run it.")
    await ask("answer", approvalId=(await session.approval())["id"], allow=True)
    step = (await session.printed("started", command))["id"]
    await ask("pause")
    await ask("output", stepId=step)
    await ask("command/continue", stepId=step)
    await ask("command/stop", stepId=step)
    model.respond = lambda request: [call("read_file", path=f"gone after {step}")]
    await ask("resume")
    await session.until(lambda view: view["status"] == "paused")
    await session("interrupt")
    await ask("finding/answer", findingId=session.view["findings"][-1]["id"], accept=False)


async def history(ask, worktree):
    for method in ("state", "diff", "ledger", "rollback", "redo", "session/export", "sessions", "trust"):
        await ask(method)
    await ask("checkpoint/stash", target="s2")
    await ask("checkpoint/worktree", target="s2", path=str(worktree))
    await ask("configure", effort="low")


async def measure(steps):
    async with bench() as setup, setup.session(contextWindow=10_000_000) as session:
        await take_steps(session, setup.model, steps)
        ask = Timed(session)
        for number in range(ROUNDS):
            await history(ask, setup.folder / f"worktree{number}")
            await messages(ask, setup.model)
            await commands_and_questions(ask, setup.model)
        await ask("compact")
        session.server.sessions.clear()  # Updates are numbered anew each time it is opened.
        for _ in range(ROUNDS):
            await ask("close")
            await ask("open")
        await ask("close")
        await ask("session/delete")
    for method in REQUESTS:
        show(f"{steps:,} steps: {method}", ask.delays[method])


async def main():
    await measure(100)
    await measure(1000)


if __name__ == "__main__":
    run(main())
