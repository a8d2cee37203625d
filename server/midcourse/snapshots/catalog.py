"""The store's database, shared by every session and server of a workspace."""

import contextlib
import fcntl
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from midcourse.core.changes import FileChange
from midcourse.core.errors import Refused
from midcourse.snapshots.limits import MIB
from midcourse.snapshots.listing import blob_id

_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 4194304;
PRAGMA cache_size = -512;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS blobs (id BLOB NOT NULL UNIQUE, packed INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS pins (blob BLOB, session TEXT, at REAL, PRIMARY KEY (blob, session)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS series (id TEXT PRIMARY KEY, session TEXT, base BLOB, at REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS patches (series TEXT, number INTEGER, data BLOB, PRIMARY KEY (series, number));
CREATE TABLE IF NOT EXISTS folders (
    session TEXT, root BLOB, path BLOB, mode INTEGER, witness BLOB, PRIMARY KEY (session, root, path)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS intents (session TEXT, root BLOB, token TEXT, changes TEXT, UNIQUE (session, root, token));
COMMIT;
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_SHARED_MEMORY = 32768
_LARGE = MIB // 4


class Unusable(Refused):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(f"The snapshot store cannot be used ({cause}). Check the space and permissions of {folder}.")


class Damaged(Refused):
    def __init__(self) -> None:
        super().__init__("The snapshot store was damaged and has been rebuilt. Earlier steps may not be undoable.")


class Catalog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rebuilds = 0  # how often the database was found damaged, removed or replaced
        self._path = str(folder / "catalog.db")
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connect()
            except (sqlite3.Error, OSError) as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGE:
                    raise Unusable(self.folder, error) from error
                self._discard()
                raise Damaged from error

    @contextlib.contextmanager
    def writing(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. It always survives a kill; a `durable` one, and all before it, also a power cut."""
        with self.reading() as db:
            if durable:
                db.execute("PRAGMA synchronous = FULL")
            with db:
                db.execute("BEGIN IMMEDIATE")
                yield db
            if durable:
                db.execute("PRAGMA synchronous = NORMAL")

    @contextlib.contextmanager
    def locked(self, name: str = "pruning", kind: int = fcntl.LOCK_SH) -> Iterator[None]:
        """Hold one of the store's locks. By default this keeps pruning away from content that is not pinned yet."""
        path = f"{self.folder}/{name}.lock"
        try:
            try:
                descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
            except FileNotFoundError:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise Unusable(self.folder, error) from error
        try:
            fcntl.flock(descriptor, kind)
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # A child that is being started may have a copy of the descriptor.
            os.close(descriptor)

    def check(self) -> None:
        """Notice a database that was removed or replaced."""
        with self.reading():
            pass

    def get(self, blob: bytes) -> bytes | None:
        """The content, checked against its id. A bad copy is dropped, so that a good one can take its place."""
        with self.reading() as db:
            row = db.execute("SELECT packed, CAST(data AS BLOB) FROM blobs WHERE id = ?", (blob,)).fetchone()
        if row is None:
            return None
        with contextlib.suppress(zlib.error):
            data: bytes = zlib.decompress(row[1]) if row[0] else row[1]
            if blob_id(data) == blob:
                return data
        with self.writing() as db:
            db.execute("DELETE FROM blobs WHERE id = ?", (blob,))
        return None

    def size(self) -> int:
        with self.reading() as db:
            pages, free, size = (
                db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
            )
        return int((pages - free) * size)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _current_inode(self) -> int:
        try:
            return os.stat(self._path).st_ino
        except FileNotFoundError:
            return 0

    def _connect(self) -> sqlite3.Connection:
        if self._connection and self._current_inode() != self._inode:
            self.close()
            self.rebuilds += 1
        if self._connection and _size(self._path + "-shm") < _SHARED_MEMORY:
            self._discard()  # SQLite has that file mapped, and touching a page past its end would kill the process
        if not self._connection:
            with self.locked("setup", fcntl.LOCK_EX):
                if not self._current_inode():
                    self._unlink()  # a log left by a removed database must not be replayed into the new one
                    os.close(os.open(self._path, os.O_CREAT | os.O_RDWR, 0o600))
                self._inode = self._current_inode()
                connection = sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)
                try:
                    connection.executescript(_SCHEMA)
                except sqlite3.Error:
                    connection.close()
                    raise
                self._connection = connection
        return self._connection

    def _discard(self) -> None:
        with self.locked("setup", fcntl.LOCK_EX):
            if self._current_inode() == self._inode:  # else another server has already started again
                self._unlink()
            self.close()
        self.rebuilds += 1

    def _unlink(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(self._path + suffix).unlink(missing_ok=True)


class Batch:
    """Content on its way into the catalog, in transactions short enough that no other writer waits long."""

    def __init__(self, catalog: Catalog, *, compress: bool = False) -> None:
        self._catalog = catalog
        self._compress = compress
        self._waiting: dict[bytes, bytes] = {}
        self._weight = 0

    def add(self, data: bytes, blob: bytes | None = None) -> bytes:
        """Returns the id, which the caller may know already."""
        if self._weight > 2 * MIB:
            self._spill()
        blob = blob or blob_id(data)
        self._waiting[blob] = data
        self._weight += len(data) + 2048
        return blob

    def flush(self, db: sqlite3.Connection) -> None:
        """Write the rest, as part of the caller's transaction."""
        self._insert(db, [(blob, False, data) for blob, data in self._waiting.items()])

    def _spill(self) -> None:
        with self._catalog.reading() as db:
            new = [item for item in self._waiting.items() if not has_blob(db, item[0])]
        rows = [
            (blob, True, zlib.compress(data, 1)) if self._compress and len(data) > 1024 else (blob, False, data)
            for blob, data in new
        ]
        with self._catalog.writing() as db:
            self._insert(db, rows)

    def _insert(self, db: sqlite3.Connection, rows: list[tuple[bytes, bool, bytes]]) -> None:
        db.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", (row for row in rows if len(row[2]) <= _LARGE))
        # SQLite copies a bound value twice, and holds one copy until the statement is next used.
        for blob, packed, data in (row for row in rows if len(row[2]) > _LARGE):
            added = db.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?, zeroblob(?))", (blob, packed, len(data)))
            if added.rowcount and added.lastrowid:
                with db.blobopen("blobs", "data", added.lastrowid) as target:
                    target.write(data)
        self._waiting, self._weight = {}, 0


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except FileNotFoundError:
        return 0


def has_blob(db: sqlite3.Connection, blob: bytes) -> bool:
    return db.execute("SELECT 1 FROM blobs WHERE id = ?", (blob,)).fetchone() is not None


def blobs_of(changes: Iterable[FileChange]) -> Iterator[str]:
    return (side.blob for change in changes for side in (change.before, change.after) if side)


def pin(db: sqlite3.Connection, session: str, blobs: Iterable[str]) -> None:
    """Note that the session was handed this content just now; pruning goes by these times."""
    now = time.time()
    db.executemany("REPLACE INTO pins VALUES (?, ?, ?)", ((bytes.fromhex(blob), session, now) for blob in blobs))
