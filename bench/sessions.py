"""Long sessions, long queues and many sessions. Run: python -m bench.sessions"""

import sqlite3
from contextlib import closing

from bench.harness import RUNS, bench, rest, run, show, take_steps, timed


def count_events(setup, session):
    (path,) = setup.folder.glob(f"home/state/workspaces/*/sessions/{session.id}/journal.sqlite")
    with closing(sqlite3.connect(path)) as journal:
        return journal.execute("SELECT count(*) FROM events").fetchone()[0]


async def long_session():
    async with bench() as setup, setup.session() as session:
        await take_steps(session, setup.model, 2600)
        events, resumes = count_events(setup, session), []
        await session("close")
        for _ in range(5):
            async with setup.server() as fresh:
                await fresh.request("sessions")
                resumes.append(await timed(fresh.request("open", sessionId=session.id)))
        show(f"resume of {events:,} events, in a new server", resumes)


async def long_queue(size):
    async with bench() as setup, setup.session() as session:
        await session("queue/pause")
        ids = [(await session("queue", text=f"Task {n}"))["messageId"] for n in range(size - RUNS)]
        for method, params in (
            ("queue", lambda n: {"text": "More"}),
            ("queue/move", lambda n: {"messageId": ids[-n], "index": n}),
            ("queue/edit", lambda n: {"messageId": ids[n * 7], "text": "Edited"}),
            ("queue/hold", lambda n: {"messageId": ids[n], "held": n % 2 == 0}),
            ("queue/remove", lambda n: {"messageId": ids[n * 9]}),
            ("queue/pop", lambda n: {}),
        ):
            await rest()
            show(f"{method}, with {size:,} items", [await timed(session(method, **params(n))) for n in range(RUNS)])


async def many_sessions():
    async with bench() as setup, setup.server() as server:
        for _ in range(200):
            session = await server.open()
            await session.run()
            await session("close")
        show("sessions, with 200 stored", [await timed(server.request("sessions")) for _ in range(RUNS)])
        show("open a new session", [await timed(server.request("open")) for _ in range(5)])


async def main():
    await long_session()
    await long_queue(1000)
    await long_queue(10_000)
    await many_sessions()


if __name__ == "__main__":
    run(main())
