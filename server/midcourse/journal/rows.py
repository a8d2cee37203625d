"""The journal's format, and reading it. Reading needs no lock, so it also works beside a live server."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from midcourse.core.errors import Refused

FORMAT = 1
SCHEMA = f"""
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, at REAL NOT NULL, actor TEXT NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL,
    hash TEXT NOT NULL
);
PRAGMA user_version = {FORMAT};
"""


class Row(NamedTuple):
    """`at` is in seconds since 1970. `hash` covers this row and the hash of the one before."""

    seq: int
    at: float
    actor: str
    kind: str
    data: str
    hash: str


def chain(previous: str, seq: int, at: float, actor: str, kind: str, data: str) -> Row:
    digest = hashlib.sha256(f"{previous}\n{seq}\n{at!r}\n{actor!r}\n{kind}\n{data}".encode()).hexdigest()
    return Row(seq, at, actor, kind, data, digest)


def check_format(connection: sqlite3.Connection, path: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise Refused(f"{path} was written by a newer Midcourse (format {version}). Upgrade to open it.")
    return version


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            check_format(connection, path)
            yield connection
    except sqlite3.Error as error:
        raise Refused(f"The journal {path} cannot be read ({error}). Restore it, or start a new session.") from None


def read_rows(path: Path) -> Iterator[Row]:
    with reading(path) as connection:
        yield from map(Row._make, connection.execute("SELECT * FROM events ORDER BY seq"))


def first_bad_row(path: Path) -> int | None:
    """The first entry that was changed, inserted or removed since it was written."""
    previous = ""
    for seq, row in enumerate(read_rows(path), 1):
        if row != chain(previous, seq, row.at, row.actor, row.kind, row.data):
            return seq
        previous = row.hash
    return None
