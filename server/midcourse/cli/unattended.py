"""A run with no terminal: plain text or JSON out, and an exit status that says how it ended."""

import os
import select
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from typing import Any

from midcourse.cli.client import Client, Lost
from midcourse.cli.describe import subject
from midcourse.cli.lines import Line, count, echo, echo_json, one_line
from midcourse.cli.transcript import RECENT_ENTRIES, Transcript
from midcourse.rpc.mirror import Json, Mirror

HINT = "You can steer this run from another terminal: midcourse steer TEXT"


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    PAUSED = 3
    INTERRUPTED = 4
    SIGINT = 130
    SIGTERM = 143


class Unattended:
    """Follows an open session. `watch` is called with the view after each change."""

    def __init__(
        self, client: Client, *, as_json: bool, watch: Callable[[Mirror], None] = lambda view: None, hint: str = HINT
    ) -> None:
        self._client, self._as_json, self._watch = client, as_json, watch
        self._transcript = Transcript(hint)
        self._denied: set[str] = set()
        self._has_run = False
        self._cut_short: Exit | None = None
        view = client.follow()
        self._transcript.catch_up(view, 0)
        self._print_view()
        if view["untrusted"]:
            asked = "; ".join(view["untrusted"])
            _complain(f"This folder is not trusted, so it may not {asked}. `midcourse trust` allows that.")
        client.on_change = self._changed

    def run(self, name: str, **params: Any) -> Exit:
        """Send the request that starts the work, wait until nothing runs, and say how it ended."""
        client = self._client
        resume = f"`midcourse run --session {client.session_id}`"
        with _signals() as signals:
            client.ask(name, **params)
            try:
                while client.view["status"] != "idle":
                    if signals in select.select([signals, client.fileno()], [], [])[0]:
                        self._signalled(os.read(signals, 1)[0])
                    else:
                        client.pump()
            except Lost as lost:
                return self._end(Exit.FAILED, f"{lost} The task is saved: {resume} goes on with it.")
        last, waiting = client.view["lastRun"] if self._has_run else None, len(client.view["queue"])
        kept = f"The queue keeps {count(waiting, 'task')}: {resume} goes on from there."
        if self._cut_short is None and last and last["outcome"] == "done":
            return self._end(Exit.DONE, kept if waiting else "")
        advice = kept if waiting else f"The task and its work are saved: {resume} with a message goes on from there."
        if self._cut_short is Exit.PAUSED:
            return self._end(Exit.PAUSED, f"The run paused itself, and nobody is here to resume it. {advice}")
        if self._cut_short or (last and last["outcome"] == "interrupted"):
            return self._end(self._cut_short or Exit.INTERRUPTED, f"Interrupted. {advice}")
        return self._end(Exit.FAILED, f"{last['reason'] if last else client.view['queuePauseReason']} {advice}")

    def _end(self, status: Exit, said: str) -> Exit:
        if self._as_json:
            end = {"sessionId": self._client.session_id, "exitStatus": int(status), "message": said or None}
            echo_json({"type": "end", "lastRun": self._client.view["lastRun"]} | end, indent=None)
        if said:
            _complain(said)
        return status

    def _signalled(self, number: int) -> None:
        """The first signal lets an irreversible step finish, and the second does not."""
        self._client.send("interrupt", {"force": self._cut_short is not None})
        self._cut_short = Exit(128 + number)

    def _changed(self, update: Json | None) -> None:
        view = self._client.view
        self._has_run |= update is None or any(each.get("field") in ("status", "lastRun") for each in update["changes"])
        if not self._as_json:
            self._transcript.touch(view, update)
            echo(self._transcript.advance(view))
        elif update is None:
            self._print_view()
        else:
            echo_json({"type": "update"} | update, indent=None)
        for approval in view["approvals"]:
            if approval["id"] not in self._denied:
                self._deny(approval)
        # Whoever paused it from another terminal can also resume it. A limit or the supervisor cannot.
        if view["pausedItself"] and self._cut_short is None:
            self._cut_short = Exit.PAUSED
            self._client.send("interrupt", {})
        self._watch(view)

    def _deny(self, approval: Json) -> None:
        self._denied.add(approval["id"])
        self._client.send("answer", {"approvalId": approval["id"], "allow": False})
        if self._as_json:
            echo_json({"type": "denied", "approval": approval}, indent=None)
        _complain(f"Denied, as there is no terminal to ask in: {approval['title']} {subject(approval)}")

    def _print_view(self) -> None:
        if self._as_json:
            view = self._client.view
            echo_json({"type": "view", "view": {key: view[key] for key in (*view.fields, *view.lists)}}, indent=None)


def look_on(client: Client) -> None:
    """Print what happens in someone else's session until it closes."""
    transcript = Transcript(HINT)

    def show(update: Json | None) -> None:
        transcript.touch(client.view, update)
        echo(transcript.advance(client.view))

    echo(transcript.catch_up(client.follow(), RECENT_ENTRIES))
    client.on_change = show
    with suppress(Lost):
        while True:
            client.pump()


def _complain(text: str) -> None:
    echo([Line(f"midcourse: {one_line(text)}")], err=True)


@contextmanager
def _signals() -> Iterator[int]:
    """A descriptor that has a byte for each SIGINT and SIGTERM, so that neither cuts a message in half."""
    readable, writable = os.pipe()
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(each, lambda number, _: os.write(writable, bytes([number]))) for each in numbers]
    try:
        yield readable
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
        os.close(readable)
        os.close(writable)
