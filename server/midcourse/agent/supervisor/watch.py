"""The supervisor's way in: it hears every event, applies the rules at once, and starts reviews beside the loop."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Literal

import anyio

from midcourse.agent.services import Services
from midcourse.agent.supervisor.checks import has_checks
from midcourse.agent.supervisor.moves import Move
from midcourse.agent.supervisor.run import Run
from midcourse.core import events as ev
from midcourse.core.view import MAIN

log = logging.getLogger(__name__)


async def supervise(services: Services, mode: Literal["rules", "model"], model: str | None, max_tokens: int) -> None:
    """Until cancelled. `model` reviews, if not the agent's own, and may use `max_tokens` in the whole session."""
    async with anyio.create_task_group() as reviews:
        supervisor = Supervisor(services)
        if mode == "model":
            from midcourse.agent.supervisor.review import Reviewer

            supervisor.after_move = Reviewer(services, model, max_tokens, reviews, supervisor.steered_at).consider
        services.recorder.listeners.append(supervisor.hear)
        try:
            await anyio.sleep_forever()
        finally:
            services.recorder.listeners.remove(supervisor.hear)


class Supervisor:
    def __init__(self, services: Services) -> None:
        self.after_move: Callable[[Run], None] | None = None
        self.steered_at: dict[str, int] = {}
        """For each steer, how many steps the session had started by then."""
        self._services, self._state = services, services.recorder.state
        self._runs: dict[str, Run] = {}

    def hear(self, event: ev.Event) -> None:
        try:
            self._follow_agents(event)
            self._follow_user(event)
        except Exception:
            log.exception("The supervisor failed on %s", type(event).__name__)

    def _follow_agents(self, event: ev.Event) -> None:
        runs, steps = self._runs, self._state.ledger.steps
        match event:
            case ev.Replied() if run := runs.get(event.agent):
                run.trail.replied(event)
                self._before_finish(run, event)
            case ev.StepStarted() if run := runs.get(event.agent):
                run.trail.started(steps[event.id])
            case ev.StepEnded() if run := runs.get(steps[event.id].started.agent):
                self._judge(run, run.trail.ended(steps[event.id], event))
            case ev.Answered() if run := runs.get(event.agent):
                self._judge(run, run.trail.answered(event))
            case ev.RunStarted():
                self._stepped_in(MAIN)
                self._runs = {MAIN: Run(self._services, self._state.main)}
            case ev.Delegated():
                runs[event.agent] = Run(self._services, self._state.agents[event.agent])
            case ev.RunEnded() if run := runs.get(event.agent):
                run.ended = True

    def _follow_user(self, event: ev.Event) -> None:
        match event:
            case ev.Steered():
                self.steered_at[event.message.id] = len(self._state.ledger.steps)
                self._stepped_in(event.agent)
            case ev.Noticed(force="gate") | ev.Resumed() | ev.InterruptAsked():
                self._stepped_in(event.agent)
            case ev.Queued(late=True) | ev.Decided(verdict="denied"):
                self._stepped_in(MAIN)
            case ev.Undone() | ev.Redone() if MAIN in self._runs:
                self._stepped_in(MAIN)
                self._runs[MAIN].finish.forget([change.path for change in event.changes])

    def _stepped_in(self, agent_id: str) -> None:
        """Words to the main agent bear on all. Words to a sub-agent outdate a verdict on the one that waits for it."""
        for run in self._runs.values():
            if agent_id in (MAIN, run.agent.id):
                run.user_stepped_in()
            elif run.agent.id == MAIN:
                run.interventions += 1

    def _judge(self, run: Run, move: Move | None) -> None:
        if move is None or run.is_over:
            return
        run.moves += 1
        run.recent.append(move)
        run.finish.see(move)
        if run.agent.gate.shut:
            return  # It was decided on before the user spoke.
        if alarm := run.loops.see(move):
            run.report(alarm)
        if self.after_move:
            self.after_move(run)

    def _before_finish(self, run: Run, reply: ev.Replied) -> None:
        agent = run.agent
        goes_on = agent.conversation.calls or agent.is_wanted or agent.gate.shut or run.waits
        if goes_on or reply.stop_reason != "end_turn" or run.is_over:
            return
        root = self._services.workers[agent.id].place.files.root
        if alarm := run.finish.alarm(partial(has_checks, root)):
            run.report(alarm)
