"""The snapshot store alone. Run: python -m bench.snapshots [LARGE_REPOSITORY]

It changes files in that repository, and restores them by undo.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from bench.harness import RUNS, make_repository, show
from midcourse.snapshots.restore import apply, settle
from midcourse.snapshots.store import Store
from midcourse.snapshots.undo import Effect, plan_undo

BULK = 5000


def seconds(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - began


def own_megabytes(folder):
    """Hard links to the user's objects take no space."""
    statuses = [path.lstat() for path in folder.rglob("*")]
    return sum(each.st_blocks * 512 for each in statuses if each.st_nlink == 1) / 1e6


def some_files(root):
    tracked = subprocess.run(["git", "ls-files", "-z"], cwd=root, check=True, capture_output=True).stdout.split(b"\0")
    names = map(os.fsdecode, tracked[len(tracked) // 2 : -1][: BULK + 100])
    return [name for name in names if not (root / name).is_symlink()][:BULK]


def measure(label, root, state):
    names, process, store, effects = some_files(root), psutil.Process(), Store(root, state, "bench"), []
    resident = process.memory_info().rss
    show(f"{label}: first snapshot", [seconds(store.open)])
    show(f"{label}: memory gained", [(process.memory_info().rss - resident) / 2**20], "MiB")
    show(f"{label}: size of the store", [own_megabytes(state)], "MB")
    assert store.coverage.complete, store.coverage.problem

    def step(count):
        for name in names[:count]:
            with open(root / name, "ab") as file:
                file.write(b"# step %d\n" % len(effects))
        elapsed = seconds(lambda: effects.append(Effect(str(len(effects)), store.capture().changes)))
        assert len(effects[-1].changes) == count
        return elapsed

    def undo(count):
        store.capture(full=True)
        plan = plan_undo(store, effects[-count:], [], lambda _: None)
        assert plan.changes and not plan.conflicts
        apply(store, plan.changes, "bench")
        settle(store, "bench")
        store.capture()
        del effects[-count:]

    try:
        show(f"{label}: capture, no change", [seconds(store.capture) for _ in range(RUNS)])
        show(f"{label}: capture, one change", [step(1) for _ in range(RUNS)])
        sides = [(b"line\n" * 2000 + b"%d" % number, 0o100644) for number in range(RUNS + 1)]
        show(f"{label}: record 10 kB", [seconds(store.record, names[0], *sides[n : n + 2]) for n in range(RUNS)])
        show(f"{label}: scan, and undo one step", [seconds(undo, 1) for _ in range(5)])
        if len(names) == BULK:
            show(f"{label}: capture {BULK:,} changes", [step(BULK)])
            show(f"{label}: scan, and undo those", [seconds(undo, 1)])
    finally:
        if effects:
            undo(len(effects))
        store.close()
        # Restored files have new stat data; without this the next run would read them instead of borrowing.
        subprocess.run(["git", "update-index", "-q", "--refresh"], cwd=root, check=False, capture_output=True)


def main():
    if len(sys.argv) > 1:
        tree = Path(sys.argv[1]).resolve()
        with tempfile.TemporaryDirectory(dir=tree.parent) as state:  # hard links do not cross file systems
            return measure("large repository", tree, Path(state))
    for files in (100, 50_000):
        with tempfile.TemporaryDirectory() as scratch:
            make_repository(Path(scratch, "work"), files)
            measure(f"{files:,} files", Path(scratch, "work"), Path(scratch, "state"))
    return None


if __name__ == "__main__":
    main()
