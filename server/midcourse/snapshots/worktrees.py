"""Opens a checkpoint as a `git worktree` of the private repository, and removes it again."""

import fcntl
import os
import shutil
import stat
import tempfile
from pathlib import Path

from midcourse.core.errors import Refused
from midcourse.snapshots import disk
from midcourse.snapshots.catalog import has_blob
from midcourse.snapshots.checkout import Checkout
from midcourse.snapshots.gitcmd import NO_USER_CONFIG, Git, GitFailed, git_mode, join_paths, quote
from midcourse.snapshots.listing import IGNORED, Tree, files, marked, split
from midcourse.snapshots.memory import giving_back
from midcourse.snapshots.series import state_at
from midcourse.snapshots.store import LINKS_FILE, Store
from midcourse.workspace.removal import remove_tree

# Ignored folders that a project reads from. Build output is not shared: two builds would write over each other.
_DEPENDENCIES = frozenset({"node_modules", ".venv", "venv", "vendor", "deps", "Pods", ".bundle", "bower_components"})


@giving_back()
def open_worktree(store: Store, checkpoint: str, path: Path, *, link_ignored: bool) -> None:
    """Check the checkpoint out at `path`. `link_ignored` links the workspace's dependency folders into it."""
    path = path.resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise Refused(f"{path} already exists. Choose a new or empty folder.")
    with store.catalog.locked():
        state = state_at(store.catalog, checkpoint)
        links = _dependencies(store, state) if link_ignored else []
        store.repository.create()
        try:
            with store.catalog.locked("worktrees", fcntl.LOCK_EX):
                commit = _commit(store, state, checkpoint, links)
                store.repository.git.run("worktree", "add", "--force", "--detach", "--no-checkout", str(path), commit)
            Git(path, NO_USER_CONFIG).run("read-tree", "--reset", "-u", "HEAD")
            _complete(state, path)
            if checkout := Checkout.at(path):
                (checkout.git_dir / LINKS_FILE).write_bytes(join_paths(links))
        except (OSError, GitFailed) as error:
            remove_worktree(store, path)
            raise Refused(f"The checkpoint could not be opened at {path}: {error}") from error


def remove_worktree(store: Store, path: Path) -> None:
    """Remove a worktree of this store, finished or not. Anything else is refused."""
    path = path.resolve()
    with store.catalog.locked("worktrees", fcntl.LOCK_EX):
        pointers = store.repository.path.glob("worktrees/*/gitdir")
        records = [each.parent for each in pointers if each.read_bytes().rstrip(b"\n") == bytes(path / ".git")]
        if path.exists():
            if not records and not _points_into(path, store.repository.path) and any(path.iterdir()):
                raise Refused(f"{path} is not a worktree that Midcourse opened, so it was left alone.")
            remove_tree(path)
        for record in records:
            shutil.rmtree(record)


def _points_into(worktree: Path, repository: Path) -> bool:
    pointer = disk.read(str(worktree / ".git"), limit=8192)
    return pointer is not None and pointer.data.startswith(b"gitdir: " + bytes(repository.resolve()) + b"/")


def _commit(store: Store, state: Tree, checkpoint: str, links: list[str]) -> str:
    """Write the checkpoint into the private repository, as a commit that no ref keeps alive."""
    with tempfile.TemporaryFile(dir=store.repository.path) as stream:
        text = f"Checkpoint {checkpoint}\n"
        stream.write(b"commit refs/checkpoint\nmark :1\ncommitter Midcourse <midcourse@localhost> now\n")
        stream.write(f"data {len(text)}\n{text}".encode())
        for path, version in files(state):
            with store.catalog.reading() as db:
                is_ours = has_blob(db, bytes.fromhex(version.blob))
            stream.write(f"M {git_mode(version):o} {'inline' if is_ours else version.blob} {quote(path)}\n".encode())
            if is_ours:
                data = store.read(version)
                stream.writelines((b"data %d\n" % len(data), data, b"\n"))
        for path in links:  # committed, so that `git status` in the worktree starts out clean
            target = bytes(store.root / path)
            stream.write(f"M 120000 inline {quote(path)}\ndata {len(target)}\n".encode() + target + b"\n")
        stream.write(b"\nget-mark :1\nreset refs/checkpoint\n\n")
        stream.seek(0)
        options = ("-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1")
        output = store.repository.git.run(*options, "fast-import", "--quiet", "--date-format=now", feed=stream)
    return output.decode().strip()


def _complete(state: Tree, worktree: Path) -> None:
    """Add what git does not keep: empty folders and exact permissions."""
    for folder in state:
        (worktree / folder).mkdir(parents=True, exist_ok=True)
    for path, version in files(state):
        if stat.S_ISREG(version.mode) and os.lstat(f"{worktree}/{path}").st_mode != version.mode:
            os.chmod(worktree / path, stat.S_IMODE(version.mode))


def _dependencies(store: Store, state: Tree) -> list[str]:
    links = [
        path
        for path in marked(state, IGNORED)
        if split(path)[1] in _DEPENDENCIES or os.path.exists(store.root / path / "pyvenv.cfg")
    ]
    return links + store.linked_folders()  # the workspace may itself be a worktree
