"""Tuning the policy on the evaluation's tasks and the user's own failure cases."""

import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from midcourse.core.errors import Refused
from midcourse.core.policy import Policy
from midcourse.core.view import MAIN
from midcourse.session.layout import Home
from midcourse.session.policy_store import PolicyStore, changes_of
from midcourse.tuning import candidates
from midcourse.tuning.evaluation import task_order
from midcourse.tuning.logbook import Logbook, Order, OutOfBudget
from midcourse.tuning.records import Case
from midcourse.tuning.replay import exported, replay_recorded
from midcourse.tuning.rig import Rig, Trial
from midcourse.tuning.search import FEWEST_WINS, Round, Search
from midcourse.tuning.tasks import Task

MOST_CASES = 30
MOST_ROUNDS = 5


@dataclass(frozen=True)
class Subject:
    """A task or a case, as the search sees it."""

    id: str
    message: str
    held_out: bool
    order: Callable[[Policy, int], Order]


@dataclass
class Tuning:
    """`promoted` has the numbers of the new versions, and `stopped` the limit that cut the search short."""

    model: str
    searched: int
    held_out: int
    repeats: int
    rounds: list[Round] = field(default_factory=list)
    promoted: list[int] = field(default_factory=list)
    stopped: str | None = None


def task_subjects(rig: Rig, tasks: Sequence[Task]) -> list[Subject]:
    return [Subject(task.id, task.correction, task.held_out, partial(task_order, rig, task, "steer")) for task in tasks]


async def case_subjects(rig: Rig, home: Home, cases: Sequence[Case]) -> tuple[list[Subject], list[str]]:
    """The newest cases that a policy could have changed, one for each steer, and why any could not be used."""
    subjects, problems = [], []
    tunable = [case for case in cases if case.by_agent and (case.steer is None or case.steer.agent == MAIN)]
    distinct = {(case.journal, case.cut): case for case in reversed(tunable)}
    for case in sorted(distinct.values(), key=lambda case: -case.at)[:MOST_CASES]:
        try:
            async with exported(rig, home, case):
                pass
        except Refused as refusal:
            problems.append(f"Case {case.id} is left out. {refusal}")
            continue
        # By session and for good: its cases are alike, and one that was searched must never be held out later.
        held_out = zlib.crc32(case.journal.parent.name.encode()) % 3 == 0
        message = case.steer.message.text if case.steer else case.task
        subjects.append(Subject(case.id, message, held_out, partial(_case_order, rig, home, case)))
    return subjects, problems


def _case_order(rig: Rig, home: Home, case: Case, policy: Policy, repeat: int) -> Order:
    key = [case.id, case.signs, asdict(policy), repeat]
    return Order(key, case.id, partial(replay_recorded, rig, home, case, policy))


@dataclass
class Tuner:
    """`fields` are those that may change. With none given, any that the trials show to be in play."""

    rig: Rig
    logbook: Logbook
    store: PolicyStore
    subjects: Sequence[Subject]
    fields: Collection[str] = ()
    repeats: int = 1
    expect: Callable[[int], None] = lambda trials: None

    async def tune(self, *, promote: bool = True) -> Tuning:
        """Rounds go on only after a confirmed gain, so there is no second try at the held-out test."""
        searched = [each.id for each in self.subjects if not each.held_out]
        held_out = [each.id for each in self.subjects if each.held_out]
        if min(len(searched), len(held_out)) < FEWEST_WINS:
            raise Refused(
                f"With {len(searched)} tasks and cases to search and {len(held_out)} held out, no gain could be told "
                f"from noise. Each side needs at least {FEWEST_WINS}: choose more tasks."
            )
        search = Search(self._measure, self._propose, searched, held_out, self.repeats, self.expect)
        tuning, policy = Tuning(self.rig.model_name, len(searched), len(held_out), self.repeats), self._in_force()
        try:
            for _ in range(MOST_ROUNDS):
                tuning.rounds.append(round_ := Round(policy))
                await search.play(round_)
                if not (round_.verdict == "confirmed" and round_.winner):
                    break
                if promote:
                    tuning.promoted.append(self._promote(round_, round_.winner))
                policy = round_.winner
        except OutOfBudget as limit:
            tuning.stopped = str(limit)
        return tuning

    def _in_force(self) -> Policy:
        return self.store.history().policy

    def _promote(self, round_: Round, winner: Policy) -> int:
        if self._in_force() != round_.policy:
            raise Refused("The policy was changed during the search, so nothing more was promoted. Run it again.")
        assert round_.held_out
        test, (name,) = round_.held_out, changes_of(winner, round_.policy)
        reason = (
            f"{name}: {test.candidate} against {test.current} of {test.sample * self.repeats} held-out trials "
            f"(p = {test.p:.3f}) with {self.rig.model_name}"
        )
        return self.store.promote(winner, reason).number

    async def _trials(self, policy: Policy, subjects: Sequence[Subject]) -> list[list[Trial]]:
        changed = ", ".join(changes_of(policy)) or "built-in"
        orders = [each.order(policy, repeat) for each in subjects for repeat in range(self.repeats)]
        trials = await self.logbook.run([replace(order, label=f"{order.label} ({changed})") for order in orders])
        return [trials[at : at + self.repeats] for at in range(0, len(trials), self.repeats)]

    async def _measure(self, policy: Policy, ids: Sequence[str]) -> list[int]:
        by_id = {each.id: each for each in self.subjects}
        return [
            sum(each.success for each in trials) for trials in await self._trials(policy, [by_id[id] for id in ids])
        ]

    async def _propose(self, policy: Policy) -> list[Policy]:
        searched = [each for each in self.subjects if not each.held_out]
        results = list(zip(searched, await self._trials(policy, searched), strict=True))
        spoke = any(trial.findings for _, trials in results for trial in trials)
        fields = self.fields or candidates.fields_in_play(self.rig.settings.supervisor, supervisor_spoke=spoke)
        wordings: list[str] = []
        if "notice" in fields:
            failed = [(each, trial) for each, trials in results for trial in trials if not trial.success]
            question = candidates.question(
                policy, [(each.message, trial.moves, _fault(trial)) for each, trial in failed]
            )
            wordings = candidates.wordings_in(await self.logbook.text(question, partial(self._ask_writer, question)))
        return candidates.neighbours(policy, wordings, fields)

    async def _ask_writer(self, question: str) -> str:
        with self.rig.bench("wordings") as bench:
            return await bench.consult(candidates.WRITER, question)


def _fault(trial: Trial) -> str:
    """In our own words: a check's output comes from code that a model wrote, and must not reach the notice."""
    if trial.misses:
        return "it went on without calling acknowledge"
    if "acknowledge" not in trial.moves:
        return "it never called acknowledge, and the work was not what the user wanted"
    return "it called acknowledge, but the work was not what the user wanted"
