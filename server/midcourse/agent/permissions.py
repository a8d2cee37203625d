"""What runs without asking, and the asking. What undo covers just runs; what it cannot reach is confirmed first."""

from dataclasses import dataclass
from pathlib import Path

from midcourse.agent.worker import GateShut, Worker
from midcourse.core.errors import Refused
from midcourse.core.events import Asked, Decided
from midcourse.core.view import Approval, ApprovalKind
from midcourse.tools.shell import BashArgs
from midcourse.workspace.commands.reading import matches_prefix, read_command
from midcourse.workspace.sandbox.places import OUR_CONFIGURATION
from midcourse.workspace.sandbox.support import sandbox_problem


class Denied(Refused):
    pass


@dataclass(frozen=True)
class Grant:
    """How a command may run."""

    sandboxed: bool
    irreversible: bool = False
    beyond_undo: str | None = None


async def confirm(
    worker: Worker,
    kind: ApprovalKind,
    title: str,
    detail: str,
    *,
    items: tuple[str, ...] = (),
    prefix: str | None = None,
) -> None:
    """Return once the user allows it. A steer withdraws the question; after one to its parent, an agent asks again."""
    recorder, state, agent = worker.recorder, worker.state, worker.agent

    def parent_is_steered() -> bool:
        return agent.parent is not None and agent.parent.gate.shut

    while True:
        await recorder.until(lambda: agent.gate.unread or not parent_is_steered())
        if agent.gate.unread:
            raise GateShut
        key = f"q{state.applied}"
        recorder.record(Asked(Approval(key, kind, title, worker.services.masked(detail), agent.id, items, prefix)))
        try:
            with worker.doing("Waiting for your answer"):
                await recorder.until(lambda: key in state.verdicts or agent.gate.unread or parent_is_steered())  # noqa: B023
        finally:
            if key not in state.verdicts:
                recorder.note(Decided(key, "withdrawn"))
        if state.verdicts[key] == "denied":
            raise Denied("The user did not allow this, so it was not done. Do not try to get around that.")
        if state.verdicts[key] == "allowed":
            return


async def permit_read(worker: Worker, path: Path) -> None:
    services = worker.services
    inside = worker.place.files.contains(path) and not _is_private(worker, path)
    if services.options.permissions != "auto" and not inside and not path.is_relative_to(services.folders.worktrees):
        await confirm(worker, "path", "Read outside the workspace?", str(path))


async def permit_write(worker: Worker, path: Path, diff: str) -> None:
    files, mode = worker.place.files, worker.services.options.permissions
    if mode == "auto":
        return
    if not worker.place.covers(path):
        question = "Write outside the workspace? Undo does not reach it."
    elif ".git" in (part.lower() for part in Path(files.name(path)).parts):
        question = "Write inside .git?"
    elif path.name.lower() in OUR_CONFIGURATION or _is_private(worker, path):
        question = "Change Midcourse's own configuration?"
    elif mode == "ask":
        question = "Change this file?"
    else:
        return
    await confirm(worker, "path", question, f"{files.name(path)}\n{diff}")


async def permit_command(worker: Worker, args: BashArgs) -> Grant:
    services, command = worker.services, args.command
    reading = read_command(command, worker.place.files.root)
    if not worker.agent.writes and not (reading.read_only and not args.unsandboxed and not args.irreversible):
        raise Refused("You may only read. Use a plainly read-only command, or report what should be run.")
    mode = services.options.permissions
    if args.irreversible or reading.irreversible:
        why = reading.irreversible or "the agent marked it irreversible"
        if mode != "auto" and worker.confirmed.pop(command.strip(), None) != worker.agent.gate.accepted:
            await confirm(worker, "irreversible", f"Run this? It cannot be undone: {why}.", command)
        return Grant(sandboxed=False, irreversible=True, beyond_undo=why)
    outside = None if reading.read_only else "what it did outside the workspace's files"
    if mode == "auto":
        return Grant(sandboxed=False, beyond_undo=outside)
    problem = await sandbox_problem()
    if reading.read_only and not args.unsandboxed:
        return Grant(sandboxed=problem is None)
    if problem or args.unsandboxed:
        if not any(matches_prefix(command, prefix) for prefix in services.allowed_prefixes()):
            title = "Run this? There is no sandbox here (see `midcourse doctor`)." if problem else None
            await confirm(worker, "command", title or "Run this outside the sandbox?", command, prefix=reading.prefix)
        return Grant(sandboxed=False, beyond_undo=outside)
    coverage = worker.place.cover.coverage
    if not coverage.complete:
        await confirm(worker, "command", f"Run this? It cannot be undone. {coverage.problem}", command)
        return Grant(sandboxed=True, beyond_undo="its changes, as the folder has no snapshots")
    if mode == "ask":
        await confirm(worker, "command", "Run this in the sandbox?", command)
    return Grant(sandboxed=True)


def _is_private(worker: Worker, path: Path) -> bool:
    """Whether it is our state or settings. A worktree lies inside the state folder, but is the agent's own."""
    root = worker.place.files.root
    in_own_root = path.is_relative_to(root)
    return any(
        path.is_relative_to(folder) and not (in_own_root and root.is_relative_to(folder))
        for folder in worker.services.folders.private
    )
