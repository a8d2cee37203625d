"""Steering against queueing and restarting, on the same tasks."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from statistics import fmean

from midcourse.core.policy import Policy
from midcourse.tuning.logbook import Logbook, Order, OutOfBudget
from midcourse.tuning.rig import Rig, Trial
from midcourse.tuning.significance import chance_of_difference, wilson_interval
from midcourse.tuning.strategies import Strategy, run_task
from midcourse.tuning.tasks import Task


@dataclass(frozen=True)
class Row:
    task: str
    kind: str
    point: str
    strategy: Strategy
    repeat: int
    trial: Trial


@dataclass(frozen=True)
class Score:
    """Steps, tokens and stale effects are means per trial. `p` tests the successes against steering's, task by task."""

    trials: int
    successes: int
    interval: tuple[float, float]
    p: float | None
    steps: float
    input_tokens: float
    output_tokens: float
    stale_effects: float
    by_group: dict[str, tuple[int, int]]
    """Successes and trials for each kind of correction and each point."""


@dataclass(frozen=True)
class Evaluation:
    """A task counts only once every strategy has been through it. `stopped` names the limit that cut it short."""

    model: str
    tasks: int
    planned_tasks: int
    stopped: str | None
    strategies: dict[Strategy, Score]
    trials: list[Row]


def task_order(rig: Rig, task: Task, strategy: Strategy, policy: Policy, repeat: int) -> Order:
    key = [task.fingerprint, strategy, asdict(policy), repeat]
    return Order(key, f"{task.id}, {strategy}", partial(run_task, rig, task, strategy, policy))


async def evaluate(
    rig: Rig, logbook: Logbook, tasks: Sequence[Task], strategies: Sequence[Strategy], policy: Policy, repeats: int
) -> Evaluation:
    rounds = [
        (task, repeat, {strategy: task_order(rig, task, strategy, policy, repeat) for strategy in strategies})
        for repeat in range(repeats)
        for task in tasks
    ]
    stopped = None
    try:
        await logbook.run([order for _, _, orders in rounds for order in orders.values()])
    except OutOfBudget as limit:
        stopped = str(limit)
    rows = [
        Row(task.id, task.kind, task.point, strategy, repeat, trial)
        for task, repeat, orders in rounds
        if all(map(logbook.known, orders.values()))
        for strategy, order in orders.items()
        if (trial := logbook.known(order))
    ]
    scores = {strategy: _score(rows, strategy) for strategy in strategies if rows}
    return Evaluation(rig.model_name, len({row.task for row in rows}), len(tasks), stopped, scores, rows)


def _score(rows: Sequence[Row], strategy: Strategy) -> Score:
    own = [row for row in rows if row.strategy == strategy]
    trials = [row.trial for row in own]
    lead = {row.task: 0 for row in own}
    for row in rows:
        lead[row.task] += row.trial.success * ((row.strategy == "steer") - (row.strategy == strategy))
    is_compared = strategy != "steer" and any(row.strategy == "steer" for row in rows)
    groups = {
        group: [row.trial.success for row in own if group in (row.kind, row.point)]
        for group in ("addition", "revision", "retraction", "early", "middle", "late")
    }
    successes = sum(trial.success for trial in trials)
    return Score(
        trials=len(trials),
        successes=successes,
        interval=wilson_interval(successes / len(trials), len(lead)),  # Repeats of a task are not independent.
        p=chance_of_difference(lead.values()) if is_compared else None,
        steps=fmean(trial.steps for trial in trials),
        input_tokens=fmean(trial.input_tokens for trial in trials),
        output_tokens=fmean(trial.output_tokens for trial in trials),
        stale_effects=fmean(trial.stale_effects for trial in trials),
        by_group={group: (sum(found), len(found)) for group, found in groups.items() if found},
    )
