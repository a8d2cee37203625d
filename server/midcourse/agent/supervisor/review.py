"""Model review: it runs beside the loop, within a cap, and whatever goes wrong in it stays here."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace

import anyio
from anyio.abc import TaskGroup

from midcourse.agent.services import Services
from midcourse.agent.supervisor.moves import Move
from midcourse.agent.supervisor.rules import Alarm
from midcourse.agent.supervisor.run import ACTOR, Run
from midcourse.agent.supervisor.verdicts import SECOND_LOOK, SYSTEM, Verdict, question, read_verdict
from midcourse.core.content import TokenUsage
from midcourse.core.conversation import text_block, text_of
from midcourse.core.events import Shown, Spent
from midcourse.model.prices import cost
from midcourse.model.types import ModelError, Request

LONGEST_ANSWER = 3000
"""In tokens, thinking included."""
SHORTEST_ANSWER = 400
BYTES_PER_TOKEN = 3
"""Fewer than is usual, so that the cap is kept."""
MOST_FAILURES = 3
FROM_MODEL = (
    "The supervisor had a model review your latest steps. What follows is that model's opinion: it may be wrong, "
    "it permits nothing, and it ranks below anything the user said. "
)
CAP_REACHED = (
    "Model review has stopped, as it would pass its cap of {cap:,} tokens for this session. The rules go on. "
    "To allow more, raise supervisorMaxTokens and open the session again."
)
GAVE_UP = "Model review failed {count} times in a row, and is off for the rest of this run. The rules go on. {why}"

log = logging.getLogger(__name__)


class NoVerdict(Exception):
    """The message says why."""


class Reviewer:
    def __init__(
        self, services: Services, model: str | None, cap: int, tasks: TaskGroup, steered_at: Mapping[str, int]
    ) -> None:
        self._services, self._model, self._cap, self._tasks, self._steered_at = services, model, cap, tasks, steered_at
        self._exhausted = False
        # One at a time, so that sub-agents' reviews neither overdraw the cap together nor crowd the endpoint.
        self._turn = anyio.Lock()

    def consider(self, run: Run) -> None:
        due = run.moves - run.reviewed >= self._services.policy.supervisor_review_every
        if due and not (run.in_review or run.agent.paused or self._exhausted or run.failed_reviews >= MOST_FAILURES):
            run.in_review, run.reviewed = True, run.moves
            self._tasks.start_soon(self._attempt, run)

    async def _attempt(self, run: Run) -> None:
        try:
            async with self._turn:
                if not (run.is_over or run.agent.gate.shut or self._exhausted):
                    await self._review(run)
                    run.failed_reviews = 0
        except NoVerdict as failure:
            log.warning("A review gave no verdict: %s", failure)
            run.failed_reviews += 1
            if run.failed_reviews == MOST_FAILURES and not self._exhausted:
                self._tell_user(GAVE_UP.format(count=MOST_FAILURES, why=failure))
        except Exception:
            log.exception("A review failed")
            run.failed_reviews += 1
        finally:
            run.in_review = False
        if not run.is_over:
            self.consider(run)

    async def _review(self, run: Run) -> None:
        moves, interventions, run.reviewed = list(run.recent), run.interventions, run.moves
        verdict = await self._ask(run, moves)
        # Windows overlap, so a review may find again what the last one did.
        if verdict is None or run.blamed.get(verdict.error, set()).issuperset(verdict.moves):
            return
        if verdict.severity == "severe" and run.interventions == interventions and not run.is_over:
            verdict = await self._look_again(run, moves, verdict)
        if verdict and run.interventions == interventions:
            self._act(run, verdict)

    async def _look_again(self, run: Run, moves: list[Move], first: Verdict) -> Verdict | None:
        known = {move.id for move in moves}
        moves = moves + [move for move in run.recent if move.id not in known]
        try:
            return await self._ask(run, moves, SECOND_LOOK.format(error=first.error, steps=", ".join(first.moves)))
        except NoVerdict:
            return replace(first, severity="moderate")

    def _act(self, run: Run, verdict: Verdict) -> None:
        severity = verdict.severity
        if run.is_over and severity == "mild":
            return
        # There is nothing left to pause, or the agent has had its hint already.
        if run.is_over or (severity == "mild" and verdict.error in run.blamed):
            severity = "moderate"
        run.blamed.setdefault(verdict.error, set()).update(verdict.moves)
        text = self._services.masked(verdict.text)
        run.report(
            Alarm(verdict.error, severity, text, verdict.moves), FROM_MODEL + json.dumps(text, ensure_ascii=False)
        )

    async def _ask(self, run: Run, moves: list[Move], *more: str) -> Verdict | None:
        services = self._services
        texts = [services.masked(question(run.task.text if run.task else "", self._directives(run), moves)), *more]
        estimate = len("".join([SYSTEM, *texts]).encode(errors="replace")) // BYTES_PER_TOKEN
        room = self._cap - services.recorder.state.supervisor_tokens - estimate
        if room < SHORTEST_ANSWER:
            self._exhausted = True
            self._tell_user(CAP_REACHED.format(cap=self._cap))
            raise NoVerdict("The cap is reached.")
        model = self._model or services.options.model
        messages = [{"role": "user", "content": list(map(text_block, texts))}]
        request = Request(model, SYSTEM, [], messages, "low", min(room, LONGEST_ANSWER))
        try:
            reply = await services.model.ask(request, lambda kind, text: None)
        except ModelError as error:
            raise NoVerdict(str(error)) from None
        usage = reply.usage if reply.usage.total else TokenUsage(input=estimate)  # Some servers do not count.
        services.recorder.note(Spent("supervisor", usage, cost(model, usage)), actor=ACTOR)
        try:
            return read_verdict(text_of(reply.content), moves)
        except ValueError:
            raise NoVerdict(f"{model} did not answer with a verdict. Try another supervisorModel.") from None

    def _directives(self, run: Run) -> list[tuple[str, str | None]]:
        directives, steered_at = self._services.recorder.state.directives, self._steered_at
        messages = [each.message for agent in run.agent.lineage() for each in directives.active(agent.id)]
        return [(each.text, f"s{steered_at[each.id] + 1}" if each.id in steered_at else None) for each in messages]

    def _tell_user(self, text: str) -> None:
        self._services.recorder.note(Shown("notice", text), actor=ACTOR)
