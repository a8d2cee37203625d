"""Times the snapshot store alone: first snapshot, capture, record, undo and a step of 5,000 files.

python bench/snapshots.py                  # generated repositories of 100 and 50,000 files
python bench/snapshots.py --tree ~/linux   # an existing tree, which is changed and then restored by undo
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from midcourse.snapshots.store import Store
from midcourse.snapshots.undo import Effect, apply, plan_undo, settle

BULK = 5000


def generate(root: Path, count: int) -> Path:
    for number in range(count):
        path = root / f"package{number // 1000}" / f"module{number // 25}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 40)
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    packed = ["-c", "core.bigFileThreshold=1"]  # straight into a pack, as after a clone
    for command in (["init", "-q"], [*packed, "add", "-A"], [*identity, "commit", "-qm", "start"]):
        subprocess.run(["git", *command], cwd=root, check=True)
    return root


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return round((time.perf_counter() - start) * 1000, 3)


def own_megabytes(folder: Path) -> float:
    """Hard links to the user's objects take no space."""
    statuses = [path.lstat() for path in folder.rglob("*")]
    return round(sum(each.st_blocks * 512 for each in statuses if each.st_nlink == 1) / 1e6, 1)


def measure(root: Path, state: Path, rounds: int) -> dict[str, float]:
    tracked = subprocess.run(["git", "ls-files", "-z"], cwd=root, check=True, capture_output=True).stdout.split(b"\0")
    count = len(tracked) - 1
    sample = [os.fsdecode(name) for name in tracked[count // 2 : count // 2 + BULK + 100] if name]
    sample = [name for name in sample if not (root / name).is_symlink()][:BULK]
    del tracked
    process, store = psutil.Process(), Store(root, state, "bench")
    resident, cpu = process.memory_info().rss, time.process_time()
    figures = {"files": count, "first snapshot ms": milliseconds(store.open)}
    figures["first snapshot own CPU ms"] = round((time.process_time() - cpu) * 1000)
    figures["resident growth MB"] = round((process.memory_info().rss - resident) / 1e6, 1)
    figures["store MB"] = own_megabytes(state)
    assert store.coverage.complete, store.coverage.problem
    effects: list[Effect] = []

    def step(names: list[str]) -> float:
        for name in names:
            with open(root / name, "ab") as file:
                file.write(b"# step %d\n" % len(effects))
        elapsed = milliseconds(lambda: effects.append(Effect(str(len(effects)), store.capture().changes)))
        assert len(effects[-1].changes) == len(names)
        return elapsed

    def undo(count: int) -> None:
        store.capture(full=True)
        plan = plan_undo(store, effects[-count:], [], lambda _: None)
        assert plan.changes and not plan.conflicts
        apply(store, plan.changes, "bench")
        settle(store, "bench")
        store.capture()
        del effects[-count:]

    def record(number: int) -> float:
        text = b"line\n" * 2000
        sides = (text + b"%d" % number, 0o100644), (text + b"%d" % (number + 1), 0o100644)
        return milliseconds(lambda: store.record(sample[0], *sides))

    try:
        figures["capture, no change ms"] = statistics.median(milliseconds(store.capture) for _ in range(rounds))
        figures["capture, one change ms"] = statistics.median(step(sample[:1]) for _ in range(rounds))
        figures["record 10 kB ms"] = statistics.median(record(number) for number in range(rounds))
        figures["scan and undo one step ms"] = statistics.median(milliseconds(lambda: undo(1)) for _ in range(5))
        if len(sample) == BULK:
            figures["capture 5,000 changes ms"] = step(sample)
            figures["scan and undo 5,000 changes ms"] = milliseconds(lambda: undo(1))
    finally:
        if effects:
            undo(len(effects))
        store.close()
        # Restored files have new stat data; without this the next run would read them instead of borrowing.
        subprocess.run(["git", "update-index", "-q", "--refresh"], cwd=root, check=False, capture_output=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tree", type=Path, help="a git working tree to measure instead of generated ones")
    parser.add_argument("--files", type=int, nargs="+", default=[100, 50_000])
    parser.add_argument("--rounds", type=int, default=101)
    options = parser.parse_args()
    # Beside the tree, as hard links do not cross file systems.
    with tempfile.TemporaryDirectory(dir=options.tree and options.tree.resolve().parent) as scratch:
        for tree in [options.tree] if options.tree else (generate(Path(scratch, str(n)), n) for n in options.files):
            print(json.dumps(measure(tree, Path(scratch, "state"), options.rounds), indent=2))
            shutil.rmtree(Path(scratch, "state"))


if __name__ == "__main__":
    main()
