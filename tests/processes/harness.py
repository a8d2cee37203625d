"""Runs real commands for the process and sandbox tests."""

import secrets
import sys
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path

import anyio
import psutil

from midcourse.workspace.processes.shell import Shell
from midcourse.workspace.sandbox.policy import SandboxPolicy
from tests.support.product import PATIENCE, require_sandbox

SECRET = "sk-dummy-0123456789"


async def eventually(condition):
    """For the states of other processes, which no event announces."""
    with anyio.fail_after(PATIENCE):
        while not condition():
            await anyio.sleep(0.01)


def states(processes):
    found = {}
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running():
                found[process] = process.status()
    return found


async def until_dead(processes):
    # An orphan stays a zombie where the container's first process does not reap.
    await eventually(lambda: set(states(processes).values()) <= {psutil.STATUS_ZOMBIE})


class Harness:
    def __init__(self, shell, folder, sandboxed):
        self.shell = shell
        self.root = folder / "work"
        self.root.mkdir()
        python = (Path(sys.prefix), Path(sys.base_prefix))  # It may be installed under /tmp.
        self.policy = SandboxPolicy((self.root,), (), (), (), python) if sandboxed else None
        self.shown = []
        self._logs = (folder / "logs" / str(number) for number in count())
        self._changed = anyio.Event()

    async def start(self, command, **options):
        defaults = {"cwd": self.root, "log": next(self._logs), "sandbox": self.policy, "may_start": lambda: True}
        return await self.shell.start(command, on_output=self._show, **defaults | options)

    async def run(self, command, **options):
        started = await self.start(command, **options)
        return await started.wait(), started.output.excerpt()

    async def prepare(self, cwd=None, policy=None):
        """Returns once the shell stands ready."""
        self.shell.prepare(cwd or self.root, policy or self.policy)
        await self.shell._spare.shell.load(b"")

    def helpers(self):
        """The guardians and all that is below them."""
        ours = [each._process.pid for each in self.shell._guardians.values() if not each.gone.is_set()]
        return [each for top in map(psutil.Process, ours) for each in (top, *top.children(recursive=True))]

    async def sees(self, text, times=1):
        with anyio.fail_after(PATIENCE):
            while "".join(self.shown).count(text) < times:
                self._changed = anyio.Event()
                await self._changed.wait()

    def _show(self, text):
        self.shown.append(text)
        self._changed.set()


@asynccontextmanager
async def open_harness(folder, sandboxed):
    if sandboxed:
        require_sandbox()
    async with Shell(folder / "scratch", [SECRET]) as shell:
        yield Harness(shell, folder, sandboxed)


class Awkward:
    """Five children that a signal to the process group, or a search by parent or environment, would miss."""

    def __init__(self):
        self.mark = f"600.{secrets.randbelow(10**12)}"
        sleep = f"exec sleep {self.mark}"
        self.command = f"""
            (trap '' TERM HUP INT; {sleep}) &
            setsid sh -c '{sleep}' &
            ( (setsid sh -c 'trap "" TERM; {sleep}' &) & )
            env -i PATH="$PATH" setsid -f sh -c '{sleep}'
            set -m; nohup sh -c '{sleep}' &
            wait
        """

    def alive(self):
        """Found by their arguments, not by the tree that is under test."""
        everything = psutil.process_iter(["cmdline"])
        return [process for process in everything if process.info["cmdline"] == ["sleep", self.mark]]

    async def up(self):
        await eventually(lambda: len(self.alive()) == 5)
        return self.alive()
