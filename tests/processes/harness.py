"""Runs real commands for the process and sandbox tests."""

import random
import sys
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

import anyio
import psutil

from midcourse.workspace.processes.shell import Shell
from midcourse.workspace.sandbox.policy import SandboxPolicy
from tests.support.product import require_sandbox

SECRET = "sk-dummy-0123456789"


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

    async def sees(self, text, times=1):
        with anyio.fail_after(30):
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
        self.mark = f"600.{random.randrange(10**12)}"
        sleep = f"echo up; exec sleep {self.mark}"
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
        return [process for process in everything if self.mark in " ".join(process.info["cmdline"] or ())]
