"""One session in the editor: its turns, and the questions that it puts to the user."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

import anyio
from acp import AgentSideConnection, RequestError, schema
from anyio.abc import TaskStatus
from pydantic import ValidationError

from midcourse.acp.feed import Feed, is_paused
from midcourse.acp.markup import fenced, quoted, shown
from midcourse.acp.prompts import Block, read_prompt
from midcourse.core.errors import Refused
from midcourse.core.events import Message
from midcourse.core.limits import sendable
from midcourse.core.results import Accepted
from midcourse.core.view import MAIN, Approval, RunEnd
from midcourse.session.session import Session

Choice = Literal["allow_once", "allow_always", "reject_once"]
Answer = Choice | Literal["cancelled", "withdrawn"]
FATES: dict[Answer, str] = {
    "allow_once": "allowed",
    "allow_always": "always allowed",
    "reject_once": "rejected",
    "cancelled": "cancelled",
    "withdrawn": "withdrawn",
}


@dataclass(eq=False)
class Turn:
    """A prompt that has not been answered. `last_run` is the run that had ended before it."""

    last_run: RunEnd | None
    cancelled: bool = False


class Chat:
    def __init__(self, session: Session, connection: AgentSideConnection, actor: str, set_up: object) -> None:
        self.session, self.actor = session, actor
        self.set_up = set_up
        """The folders and servers that the editor asked for."""
        self.feed = Feed(session, connection)
        self.known = anyio.Event()
        """Set once the editor has the session's id. It would drop updates that came earlier."""
        self._connection, self._recorder, self._state = connection, session.recorder, session.state
        self._turns: list[Turn] = []
        self._asking: set[str] = set()
        self._cancels = 0

    @property
    def at_rest(self) -> bool:
        """Nothing more happens until the user speaks."""
        return self._state.status == "idle" or is_paused(self._state) or self.session.closed.is_set()

    async def serve(self, *, task_status: TaskStatus[None]) -> None:
        """Until the session closes."""
        with self.feed.following():
            async with anyio.create_task_group() as tasks:

                def ask_what_is_new() -> None:
                    for approval in self._state.board.items("approvals").values():
                        if approval.id not in self._asking and not self.at_rest:
                            self._asking.add(approval.id)
                            tasks.start_soon(self._approve, approval)

                task_status.started()
                await self.known.wait()
                tasks.start_soon(self.feed.run)
                with self._recorder.watch(ask_what_is_new):
                    await self.session.closed.wait()
                self._recorder.changed()
                with anyio.move_on_after(1):
                    await self.feed.sent()
                tasks.cancel_scope.cancel()

    # Turns

    @contextmanager
    def turn(self) -> Iterator[Turn]:
        self._turns.append(turn := Turn(self._state.board.get("last_run")))
        try:
            yield turn
        finally:
            self._turns.remove(turn)

    def read(self, blocks: Sequence[Block]) -> Message:
        if any(isinstance(each, schema.ImageContentBlock) for each in blocks):  # Scaling one down takes a while.
            self.session.freeze_for_a_steer(None)
        return read_prompt(self.session.services.workspace.files, blocks)

    async def tell(self, message: Message) -> Accepted:
        """A steer during a run, and otherwise a task."""
        self.feed.typed(message.id)
        messages = self.session.messages
        return await (messages.steer if self._state.main.running else messages.start)(message, self.actor)

    async def follow(self, turn: Turn) -> None:
        """Through the run and the queued runs behind it, until a pause, the end or a cancel."""
        await self._recorder.until(lambda: self.at_rest or turn.cancelled)
        ended: RunEnd | None = self._state.board.get("last_run")
        if turn.cancelled:
            await self._recorder.until(lambda: not self._cancels or self.session.closed.is_set())
        elif self.session.closing:
            turn.cancelled = True
        elif self.session.closed.is_set():
            raise Refused("The session failed. The editor's agent log has the cause. Load the session again to go on.")
        elif ended and ended is not turn.last_run and self._state.status == "idle":
            turn.cancelled = ended.outcome == "interrupted"
            if ended.outcome == "failed":
                raise Refused(ended.reason or "The run failed.")

    async def cancel(self) -> None:
        for turn in self._turns:
            turn.cancelled = True
        self._cancels += 1
        try:
            if await self.session.interrupt(self.actor):
                self.feed.say("`/interrupt force` does that.")
        finally:
            self._cancels -= 1
            self._recorder.changed()

    # Questions

    async def confirm(self, turn: Turn, title: str, detail: Sequence[str], yes: str) -> bool:
        choices: dict[Choice, str] = {"allow_once": yes, "reject_once": "Leave it"}
        answer = await self._ask(title, detail, choices, lambda: "cancelled" if turn.cancelled else None)
        turn.cancelled |= answer == "cancelled"
        return answer == "allow_once"

    async def _approve(self, approval: Approval) -> None:
        """A pause ends the turn, so the question is taken back for as long as it lasts."""

        def why_moot() -> str | None:
            return self._state.verdicts.get(approval.id) or ("withdrawn" if self.at_rest else None)

        choices: dict[Choice, str] = {"allow_once": "Allow once"}
        if approval.prefix:
            choices["allow_always"] = f"Always allow “{approval.prefix}” in this folder"
        choices["reject_once"] = "Reject"
        title = approval.title if approval.agent_id == MAIN else f"Agent {approval.agent_id}: {approval.title}"
        answer = await self._ask(title, [approval.detail, *approval.items], choices, why_moot)
        try:
            if answer == "cancelled" and not why_moot():
                await self.cancel()
                return
            if answer != "withdrawn" and not why_moot():
                allow, always = answer != "reject_once", answer == "allow_always"
                await self.session.answer(approval.id, self.actor, allow=allow, always=always)
        except Refused as refusal:
            self.feed.say(quoted(str(refusal)))
        self._asking.discard(approval.id)
        self._recorder.changed()

    async def _ask(
        self, title: str, detail: Sequence[str], choices: dict[Choice, str], why_moot: Callable[[], str | None]
    ) -> Answer:
        """Once `why_moot` gives a reason, the request is left, and the library sends `$/cancel_request`."""
        call_id, title = f"question-{secrets.token_hex(6)}", sendable(title)
        content = [shown(fenced(each)) for each in detail if each.strip()]
        call: dict[str, Any] = {"tool_call_id": call_id, "title": title, "status": "pending", "content": content}
        offered = [schema.PermissionOption(option_id=key, kind=key, name=name) for key, name in choices.items()]
        answer: Answer = "withdrawn"
        self.feed.send(schema.ToolCallStart(**call))
        with self._recorder.unless(lambda: why_moot() or self.session.closed.is_set()), suppress(ConnectionError):
            await self.feed.sent()
            try:
                reply = await self._connection.request_permission(
                    self.session.id, schema.ToolCallUpdate(**call), offered
                )
            except (RequestError, ValidationError):
                self.feed.say("The editor could not ask this question, so the answer is no.")
                answer = "reject_once"
            else:
                chosen = getattr(reply.outcome, "option_id", None)
                answer = next((key for key in choices if key == chosen), "reject_once") if chosen else "cancelled"
        fate = why_moot() or FATES[answer]  # An attached terminal may have answered.
        status: Any = "completed" if fate.endswith("allowed") else "failed"
        self.feed.send(schema.ToolCallProgress(tool_call_id=call_id, title=f"{title} ({fate})", status=status))
        return answer
