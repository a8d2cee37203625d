"""Writing a session's journal. One server at a time holds it."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from midcourse.core.errors import Refused
from midcourse.core.events import Event
from midcourse.journal.codec import decode, encode
from midcourse.journal.rows import SCHEMA, Row, chain, check_format, read_rows


class NotWritten(Refused):
    pass


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """The lock on a session. The kernel lets go of it when the process dies."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused(
                f"Session {folder.name} is open in another Midcourse. Use `midcourse attach`, or close it there first."
            ) from None
        yield
    finally:
        # Closing alone is not enough while a child that is just being started has a copy of the descriptor.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def read_events(path: Path) -> Iterator[tuple[Row, Event]]:
    for row in read_rows(path):
        try:
            yield row, decode(row.kind, row.data)
        except ValueError:
            raise Refused(f"Entry {row.seq} of {path} is damaged. Restore the file, or start a new session.") from None


class Journal:
    """An append survives the death of the process at once, and a power cut after `sync`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._writing():
            self._connection = sqlite3.connect(path, isolation_level=None)
            # Appending touches only the last few pages, so a larger cache would only fill up.
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = 32;"
            )
            if check_format(self._connection, path) == 0:
                self._connection.executescript(f"BEGIN; {SCHEMA} COMMIT;")
            last = self._connection.execute("SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1").fetchone()
        self._seq: int = last[0] if last else 0
        self._hash: str = last[1] if last else ""

    def append(self, entries: Sequence[tuple[str, Event]]) -> None:
        """Write (actor, event) pairs: all of them, or none and raise `NotWritten`."""
        rows, seq, previous, now = [], self._seq, self._hash, time.time()
        for actor, event in entries:
            seq += 1
            rows.append(chain(previous, seq, now, actor, type(event).__name__, encode(event)))
            previous = rows[-1].hash
        with self._writing(), self._connection:
            self._connection.execute("BEGIN")
            self._connection.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", rows)
        self._seq, self._hash = seq, previous

    def sync(self) -> None:
        """Safe on another thread, so that nothing but the user's own answer waits for the disk."""
        with suppress(FileNotFoundError), open(f"{self.path}-wal", "rb") as log:
            os.fsync(log)

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise NotWritten(
                f"The journal cannot be written ({error}), so this was not accepted. "
                f"Free some space on the disk that holds {self.path.parent}, then try again."
            ) from None
