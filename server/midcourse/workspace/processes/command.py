"""One running command and everything that it starts."""

import asyncio
import signal
import time
from collections.abc import Callable
from pathlib import Path

import anyio

from midcourse.workspace.processes import tree
from midcourse.workspace.processes.launch import WaitingShell
from midcourse.workspace.processes.output import Output, Recorder

# Time for a running command to remove its lock files and containers after TERM.
GRACE_SECONDS = 0.2
# Another user's process (sudo), or one stuck on a dead network mount, cannot be killed and must not hang us.
_PATIENCE_SECONDS = 5.0
_LIVE_INTERVAL_SECONDS = 0.05
_READ_BYTES = 64 * 1024
_LARGEST_PIPE_BYTES = 1024 * 1024


class Command:
    """Driven by the event loop's callbacks on two descriptors, so it has no task to own or to cancel.

    `on_exit` is called when the shell or its last child ends by itself, and returns text to add to the output.
    """

    def __init__(
        self,
        shell: WaitingShell,
        log: Path,
        recorder: Recorder,
        on_output: Callable[[str], None],
        on_exit: Callable[[], str],
    ) -> None:
        self.output = Output(log, self._catch_up)
        self.exit_code: int | None = None
        self.lingering = False
        self._shell = shell
        self._recorder = recorder
        self._on_output = on_output
        self._on_exit = on_exit
        self._loop = asyncio.get_running_loop()
        self._exited = anyio.Event()
        self._gone = anyio.Event()
        self._stopping = False
        self._began = time.monotonic()
        self._ended: float | None = None
        self._frozen_since: float | None = None
        self._frozen_before = 0.0
        self._live_timer: asyncio.TimerHandle | None = None
        self._next_live = 0.0
        shell.on_report = self._hear
        shell.release()
        self._loop.add_reader(shell.output.fileno(), self._read)

    @property
    def ended(self) -> bool:
        """Whether the shell and everything that it started are gone."""
        return self._ended is not None

    @property
    def frozen(self) -> bool:
        return self._frozen_since is not None

    @property
    def frozen_seconds(self) -> float:
        """The sum over every freeze so far."""
        return self._frozen_until(time.monotonic())

    @property
    def running_seconds(self) -> float:
        now = self._ended or time.monotonic()
        return now - self._began - self._frozen_until(now)

    def freeze(self) -> None:
        if not self.ended and not self.frozen:
            self._frozen_since = time.monotonic()
            tree.halt(self._shell.keeper)

    def thaw(self) -> None:
        if self.frozen and not self._stopping:
            self._count_frozen_time()
            tree.resume(self._shell.keeper)

    async def stop(self) -> None:
        """End the whole tree. A running command gets TERM and a moment; a frozen one never runs again."""
        if self.ended:
            return
        keeper = self._shell.keeper
        self._stopping = True
        try:
            if not self.frozen:
                # Signalled while all stand still, so that no shell sees its child die and starts the next line.
                tree.send(tree.halt(keeper), signal.SIGTERM)
                tree.resume(keeper)
                with anyio.move_on_after(GRACE_SECONDS):
                    await self._gone.wait()
        finally:
            if not self.ended:
                tree.kill(keeper)
                tree.send([keeper], signal.SIGCONT)  # In case the command stopped it.
                with anyio.move_on_after(_PATIENCE_SECONDS, shield=True):
                    await self._gone.wait()
                self._finish()

    async def wait(self) -> int:
        """The exit status of the shell, once its output is in the log. Children that it left may still run."""
        await self._exited.wait()
        assert self.exit_code is not None
        return self.exit_code

    async def wait_all(self) -> None:
        await self._gone.wait()

    def _frozen_until(self, now: float) -> float:
        return self._frozen_before + (0.0 if self._frozen_since is None else now - self._frozen_since)

    def _count_frozen_time(self) -> None:
        self._frozen_before, self._frozen_since = self.frozen_seconds, None

    def _hear(self, word: str, rest: str) -> None:
        if word == "exit":
            code, left = map(int, rest.split())
            self._exit(code, lingering=bool(left))
        if word != "exit" or not self.lingering:
            self._finish()

    def _exit(self, code: int, *, lingering: bool) -> None:
        self.exit_code, self.lingering = code, lingering
        self._exited.set()
        if lingering:
            self._complete_output()
            self._show()

    def _complete_output(self) -> None:
        self._catch_up()
        if not self._stopping:
            self._recorder.write(self._on_exit().encode(errors="replace"))

    def _finish(self) -> None:
        if self.ended:
            return
        if self.exit_code is None:
            self._exit(128 + signal.SIGKILL, lingering=False)
        self._complete_output()
        self._count_frozen_time()
        self._ended, self.lingering = time.monotonic(), False
        self._close_output()
        self._shell.close()
        self._recorder.flush()
        self._recorder.close()
        self._gone.set()
        self._show()

    def _catch_up(self) -> None:
        for _ in range(_LARGEST_PIPE_BYTES // _READ_BYTES):
            if self._read() < _READ_BYTES:
                break

    def _read(self) -> int:
        data = None if self._shell.output.closed else self._shell.output.read(_READ_BYTES)
        if data == b"":
            self._close_output()
        if not data:
            return 0
        self._recorder.write(data)
        if not self._live_timer:
            self._live_timer = self._loop.call_at(self._next_live, self._show)
        return len(data)

    def _close_output(self) -> None:
        if not self._shell.output.closed:
            self._loop.remove_reader(self._shell.output.fileno())
            self._shell.output.close()

    def _show(self) -> None:
        if self._live_timer:
            self._live_timer.cancel()
        self._live_timer, self._next_live = None, self._loop.time() + _LIVE_INTERVAL_SECONDS
        if text := self._recorder.take_unseen():
            self._on_output(text)
