"""One agent at work on one task: its way through the gate, its steps and what it has running."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from anyio.abc import TaskGroup

from midcourse.agent.control_tools import DELEGATE
from midcourse.agent.place import Place
from midcourse.agent.services import Services
from midcourse.core.agent_state import AgentState
from midcourse.core.changes import FileChange
from midcourse.core.content import TokenUsage
from midcourse.core.conversation import Call
from midcourse.core.events import Answered, Event, Noticed, Spent, StepEnded, StepStarted
from midcourse.core.limits import headline
from midcourse.core.view import StepState
from midcourse.model.prices import cost
from midcourse.tools.base import ToolResult

OUTPUT_IN_VIEW = 2000


class GateShut(Exception):
    """The call did not start, because a steer is not yet acknowledged."""


class Work(Protocol):
    """Something in the foreground that takes a while: a command, a sub-agent, a call to another program."""

    call: Call
    step_id: str
    result: ToolResult | None
    """Set once it is over and its step is closed."""

    @property
    def can_be_left(self) -> bool:
        """Whether the model should be asked now, without waiting for the result."""

    @property
    def irreversible(self) -> bool: ...

    def progress(self) -> str:
        """What the model is told in place of the result."""

    def stop(self, why: str) -> None: ...


@dataclass
class Worker:
    services: Services
    agent: AgentState
    place: Place
    parent: "Worker | None" = None
    foreground: list[Work] = field(default_factory=list)
    confirmed: dict[str, int] = field(default_factory=dict)
    """Irreversible commands that the user allowed with the plan, and how many steers there had been by then."""
    ended: bool = False
    cut_off: str | None = None
    """Why it is being stopped, where that is not the user's verdict on the task."""
    tasks: TaskGroup = field(init=False)
    _activities: list[str] = field(default_factory=list)
    _stop_asked: bool = False
    _forced: bool = False

    def __post_init__(self) -> None:
        self.recorder = self.services.recorder
        self.state = self.recorder.state

    # Stopping

    def stop(self, *, force: bool = False) -> None:
        self._stop_asked, self._forced = True, self._forced or force
        self.recorder.changed()

    @property
    def stopping(self) -> bool:
        return self._stop_asked or (self.parent is not None and self.parent.stopping)

    @property
    def committed(self) -> bool:
        """An irreversible step is under way, and nothing but force may cut it in half."""
        return any(work.irreversible and work.result is None for work in self.foreground)

    @property
    def must_stop_now(self) -> bool:
        return self.stopping and (self._forced or not self.committed)

    # The gate

    @property
    def may_start(self) -> bool:
        return self.agent.may_act and not self.place.busy and not self.stopping

    async def pass_gate(self, *, with_snapshots: bool = False) -> None:
        """Wait out a pause. The effect must follow with no await in between."""
        gate = self.agent.gate
        await self.recorder.until(lambda: gate.shut or (self.may_start and (self.place.ready or not with_snapshots)))
        if gate.shut:
            raise GateShut

    @property
    def waits(self) -> bool:
        """Paused, or standing still for a steer to its parent."""
        return self.agent.paused or (self.agent.parent is not None and self.agent.parent.must_stand_still)

    # Steps

    def start_step(
        self,
        call: Call,
        title: str,
        *,
        checkpoint: str | None = None,
        intends: FileChange | None = None,
        reads: str | None = None,
        beyond_undo: str | None = None,
    ) -> str:
        step_id = self.state.ledger.next_step_id()
        title = headline(self.services.masked(title), 200)
        self.recorder.record(
            StepStarted(step_id, self.agent.id, call.id, title, checkpoint, intends, reads, beyond_undo)
        )
        return step_id

    def step_ended(
        self,
        step_id: str,
        result: ToolResult,
        *,
        state: StepState | None = None,
        shown: str | None = None,
        diff: str = "",
    ) -> StepEnded:
        """`shown` is what the user sees of the result, which by default is only an error."""
        if shown is None:
            shown = result.text if result.is_error else ""
        output, diff = self.services.masked(shown)[-OUTPUT_IN_VIEW:], self.services.masked(diff)
        return StepEnded(step_id, state or ("failed" if result.is_error else "done"), output, diff, dict(result.seen))

    def answer(self, call: Call, result: ToolResult, through: Call | None = None) -> None:
        """A call from an earlier reply has had its result, so its real one goes `through` a call that is still open."""
        text, conversation = self.services.masked(result.text), self.agent.conversation
        event: Event
        if call.id in conversation.calls:
            event = Answered(self.agent.id, call.id, text, result.is_error, result.image)
        elif through is not None:
            event = Answered(self.agent.id, through.id, f"Result of {call.name} {call.id}:\n{text}", image=result.image)
        elif call.name == DELEGATE.name:
            event = Noticed(self.agent.id, f"The result of your delegate call {call.id} follows.", report=text)
        else:
            event = Noticed(self.agent.id, f"Your {call.name} call {call.id} has ended: {text.partition(chr(10))[0]}")
        self.recorder.note(event)

    def count_cut(self, usage: TokenUsage) -> None:
        """A reply that is thrown away is paid for all the same."""
        self.recorder.note(Spent("unfinished", usage, cost(self.services.options.model, usage)))

    @contextmanager
    def doing(self, activity: str) -> Iterator[None]:
        def show() -> None:
            if self.parent is None:
                self.state.board.set(activity=self._activities[-1] if self._activities else "")

        self._activities.append(activity)
        show()
        self.recorder.changed()
        try:
            yield
        finally:
            self._activities.remove(activity)
            show()
