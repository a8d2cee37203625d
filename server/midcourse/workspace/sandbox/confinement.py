"""Turns a policy into what this system's sandbox needs in order to start a command."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import anyio.to_thread

from midcourse.core.errors import Refused
from midcourse.workspace.sandbox import places, seatbelt
from midcourse.workspace.sandbox.policy import SandboxPolicy


@dataclass(frozen=True)
class Confinement:
    """The default confines nothing."""

    enclosure: tuple[str, ...] = ()
    """Linux: bubblewrap's program and folder, then the caches."""
    mounts: tuple[list[str], ...] = ()
    """Linux: the arguments of `Enclosure.arrange`."""
    wrapper: tuple[str, ...] = ()
    """macOS: the program that bash is run through."""
    environment: dict[str, str] = field(default_factory=dict)
    relies_on: tuple[str, ...] = ()
    """If one of these paths appears or is replaced, a shell that was confined before is no longer safe to use."""


class Sandbox:
    """What the sandboxed commands of one session share. Nothing is made until the first of them needs it."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._enclosure: tuple[str, ...] = ()
        self._credentials: list[str] = []

    def rest(self) -> None:
        """Other users' credentials are looked for again before the next command."""
        self._credentials = []

    def confine(self, policy: SandboxPolicy) -> Confinement:
        folder = self._open()
        self._credentials = self._credentials or places.credentials()
        writable = _resolved(policy.roots)
        readable = _resolved(policy.readable)
        # Both a protected link and what it leads to.
        read_only = list(dict.fromkeys([*map(str, policy.protected), *_resolved(policy.protected)]))
        read_only += [path for path in map(str, policy.uncovered) if not places.is_regenerable(path)]
        secret = [*map(str, policy.hidden), *self._credentials]
        hidden = [os.path.dirname(folder), *_resolved(path for path in secret if os.access(path, os.F_OK))]
        if sys.platform == "darwin":
            temporary = f"{folder}/tmp"
            profile = seatbelt.profile([*writable, temporary], readable, read_only, hidden)
            return Confinement(wrapper=(seatbelt.PROGRAM, "-p", profile), environment=seatbelt.environment(temporary))
        environment = {"TMPDIR": "/tmp", "TMP": "/tmp", "TEMP": "/tmp"}
        if not os.path.isdir(places.general_cache()):
            environment["XDG_CACHE_HOME"] = "/tmp/.cache"
        return Confinement(
            enclosure=self._enclosure,
            mounts=(writable, readable, read_only, hidden),
            environment=environment,
            relies_on=(*writable, *readable, *read_only, *secret),
        )

    async def close(self) -> None:
        if self._folder:
            await anyio.to_thread.run_sync(self._folder.cleanup)

    def _open(self) -> str:
        if not self._folder:
            program = seatbelt.PROGRAM if sys.platform == "darwin" else shutil.which("bwrap")
            if not program:
                raise Refused("bubblewrap is not installed")
            self._scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder = tempfile.TemporaryDirectory(
                prefix="sandbox-", dir=self._scratch.resolve(), ignore_cleanup_errors=True
            )
            Path(self._folder.name, "tmp").mkdir()
            Path(self._folder.name, "empty").touch()
            self._enclosure = (os.path.abspath(program), self._folder.name, *places.caches())
        return self._folder.name


def _resolved(paths: Iterable[Path | str]) -> list[str]:
    return [os.path.realpath(path) for path in paths]


def set_aside(absent: Iterable[Path]) -> str:
    """Rename the protected paths that a command has made, and say so.

    Only what exists can be mounted read-only, and a placeholder would litter the workspace.
    """
    notes = ""
    for path in filter(os.path.lexists, absent):
        names = (path.with_name(f"{path.name}.blocked{number or ''}") for number in count())
        with suppress(OSError):
            aside = path.rename(next(name for name in names if not os.path.lexists(name)))
            notes += f"\n[The sandbox does not let a command create {path.name}; it is now {aside.name}.]\n"
    return notes
