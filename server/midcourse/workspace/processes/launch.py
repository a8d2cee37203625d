"""The server's side of the guardian: getting a shell that stands ready for its command."""

import asyncio
import marshal
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import anyio

import midcourse
from midcourse.core.errors import Refused
from midcourse.workspace.processes.keeper import COMMAND_DESCRIPTOR, LENGTH

CANNOT_START = "the command could not be started: "

_GUARDIAN = """
import sys
sys.path.append(sys.argv.pop(1))
from midcourse.workspace.sandbox.bubblewrap import Bubblewrap
bubblewrap = Bubblewrap(*sys.argv[1:3]) if sys.argv[1:] else None
from midcourse.workspace.processes.guardian import main
main(bubblewrap, sys.argv[3:])
"""
# The closing NUL releases the command. If the server dies before sending it, `read` fails and nothing runs.
_WAIT = (
    f"IFS= read -rd '' BASH_EXECUTION_STRING <&{COMMAND_DESCRIPTOR} || exit; exec {COMMAND_DESCRIPTOR}<&-; "
    'SECONDS=0; eval -- "$BASH_EXECUTION_STRING"'
)


def bash_arguments() -> list[str]:
    if not (bash := shutil.which("bash") or shutil.which("bash", path=os.defpath)):
        raise Refused("bash was not found; install it, or put it on PATH")
    return [os.path.abspath(bash), "--norc", "-c", _WAIT, "bash"]


class Guardian:
    """The process, and the shells of its that are still in use."""

    def __init__(self, arguments: Sequence[str] = ()) -> None:
        # Where /proc does not list children the guardian needs psutil, and so the installed packages.
        bare = ["-S"] if os.path.exists(f"/proc/self/task/{os.getpid()}/children") else []
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", *bare, "-c", _GUARDIAN, str(Path(midcourse.__file__).parents[1]), *arguments],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                # The locale decides how paths become bytes, so it has to be ours.
                env={name: value for name, value in os.environ.items() if name.startswith(("LC_", "LANG", "LD_LIB"))},
                start_new_session=True,
            )
        self.gone = anyio.Event()
        self._shells = 0
        self._wanted = True
        self._dismissed = False
        asyncio.get_running_loop().add_reader(self._socket.fileno(), self._reap)

    @property
    def alive(self) -> bool:
        return not self._dismissed and self._process.poll() is None

    def hand_over(self, descriptors: Sequence[int]) -> None:
        self._shells, self._wanted = self._shells + 1, True
        with suppress(ConnectionError):  # A dead guardian shows as the end of the channel.
            socket.send_fds(self._socket, [b"."], descriptors)

    def shell_closed(self) -> None:
        self._shells -= 1
        if not self._wanted:
            self.rest()

    def rest(self) -> None:
        """Let it end with its last shell, unless it is asked for another before then."""
        self._wanted = False
        if not self._shells:
            self.dismiss()

    def dismiss(self) -> None:
        """It ends everything below it, and then itself."""
        self._dismissed = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def _reap(self) -> None:
        """It never writes, so it is exiting. Taking its mounts down may take a while yet."""
        loop = asyncio.get_running_loop()
        self._dismissed = True
        loop.remove_reader(self._socket.fileno())
        self._socket.close()
        loop.run_in_executor(None, self._process.wait).add_done_callback(lambda _: self.gone.set())


class WaitingShell:
    """A bash that has been started in the right folder and sandbox, and has run nothing yet."""

    def __init__(self, guardian: Guardian, request: tuple[object, ...]) -> None:
        self.keeper = 0
        self.on_report: Callable[[str, str], None] = self._hear
        self.problem: str | None = None
        self._guardian = guardian
        self._closed = False
        self._loop = asyncio.get_running_loop()
        self._ready = False
        self._settled = anyio.Event()
        self._partial = b""
        self._channel, their_channel = socket.socketpair()
        self._command, their_command = socket.socketpair()
        reading, writing = os.pipe()
        self.output = open(reading, "rb", buffering=0)  # noqa: SIM115
        for descriptor in (self._channel.fileno(), self._command.fileno(), reading):
            os.set_blocking(descriptor, False)
        body = marshal.dumps(request)  # type: ignore[arg-type]
        self._unsent = LENGTH.pack(len(body)) + body
        self._send_request()
        with their_channel, their_command, open(writing, "wb", buffering=0):
            guardian.hand_over([their_channel.fileno(), writing, their_command.fileno()])
        self._loop.add_reader(self._channel.fileno(), self.poll)

    async def load(self, command: bytes) -> None:
        """Give the shell its command, all but the byte that releases it."""
        if not self._settled.is_set():
            await self._settled.wait()
        sent = 0
        with suppress(ConnectionError):
            # A socket that counts as writable has room for far more than one slice and the last byte.
            while sent < len(command) and not self.problem:
                if sent:
                    await anyio.wait_writable(self._command)
                sent += os.write(self._command.fileno(), command[sent : sent + 1024])
        if self.problem:
            raise Refused(f"{CANNOT_START}{self.problem}")

    def release(self) -> None:
        with self._command, suppress(ConnectionError):
            os.write(self._command.fileno(), b"\0")

    def poll(self) -> None:
        """Pass on what the keeper has reported. Its end is reported as "lost"."""
        if self._channel.fileno() < 0:
            return
        try:
            data = os.read(self._channel.fileno(), 8192)
        except BlockingIOError:
            return
        except ConnectionError:
            data = b""
        if not data:
            self._hang_up()
            self.on_report("lost", "")
        *lines, self._partial = (self._partial + data).split(b"\n")
        for line in lines:
            word, _, rest = line.decode(errors="replace").partition(" ")
            self.on_report(word, rest)

    def close(self) -> None:
        """The keeper kills whatever is left, and ends."""
        self._hang_up()
        self._command.close()
        self.output.close()
        if not self._closed:
            self._closed = True
            self._guardian.shell_closed()

    def _hang_up(self) -> None:
        if self._channel.fileno() >= 0:
            if self._unsent:
                self._loop.remove_writer(self._channel.fileno())
            self._loop.remove_reader(self._channel.fileno())
            self._channel.close()

    def _send_request(self) -> None:
        with suppress(BlockingIOError, ConnectionError):
            self._unsent = self._unsent[os.write(self._channel.fileno(), self._unsent) :]
        if self._unsent:
            self._loop.add_writer(self._channel.fileno(), self._send_request)
        else:
            self._loop.remove_writer(self._channel.fileno())

    def _hear(self, word: str, rest: str) -> None:
        if word == "keeper":
            self.keeper = int(rest)
        elif word == "ready":
            self._ready = True
        elif not self.problem:
            self.problem = rest if word == "failed" else "its shell ended early; try again"
        if self.problem or (self.keeper and self._ready):
            self._settled.set()
