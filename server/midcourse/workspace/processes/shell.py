"""A session's way to run commands."""

import asyncio
import os
import stat
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import anyio

from midcourse.core.errors import Refused
from midcourse.workspace.processes.command import Command
from midcourse.workspace.processes.environment import child_environment
from midcourse.workspace.processes.launch import CANNOT_START, Guardian, WaitingShell, bash_arguments
from midcourse.workspace.processes.output import Recorder
from midcourse.workspace.sandbox.confinement import Confinement, Sandbox, set_aside
from midcourse.workspace.sandbox.policy import SandboxPolicy

__all__ = ["Command", "Shell"]

IDLE_SECONDS = 60
_PATIENCE_SECONDS = 10


def _identities(paths: Iterable[str]) -> list[tuple[int, int] | None]:
    identities: list[tuple[int, int] | None] = []
    for path in paths:
        # Most do not exist, and asking is much cheaper than an exception.
        identities.append(None)
        if os.access(path, os.F_OK, follow_symlinks=False):
            with suppress(OSError):
                status = os.lstat(path)
                # A recreated file often gets the same inode number, but a folder's times change with its content.
                identities[-1] = (status.st_ino, 0 if stat.S_ISDIR(status.st_mode) else status.st_ctime_ns)
    return identities


@dataclass(frozen=True)
class _Spare:
    """A waiting shell, with what it was made for."""

    shell: WaitingShell
    cwd: Path
    policy: SandboxPolicy | None
    relies_on: tuple[str, ...]
    identities: list[tuple[int, int] | None]

    def suits(self, cwd: Path, policy: SandboxPolicy | None) -> bool:
        """A working folder or a mount belongs to a file, not to its name, so none may have been replaced."""
        self.shell.poll()
        return (
            not self.shell.problem
            and (cwd, policy) == (self.cwd, self.policy)
            and _identities(self.relies_on) == self.identities
        )


class Shell:
    """Leaving it ends every process that it started. Its sandboxed commands share one network and one /tmp."""

    def __init__(self, scratch: Path, secrets: Collection[str]) -> None:
        self._secrets = secrets
        self._sandbox = Sandbox(scratch)
        self._guardians: dict[tuple[str, ...], Guardian] = {}
        self._leaving: list[Guardian] = []
        self._commands: list[Command] = []
        self._spare: _Spare | None = None
        self._bash: list[str] = []
        self._idle: asyncio.TimerHandle | None = None
        self._closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closed = True
        self.rest()
        with anyio.CancelScope(shield=True):
            async with anyio.create_task_group() as group:
                for command in self._commands:
                    group.start_soon(command.stop)
            for guardian in (*self._guardians.values(), *self._leaving):
                guardian.dismiss()
                with anyio.move_on_after(_PATIENCE_SECONDS):
                    await guardian.gone.wait()
            await self._sandbox.close()

    @property
    def awake(self) -> bool:
        """If not, `prepare` has to start our helper processes first."""
        return any(guardian.alive for guardian in self._guardians.values())

    def prepare(self, cwd: Path, sandbox: SandboxPolicy | None) -> None:
        """Have a shell ready for the next `start` with these arguments. Any failure is left for `start` to report."""
        with suppress(Refused, OSError):
            self._spare = self._take(cwd, sandbox)

    def rest_if_left_alone(self) -> None:
        """Not at once, as the user's next task often follows."""
        self._stay_awake()
        self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.rest)

    def rest(self) -> None:
        """Free the memory of our helper processes, now or when the last job ends. The next command starts new ones."""
        self._stay_awake()
        if self._spare:
            self._spare.shell.close()
            self._spare = None
        for guardian in self._guardians.values():
            guardian.rest()
        self._sandbox.rest()

    async def start(
        self,
        command: str,
        *,
        cwd: Path,
        log: Path,
        sandbox: SandboxPolicy | None,
        on_output: Callable[[str], None],
        may_start: Callable[[], bool],
    ) -> Command | None:
        """Run `command` in bash, unless `may_start`, which is asked at the last moment, says no.

        Raises Refused if it cannot be started. Then nothing has run.
        """
        if "\0" in command:
            raise Refused(r"a command cannot hold a NUL character; write it as an escape, such as printf '\0'")
        shell = started = None
        try:
            shell = self._take(cwd, sandbox).shell
            await shell.load(command.encode(errors="replace"))
            absent = [path for path in sandbox.protected if not os.path.lexists(path)] if sandbox else []
            if not self._closed and may_start():
                recorder = Recorder(log, self._secrets)
                started = Command(shell, log, recorder, on_output, lambda: set_aside(absent))
                self._commands = [*(other for other in self._commands if not other.ended), started]
        except OSError as error:
            raise Refused(f"{CANNOT_START}{error}") from error
        finally:
            if shell and not started:
                shell.close()
        return started

    def _stay_awake(self) -> None:
        if self._idle:
            self._idle.cancel()

    def _take(self, cwd: Path, policy: SandboxPolicy | None) -> _Spare:
        if self._closed:
            raise Refused("the session is closed; open it again to run commands")
        self._stay_awake()
        spare, self._spare = self._spare, None
        if spare and spare.suits(cwd, policy):
            return spare
        if spare:
            spare.shell.close()
        confinement = self._sandbox.confine(policy) if policy else Confinement()
        folder = os.path.realpath(cwd)
        relies_on = (folder, *confinement.relies_on)
        identities = _identities(relies_on)
        self._bash = self._bash or bash_arguments()
        environment = child_environment(self._secrets) | confinement.environment | {"PWD": folder}
        request = ([*confinement.wrapper, *self._bash], environment, folder, confinement.mounts)
        return _Spare(WaitingShell(self._guardian(confinement.enclosure), request), cwd, policy, relies_on, identities)

    def _guardian(self, enclosure: tuple[str, ...]) -> Guardian:
        guardian = self._guardians.get(enclosure)
        if not guardian or not guardian.alive:
            self._leaving = [each for each in (*self._leaving, guardian) if each and not each.gone.is_set()]
            guardian = self._guardians[enclosure] = Guardian(enclosure)
        return guardian
