"""A git working tree of the user's, which is only ever read."""

import os
from dataclasses import dataclass
from pathlib import Path

from midcourse.snapshots.gitcmd import Git, join_paths, split_paths
from midcourse.snapshots.listing import parents, split, stamp

_MOST_PATHSPECS = 100  # git tries each on every entry of the index
_POINTER_BYTES = 8192


@dataclass(frozen=True, slots=True)
class Checkout:
    root: Path
    git_dir: Path

    @staticmethod
    def at(root: Path) -> "Checkout | None":
        try:
            git_dir = _follow(root / ".git", "gitdir: ") or root / ".git"
            return Checkout(root, git_dir.resolve()) if (git_dir / "HEAD").is_file() else None
        except (OSError, ValueError, RuntimeError):  # the last is a symlink loop
            return None

    @staticmethod
    def around(path: Path) -> "Checkout | None":
        return next(filter(None, map(Checkout.at, (path, *path.parents))), None)

    @property
    def git(self) -> Git:
        return Git(self.root, {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root)})

    @property
    def common_dir(self) -> Path:
        """What linked worktrees share."""
        return (_follow(self.git_dir / "commondir") or self.git_dir).resolve()

    @property
    def objects(self) -> Path:
        return self.common_dir / "objects"

    def index_stamp(self) -> int:
        try:
            return stamp(os.stat(f"{self.git_dir}/index"))
        except OSError:
            return 0

    def prefix(self, inside: Path) -> str:
        return "" if inside == self.root else f"{inside.relative_to(self.root).as_posix()}/"

    def ignores(self, inside: Path) -> bool:
        return inside != self.root and bool(ignored_by(self.git, [self.prefix(inside)[:-1]]))


def ignored_by(git: Git, paths: list[str]) -> set[str]:
    """Those that an ignore rule matches, tracked or not."""
    # "./" keeps a name that starts with a colon from being read as a pattern.
    feed = join_paths(f"./{path}" for path in paths)
    return {
        path[2:] for path in split_paths(git.run("check-ignore", "-z", "--stdin", "--no-index", feed=feed, ok=(0, 1)))
    }


def tracked_by(git: Git, paths: list[str]) -> set[str]:
    """Those that are in the index, or hold something that is."""
    wanted = paths if len(paths) <= _MOST_PATHSPECS else ()
    names = split_paths(git.having(GIT_LITERAL_PATHSPECS="1").run("ls-files", "-z", "--", *wanted))
    folders = {parent for folder in {split(name)[0] for name in names} for parent in parents(folder)}
    return folders.intersection(paths) | set(paths).intersection(names)


def _follow(pointer: Path, label: str = "") -> Path | None:
    """The folder that a file of git's names, relative to that file."""
    if not pointer.is_file():
        return None
    with pointer.open("rb") as file:
        text = os.fsdecode(file.read(_POINTER_BYTES)).rstrip("\r\n")
    return pointer.parent / text.removeprefix(label) if text.startswith(label) else None
