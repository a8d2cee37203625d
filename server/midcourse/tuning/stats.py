"""How steering has gone, summed over sessions."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from midcourse.tuning.records import FAILURE_KINDS, INTERVENTIONS, RunRecord, SessionRecord

PARTS_OF_A_RUN = 5
STEER_KINDS = ("correction", "addition", "question", "unstated")


@dataclass(frozen=True)
class Latency:
    """In seconds."""

    count: int
    median: float | None
    p90: float | None
    most: float | None


@dataclass(frozen=True)
class Work:
    """Steps that changed files."""

    kept: int
    undone: int


@dataclass(frozen=True)
class Stats:
    sessions: int
    runs: int
    steers: int
    runs_with: dict[str, int]
    when: dict[str, list[int]]
    """For each intervention, how many fell in each fifth of their run's steps."""
    delivery: Latency
    acknowledgement: Latency
    work: Work
    work_in_steered_runs: Work
    steer_kinds: dict[str, int]
    failures: dict[str, int]
    ignored_by: dict[str, int]


def summarise(sessions: Sequence[SessionRecord]) -> Stats:
    runs = [run for session in sessions for run in session.runs]
    steers = [steer for session in sessions for steer in session.steers]
    cases = [case for session in sessions for case in session.cases]
    when: dict[str, list[int]] = {how: [0] * PARTS_OF_A_RUN for how in INTERVENTIONS}
    for run in runs:
        for how, steps in run.interventions:
            when[how][min(steps * PARTS_OF_A_RUN // max(run.steps, 1), PARTS_OF_A_RUN - 1)] += 1
    return Stats(
        sessions=sum(bool(session.runs) for session in sessions),
        runs=len(runs),
        steers=len(steers),
        runs_with=_counted(INTERVENTIONS, (how for run in runs for how in dict(run.interventions))),
        when=when,
        delivery=_latency(steer.delivery for steer in steers),
        acknowledgement=_latency(steer.acknowledgement for steer in steers),
        work=_work(runs),
        work_in_steered_runs=_work([run for run in runs if run.steers]),
        steer_kinds=_counted(STEER_KINDS, (steer.kind or "unstated" for steer in steers)),
        failures=_counted(FAILURE_KINDS, (case.kind for case in cases)),
        ignored_by=_counted(
            ("missed", "supervisor", "repeated", "marked"), (sign for case in cases for sign in case.signs)
        ),
    )


def _counted(keys: Iterable[str], found: Iterable[str]) -> dict[str, int]:
    counts = Counter(found)
    return {key: counts[key] for key in keys}


def _work(runs: Sequence[RunRecord]) -> Work:
    return Work(sum(run.kept for run in runs), sum(run.undone for run in runs))


def _latency(delays: Iterable[float | None]) -> Latency:
    known = sorted(max(delay, 0) for delay in delays if delay is not None)  # The clock may have been set back.
    if not known:
        return Latency(0, None, None, None)
    p90 = known[math.ceil(0.9 * len(known)) - 1]
    return Latency(len(known), round(median(known), 3), round(p90, 3), round(known[-1], 3))
