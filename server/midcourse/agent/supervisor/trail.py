"""Piecing one agent's moves together from its events."""

from midcourse.agent.control_tools import ACKNOWLEDGE
from midcourse.agent.supervisor.moves import Edit, Move
from midcourse.core import events as ev
from midcourse.core import wording
from midcourse.core.agent_state import AgentState
from midcourse.core.changes import net_changes
from midcourse.core.conversation import text_of
from midcourse.core.ledger import StepRecord

_NO_SUCH_PROGRAM = "exited with status 127."


class Trail:
    def __init__(self, agent: AgentState) -> None:
        self._agent = agent
        self._turn = self._unstarted = 0
        self._said = ""
        self._steps: dict[str, StepRecord] = {}
        """By call, those whose result has not been seen."""

    def replied(self, event: ev.Replied) -> None:
        self._turn += 1
        self._said = text_of(event.content)

    def started(self, step: StepRecord) -> None:
        self._steps[step.call.id] = step

    def ended(self, step: StepRecord, event: ev.StepEnded) -> Move | None:
        """A step's full result follows as its call's answer, unless the call was answered while frozen or held."""
        conversation, call = self._agent.conversation, step.call.id
        if call in conversation.calls and call not in conversation.results:
            return None
        return self._move(step, event.output or event.diff)

    def answered(self, event: ev.Answered) -> Move | None:
        if step := self._steps.get(event.call):
            return None if step.state == "running" else self._move(step, event.text)
        call = self._agent.conversation.calls.get(event.call)
        # The gate has its own answer to a missed acknowledgement.
        if call is None or call.name == ACKNOWLEDGE.name or event.text in (wording.HELD, wording.REMINDER):
            return None
        self._unstarted += 1
        return Move(
            f"call{self._unstarted}",
            self._turn,
            call.name,
            call.input,
            event.text,
            failed=event.is_error,
            said=self._take_words(),
            started=False,
            finished=False,
        )

    def _move(self, step: StepRecord, result: str) -> Move:
        self._steps.pop(step.call.id, None)
        return Move(
            step.id,
            self._turn,
            step.call.name,
            step.call.input,
            result,
            failed=step.state != "done",
            edits=tuple(Edit(each.path, each.before, each.after) for each in net_changes(step.changes)),
            said=self._take_words(),
            finished=step.state != "stopped" and not result.startswith(f"Step {step.id} {_NO_SUCH_PROGRAM}"),
        )

    def _take_words(self) -> str:
        said, self._said = self._said, ""
        return said
