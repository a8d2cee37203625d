"""The supervisor's rules on recorded runs, and what they cost: `python bench/supervisor.py openhands.jsonl`.

The file has one OpenHands run a line: {id, resolved, steps: [{thought, tool, input, result}]}.
"""

import argparse
import json
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from midcourse.agent.recorder import Recorder
from midcourse.agent.supervisor.checks import purpose_of
from midcourse.agent.supervisor.moves import Edit, Move
from midcourse.agent.supervisor.rules import Alarm, Finish, Loops
from midcourse.agent.supervisor.watch import Supervisor
from midcourse.core import events as ev
from midcourse.core.changes import FileChange, Version
from midcourse.core.content import TokenUsage
from midcourse.core.policy import Policy
from midcourse.core.state import SessionState
from midcourse.core.view import MAIN
from midcourse.journal.journal import Journal

# The recordings have no exit statuses.
FAILED = re.compile(
    r"^Traceback \(most recent|^FAILED|^ERROR|\b\d+ failed\b|command not found|No such file or directory|^\w*Error: ",
    re.MULTILINE,
)
TOOLS = {"view": "read_file", "create": "write_file"}


def moves_of(steps: list[dict[str, Any]]) -> Iterator[Move]:
    """A file's version is the list of edits that led to it, where an edit's exact inverse takes it back."""
    versions: dict[str, tuple[object, ...]] = {}
    for turn, step in enumerate(steps, 1):
        given, result, edits = step["input"], step["result"], ()
        if step["tool"] == "execute_bash":
            tool, failed = "bash", bool(FAILED.search(result))
        else:
            tool, failed = TOOLS.get(given["command"], "edit_file"), result.startswith("ERROR")
        if tool in ("write_file", "edit_file") and not failed:
            path = given["path"]
            before = versions.get(path, None if tool == "write_file" else ())
            if tool == "write_file":
                versions[path] = (given["file_text"],)
            else:
                old, new, history = given["old_str"], given["new_str"], before or ()
                versions[path] = history[:-1] if history[-1:] == ((new, old),) else (*history, (old, new))
            edits = (Edit(path, before, versions[path]),)
        yield Move(f"s{turn}", turn, tool, given, result, failed, edits)


def replay(steps: list[dict[str, Any]]) -> list[Alarm]:
    """Up to the first pause, where a live run would stop."""
    loops, finish, alarms = Loops(Policy()), Finish(Policy()), []
    for move in moves_of(steps):
        finish.see(move)
        if alarm := loops.see(move):
            alarms.append(alarm)
            if alarm.severity == "severe":
                return alarms
    return [each for each in (*alarms, finish.alarm(lambda paths: True)) if each]


def events_of(move: Move) -> list[ev.Event]:
    content = [{"type": "tool_use", "id": move.id, "name": move.tool, "input": move.input}]
    changes = tuple(
        FileChange(each.path, Version(str(hash(each.before)), 0), Version(str(hash(each.after)), 0))
        for each in move.edits
    )
    return [
        ev.Replied(MAIN, f"r{move.turn}", [], 0, 0, content, "tool_use", TokenUsage()),
        ev.StepStarted(move.id, MAIN, move.id, move.tool),
        ev.StepCaptured(move.id, None, changes),
        ev.StepEnded(move.id, "failed" if move.failed else "done"),
        ev.Answered(MAIN, move.id, move.result, move.failed),
    ]


def step_costs(steps: list[dict[str, Any]]) -> Iterator[float]:
    """CPU seconds that the live listener takes over each step's events, with journaling its findings."""
    with tempfile.TemporaryDirectory() as folder, closing(Journal(Path(folder, "journal"))) as journal:
        recorder, taken = Recorder(journal, SessionState("bench", folder)), []
        supervisor = Supervisor(SimpleNamespace(recorder=recorder, policy=Policy(), workers={}))

        def timed(event: ev.Event) -> None:
            began = time.thread_time()
            supervisor.hear(event)
            taken.append(time.thread_time() - began)

        recorder.listeners.append(timed)
        recorder.note(ev.RunStarted(ev.Message("m", "The task.")))
        for move in moves_of(steps):
            taken.clear()
            for event in events_of(move):
                recorder.note(event)
            yield sum(taken)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trajectories", type=Path)
    runs = [json.loads(line) for line in parser.parse_args().trajectories.read_text("utf-8").splitlines() if line]
    purpose_of("true")  # A server has loaded the shell's grammar before its first command runs.
    costs = [cost for run in runs for cost in step_costs(run["steps"])]
    for run in runs:
        run["alarms"] = replay(run["steps"])
        found = ", ".join(f"{each.severity} {each.kind} at {each.moves[-1]}" for each in run["alarms"])
        print(f"{run['id']}, {'resolved' if run['resolved'] else 'unresolved'}, {len(run['steps'])} steps: {found}")
    resolved, unresolved = ([run for run in runs if bool(run["resolved"]) == wanted] for wanted in (True, False))
    # The baseline gets its best limit in hindsight: the lowest with no more false alarms than the rules gave.
    lengths = sorted((len(run["steps"]) for run in resolved), reverse=True)
    limit = [*lengths, 0][sum(bool(run["alarms"]) for run in resolved)]
    print(f"\n| Runs | Mild | Moderate | Severe | Runs with an alarm | Baseline: over {limit} steps |\n{'|---' * 6}|")
    for name, group in (("resolved", resolved), ("unresolved", unresolved)):
        counts = Counter(each.severity for run in group for each in run["alarms"])
        rates = " | ".join(f"{counts[each] / max(len(group), 1):.2f}" for each in ("mild", "moderate", "severe"))
        alarmed, long = sum(bool(run["alarms"]) for run in group), sum(len(run["steps"]) > limit for run in group)
        print(f"| {len(group)} {name} | {rates} | {alarmed} | {long} |")
    print(f"\nCPU time a step: mean {statistics.mean(costs) * 1000:.3f} ms, most {max(costs) * 1000:.3f} ms")


if __name__ == "__main__":
    main()
