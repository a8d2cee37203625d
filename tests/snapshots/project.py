"""A workspace with a store, driven the way the agent drives it."""

import os
import stat
import subprocess
import sys
import time

from midcourse.core.changes import net_changes
from midcourse.snapshots import disk
from midcourse.snapshots.restore import apply, settle
from midcourse.snapshots.store import Limits, Store
from midcourse.snapshots.undo import Effect, plan_undo
from midcourse.workspace.files import file_clock

GIT = (
    "git -c user.name=Test -c user.email=test@example.com -c protocol.file.allow=always"
    " -c gc.auto=0 -c maintenance.auto=false"  # or a commit leaves a process writing in .git
)


def no_buffers(path):
    return None


def contents(root, skip=(".git",)):
    """Every file and symlink below `root`, as path: (bytes, mode). Read without the store, to check it against."""
    found = {}
    for entry in os.scandir(root):
        mode = entry.stat(follow_symlinks=False).st_mode
        if entry.name in skip:
            continue
        if stat.S_ISDIR(mode):
            found |= {f"{entry.name}/{path}": value for path, value in contents(entry.path, skip).items()}
        elif stat.S_ISLNK(mode):
            found[entry.name] = (os.fsencode(os.readlink(entry.path)), stat.S_IFLNK | 0o777)
        elif stat.S_ISREG(mode):
            with open(entry.path, "rb") as file:
                found[entry.name] = (file.read(), mode)
    return found


def paths(capture_or_effect):
    return [change.path for change in capture_or_effect.changes]


class Project:
    def __init__(self, root, folder):
        self.root, self.folder = root, folder
        self.effects = []
        self._stores = []
        root.mkdir(exist_ok=True)

    def sh(self, script):
        env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "GIT_CONFIG_NOSYSTEM": "1"}
        script = f'git() {{ command {GIT} "$@"; }}; {script}'
        done = subprocess.run(["sh", "-ec", script], cwd=self.root, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return os.fsdecode(done.stdout)

    def write(self, files):
        for path, data in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(data if isinstance(data, bytes) else data.encode())

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def commit(self, where="."):
        """Commit everything, with files old enough for the index to vouch for them."""
        self.sh(f"cd {where}; git init -q; find . -name .git -prune -o -exec touch -h -t 202001010000 {{}} +")
        self.sh(f"cd {where}; git add -A; git commit -qm work")
        self.let_the_clock_tick()

    def let_the_clock_tick(self):
        """A stamp younger than a tick of the files' clock is not trusted."""
        until = file_clock() + disk.TICK
        while file_clock() <= until:
            time.sleep(0.005)

    def another(self, session="session", root=None, exclude=(), **limits):
        store = Store(root or self.root, self.folder, session, Limits(**{"borrow_from": 1, **limits}), exclude)
        self._stores.append(store)
        store.open()
        return store

    def open(self, **options):
        self.store = self.another(**options)
        return self.store

    def step(self, action, name=None):
        self.store.capture()
        self.sh(action) if isinstance(action, str) else self.write(action)
        self.effects.append(Effect(name or f"s{len(self.effects) + 1}", self.store.capture().changes))
        return self.effects[-1]

    def plan(self, *revert, unsaved=no_buffers):
        later = [effect for effect in self.effects[self.effects.index(revert[0]) :] if effect not in revert]
        return plan_undo(self.store, revert, later, unsaved)

    def undo(self, *revert):
        plan = self.plan(*revert)
        assert not plan.conflicts
        self.apply(plan)
        self.effects = [effect for effect in self.effects if effect not in revert]
        return plan

    def redo(self, undone):
        plan = plan_undo(self.store, [Effect("undo", tuple(net_changes(undone.changes)))], [], no_buffers)
        assert not plan.conflicts
        self.apply(plan)

    def apply(self, plan):
        apply(self.store, plan.changes, "token")
        settle(self.store, "token")

    def in_another_process(self, code):
        """Start `code` with `store`, an open store of the same session."""
        start = (
            "import os, signal, sys; from pathlib import Path; from midcourse.snapshots.store import *\n"
            "root = Path(sys.argv[1]); store = Store(root, Path(sys.argv[2]), 'session'); store.open()\n"
        )
        command = [sys.executable, "-c", start + code, self.root, self.folder]
        return subprocess.Popen(command, env={"PATH": os.environ["PATH"]}, stdout=subprocess.PIPE, text=True)

    def close(self):
        for store in self._stores:
            store.close()
