"""Where a run stands, from the journal and the snapshots. It needs no model."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path, PurePosixPath

import anyio

from midcourse.agent.services import Services
from midcourse.core.changes import FileChange, net_changes
from midcourse.core.errors import Refused
from midcourse.core.results import ChangedItem, Report
from midcourse.core.undo_text import some
from midcourse.core.view import Step
from midcourse.snapshots.diffs import first_difference
from midcourse.snapshots.store import Store

MOST_COMPARED = 1000
MOST_CHANGES_SHOWN = 50
OUTPUT_LINES = 5
SERIES = 3
"""This many changed files of one kind in one folder are taken for work through that folder."""


async def progress_report(services: Services) -> Report:
    state, place = services.recorder.state, services.workspace
    records = [state.ledger.steps[step_id] for step_id in state.main.steps]
    steps: list[Step] = [state.board.items("steps")[record.id] for record in records]
    changed_by = {change.path: step for record, step in zip(records, steps, strict=True) for change in record.standing}
    changes = net_changes(change for record in records for change in record.standing)
    subtasks = state.plan.subtasks
    finished = [node.title for node in subtasks if node.state == "done" and not node.undone]
    unfinished = [step for step in steps if step.state in ("running", "frozen")]
    remaining = [node.title for node in subtasks if node.state == "pending" or node.undone]
    remaining += [f"held: {services.masked(call.label)}" for call in state.main.held]
    in_flight = [node.title for node in subtasks if node.state == "active" and not node.undone]
    in_flight += [f"{step.id} {step.title} ({step.state})" for step in unfinished]
    done = [
        f"{step.id} {step.title}{_mark(step)}" for step in steps if step.state != "running" and step not in unfinished
    ]

    def look_at_files() -> tuple[list[ChangedItem], tuple[str, list[str]] | None]:
        items = [_item(services, place.store, each, changed_by[each.path], at) for at, each in enumerate(changes)]
        return items, _series(place.files.root, changes)

    items, series = await anyio.to_thread.run_sync(look_at_files)
    steps_done = _count(sum(step.state == "done" for step in steps), "step")
    counts = [f"{len(finished)} of {len(subtasks)} subtasks done" if subtasks else f"{steps_done} done"]
    counts.append(f"{_count(len(changes), 'file')} changed")
    if series:
        counts[-1:] = [series[0]] if len(changes) == int(series[0].split()[0]) else [series[0], f"{counts[-1]} in all"]
        remaining += series[1]
    output = "\n".join(step.output.rstrip() for step in unfinished if step.output)
    headline = f"{'; '.join(counts)}."
    sections = {
        "Done": (finished + done)[-8:],
        "In flight": in_flight,
        "Output so far": output.splitlines()[-OUTPUT_LINES:],
        "Changed": some([_line(item) for item in items], MOST_CHANGES_SHOWN),
        "Remaining": some(remaining),
    }
    text = [headline]
    for title, lines in sections.items():
        text += [f"{title}:", *(f"  {line.strip()}" for line in lines)] if lines else []
    return Report(
        headline, (*finished, *done), tuple(in_flight), tuple(remaining), tuple(items), output, "\n".join(text)
    )


def _item(services: Services, store: Store, change: FileChange, step: Step, position: int) -> ChangedItem:
    before = after = ""
    if position < MOST_COMPARED:
        with suppress(Refused):
            before, after = map(services.masked, first_difference(store, change))
    return ChangedItem(change.path, step.id, before, after, step.affected)


def _series(root: Path, changes: list[FileChange]) -> tuple[str, list[str]] | None:
    """Such as "38 of 41 files in orders/ changed", with the files that are not."""
    paths = [PurePosixPath(change.path) for change in changes if change.before and change.after]
    for (folder, suffix), count in Counter((path.parent, path.suffix) for path in paths).most_common(1):
        if count >= SERIES:
            with suppress(OSError):
                names = [
                    str(folder / name)
                    for name in sorted(os.listdir(root / folder))
                    if PurePosixPath(name).suffix == suffix
                ]
                touched = {change.path for change in changes}
                untouched = [name for name in names if name not in touched]
                return f"{count} of {count + len(untouched)} {suffix} files in {folder}/ changed".replace(
                    "  ", " "
                ), untouched
    return None


def _line(item: ChangedItem) -> str:
    values = f": {item.before or '(nothing)'} -> {item.after or '(nothing)'}" if item.before or item.after else ""
    return " ".join(f"{item.path}{values}{' [affected by the steer]' if item.affected else ''}".split())


def _mark(step: Step) -> str:
    marks = [
        step.state if step.state != "done" else "",
        "undone" * step.undone,
        "affected by the steer" * step.affected,
    ]
    return "".join(f" [{mark}]" for mark in marks if mark)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
