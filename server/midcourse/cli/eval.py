"""`midcourse eval`, and what `midcourse tune` shares with it."""

import functools
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from midcourse.cli.lines import Line, count, echo, echo_json, printable
from midcourse.cli.options import json_option, settings_options
from midcourse.cli.stats import as_data, bar
from midcourse.core.policy import Policy
from midcourse.session.layout import Home
from midcourse.session.policy_store import PolicyStore
from midcourse.tuning.evaluation import Evaluation, evaluate
from midcourse.tuning.logbook import Budget, Logbook
from midcourse.tuning.rig import Limits, Rig, Trial, open_rig
from midcourse.tuning.strategies import STRATEGIES, Strategy
from midcourse.tuning.tasks import Task, load_tasks

_COUNT = click.IntRange(min=1)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_OPTIONS: list[tuple[str, Any, Any, str, str]] = [
    ("--repeats", _COUNT, 1, "N", "Trials of each task."),
    ("--jobs", _COUNT, 1, "N", "Trials at once."),
    ("--trials", click.IntRange(min=0), 300, "N", "Budget: new trials."),
    ("--minutes", _COUNT, None, "N", "Budget: start no trial after this long."),
    ("--tokens", _COUNT, None, "N", "Budget: tokens read and written. --max-cost sets one in dollars."),
    ("--replies", _COUNT, Limits.replies, "N", "A trial's replies before the correction, and again after it."),
    ("--reply-tokens", _COUNT, Limits.reply_tokens, "N", "The longest reply."),
    ("--timeout", _COUNT, Limits.seconds, "SECONDS", "The longest trial."),
]


@dataclass(frozen=True)
class Plan:
    """What the shared options ask for."""

    tasks: list[Task]
    repeats: int
    jobs: int
    fresh: bool
    transcripts: Path | None
    budget: Budget
    limits: Limits
    overrides: dict[str, Any]


@dataclass(frozen=True)
class Lab:
    rig: Rig
    logbook: Logbook
    expect: Callable[[int], None]
    """Tells the progress bar how many more trials there may be."""


def trial_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them, with the settings, as `plan`."""

    @settings_options
    @functools.wraps(command)
    def with_plan(overrides: dict[str, Any], **given: Any) -> None:
        take = given.pop
        plan = Plan(
            load_tasks(take("task_files"), take("only")),
            take("repeats"),
            take("jobs"),
            take("fresh"),
            take("transcripts"),
            Budget(take("trials"), take("minutes"), take("tokens"), overrides.get("maxCost")),
            Limits(take("replies"), take("reply_tokens"), take("timeout")),
            overrides,
        )
        command(plan=plan, **given)

    options = [
        click.option("--only", multiple=True, metavar="NAME", help="Tasks of this id, kind, point or level."),
        click.option("--tasks", "task_files", multiple=True, type=_FILE, help="Your own tasks, not the built-in ones."),
        *(
            click.option(flag, type=kind, default=default, metavar=value, help=meaning, show_default=True)
            for flag, kind, default, value, meaning in _OPTIONS
        ),
        click.option("--transcripts", type=_FOLDER, metavar="FOLDER", help="Keep each new trial's events here."),
        click.option("--fresh", is_flag=True, help="Run trials again that were finished earlier."),
    ]
    return functools.reduce(lambda decorated, option: option(decorated), reversed(options), with_plan)


@asynccontextmanager
async def open_lab(home: Home, plan: Plan) -> AsyncIterator[Lab]:
    """With a progress bar on a terminal, and elsewhere a line for each trial."""
    async with open_rig(home, Path.cwd(), plan.overrides, plan.limits) as rig:
        rig.transcripts = plan.transcripts
        path = home.state / "tuning" / "trials.jsonl"
        logbook = Logbook(path, rig.identity, plan.budget, jobs=plan.jobs, fresh=plan.fresh)
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
        progress = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
        task = progress.add_task("", total=None)

        def finished(label: str, trial: Trial, is_new: bool) -> None:
            progress.advance(task)
            if is_new and not progress.live.is_started:
                echo(f"{label}: {outcome(trial)}", err=True)

        logbook.on_start, logbook.on_result = (
            lambda label: progress.update(task, description=printable(label)),
            finished,
        )
        if sys.stderr.isatty():
            progress.start()
        try:
            yield Lab(rig, logbook, lambda more: progress.update(task, total=progress.tasks[0].completed + more))
        finally:
            if progress.live.is_started:
                progress.stop()
            if logbook.reused:
                echo(f"Reused {count(logbook.reused, 'finished trial')}. --fresh runs them again.", err=True)


def outcome(trial: Trial) -> str:
    ending = "" if trial.ending == "done" else f", {trial.ending}"
    verdict = "passed" if trial.success else f"failed ({trial.why})"
    return f"{verdict}{ending}, {count(trial.steps, 'step')}, {trial.seconds:.0f} s"


def policy_in_force(home: Home) -> Policy:
    policy, problem = PolicyStore(home.state).load()
    if problem:
        echo([Line(problem, "warn")], err=True)
    return policy


def stopped_line(limit: str) -> Line:
    return Line(f"Stopped at the budget of {limit}. Run the command again to go on.", "warn")


@click.command("eval")
@click.option("--list", "list_tasks", is_flag=True, help="List the tasks and run nothing.")
@click.option("--strategy", "strategies", multiple=True, type=click.Choice(STRATEGIES), help="Only this one.")
@json_option
@trial_options
def command(plan: Plan, list_tasks: bool, strategies: tuple[Strategy, ...], as_json: bool) -> None:
    """Compare steering with queueing and with stop-and-restart, on small coding tasks.

    The tasks run in the sandbox, in throwaway folders, and use your model's tokens.
    """
    if list_tasks and as_json:
        return echo_json([task.model_dump() for task in plan.tasks])
    if list_tasks:
        return echo(Line(f"{task.id:<22}{task.kind:<12}{task.point:<8}{task.level}") for task in plan.tasks)
    home, chosen = Home.locate(), [each for each in STRATEGIES if each in strategies or not strategies]
    policy = policy_in_force(home)

    async def run() -> Evaluation:
        async with open_lab(home, plan) as lab:
            lab.expect(len(plan.tasks) * len(chosen) * plan.repeats)
            return await evaluate(lab.rig, lab.logbook, plan.tasks, chosen, policy, plan.repeats)

    evaluation = anyio.run(run)
    return echo_json(as_data(evaluation)) if as_json else echo(_report(evaluation))


def _report(evaluation: Evaluation) -> Iterator[Line]:
    scores = evaluation.strategies
    yield Line(f"{evaluation.model}: {evaluation.tasks} of {count(evaluation.planned_tasks, 'task')}")
    if scores:
        yield Line()
        yield Line(f"{'':<9}{'passed':<29}{'95% interval':>12}{'p against steer':>17}", "strong")
        for name, score in scores.items():
            passed, (low, high) = f"{score.successes}/{score.trials}", score.interval
            interval, p = f"{low:.0%} to {high:.0%}", "" if score.p is None else f"{score.p:.3f}"
            yield Line(f"{name:<9}{passed:<8}{bar(score.successes / score.trials)} {interval:>12}{p:>17}".rstrip())
        yield Line()
        yield Line(f"{'per trial':<9}{'steps':>7}{'tokens in':>11}{'tokens out':>12}{'stale effects':>15}", "strong")
        for name, score in scores.items():
            tokens = f"{score.input_tokens:>11,.0f}{score.output_tokens:>12,.0f}"
            yield Line(f"{name:<9}{score.steps:>7.1f}{tokens}{score.stale_effects:>15.2f}")
        yield Line()
        yield Line(f"{'passed':<9}" + "".join(f"{each:>11}" for each in next(iter(scores.values())).by_group), "strong")
        for name, score in scores.items():
            yield Line(f"{name:<9}" + "".join(f"{f'{won}/{all_}':>11}" for won, all_ in score.by_group.values()))
    if evaluation.stopped:
        yield Line()
        yield stopped_line(evaluation.stopped)
