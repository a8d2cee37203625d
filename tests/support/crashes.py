"""Killing the real server at a random moment of a busy run, and checking the session after it resumes."""

import asyncio
import itertools
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from midcourse.model.scripted.script import Script, say, think
from tests.support.replies import acknowledge, bash, user_texts, write


@dataclass
class Tally:
    kills: int = 0
    accepted: int = 0
    commands: int = 0
    lost: int = 0
    doubled: int = 0
    repeated: int = 0
    invalid: int = 0


async def crash_repeatedly(new_server, model, chance, kills, tally):
    """One session, killed `kills` times and then run to its end."""
    numbers, accepted, session_id, busy = itertools.count(), [], None, True

    def respond(request):
        calls = [acknowledge(held=chance.choice(["run", "drop"]), running=chance.choice(["continue", "stop"]))]
        if not busy or chance.random() < 0.15:
            return calls if "Call acknowledge" in request.tail_text else [say("Done.")]
        for _ in range(2):
            calls += [bash(f"echo {next(numbers)} >> ran; sleep 0.02"), write(f"file{next(numbers)}")]
        return Script([think("Next."), say("Working."), *calls], delay=0.001)

    async def talk(session):
        while True:
            text = f"message {next(numbers)}"
            await session(chance.choice(["steer", "steer", "queue"]), text=text)
            accepted.append(text)
            await asyncio.sleep(chance.uniform(0, 0.12))

    model.respond = respond
    for _ in range(kills):
        async with new_server() as server:
            session = await server.open(session_id)
            session_id, asked = session.id, len(model.requests)
            assert (session.view["status"], session.view["approvals"]) == ("idle", [])
            assert session.view["queuePaused"] or not session.view["queue"]
            await session("start", text=(task := f"task {next(numbers)}"))
            accepted.append(task)
            await session("queue/resume")
            if chance.random() < 0.9:
                await model.request(asked + 1)
            talking = asyncio.ensure_future(talk(session))
            await asyncio.sleep(chance.uniform(0, 0.5))  # The random moment.
            await server.kill()
            talking.cancel()
            with suppress(asyncio.CancelledError, Exception):
                await talking
    busy = False
    async with new_server() as server:
        session = await server.open(session_id)
        await session("queue/resume")
        await session.idle()
        await session.run("The end.")
    heard = Counter(user_texts(model.requests[-1]))
    log = server.workspace / "ran"
    ran = Counter(log.read_text().split() if log.exists() else [])
    tally.kills += kills
    tally.accepted += len(accepted)
    tally.commands += len(ran)
    tally.lost += sum(text not in heard for text in accepted)
    tally.doubled += sum(count > 1 for count in heard.values())
    tally.repeated += sum(count > 1 for count in ran.values())
    tally.invalid += len(model.rejections)
