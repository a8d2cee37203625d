"""Brings the store back under its quota, dropping first what was needed longest ago."""

import contextlib
import fcntl
import json
import math
import shutil
from collections.abc import Iterator
from pathlib import Path

from midcourse.core.errors import Refused
from midcourse.snapshots.catalog import Catalog
from midcourse.snapshots.listing import files
from midcourse.snapshots.repository import Repository
from midcourse.snapshots.series import is_live, state_at

_NEVER = -math.inf


def prune(catalog: Catalog, repository: Repository, target: int, keep_since: float) -> bool:
    """Aim for `target` bytes. False if the store is in use just now.

    The present state of every open store stays, as does an unsettled undo's content and all pinned since `keep_since`.
    """
    with contextlib.suppress(BlockingIOError), catalog.locked(kind=fcntl.LOCK_EX | fcntl.LOCK_NB):
        _remove_leftovers(repository)
        needed = _last_needed(catalog)
        with catalog.reading() as db:
            sizes: dict[bytes, int] = dict(db.execute("SELECT id, length(data) FROM blobs"))
        weights = [(needed.get(blob, _NEVER), size) for blob, size in sizes.items()]
        # A worktree's commit lives among git's objects, and is not listed anywhere else.
        objects = [] if any(repository.path.glob("worktrees/*")) else list(_git_objects(repository, needed, sizes))
        weights += [(at, size) for at, size, _ in objects]
        excess, cutoff = catalog.size() + repository.own_pack_bytes() - target, _NEVER
        for at, size in sorted(weights):
            if at >= keep_since or excess <= 0:
                break
            excess, cutoff = excess - size, at if size else cutoff
        with catalog.writing() as db:
            old = [(blob,) for blob in sizes if needed.get(blob, _NEVER) <= cutoff]
            db.executemany("DELETE FROM blobs WHERE id = ?", old)
            db.execute("DELETE FROM pins WHERE at <= ?", (cutoff,))
            db.execute("DELETE FROM series WHERE base NOT IN (SELECT id FROM blobs)")
            db.execute("DELETE FROM patches WHERE series NOT IN (SELECT id FROM series)")
        with catalog.reading() as db:
            db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(PASSIVE);")
        for path in (path for at, _, paths in objects if at <= cutoff for path in paths):
            path.unlink(missing_ok=True)
        return True
    return False


def sweep(catalog: Catalog, repository: Repository) -> None:
    """Remove what killed servers left behind, unless the store is in use."""
    with contextlib.suppress(BlockingIOError), catalog.locked(kind=fcntl.LOCK_EX | fcntl.LOCK_NB):
        _remove_leftovers(repository)
        for lock in catalog.folder.glob("series-*.lock"):
            is_live(catalog, lock.stem.removeprefix("series-"))


def _remove_leftovers(repository: Repository) -> None:
    for pattern in ("tmp_*", "fast_import_crash_*", "objects/pack/tmp_*"):
        for path in repository.path.glob(pattern):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)


def _last_needed(catalog: Catalog) -> dict[bytes, float]:
    """Content that a capture replaced was pinned then, so of each series only the latest state is left to count."""
    with catalog.reading() as db:
        needed: dict[bytes, float] = dict(db.execute("SELECT blob, max(at) FROM pins GROUP BY blob"))
        series = db.execute(
            "SELECT id, base, at, (SELECT count(*) FROM patches WHERE series = series.id) FROM series"
        ).fetchall()
        intents = db.execute("SELECT changes FROM intents").fetchall()
    for name, base, at, patches in series:
        at = math.inf if is_live(catalog, name) else at
        with contextlib.suppress(Refused):
            state = state_at(catalog, f"{name}-{patches}")
            for blob in (base, *(bytes.fromhex(version.blob) for _, version in files(state))):
                needed[blob] = max(at, needed.get(blob, _NEVER))
    for (changes,) in intents:
        for _, *sides in json.loads(changes):
            needed.update((bytes.fromhex(side[0]), math.inf) for side in sides if side)
    return needed


def _git_objects(
    repository: Repository, needed: dict[bytes, float], in_catalog: dict[bytes, int]
) -> Iterator[tuple[float, int, list[Path]]]:
    """Each pack and loose object: when it was last needed, the space that it alone takes, and its files.

    A blob counts for one holder only, so the packs that the user's `git gc` has replaced come out as never needed.
    """
    unplaced = {blob: at for blob, at in needed.items() if blob not in in_catalog}
    packs = [(pack.stat(), pack) for pack in repository.objects.glob("pack/*.pack")]
    for status, pack in sorted(packs, key=lambda item: (item[0].st_nlink == 1, -item[0].st_mtime)):
        paths = [pack.with_suffix(suffix) for suffix in (".idx", ".rev", ".pack")]
        at = _NEVER
        with contextlib.suppress(FileNotFoundError), paths[0].open("rb") as index:
            with repository.git.start("show-index", stdin=index) as listing:
                for line in listing.stdout or ():
                    at = max(at, unplaced.pop(bytes.fromhex(line.split()[1].decode()), _NEVER))
            at = math.inf if listing.returncode else at
        yield at, status.st_size if status.st_nlink == 1 else 0, paths
    for loose in repository.objects.glob("??/" + "[0-9a-f]" * 38):
        yield unplaced.get(bytes.fromhex(loose.parent.name + loose.name), _NEVER), 0, [loose]
