"""What `midcourse eval` and `midcourse tune` share: their options, consent to the cost, and the progress bar."""

import functools
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from midcourse.cli.lines import Line, count, echo, printable
from midcourse.cli.locate import here
from midcourse.cli.options import confirm, settings_options, yes_option
from midcourse.core.content import TokenUsage
from midcourse.core.errors import Refused
from midcourse.core.policy import Policy
from midcourse.model import prices
from midcourse.session.layout import Home
from midcourse.session.policy_store import PolicyStore
from midcourse.tuning.logbook import Budget, Logbook
from midcourse.tuning.rig import Limits, Rig, Trial, open_rig, trial_settings
from midcourse.tuning.tasks import Task, load_tasks

USUAL_TRIALS = 300
TYPICAL_TRIAL = TokenUsage(input=25_000, output=2_000)
"""A guess, good for the order of magnitude: about eight requests that each repeat the prompt and the tools."""

_COUNT = click.IntRange(min=1)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_OPTIONS: list[tuple[str, Any, Any, str, str]] = [
    ("--repeats", _COUNT, 1, "N", "Trials of each task."),
    ("--jobs", _COUNT, 1, "N", "Trials at once."),
    ("--trials", click.IntRange(min=0), None, "N", f"Budget: new trials.  [default: {USUAL_TRIALS}]"),
    ("--minutes", _COUNT, None, "N", "Budget: start no trial after this long."),
    ("--tokens", _COUNT, None, "N", "Budget: tokens read and written. --max-cost sets one in dollars."),
    ("--replies", _COUNT, Limits.replies, "N", "A trial's replies before the correction, and again after it."),
    ("--reply-tokens", _COUNT, Limits.reply_tokens, "N", "The longest reply."),
    ("--timeout", _COUNT, Limits.seconds, "SECONDS", "The longest trial."),
]


@dataclass(frozen=True)
class Plan:
    """What the shared options ask for. `is_agreed` says that the user has set a budget, or given --yes."""

    tasks: list[Task]
    repeats: int
    jobs: int
    fresh: bool
    transcripts: Path | None
    budget: Budget
    is_agreed: bool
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
        trials, *others = budget = take("trials"), take("minutes"), take("tokens"), overrides.get("maxCost")
        plan = Plan(
            load_tasks(take("task_files"), take("only")),
            take("repeats"),
            take("jobs"),
            take("fresh"),
            take("transcripts"),
            Budget(USUAL_TRIALS if trials is None else trials, *others),
            take("yes") or any(limit is not None for limit in budget),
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
        yes_option,
    ]
    return functools.reduce(lambda decorated, option: option(decorated), reversed(options), with_plan)


def agree_to_cost(home: Home, plan: Plan, most_trials: int = USUAL_TRIALS) -> None:
    """Returns only if the user has set a budget that can be kept, or accepts the estimate."""
    loaded = trial_settings(home, here(), plan.overrides)
    model, trials = loaded.settings.model, min(most_trials, USUAL_TRIALS)
    price = prices.cost(model, TYPICAL_TRIAL)
    if plan.budget.dollars and price is None:
        raise Refused(f"No price is known for {model!r}, so --max-cost cannot be kept. Use --tokens or --trials.")
    if plan.is_agreed:
        return
    dollars = "" if price is None else f", or ${trials * price:,.2f} at list prices"
    echo(
        f"This runs up to {count(trials, 'trial')} with {model} at {loaded.endpoint.label}. "
        f"A rough guess is {trials * TYPICAL_TRIAL.total:,} tokens{dollars}.\n"
        "--trials, --minutes, --tokens or --max-cost sets a budget, and starts without a question.",
        err=True,
    )
    confirm("Go ahead?", yes=False)


@asynccontextmanager
async def open_lab(home: Home, plan: Plan) -> AsyncIterator[Lab]:
    """With a progress bar on a terminal, and elsewhere a line for each trial."""
    async with open_rig(home, here(), plan.overrides, plan.limits) as rig:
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

        logbook.on_start = lambda label: progress.update(task, description=printable(label))
        logbook.on_result = finished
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
