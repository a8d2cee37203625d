"""A command's output on disk: its start and its end, without secrets.

The log holds the first `SEGMENT_BYTES`. Later output goes to files beside it, named `LOG.1`, `LOG.2` and so on, of
which the newest two are kept. Offsets count every byte that was recorded, kept or not.
"""

import codecs
import glob
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from midcourse.workspace.processes.environment import SHORTEST_SECRET

SEGMENT_BYTES = 8 * 1024 * 1024
MASK = b"********"

# So much of what may be the start of a secret is passed on at once, or output that ends in "s" would lag behind.
_HARMLESS_BYTES = 3
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def _segment(log: Path, number: int) -> Path:
    return log.with_name(f"{log.name}.{number}") if number else log


def _later_segments(log: Path) -> list[int]:
    endings = (path.suffix[1:] for path in log.parent.glob(f"{glob.escape(log.name)}.*") if path.stem == log.name)
    return [int(ending) for ending in endings if ending.isdecimal()]


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


class Output:
    """Reads a log. `catch_up` brings the log of a running command up to date first."""

    def __init__(self, log: Path, catch_up: Callable[[], None] = lambda: None) -> None:
        self.log = log
        self._catch_up = catch_up

    @property
    def size(self) -> int:
        self._catch_up()
        if (size := _size(self.log)) < SEGMENT_BYTES:
            return size
        last = max(_later_segments(self.log), default=0)
        return last * SEGMENT_BYTES + _size(_segment(self.log, last))

    def excerpt(self, start: int = 0, limit: int = 16_000) -> str:
        """The text from byte `start`. Over `limit` bytes, its head and tail, as errors and totals come last."""
        size = self.size
        if size - start <= limit:
            return self._text(start, size, size)
        head_end = start + limit // 3
        tail_start = size - (limit - limit // 3)
        note = f"\n[... bytes {head_end} to {tail_start} of {size} left out ...]\n"
        return self._text(start, head_end, size) + note + self._text(tail_start, size, size)

    def read(self, offset: int, limit: int) -> str:
        """The characters that begin within `limit` bytes from `offset`, so that adjoining reads fit together."""
        size = self.size
        return self._text(offset, min(max(offset, 0) + limit, size), size)

    def _text(self, start: int, end: int, size: int) -> str:
        start = max(start, 0)
        if start >= end:
            return ""
        kept_from = ((size - 1) // SEGMENT_BYTES - 1) * SEGMENT_BYTES
        if kept_from > SEGMENT_BYTES and start < kept_from and end > SEGMENT_BYTES:
            note = f"\n[... bytes {SEGMENT_BYTES} to {kept_from} were not kept ...]\n"
            return self._text(start, SEGMENT_BYTES, size) + note + self._text(kept_from, end, size)
        data = self._bytes(start, end + 3)
        first = _next_character(data, 0) if start else 0
        return data[first : _next_character(data, end - start)].decode(errors="replace")

    def _bytes(self, start: int, end: int) -> bytes:
        parts = []
        for number in range(start // SEGMENT_BYTES, (end - 1) // SEGMENT_BYTES + 1):
            base = number * SEGMENT_BYTES
            with suppress(FileNotFoundError), _segment(self.log, number).open("rb") as file:
                parts.append(file.read(end - base - file.seek(max(start - base, 0))))
        return b"".join(parts)


def _next_character(data: bytes, offset: int) -> int:
    following = data[offset : offset + 3]
    return offset + len(following) - len(following.lstrip(_CONTINUATION_BYTES))


class Masker:
    """Replaces secrets in a stream, wherever it is cut into pieces."""

    def __init__(self, secrets: Collection[str]) -> None:
        values = (os.fsencode(secret) for secret in secrets if len(secret) >= SHORTEST_SECRET)
        self._secrets = sorted(values, key=len, reverse=True)
        self._open_end = b""
        self._passed = 0  # How much of the open end has been returned already.

    def feed(self, data: bytes) -> bytes:
        data = self._open_end + data
        for secret in self._secrets:
            data = data.replace(secret, MASK)
        cut = min((_start_of_open_end(data, secret) for secret in self._secrets), default=len(data))
        end = len(data) if len(data) - cut <= _HARMLESS_BYTES else max(cut, self._passed)
        ready = data[self._passed : end]
        self._open_end, self._passed = data[cut:], end - cut
        return ready

    def finish(self) -> bytes:
        rest = self._open_end[self._passed :]
        self._open_end, self._passed = b"", 0
        return rest


def _start_of_open_end(data: bytes, secret: bytes) -> int:
    index = data.find(secret[0], max(len(data) - len(secret) + 1, 0))
    while index >= 0 and not secret.startswith(data[index:]):
        index = data.find(secret[0], index + 1)
    return index if index >= 0 else len(data)


class Recorder:
    """Writes a log, and keeps the newest text for whoever watches the command live."""

    LIVE_BYTES = 4096

    def __init__(self, log: Path, secrets: Collection[str]) -> None:
        self._log = log
        self._masker = Masker(secrets)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._unseen = b""
        self._size = 0
        self._descriptor: int | None = None
        if _size(log) >= SEGMENT_BYTES:
            for number in _later_segments(log):
                _segment(log, number).unlink()
        log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._open(0)

    def write(self, data: bytes) -> None:
        self._store(self._masker.feed(data))

    def flush(self) -> None:
        """Store what was held back as the possible start of a secret."""
        self._store(self._masker.finish())

    def take_unseen(self) -> str:
        unseen, self._unseen = self._unseen, b""
        if len(unseen) == self.LIVE_BYTES:
            self._decoder.reset()
            unseen = unseen[_next_character(unseen, 0) :]
        return self._decoder.decode(unseen)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _store(self, data: bytes) -> None:
        self._unseen = (self._unseen + data[-self.LIVE_BYTES :])[-self.LIVE_BYTES :]
        try:
            while data and self._descriptor is not None:
                number, used = divmod(self._size, SEGMENT_BYTES)
                if number and not used:
                    self._open(number)
                written = os.write(self._descriptor, data[: SEGMENT_BYTES - used])
                self._size += written
                data = data[written:]
        except OSError as error:  # A full disk ends the log, not the command.
            self.close()
            self._unseen += f"\n[The rest of the output is not recorded: {error.strerror}]\n".encode()

    def _open(self, number: int) -> None:
        self.close()
        if number > 2:
            _segment(self._log, number - 2).unlink(missing_ok=True)
        self._descriptor = os.open(_segment(self._log, number), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
