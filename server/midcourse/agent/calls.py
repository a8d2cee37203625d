"""Carrying out one reply: the acknowledgement, then the calls in order, for as long as no steer comes between."""

from collections.abc import Awaitable, Callable, Mapping
from itertools import takewhile

import anyio

from midcourse.agent import delegation, file_steps, shell_steps
from midcourse.agent.acknowledging import acknowledged, stop_unwanted, undo_named
from midcourse.agent.control_tools import ACKNOWLEDGE, DELEGATE, PLAN
from midcourse.agent.mcp_steps import call_mcp
from midcourse.agent.planning import plan
from midcourse.agent.worker import GateShut, Worker
from midcourse.core import wording
from midcourse.core.conversation import Call
from midcourse.core.errors import Refused
from midcourse.core.events import Held, Noticed, Shown
from midcourse.journal.journal import NotWritten
from midcourse.model.traits import may_be_small
from midcourse.tools.base import ToolResult
from midcourse.tools.editing import EDIT_FILE, WRITE_FILE
from midcourse.tools.mcp.config import PREFIX as MCP_PREFIX
from midcourse.tools.reading import READ_FILE
from midcourse.tools.searching import LIST_FILES, SEARCH
from midcourse.tools.shell import BASH, JOB

Step = Callable[[Worker, Call], Awaitable[ToolResult | None]]
"""Returns None where it has put work in the foreground, whose result comes later."""

STEPS: dict[str, Step] = {
    READ_FILE.name: file_steps.read,
    SEARCH.name: file_steps.read,
    LIST_FILES.name: file_steps.read,
    EDIT_FILE.name: file_steps.write,
    WRITE_FILE.name: file_steps.write,
    BASH.name: shell_steps.bash,
    JOB.name: shell_steps.job,
    PLAN.name: plan,
    DELEGATE.name: delegation.delegate,
}
READS = {READ_FILE.name, SEARCH.name, LIST_FILES.name}
NEED_NO_GATE = READS | {JOB.name, PLAN.name}
OVERTAKEN = "A newer message came first, so nothing was stopped, undone, continued or run. Acknowledge that one too."


class Batch:
    def __init__(self, worker: Worker, broken: Mapping[str, str]) -> None:
        self._worker, self._agent, self._broken = worker, worker.agent, broken
        self.missed = False
        """An effect was asked for without an acknowledgement."""

    async def carry_out(self) -> None:
        calls = list(self._agent.conversation.calls.values())
        acknowledgements = [call for call in calls if call.name == ACKNOWLEDGE.name]
        state, ran = self._worker.state, len(self._agent.steps)
        steers, waiting = state.directives.unacknowledged(self._agent.id), self._agent.held
        for call in acknowledgements:
            await self._acknowledge(call)
        if not acknowledgements and not self._agent.gate.shut:
            await self.collect()
        others = [call for call in calls if call.name != ACKNOWLEDGE.name]
        # A plan's irreversible steps are confirmed before the first effect.
        others.sort(key=lambda call: not (call.name == PLAN.name and call.input.get("irreversible")))
        if acknowledgements and not others and not self._agent.gate.shut:
            # An acknowledgement that stands alone may be taken for the deed.
            dropped = waiting if len(self._agent.steps) == ran else []
            small = may_be_small(self._worker.services.options.model)
            notice = wording.recap(state, self._agent, steers, dropped) if small else wording.CARRY_ON
            self._worker.recorder.note(Noticed(self._agent.id, notice))
        if held := await self._run(others):
            self._hold(self._agent.held + held)
            for call in held:
                self._worker.answer(call, ToolResult(wording.HELD))

    async def collect(self, through: Call | None = None) -> None:
        """Wait for the foreground to finish, or to stand still for a steer, and tell the model where it is."""
        worker, foreground = self._worker, self._worker.foreground
        if not foreground:
            return
        with worker.doing(f"Running {', '.join(work.step_id for work in foreground)}"):
            await worker.recorder.until(lambda: all(work.result or work.can_be_left for work in foreground))
        for work in list(foreground):
            if work.result:
                foreground.remove(work)
            if work.result or through or work.call.id in self._agent.conversation.calls:
                worker.answer(work.call, work.result or ToolResult(work.progress()), through)

    async def _run(self, calls: list[Call], through: Call | None = None) -> list[Call]:
        """Returns the calls that a steer kept from starting."""
        worker, gate, waiting = self._worker, self._agent.gate, list(calls)
        while waiting:
            await worker.recorder.until(lambda: not worker.waits or gate.unread)
            if gate.unread:
                break
            together = next((kind for kind in (READS, {DELEGATE.name}) if waiting[0].name in kind), ())
            group = list(takewhile(lambda call: call.name in together, waiting)) or waiting[:1]  # noqa: B023
            started: list[Call] = []
            running_before = len(worker.foreground)
            if together is READS and len(group) > 1:
                async with anyio.create_task_group() as reads:
                    for call in group:
                        reads.start_soon(self._attempt, call, through, running_before, started)
            else:
                for call in group:
                    await self._attempt(call, through, running_before, started)
            waiting = [call for call in waiting if call not in started]
            if len(worker.foreground) > running_before:
                await self.collect(through)
        return waiting

    async def _attempt(self, call: Call, through: Call | None, running: int, started: list[Call]) -> None:
        worker, gate = self._worker, self._agent.gate
        try:
            step = self._step_for(call)
            if call.name not in NEED_NO_GATE and gate.shut:
                raise GateShut
            if call.name not in NEED_NO_GATE and running:
                raise Refused("Not run: earlier work is still running. Call it again once that has ended.")
            result = await step(worker, call)
        except GateShut:
            if gate.unread:
                return
            self.missed, result = True, ToolResult(wording.REMINDER, is_error=True)
        except NotWritten:
            raise
        except Refused as refusal:
            result = ToolResult(str(refusal), is_error=True)
        started.append(call)
        if result is not None:
            worker.answer(call, result, through)

    def _step_for(self, call: Call) -> Step:
        if call.id in self._broken:
            raise Refused(self._broken[call.id])
        offered = [tool["name"] for tool in self._agent.conversation.tools]
        if call.name.startswith(MCP_PREFIX) and self._agent.writes:
            return call_mcp
        if call.name not in offered or call.name not in STEPS:
            raise Refused(f"There is no tool {call.name!r}. The tools are: {', '.join(offered)}.")
        return STEPS[call.name]

    def _hold(self, calls: list[Call]) -> None:
        if calls != self._agent.held:
            self._worker.recorder.note(Held(self._agent.id, tuple(call.id for call in calls)))

    async def _acknowledge(self, call: Call) -> None:
        """Stop what was frozen, undo, open the gate, wait for what goes on, and run what was held."""
        worker, gate = self._worker, self._agent.gate
        try:
            if call.id in self._broken:
                raise Refused(self._broken[call.id])
            args = ACKNOWLEDGE.parse(call.input)
            await worker.recorder.until(lambda: not (worker.waits or worker.services.report_due) or gate.unread)
            if await stop_unwanted(worker, args):
                await self.collect(call)
            undone = await undo_named(worker, args.undo) if args.undo and not gate.unread else ""
        except NotWritten:
            raise
        except Refused as refusal:
            self.missed = gate.shut
            worker.answer(call, ToolResult(f"{refusal}\nThe message is not acknowledged yet.", is_error=True))
            return
        overtaken = gate.unread
        worker.recorder.record(*acknowledged(worker, args))
        if overtaken:
            worker.answer(call, ToolResult(undone or OVERTAKEN))
            return
        dropped = self._agent.held and args.held != "run"
        said = ["Acknowledged.", undone, wording.dropped(self._agent.held) if dropped else ""]
        worker.answer(call, ToolResult("\n".join(filter(None, said))))
        if dropped:
            labels = worker.services.masked("; ".join(each.label for each in self._agent.held))
            worker.recorder.note(Shown("notice", f"Dropped for the steer, and never run: {labels}", self._agent.id))
        await self.collect(call)
        self._hold([] if dropped else await self._run(self._agent.held, call))
