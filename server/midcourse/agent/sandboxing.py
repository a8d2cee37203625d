"""What an agent's sandboxed commands may touch, which follows from what its snapshots cover."""

from functools import lru_cache
from pathlib import Path

from midcourse.agent.worker import Worker
from midcourse.snapshots.checkout import Checkout
from midcourse.snapshots.store import Coverage
from midcourse.workspace.sandbox.places import OUR_CONFIGURATION
from midcourse.workspace.sandbox.policy import SandboxPolicy


def sandbox_policy(worker: Worker) -> SandboxPolicy:
    cover, services = worker.place.cover, worker.services
    return _policy(cover.roots, cover.coverage, services.folders.private, services.workspace.files.roots)


@lru_cache(16)
def _policy(
    roots: tuple[Path, ...], coverage: Coverage, private: tuple[Path, ...], workspace: tuple[Path, ...]
) -> SandboxPolicy:
    return SandboxPolicy(
        roots=roots,
        uncovered=tuple(roots[0] / name for name in (*coverage.ignored_dirs, *coverage.oversized, *coverage.git_dirs)),
        protected=tuple(root / name for root in roots for name in OUR_CONFIGURATION),
        hidden=private,
        readable=tuple(each for each in (*workspace, *_repository(roots[0], private)) if each not in roots),
    )


def _repository(root: Path, private: tuple[Path, ...]) -> list[Path]:
    """The parts of its repository that lie outside `root`, where the sandbox would otherwise cover them up.

    A `.git` file can point anywhere, so it never uncovers our own folders, except for a worktree that we made.
    """
    checkout = Checkout.around(root)
    parts = [checkout.root, checkout.objects.parent] if checkout else []
    if any(root.is_relative_to(folder) for folder in private):
        return parts[1:]
    outside = [part for part in parts if not any(part.is_relative_to(folder) for folder in (root, *private))]
    return [part for part in outside if Path("/tmp").resolve() in part.parents and not Path.home().is_relative_to(part)]
