"""Which folders, and which larger files, the user's ignore rules leave out."""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from midcourse.snapshots import disk
from midcourse.snapshots.checkout import Checkout, ignored_by, tracked_by
from midcourse.snapshots.gitcmd import Git, GitFailed
from midcourse.snapshots.listing import parents
from midcourse.snapshots.repository import Repository

# Left out even where no rule says so, unless git tracks something inside.
_GENERATED = frozenset({"node_modules", "__pycache__", ".venv", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox"})


class Ignoring:
    def __init__(self, root: Path, repository: Repository) -> None:
        self._root = root
        self._plain = Git(root, {**repository.git.env, "GIT_WORK_TREE": str(root)})
        self.checkout = Checkout.around(root)
        self.kept: set[str] = set()  # folders that are covered whatever the rules say
        self._indexes: dict[Checkout, int] = {}  # those that were asked, as they then were

    def disown_outer_checkout(self) -> None:
        """A repository that ignores the workspace itself, as one of dotfiles may, has no say inside it."""
        with contextlib.suppress(GitFailed):
            if self.checkout and self.checkout.ignores(self._root):
                self.checkout = None

    def folders(self, paths: list[str]) -> set[str]:
        paths = [path for path in paths if f"{path}/" not in self.kept]
        evident = {path for path in paths if os.path.basename(path) in _GENERATED or self._ignores_itself(path)}
        ignored = evident | self._ask([path for path in paths if path not in evident], self._matching)
        return ignored - self.tracked(ignored)

    def files(self, paths: list[str]) -> set[str]:
        ignored = self._ask(paths, self._matching)
        return ignored - self.tracked(ignored)

    def tracked(self, paths: Iterable[str]) -> set[str]:
        """Those that git tracks, or tracks something in. No rule applies to them."""
        return self._ask(paths, self._in_index)

    def restaged(self) -> bool:
        """Whether `tracked` may answer differently now."""
        before, self._indexes = self._indexes, {each: each.index_stamp() for each in self._indexes}
        return before != self._indexes

    def _ask(self, paths: Iterable[str], question: Callable[[str, list[str]], set[str]]) -> set[str]:
        """Each path is a matter for the innermost repository around it."""
        groups: dict[str, list[str]] = {}
        for path in paths:
            nested = (f"{top}/" for top in reversed(parents(path)) if os.path.lexists(f"{self._root}/{top}/.git"))
            top = next(nested, "")
            groups.setdefault(top, []).append(path.removeprefix(top))
        return {top + path for top, group in groups.items() for path in question(top, group)}

    def _checkout_of(self, top: str) -> Checkout | None:
        return Checkout.at(self._root / top) if top else self.checkout

    def _in_index(self, top: str, paths: list[str]) -> set[str]:
        if checkout := self._checkout_of(top):
            self._indexes.setdefault(checkout, checkout.index_stamp())
            with contextlib.suppress(GitFailed):
                return tracked_by(Git(self._root / top, checkout.git.env), paths)
        return set()

    def _matching(self, top: str, paths: list[str]) -> set[str]:
        if checkout := self._checkout_of(top):
            with contextlib.suppress(GitFailed):
                return ignored_by(Git(self._root / top, checkout.git.env), paths)
        folders = {"", *(parent for path in paths for parent in parents(top + path))}
        if any(os.path.exists(f"{self._root}/{folder}/.gitignore") for folder in folders):
            with contextlib.suppress(GitFailed):
                return ignored_by(Git(self._root / top, self._plain.env), paths)
        return set()

    def _ignores_itself(self, path: str) -> bool:
        """Virtual environments and build tools drop a `.gitignore` of just `*` into their folder."""
        try:
            content = disk.read(f"{self._root}/{path}/.gitignore", limit=1024)
        except OSError:
            return False
        lines = content.data.splitlines() if content else []
        return [line for line in lines if line.strip() and not line.startswith(b"#")] == [b"*"]
