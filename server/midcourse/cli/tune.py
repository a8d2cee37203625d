"""`midcourse tune`."""

import json
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import anyio
import click

from midcourse.cli.lines import Line, count, echo, echo_json
from midcourse.cli.locate import here
from midcourse.cli.options import json_option
from midcourse.cli.stats import all_option, as_data, find_case, recorded_sessions
from midcourse.cli.trials import Plan, agree_to_cost, open_lab, outcome, policy_in_force, stopped_line, trial_options
from midcourse.session.layout import Home
from midcourse.session.policy_store import History, PolicyStore, changes_of
from midcourse.tuning.candidates import CHOICES
from midcourse.tuning.replay import replay_case, replay_recorded
from midcourse.tuning.rig import Trial, open_rig
from midcourse.tuning.search import ALPHA, FEWEST_WINS, Comparison, Round, Verdict
from midcourse.tuning.tuner import Tuner, Tuning, case_subjects, task_subjects

VERDICTS: dict[Verdict, str] = {
    "unfinished": "The round is not finished.",
    "too few failures": f"Fewer than {FEWEST_WINS} fail, so no gain could be told from noise.",
    "no candidates": "There was nothing to try: the model proposed no usable wording.",
    "within noise": f"No candidate is better by more than the noise (p at most {ALPHA}).",
    "not confirmed": "The best candidate's gain did not hold up on the held-out ones.",
    "confirmed": "The best candidate's gain is confirmed.",
}


@click.command("tune")
@click.option("--show", is_flag=True, help="Show the policy in force and its history.")
@click.option("--revert", is_flag=True, help="Go back to the policy before the latest promotion.")
@click.option("--replay", metavar="CASE", help="Run one case again, by its id or its exported folder.")
@click.option(
    "--vary", "fields", multiple=True, type=click.Choice(list(CHOICES)), metavar="FIELD", help="Change only this."
)
@click.option("--dry-run", is_flag=True, help="Search and report, but promote nothing.")
@all_option
@json_option
@trial_options
def command(
    plan: Plan,
    show: bool,
    revert: bool,
    replay: str | None,
    fields: tuple[str, ...],
    dry_run: bool,
    everywhere: bool,
    as_json: bool,
) -> None:
    """Search for a better steering policy, on the evaluation's tasks and this folder's failure cases.

    A candidate is promoted only if it beats the current policy by more than the noise, and does so again on tasks and
    cases that the search never saw. Trials run in the sandbox, in throwaway folders, and use your model's tokens.
    Without a budget, it shows the likely cost and asks first.
    """
    if show + revert + bool(replay) > 1 or (revert and dry_run):
        raise click.UsageError("Give only one of --show, --revert, --replay and --dry-run.")
    home = Home.locate()
    store = PolicyStore(home.state)
    if revert:
        said = store.revert()
        echo_json(_history_data(store.history())) if as_json else echo(said)
    elif show:
        echo_json(_history_data(store.history())) if as_json else echo(_history_lines(store.history()))
    elif replay:
        trial = anyio.run(_replay, home, plan, replay)
        moves = ", ".join(trial.moves) or "nothing"
        echo_json(as_data(trial)) if as_json else echo(f"The replay {outcome(trial)}.\nThe agent called: {moves}")
    else:
        agree_to_cost(home, plan)
        tuning = anyio.run(_tune, home, plan, fields, everywhere, dry_run)
        echo_json(_report_data(tuning)) if as_json else echo(_report(tuning))


async def _replay(home: Home, plan: Plan, case: str) -> Trial:
    recorded = None if Path(case).is_dir() else find_case(home, case)
    async with open_rig(home, here(), plan.overrides, plan.limits) as rig:
        rig.transcripts, policy = plan.transcripts, policy_in_force(home)
        return await (
            replay_recorded(rig, home, recorded, policy) if recorded else replay_case(rig, Path(case), policy)
        )


async def _tune(home: Home, plan: Plan, fields: tuple[str, ...], everywhere: bool, dry_run: bool) -> Tuning:
    cases = [case for session in recorded_sessions(home, everywhere) for case in session.cases]
    async with open_lab(home, plan) as lab:
        subjects, problems = await case_subjects(lab.rig, home, cases)
        echo((Line(problem, "warn") for problem in problems), err=True)
        subjects += task_subjects(lab.rig, plan.tasks)
        tuner = Tuner(lab.rig, lab.logbook, PolicyStore(home.state), subjects, fields, plan.repeats, lab.expect)
        return await tuner.tune(promote=not dry_run)


def _history_data(history: History) -> dict[str, Any]:
    return history.model_dump() | {"policy": asdict(history.policy)}


def _history_lines(history: History) -> Iterator[Line]:
    yield Line(f"Version {history.active}" if history.active else "The built-in policy", "strong")
    tuned = changes_of(history.policy)
    for name, value in asdict(history.policy).items():
        yield Line(_setting({name: value}), "good" if name in tuned else "plain", "* " if name in tuned else "  ")
    if history.versions:
        yield Line()
        yield Line("History", "strong")
    for version in history.versions:
        day = time.strftime("%Y-%m-%d", time.localtime(version.at))
        yield Line(f"{version.number}  {day}  {version.reason}", mark="* " if version is history.current else "  ")


def _setting(changes: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in changes.items())


def _report_data(tuning: Tuning) -> dict[str, Any]:
    rounds = [
        {
            "policy": changes_of(each.policy),
            "verdict": each.verdict,
            "baseline": each.baseline,
            "candidates": [
                {"change": changes_of(candidate, each.policy)} | as_data(comparison)
                for candidate, comparison in each.raced.items()
            ],
            "winner": changes_of(each.winner, each.policy) if each.winner else None,
            "heldOut": as_data(each.held_out) if each.held_out else None,
        }
        for each in tuning.rounds
    ]
    return as_data(replace(tuning, rounds=[])) | {"rounds": rounds}


def _report(tuning: Tuning) -> Iterator[Line]:
    yield Line(f"{tuning.model}: {tuning.searched} tasks and cases searched, {tuning.held_out} held out")
    for number, round_ in enumerate(tuning.rounds, 1):
        yield Line()
        yield from _round(number, round_, tuning.repeats)
    yield Line()
    if tuning.stopped:
        yield stopped_line(tuning.stopped)
    if tuning.promoted:
        promoted = f"Promoted {count(len(tuning.promoted), 'change')}. New sessions use version {tuning.promoted[-1]}."
        yield Line(f"{promoted} `midcourse tune --revert` goes back one.", "good")
    else:
        yield Line("Nothing was promoted.")


def _round(number: int, round_: Round, repeats: int) -> Iterator[Line]:
    passes = f": the current policy passes {sum(round_.baseline.values())} of {len(round_.baseline) * repeats} trials"
    yield Line(f"Round {number}{passes if round_.baseline else ''}", "strong")
    if round_.raced:
        yield Line(f"  {'tried on':>8}{'better':>8}{'worse':>7}{'p':>7}  change", "dim")
    for candidate, comparison in sorted(round_.raced.items(), key=lambda each: (-each[1].sample, -each[1].gain)):
        yield _comparison(comparison, _setting(changes_of(candidate, round_.policy)))
    if round_.held_out:
        yield _comparison(round_.held_out, "the first of these, on the held-out ones")
    yield Line(VERDICTS[round_.verdict], mark="  ")


def _comparison(found: Comparison, what: str) -> Line:
    return Line(f"  {found.sample:>8}{found.better:>8}{found.worse:>7}{found.p:>7.3f}  {what}")
