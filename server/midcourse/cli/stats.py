"""`midcourse stats`."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from midcourse.cli.lines import Line, count, echo, echo_json, one_line
from midcourse.cli.locate import stored_workspace
from midcourse.cli.options import json_option
from midcourse.core.errors import Refused
from midcourse.core.view import wire_name
from midcourse.session.layout import Home
from midcourse.tuning.reading import read_sessions
from midcourse.tuning.records import SIGNS, Case, SessionRecord
from midcourse.tuning.stats import Latency, Stats, summarise

BAR = 20
LEVELS = "▁▂▃▄▅▆▇█"
MEANINGS = {
    "correction": "the task was set up wrongly: say more at the start, or in AGENTS.md",
    "addition": "new information: steering is the remedy",
    "question": "",
    "unstated": "not acknowledged, or no kind given",
}

all_option = click.option("--all", "everywhere", is_flag=True, help="The sessions of every folder, not only this one.")


@click.command("stats")
@all_option
@click.option("--cases", "list_cases", is_flag=True, help="List the failure cases, newest first.")
@click.option("--export", metavar="CASE", help="Write a case to a folder: its conversation, files and steer.")
@click.option("--to", type=click.Path(path_type=Path), help="The new folder for --export.")
@json_option
def command(everywhere: bool, list_cases: bool, export: str | None, to: Path | None, as_json: bool) -> None:
    """Show how steering has gone in this folder's sessions, and where it failed."""
    if bool(export) != bool(to):
        raise click.UsageError("--export and --to go together: --export CASE --to FOLDER.")
    home = Home.locate()
    if export and to:
        from midcourse.tuning.bundles import export_case

        export_case(home, find_case(home, export), to.absolute())
        echo(f"Exported to {to}. It holds the conversation and the files, .env too: look before you share it.")
        return
    sessions = recorded_sessions(home, everywhere)
    if list_cases:
        cases = sorted((case for session in sessions for case in session.cases), key=lambda case: -case.at)
        echo_json(list(map(_case_data, cases))) if as_json else echo(_case_lines(cases))
    elif as_json:
        echo_json(as_data(summarise(sessions)))
    else:
        echo(_report(summarise(sessions), everywhere))


def as_data(value: Any) -> dict[str, Any]:
    """A dataclass with its field names in the protocol's spelling."""
    return asdict(value, dict_factory=lambda items: {wire_name(name): each for name, each in items})


def recorded_sessions(home: Home, everywhere: bool) -> list[SessionRecord]:
    sessions, problems = read_sessions(home.journals(None if everywhere else stored_workspace()))
    echo((Line(f"Left out: {problem}", "warn") for problem in problems), err=True)
    return sessions


def find_case(home: Home, case_id: str) -> Case:
    sessions, _ = read_sessions(path for path in home.journals(None) if case_id.startswith(f"{path.parent.name}-"))
    for case in (case for session in sessions for case in session.cases):
        if case.id == case_id:
            return case
    raise Refused(f"There is no case {case_id!r}. `midcourse stats --cases` lists them.")


def bar(share: float) -> str:
    filled = max(round(share * BAR), share > 0)
    return "█" * filled + "·" * (BAR - filled)


def _case_data(case: Case) -> dict[str, Any]:
    steer = case.steer.message.text if case.steer else None
    return {"steer": steer} | {
        key: getattr(case, key) for key in ("id", "kind", "signs", "why", "at", "workspace", "task")
    }


def _case_lines(cases: list[Case]) -> Iterator[Line]:
    for case in cases:
        yield Line(f"{case.id}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(case.at))}", "strong")
        label, text = ("steer", case.steer.message.text) if case.steer else ("task", case.task)
        yield Line(one_line(text[:200]), mark=f"  {label}: ")
        yield Line(case.why, "dim", "  ")
    yield Line("Replay one with `midcourse tune --replay CASE`." if cases else "No failures are recorded.", "dim")


def _report(stats: Stats, everywhere: bool) -> Iterator[Line]:
    if not stats.runs:
        yield Line("No runs are recorded yet." if everywhere else "This folder has no runs yet. --all shows every one.")
        return
    yield Line(f"{count(stats.runs, 'run')} in {count(stats.sessions, 'session')}, {count(stats.steers, 'steer')}")
    yield from _heading(f"{'Runs':<48}when: start to end")
    yield from _shares(stats.runs_with, stats.runs, {how: _spark(counts) for how, counts in stats.when.items()})
    if stats.steers:
        yield from _heading("Steers, as the agent understood them")
        yield from _shares(stats.steer_kinds, stats.steers, MEANINGS)
        yield from _heading(f"{'From a steer until':<22}{'median':>9}{'90%':>9}{'longest':>9}{'steers':>8}")
        yield _latency("a reply to it", stats.delivery)
        yield _latency("acknowledgement", stats.acknowledgement)
    work, steered = stats.work, stats.work_in_steered_runs
    if work.kept + work.undone:
        yield from _heading("Steps that changed files")
        notes = {name: f"{number} in steered runs" for name, number in vars(steered).items()}
        yield from _shares(vars(work), work.kept + work.undone, notes)
    yield from _heading("Failures")
    yield from _shares(stats.failures, sum(stats.failures.values()), {})
    if stats.failures["ignored"]:
        yield from _heading("Signs that a steer was ignored")
        yield from (Line(f"{n:>6}  {words}") for sign, words in SIGNS.items() if (n := stats.ignored_by.get(sign)))
    if any(stats.failures.values()):
        yield Line()
        yield Line("`midcourse stats --cases` lists the failures, and `midcourse tune` learns from them.", "dim")


def _heading(text: str) -> list[Line]:
    return [Line(), Line(text, "strong")]


def _shares(counts: Mapping[str, int], whole: int, notes: Mapping[str, str]) -> Iterator[Line]:
    for name, number in counts.items():
        share = number / whole if whole else 0
        row = f"  {name.replace('_', ' '):<14}{number:>4} {share:>4.0%} {bar(share)}  "
        yield Line((row + (notes.get(name, "") if number else "")).rstrip(), "plain" if number else "dim")


def _spark(counts: list[int]) -> str:
    top = len(LEVELS) - 1
    return "".join(2 * (LEVELS[round(top * each / max(counts))] if each else "·") for each in counts)


def _latency(name: str, latency: Latency) -> Line:
    cells = ["-" if each is None else f"{each:.2f} s" for each in (latency.median, latency.p90, latency.most)]
    return Line(f"  {name:<20}{''.join(f'{cell:>9}' for cell in cells)}{latency.count:>8}")
