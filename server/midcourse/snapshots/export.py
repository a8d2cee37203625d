"""Hands a checkpoint to git's own tools: as an entry in the user's stash list, or as a worktree."""

import contextlib
import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Set
from pathlib import Path

from midcourse.core.changes import Version
from midcourse.core.errors import Refused
from midcourse.snapshots import disk
from midcourse.snapshots.catalog import has_blob
from midcourse.snapshots.checkout import Checkout, ignored_by
from midcourse.snapshots.gitcmd import NO_USER_CONFIG, Git, GitFailed, join_paths, quote, split_paths
from midcourse.snapshots.index import GITLINK, Staged, staged
from midcourse.snapshots.listing import GIT, HOLES, IGNORED, Tree, blob_id, files, marked, parents, split, stamp
from midcourse.snapshots.memory import giving_back
from midcourse.snapshots.series import state_at
from midcourse.snapshots.store import LINKS_FILE, Store
from midcourse.workspace.removal import remove_tree

# Ignored folders that a project reads from. Build output is not shared: two builds would write over each other.
_DEPENDENCIES = frozenset({"node_modules", ".venv", "venv", "vendor", "deps", "Pods", ".bundle", "bower_components"})
_FILE_SYSTEM = ("core.fileMode", "core.symlinks")


@giving_back()
def stash(store: Store, checkpoint: str, message: str) -> str:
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


def _git_mode(version: Version) -> int:
    return stat.S_IFLNK if stat.S_ISLNK(version.mode) else 0o100755 if version.mode & stat.S_IXUSR else 0o100644


def _commit(store: Store, state: Tree, checkpoint: str, links: list[str]) -> str:
    """Write the checkpoint into the private repository, as a commit that no ref keeps alive."""
    with tempfile.TemporaryFile(dir=store.repository.path) as stream:
        text = f"Checkpoint {checkpoint}\n"
        stream.write(b"commit refs/checkpoint\nmark :1\ncommitter Midcourse <midcourse@localhost> now\n")
        stream.write(f"data {len(text)}\n{text}".encode())
        for path, version in files(state):
            with store.catalog.reading() as db:
                is_ours = has_blob(db, bytes.fromhex(version.blob))
            stream.write(f"M {_git_mode(version):o} {'inline' if is_ours else version.blob} {quote(path)}\n".encode())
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
        mode, (old_mode, old_blob) = _git_mode(version), committed.get(path, (0, ""))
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
