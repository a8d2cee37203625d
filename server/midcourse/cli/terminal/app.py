"""The terminal client's state, and what its keys do."""

import asyncio
import secrets
import signal
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import TaskGroup

from midcourse import __version__
from midcourse.cli.client import Lost
from midcourse.cli.lines import Line, Tone
from midcourse.cli.locate import here
from midcourse.cli.speak import message
from midcourse.cli.terminal import live, slash
from midcourse.cli.terminal.completion import Completions
from midcourse.cli.terminal.composer import Composer
from midcourse.cli.terminal.keys import key_bindings
from midcourse.cli.terminal.paint import settled
from midcourse.cli.terminal.questions import Answer, Question, about_approval
from midcourse.cli.terminal.remote import Connect, Remote
from midcourse.cli.terminal.screen import Screen
from midcourse.cli.transcript import BLANK, RECENT_ENTRIES, Transcript
from midcourse.core.errors import Refused
from midcourse.rpc.mirror import Json, Mirror
from midcourse.session.layout import Home

HINT = "You can steer at any moment: type, then press Alt+Enter (or Ctrl+S)."
SECOND_PRESS_SECONDS = 3
PLAIN_ANSWERS = ("y", "n", "ok", *slash.ANSWERS)
"""Typed under a question, these are meant for it, and would otherwise become a task."""


class Terminal:
    """`first` is a message to send at the start. `watch` is called with the view whenever it has changed."""

    def __init__(
        self,
        connect: Connect,
        *,
        owns_server: bool,
        first: Json | None = None,
        watch: Callable[[Mirror], None] = lambda view: None,
    ) -> None:
        self._connect, self._owns_server, self._first, self._watch = connect, owns_server, first, watch
        self._transcript = Transcript(HINT, settled)
        self._run_began: float | None = None
        self._tick: asyncio.TimerHandle | None = None
        self._pressed: tuple[str, float] = ("", 0)
        self._problem: Refused | None = None
        self._tasks: TaskGroup
        self.remote: Remote
        self.is_open = False
        self.folder = here()
        """Where `@path` starts from."""
        self.own_question: Question | None = None
        self._older_approvals: set[str] = set()
        self.editing: str | None = None
        """The queued item that is in the input."""
        self.composer = Composer(Completions(self), _history_file(), lambda: q.id if (q := self.question()) else None)
        self.screen = Screen(self.composer.buffer, key_bindings(self), self._compose)
        self.composer.buffer.on_text_changed += lambda _: self._tune_escape()
        self._tune_escape()
        # Erasing from the screen's very top would make tmux keep the first frame in its scrollback.
        self.screen.print([Line(__version__, "dim", "Midcourse ", "strong")], redraw=False)

    @property
    def view(self) -> Mirror:
        assert self.remote.client
        return self.remote.client.view

    def run(self, *, resumable: bool = True) -> int:
        """Until the user leaves. Returns the exit status."""
        try:
            anyio.run(self._main)
        finally:
            unsent = "\n".join(filter(None, [self._first["text"] if self._first else "", self.composer.buffer.text]))
            self.composer.remember(unsent)
            if unsent.strip() and (self._problem or self._first):
                self.say(f"Not sent, and kept in the input's history:\n{unsent}")
            if self.is_open and self._owns_server and resumable and (self.view["thread"] or self.view["queue"]):
                self.say(f"To go on later: midcourse run --session {self.view['sessionId']}")
            self.screen.flush()
            if self.remote.client:
                self.remote.client.close()
        if self._problem:
            raise self._problem
        return 0

    def show(self, lines: Iterable[Line]) -> None:
        """After all that the session has done so far."""
        self.screen.print([*(self._transcript.advance(self.view) if self.is_open else ()), BLANK, *lines])

    def say(self, text: str, tone: Tone = "dim") -> None:
        self.show([Line(text, tone)])

    def complain(self, refusal: Refused) -> None:
        self.show([Line(str(refusal), "bad", "✗ ")])

    async def ask(self, name: str, /, **params: Any) -> Any:
        return await self.remote.ask(name, **params)

    def do(self, work: Callable[[], Awaitable[object]]) -> None:
        async def reporting() -> None:
            try:
                await self.remote.connected()
                await work()
            except Refused as refusal:
                self.complain(refusal)
            self.screen.refresh()

        self._tasks.start_soon(reporting)

    def question(self) -> Question | None:
        """A question of the client's own hides the agent's earlier ones, but no later one."""
        approvals = self.view["approvals"] if self.is_open and self._role == "owner" else []
        shown = [each for each in approvals if not (self.own_question and each["id"] in self._older_approvals)]
        return about_approval(shown[0], self.remote) if shown else self.own_question

    def confirm(self, title: str, yes: Answer, no: Answer | None = None) -> None:
        """Ask a question of the client's own, to be answered with /yes or /no."""

        async def nothing(_: str) -> None:
            self.say("Nothing was changed.")

        answers = {"yes": yes, "no": no or Answer("Leave things as they are", nothing)}
        self.own_question = Question(secrets.token_hex(4), title, answers)
        self._older_approvals = set(self.view.lists["approvals"])

    # What the keys do

    def submit(self, method: str) -> None:
        """`method` is `send` or `steer`."""
        if not self.composer.unsent.strip():
            return
        begun_under, editing, text = self.composer.begun_under, self.editing, self.composer.take()
        typed = None if editing else slash.parse(text)

        async def carry_out() -> None:
            # An answer is kept out of the history, where Up and Enter could repeat it unread.
            with self.composer.sending(text, remember=not (typed and typed[0] in slash.ANSWERS)):
                if editing:
                    edited = message(text, ())["text"]
                    self.editing = None
                    await self.ask("queue/edit", messageId=editing, text=edited)
                    if method == "steer":
                        await self.ask("queue/sendNow", messageId=editing)
                elif method == "send" and text.lower() in PLAIN_ANSWERS and (question := self.question()):
                    self.say(f"That was not sent. {question.how_to_answer}", "warn")
                elif typed is None:
                    await self.send(method, text)
                elif typed[0] in slash.ANSWERS:
                    await self._answer(*typed, begun_under)
                else:
                    await slash.perform(self, *typed)

        self.do(carry_out)

    async def send(self, method: str, text: str, **more: Any) -> None:
        attachments = self.composer.attachments(text, self.folder)
        carried, self.composer.carried = self.composer.carried, []
        try:
            await self.ask(method, **message(text, ()) | {"attachments": attachments, "id": _message_id()} | more)
        except Refused:
            self.composer.carried += carried
            raise
        if not self._first:  # The user has moved on. A task that waits for trust still needs its answer.
            self.own_question = None

    async def take_back(self) -> None:
        if editing := self.editing:
            self.editing = None
            self.composer.clear()
            await self.ask("queue/hold", messageId=editing, held=False)
        elif self.view["queue"]:
            popped = await self.ask("queue/pop")
            self.composer.put(popped["text"], popped["attachments"])

    async def toggle_pause(self) -> None:
        if self.view["status"] == "paused":
            await self.ask("resume")
        elif self.view["status"] == "idle" and self.view["queuePaused"] and self.view["queue"]:
            await self.ask("queue/resume")
        else:
            await self.ask("pause")

    def cancel(self) -> None:
        if self._is_busy and self._role != "observer":
            self.do(partial(slash.perform, self, "interrupt", ""))
        elif self.editing:
            self.do(self.take_back)
        elif self.composer.unsent or self.composer.carried:
            self.composer.clear()
        elif self.own_question and not self._first:  # There, a no would start the task.
            self.do(partial(self._answer, "no", "", self.own_question.id))
        elif self._pressed_twice("Ctrl+C", "Press Ctrl+C again to leave."):
            self._exit()

    def leave(self, how: str) -> None:
        at_stake = self._owns_server and self.is_open and (self._is_busy or self.view["jobs"])
        if not at_stake or self._pressed_twice(how, f"Leaving ends the run and its jobs. {how} again leaves."):
            self._exit()

    # The session

    @property
    def _is_busy(self) -> bool:
        return self.is_open and self.view["status"] != "idle"

    @property
    def _role(self) -> str:
        return self.remote.client.role if self.remote.client else ""

    async def _main(self) -> None:
        self.remote = Remote(self._connect, self._changed)
        for number in (signal.SIGTERM, signal.SIGHUP):  # The terminal is restored, and unsent text is kept.
            asyncio.get_running_loop().add_signal_handler(number, self._exit)
        async with anyio.create_task_group() as self._tasks:
            self._tasks.start_soon(self._follow)  # It first runs once the application is waiting for keys.
            with suppress(EOFError):
                await self.screen.app.run_async()
            self._tasks.cancel_scope.cancel()

    async def _follow(self) -> None:
        try:
            await self.remote.serve(self._opened, self._lost if self._owns_server else None)
        except Refused as problem:
            self._problem = problem
            self._exit()

    def _exit(self) -> None:
        if self.screen.app.is_running and not self.screen.app.is_done:
            self.screen.app.exit()

    def _opened(self) -> None:
        view = self.view
        if self.is_open:
            self.editing = None
            self._changed(None)
            return self.say("The session is back. A run that was under way has ended; say how to go on.", "warn")
        self.is_open, self.folder = True, Path(view["workspace"])
        joined = "" if self._owns_server else f", attached as {self._role}"
        about = Line(f"Session {view['sessionId']} in {view['workspace']}{joined}", "dim")
        self.screen.print([about, *self._transcript.catch_up(view, RECENT_ENTRIES)])
        if self._owns_server and view["draft"] and not self._first and not self.composer.buffer.text:
            self.composer.put(view["draft"])
        if self._owns_server and view["untrusted"]:
            return self._ask_for_trust()
        return self.do(self._send_first)

    def _lost(self, lost: Lost) -> None:
        self.say(f"{lost} Starting it again…", "bad")

    def _ask_for_trust(self) -> None:
        async def trust(_: str) -> None:
            await self.ask("trust")
            await self.remote.reopen()
            await self._send_first()

        asked = [Line(each, "strong", "  - ") for each in self.view["untrusted"]]
        self.show([Line("This folder's own settings ask to:", "warn", "? "), *asked])
        without = Answer("Go on without those settings", lambda _: self._send_first())
        self.confirm("Do you trust this folder?", Answer("Trust it, until its settings change", trust), without)

    async def _send_first(self) -> None:
        if first := self._first:
            try:
                await self.ask("send", id=_message_id(), **first)
            except Refused:
                self.composer.put(first["text"], first["attachments"])
                self._first = None
                raise
            self.composer.remember(first["text"])
            self._first = None

    async def _answer(self, name: str, words: str, begun_under: str | None) -> None:
        question = self.question()
        if question is None:
            problem = "No question is waiting. It may have been answered or withdrawn."
        elif question.id != begun_under:
            problem = "The question came while you were typing, so that was not sent. Read it and answer again."
        elif name not in question.answers:
            problem = question.how_to_answer
        elif words and name != "deny":
            raise Refused(f"/{name} takes no words after it. To correct the agent instead, steer or use /deny REASON.")
        else:
            if question is self.own_question:
                self.own_question = None
            self.say(f"/{name} {words}", "user")
            await question.answers[name].act(words)
            return
        self.say(problem + " Your words stay in the input." * bool(words), "warn")
        if words:
            self.composer.put(words)

    def _changed(self, update: Json | None) -> None:
        self._transcript.touch(self.view, update)
        self.screen.refresh()

    def _compose(self) -> tuple[list[Line], Line, str, str]:
        if not self.is_open:
            return [], Line("Starting…", "dim", "○ "), "", ""
        view, now = self.view, time.monotonic()
        self.screen.print(self._transcript.advance(view), redraw=False)
        self._watch(view)
        self._run_began = (self._run_began or now) if self._is_busy else None
        seconds = now - (self._run_began or now)
        if self._tick:
            self._tick.cancel()
        if view["status"] == "running" and self.screen.app.loop:
            self._tick = self.screen.app.loop.call_later(1 - seconds % 1, self.screen.refresh)
        lines, placeholder = live.live_area(view, self._transcript), live.placeholder(view, self._role)
        if question := self.question():
            lines += question.lines()
            placeholder = "Tab chooses an answer, Enter gives it"
        if self.editing:
            lines.append(Line("Editing a queued item: Enter saves, Alt+Enter sends it now, Esc cancels.", "warn"))
        if names := [each.get("name") or Path(each["path"]).name for each in self.composer.carried]:
            lines.append(Line(", ".join(names), "plain", "Attached: ", "dim", "crop"))
        return lines, *live.footer(view, self._role, seconds), placeholder

    def _pressed_twice(self, key: str, warning: str) -> bool:
        (before, at), self._pressed = self._pressed, (key, time.monotonic())
        if before == key and time.monotonic() - at < SECOND_PRESS_SECONDS:
            return True
        self.say(warning, "warn")
        return False

    def _tune_escape(self) -> None:
        """Esc also begins an Alt key. Where it means something alone, it must not wait long for a second key."""
        self.screen.app.timeoutlen = 0.05 if self.editing or not self.composer.buffer.text else 1


def _message_id() -> str:
    return f"t-{secrets.token_hex(6)}"


def _history_file() -> Path | None:
    with suppress(OSError):
        (home := Home.locate()).create()
        return home.state / "input-history"
    return None
