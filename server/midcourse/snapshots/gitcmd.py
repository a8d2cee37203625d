"""Runs git so that it inherits no secret, starts no program of the user's and reaches no network.

That rules out GitPython, which hands our whole environment to every git that it starts.
"""

import os
import stat
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from midcourse.core.changes import Version
from midcourse.core.errors import Refused

_CONFIG = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
_INHERITED = ("PATH", "TMPDIR", *_CONFIG)
_FIXED = {
    "LC_ALL": "C",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_FLUSH": "0",
    "GIT_AUTHOR_NAME": "Midcourse",
    "GIT_AUTHOR_EMAIL": "midcourse@localhost",
    "GIT_COMMITTER_NAME": "Midcourse",
    "GIT_COMMITTER_EMAIL": "midcourse@localhost",
}
_OPTIONS = ("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0")
NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class GitFailed(Refused):
    pass


@dataclass(frozen=True, slots=True)
class Git:
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)

    def having(self, **env: str) -> "Git":
        return Git(self.cwd, {**self.env, **env})

    def start(
        self,
        *args: str,
        stdin: IO[bytes] | int = subprocess.PIPE,
        stdout: IO[bytes] | int = subprocess.PIPE,
        stderr: int = subprocess.DEVNULL,
    ) -> subprocess.Popen[bytes]:
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _FIXED | dict(self.env)
        try:
            # Its own session: a Ctrl-C meant for the run must not cut a snapshot short.
            return subprocess.Popen(
                ["git", *_OPTIONS, *args],
                cwd=self.cwd,
                env=env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise GitFailed(f"git could not be started ({error}). Check that it is installed.") from error

    def run(self, *args: str, feed: bytes | IO[bytes] = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        stdin = subprocess.PIPE if isinstance(feed, bytes) else feed
        with self.start(*args, stdin=stdin, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate(feed if isinstance(feed, bytes) else None)
        if process.returncode not in ok:
            raise GitFailed(f"git {args[0]} failed: {errors.decode(errors='replace').strip()}")
        return output

    def line(self, *args: str, ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*args, ok=ok)).strip()


def git_mode(version: Version) -> int:
    return stat.S_IFLNK if stat.S_ISLNK(version.mode) else 0o100755 if version.mode & stat.S_IXUSR else 0o100644


def join_paths(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split_paths(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def quote(path: str) -> str:
    """The path as git writes it in a diff, and reads it in a stream."""
    if path.isprintable() and not {'"', "\\"} & set(path):
        return path
    escaped = (
        char if char.isprintable() and char not in '"\\' else "".join(f"\\{byte:03o}" for byte in os.fsencode(char))
        for char in path
    )
    return f'"{"".join(escaped)}"'
