"""An agent's run, top to bottom: ask, pass the gate, act, record."""

import logging
from collections.abc import Awaitable, Callable

import anyio

from midcourse.agent.asking import Retries, ask
from midcourse.agent.briefing import brief, offer_new_mcp_tools
from midcourse.agent.calls import Batch
from midcourse.agent.compaction import compact, is_crowded
from midcourse.agent.observations import Observer
from midcourse.agent.worker import Worker
from midcourse.core import wording
from midcourse.core.conversation import text_of
from midcourse.core.errors import Refused, first_cause
from midcourse.core.events import Missed, Noticed, Paused, RunEnded
from midcourse.core.view import Outcome
from midcourse.model.small_models import nudge
from midcourse.model.traits import may_be_small
from midcourse.model.types import ModelError, Reply
from midcourse.tools.base import ToolResult

MOST_OVERFLOWS = 4
MOST_UNFINISHED = 3
MOST_SLIPS = 2
TOO_LONG = "The reply reached the output limit, so none of its calls ran. Go on in smaller pieces."

log = logging.getLogger(__name__)


async def run(worker: Worker, prepare: Callable[[], Awaitable[None]] | None = None) -> Outcome:
    """However it ends, its processes are gone, every call has a result and the journal says how it ended."""
    outcome: Outcome = "interrupted"
    reason = None
    try:
        async with anyio.create_task_group() as worker.tasks:
            with worker.recorder.unless(lambda: worker.must_stop_now):
                if prepare:
                    await prepare()
                try:
                    await Loop(worker).run()
                except Exception:
                    await worker.recorder.until(lambda: not worker.committed)  # A sub-agent's irreversible step.
                    raise
                outcome = "done"
            worker.tasks.cancel_scope.cancel()
    except* (Refused, ModelError) as failures:
        outcome, reason = "failed", str(first_cause(failures))
    except* Exception as faults:
        log.exception("The run failed")
        outcome, reason = (
            "failed",
            f"Midcourse met a fault of its own ({first_cause(faults)!r}). The server's log has more.",
        )
    finally:
        with anyio.CancelScope(shield=True):
            outcome = await _end(worker, outcome, reason)
    return outcome


class Loop:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._agent, self._recorder = worker, worker.agent, worker.recorder
        self._observer = Observer(worker)
        self._unfinished = 0
        self._nudged_at = self._slips = 0
        self._steps_allowed_from, self._cost_allowed_from = 0, worker.state.usage.cost or 0.0

    async def run(self) -> None:
        brief(self._worker)
        if not self._agent.conversation.turns:
            mcp = self._worker.services.mcp
            with self._worker.doing("Starting MCP servers"):
                await self._recorder.until(lambda: not mcp.worth_waiting_for or self._agent.gate.unread)
        while True:
            reply = await self._next_reply()
            if reply.stop_reason == "refusal":
                raise Refused("The model declined to go on. Reword the task, or undo the conversation to before it.")
            if reply.stop_reason in ("max_tokens", "pause_turn"):
                self._go_on_after(reply)
                continue
            self._unfinished = 0
            batch = Batch(self._worker, reply.broken_calls)
            if self._agent.conversation.calls:
                await batch.carry_out()
                if batch.missed:
                    self._miss()
            elif await self._is_finished(batch, text_of(reply.content)):
                return

    async def _next_reply(self) -> Reply:
        worker, retries = self._worker, Retries(self._worker)
        overflows, compacted_for = 0, -1
        self._pause_at_limits()
        while True:
            await self._recorder.until(lambda: not worker.waits)
            self._observer.catch_up()
            offer_new_mcp_tools(worker)
            tail = wording.next_turn(worker.state, self._agent, worker.services.policy)
            wanted = self._agent.compaction_wanted and not self._agent.gate.unread and self._agent.conversation.turns
            try:
                if compacted_for < overflows and (overflows or wanted or is_crowded(worker, tail)):
                    if await compact(worker, overflows=overflows):
                        compacted_for = overflows
                elif reply := await ask(worker, tail):
                    return reply
            except ModelError as error:
                if error.kind != "too_long":
                    await retries.wait_after(error)
                elif (overflows := overflows + 1) > MOST_OVERFLOWS or not self._agent.conversation.turns:
                    raise

    def _go_on_after(self, reply: Reply) -> None:
        self._unfinished += 1
        if self._unfinished > MOST_UNFINISHED:
            raise Refused("The model's replies keep ending unfinished. Ask for a smaller piece of the work.")
        for call in self._agent.conversation.calls.values():
            self._worker.answer(call, ToolResult(TOO_LONG, is_error=True))
        if reply.stop_reason == "max_tokens" and not self._agent.conversation.calls:
            self._recorder.note(Noticed(self._agent.id, "The reply reached the output limit. Go on from there."))

    async def _is_finished(self, batch: Batch, said: str) -> bool:
        """After a reply with no calls, which never thaws anything."""
        agent, gate = self._agent, self._agent.gate
        if agent.is_wanted:
            return False
        if gate.shut and (self._worker.foreground or agent.held):
            self._recorder.note(Noticed(agent.id, wording.STILL_WAITING))
            self._miss()
            return False
        if self._worker.foreground:
            await batch.collect()
            return False
        if gate.shut and self._nudged_at < gate.accepted and self._may_not_be_done(said):
            self._nudged_at = gate.accepted
            self._recorder.note(Noticed(agent.id, wording.GO_ON))
            return False
        tools = [tool["name"] for tool in agent.conversation.tools]
        after_error = any(block.get("is_error") for block in agent.conversation.carried)
        if self._slips < MOST_SLIPS and (slip := nudge(self._worker.services.options.model, said, tools, after_error)):
            self._slips += 1
            self._recorder.note(Noticed(agent.id, slip))
            return False
        return True

    def _may_not_be_done(self, said: str) -> bool:
        """Words alone in reply to a steer may only answer a question, or be a small model's promise to act."""
        state = self._worker.state
        if not said or may_be_small(self._worker.services.options.model):
            return True
        asked = any("?" in each.message.text for each in state.directives.unacknowledged(self._agent.id))
        return asked or (self._worker.parent is None and any(node.state != "done" for node in state.plan.subtasks))

    def _miss(self) -> None:
        self._recorder.note(Missed(self._agent.id))
        if self._agent.gate.misses >= 2:
            reason = "the agent twice went on without acknowledging your message. Say it again, resume or interrupt."
            self._recorder.note(Paused(self._agent.id, reason))

    def _pause_at_limits(self) -> None:
        """Resuming allows as much again."""
        options, steps, spent = (
            self._worker.services.options,
            len(self._agent.steps),
            self._worker.state.usage.cost or 0,
        )
        if self._agent.gate.unread:
            return
        if options.max_steps and steps - self._steps_allowed_from >= options.max_steps:
            reason = f"the run reached its limit of {options.max_steps} steps"
        elif options.max_cost and spent - self._cost_allowed_from >= options.max_cost:
            reason = f"the run reached its spending limit of ${options.max_cost:g}"
        else:
            return
        self._steps_allowed_from, self._cost_allowed_from = steps, spent
        self._recorder.note(Paused(self._agent.id, f"{reason}. Resume to allow as much again."))


async def _end(worker: Worker, outcome: Outcome, reason: str | None) -> Outcome:
    agent, services = worker.agent, worker.services
    # What was left with `&` must not go on past a steer that the model never acknowledged.
    if worker.stopping or agent.gate.shut or worker.parent is not None:
        await services.jobs.stop_those_of(agent, explicit_too=worker.parent is not None)
    if outcome == "done" and worker.stopping:
        outcome = "interrupted"
    if outcome == "interrupted" and worker.cut_off:
        outcome, reason = "failed", worker.cut_off
    for work in worker.foreground:
        if work.result:
            worker.answer(work.call, work.result)
    worker.foreground.clear()
    worker.ended = True
    del services.workers[agent.id]
    if not services.workers:
        services.shell.rest_if_left_alone()
    told = [Noticed(agent.id, wording.INTERRUPTED)] if outcome == "interrupted" else []
    worker.recorder.note(*told, RunEnded(agent.id, outcome, reason))
    return outcome
