"""Adds a checkpoint to the user's stash list, in the layout that `git stash` makes."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Set
from pathlib import Path

from midcourse.core.changes import Version
from midcourse.core.errors import Refused
from midcourse.snapshots import disk
from midcourse.snapshots.checkout import Checkout, ignored_by
from midcourse.snapshots.gitcmd import Git, git_mode, join_paths, split_paths
from midcourse.snapshots.index import GITLINK, Staged, staged
from midcourse.snapshots.listing import GIT, HOLES, Tree, blob_id, files, marked, parents, split, stamp
from midcourse.snapshots.memory import giving_back
from midcourse.snapshots.series import state_at
from midcourse.snapshots.store import Store

_FILE_SYSTEM = ("core.fileMode", "core.symlinks")


@giving_back()
def add_to_stash(store: Store, checkpoint: str, message: str) -> str:
    """Add the checkpoint to the user's stash list, as a change from their HEAD, and return the entry's commit id."""
    checkout = Checkout.around(store.root)
    if not checkout:
        raise Refused("This folder is not in a git repository, so it has no stash. Open the checkpoint as a worktree.")
    git = _without_filters(checkout.git)
    head = git.line("rev-parse", "--quiet", "--verify", "HEAD^{commit}", ok=(0, 1))
    if not head:
        raise Refused("A stash entry needs a commit to stand on. Commit first, or open the checkpoint as a worktree.")
    message = " ".join(message.replace("\0", " ").split()) or f"Midcourse checkpoint {checkpoint}"
    with store.catalog.locked(), tempfile.TemporaryDirectory(prefix="tmp_", dir=store.repository.path) as scratch:
        tree = _stash_tree(store, state_at(store.catalog, checkpoint), checkout, git, head, Path(scratch))
    commit = ("commit-tree", "--no-gpg-sign", "-p", head)
    index = git.line(*commit, "-m", f"index of {message}", f"{head}^{{tree}}")
    entry = git.line(*commit, "-p", index, "-m", message, tree)
    git.run("update-ref", "--create-reflog", "-m", message, "refs/stash", entry)
    return entry


def _without_filters(git: Git) -> Git:
    keys = split_paths(git.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=(0, 1)))
    settings = {key: "false" if key.endswith(".required") else "" for key in keys}
    settings |= {"core.splitIndex": "false", "core.sparseCheckout": "false", "core.safecrlf": "false"}
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return git.having(**env)


def _stash_tree(store: Store, state: Tree, checkout: Checkout, git: Git, head: str, scratch: Path) -> str:
    """HEAD's tree with the checkpoint laid over it, leaving out ignored files and nested repositories."""
    prefix = checkout.prefix(store.root)
    committed = {}
    for line in split_paths(git.run("ls-tree", "-r", "-z", head)):
        details, _, path = line.partition("\t")
        if path.startswith(prefix):
            committed[path] = (int(details.split()[0], 8), details.split()[2])
    beyond = {prefix + path for path in marked(state, *HOLES)}
    beyond |= {prefix + split(path)[0][:-1] for path in marked(state, GIT) if "/" in path}
    beyond |= {path for path, (mode, _) in committed.items() if mode == GITLINK}
    saved = {prefix + path: version for path, version in files(state) if beyond.isdisjoint(parents(prefix + path))}
    index = {os.fsdecode(entry.path): entry for entry in staged(checkout)}
    sparse = {path for path, entry in index.items() if entry.sparse}
    removed = [path for path in committed.keys() - saved.keys() - sparse if beyond.isdisjoint((path, *parents(path)))]
    ignored = _ignored(store, checkout, saved, committed.keys() | index.keys(), scratch / "rules")
    has_modes, has_links = (git.line("config", "--bool", "--default=true", key) == "true" for key in _FILE_SYSTEM)

    entries, rewritten = [f"0 {'0' * len(head)}\t{path}" for path in removed], []
    for path, version in saved.items():
        mode, (old_mode, old_blob) = git_mode(version), committed.get(path, (0, ""))
        # Where the file system keeps no modes or symlinks, git goes by what was committed.
        if stat.S_ISREG(mode) and stat.S_ISLNK(old_mode) and not has_links:
            mode = old_mode
        elif stat.S_ISREG(mode) and not has_modes:
            mode = old_mode if stat.S_ISREG(old_mode) else 0o100644
        if path in ignored or (old_mode, old_blob) == (mode, version.blob):
            continue
        if path in index and _is_made_of(index[path], version, checkout, store):
            entries.append(f"{mode:o} {index[path].blob.hex()}\t{path}")
        else:
            disk.write(scratch / "files", path, disk.Content(store.read(version), version.mode), ".midcourse.tmp")
            rewritten.append(path)

    (scratch / "files").mkdir(exist_ok=True)
    git = Git(scratch / "files", git.env).having(GIT_INDEX_FILE=f"{scratch}/index", GIT_WORK_TREE=f"{scratch}/files")
    git.run("read-tree", head)
    git.run("update-index", "-z", "--index-info", feed=join_paths(entries))
    git.run("update-index", "--add", "--replace", "-z", "--stdin", feed=join_paths(rewritten))
    return git.line("write-tree", "--missing-ok")


def _is_made_of(entry: Staged, version: Version, checkout: Checkout, store: Store) -> bool:
    """An untouched file under LFS or another filter keeps the blob that the filter once made of it."""
    path = os.fsdecode(entry.path)
    with contextlib.suppress(OSError):
        if entry.stamp == stamp(os.lstat(checkout.root / path)):
            content = disk.read_inside(checkout.root, path, limit=store.limits.covered_file_bytes)
            return content is not None and blob_id(content.data).hex() == version.blob
    return False


def _ignored(store: Store, checkout: Checkout, saved: dict[str, Version], tracked: Set[str], scratch: Path) -> set[str]:
    """The untracked files that today's rules ignore, or that the checkpoint's own rules did."""
    new = list(saved.keys() - tracked)
    scratch.mkdir()
    for path, version in saved.items():
        if split(path)[1] == ".gitignore" and stat.S_ISREG(version.mode):
            disk.write(scratch, path, disk.Content(store.read(version), version.mode), ".midcourse.tmp")
    then = Git(scratch, checkout.git.env).having(GIT_WORK_TREE=str(scratch))
    reachable = [path for path in new if not any(os.path.islink(checkout.root / each) for each in parents(path))]
    return ignored_by(then, new) | ignored_by(checkout.git, reachable)
