"""Sub-agents: the same loop with a context of its own. One that writes works in a worktree, and is merged back."""

from contextlib import suppress
from pathlib import Path

import anyio

from midcourse.agent.command import ForegroundCommand
from midcourse.agent.control_tools import DELEGATE
from midcourse.agent.place import Place
from midcourse.agent.recorder import AGENT
from midcourse.agent.undo import land, unsaved_bytes
from midcourse.agent.worker import Worker
from midcourse.core import wording
from midcourse.core.changes import FileChange, net_changes
from midcourse.core.conversation import Call, clip
from midcourse.core.errors import Refused
from midcourse.core.events import Delegated, Noticed, Shown, StepCaptured
from midcourse.core.view import StepState
from midcourse.snapshots.cover import Cover
from midcourse.snapshots.diffs import unified
from midcourse.snapshots.undo import plan_merge
from midcourse.snapshots.worktrees import open_worktree, remove_worktree
from midcourse.tools.base import ToolResult
from midcourse.workspace.buffers import NoBuffers
from midcourse.workspace.files import Files
from midcourse.workspace.removal import remove_tree

KEPT_MARK = ".kept"
"""The suffix of a file beside a worktree that a conflict has kept."""
REPORT_CHARS = 16_000


async def delegate(worker: Worker, call: Call) -> None:
    args, services = DELEGATE.parse(call.input), worker.services
    if not services.options.max_agents:
        raise Refused("The user has turned sub-agents off. Do the work yourself.")
    await worker.pass_gate(with_snapshots=not args.read_only)
    if not args.read_only and not worker.place.cover.coverage.complete:
        raise Refused("This folder has no snapshots to make a worktree from. Use read_only, or do the work yourself.")
    agent_id = str(len(worker.state.agents))
    worktree = None if args.read_only else services.folders.worktrees / agent_id
    step_id = worker.start_step(call, f"Agent {agent_id}: {args.task}")
    worker.recorder.note(
        Delegated(agent_id, step_id, args.task, not args.read_only, str(worktree) if worktree else None)
    )
    if reminder := wording.directives_reminder(worker.state, worker.agent):
        worker.recorder.note(Noticed(agent_id, reminder))
    child = services.workers[agent_id] = Worker(services, worker.state.agents[agent_id], worker.place, worker)
    delegation = Delegation(worker, child, call, step_id, worktree)
    worker.foreground.append(delegation)
    worker.tasks.start_soon(delegation.follow)


class Delegation:
    def __init__(self, parent: Worker, child: Worker, call: Call, step_id: str, worktree: Path | None) -> None:
        self.call, self.step_id = call, step_id
        self.result: ToolResult | None = None
        self._parent, self._child, self._worktree = parent, child, worktree
        self._start: str | None = None
        self._has_turn = self._stopped = self._keep = False

    @property
    def irreversible(self) -> bool:
        return self._child.committed

    @property
    def can_be_left(self) -> bool:
        parent = self._parent.agent
        commands = [work for work in self._child.foreground if isinstance(work, ForegroundCommand)]
        return not self.irreversible and (
            all(each.still for each in commands) if parent.gate.unread else parent.is_wanted
        )

    def progress(self) -> str:
        agent = self._child.agent
        standing = "stands still until you acknowledge" if self._parent.agent.gate.shut else "is still working"
        return (
            f"Agent {agent.id} (step {self.step_id}) {standing}, after {len(agent.steps)} steps. "
            'acknowledge waits for it, passes a correction on with `tell`, or ends it with running: "stop".'
        )

    def stop(self, why: str) -> None:
        self._stopped = True
        self._child.stop()

    async def follow(self) -> None:
        from midcourse.agent.loop import run  # The loop calls this module, and a sub-agent runs the loop.

        name = f"Agent {self._child.agent.id} (step {self.step_id})"
        result = ToolResult(f"{name} was stopped, and none of its changes were merged.", is_error=True)
        state: StepState | None = "stopped"
        try:
            outcome = await run(self._child, self._prepare)
            if outcome == "failed":
                self._keep = bool(self._steps_changes())
                kept = f" Nothing was merged; its work so far is in {self._worktree}." if self._keep else ""
                result, state = ToolResult(f"{name} failed: {self._last_words('error')}{kept}", is_error=True), None
            elif outcome == "done" and (merged := await self._merge()) is not None:
                report = clip(self._last_words("reply"), REPORT_CHARS)
                result, state = ToolResult(f"{name} finished. {merged}\nIts report:\n{report}", self._keep), None
        except Refused as refusal:
            self._keep = True
            result, state = ToolResult(f"{name} was not merged: {refusal} Its work is in {self._worktree}.", True), None
        finally:
            with anyio.CancelScope(shield=True):
                await self._clean_up()
            if state == "stopped" and self._steps_changes():
                node = self._child.agent.node
                saved = f"Agent {self._child.agent.id}'s changes were not merged. See the diff of {node}."
                self._parent.recorder.note(Shown("notice", saved))
            self.result = result
            self._parent.recorder.note(self._parent.step_ended(self.step_id, result, state=state, shown=result.text))

    async def _prepare(self) -> None:
        parent, services = self._parent, self._parent.services

        def has_room() -> bool:
            siblings = [work for work in parent.foreground if isinstance(work, Delegation)]
            return sum(each._has_turn and not each._child.ended for each in siblings) < services.options.max_agents

        await parent.recorder.until(has_room)
        self._has_turn = True
        if (worktree := self._worktree) is None:
            return
        with anyio.CancelScope(shield=True):
            checkpoint = (await parent.place.capture()).checkpoint
            if checkpoint is None:
                raise Refused("The workspace could not be captured for a worktree.")
            await anyio.to_thread.run_sync(
                lambda: open_worktree(parent.place.store, Cover.of_first_root(checkpoint), worktree, link_ignored=True)
            )
            place = self._child.place = Place(
                Files(worktree, NoBuffers()), services.new_cover([worktree]), parent.recorder
            )
            await place.open()
            self._start = (await place.capture()).checkpoint

    async def _merge(self) -> str | None:
        """What happened to its changes, or None if it was stopped first. A merge passes the parent's gate."""
        parent, workspace, own, start = self._parent, self._parent.place, self._child.place, self._start
        if start is None:
            return ""
        changes = await own.in_order(lambda: own.store.changes_since(start))
        captured = {change.path for change in changes}
        # File tools also write in ignored folders, which no capture sees.
        changes += tuple(
            each
            for each in self._steps_changes()
            if each.path not in captured and (own.files.root / each.path).is_file() and not each.before
        )
        while changes:
            await parent.recorder.until(lambda: parent.may_start or self._stopped)
            if self._stopped:
                return None
            with workspace.occupied():
                plan = await workspace.in_order(
                    lambda: plan_merge(workspace.store, changes, lambda name: unsaved_bytes(workspace.files, name))
                )
                if plan.conflicts:
                    self._keep = True
                    return self._conflict(changes, [each.path for each in plan.conflicts])
                if parent.agent.may_act and not parent.stopping:
                    await land(
                        parent.services,
                        plan.changes,
                        self.step_id,
                        [StepCaptured(self.step_id, None, plan.changes)],
                        AGENT,
                    )
                    workspace.checkpoint_soon(parent.services.tasks, self.step_id)
                    return f"Merged its changes to {wording.paths([change.path for change in plan.changes])}."
        return "It changed no files."

    def _steps_changes(self) -> list[FileChange]:
        steps = self._parent.state.ledger.steps
        return net_changes(change for step_id in self._child.agent.steps for change in steps[step_id].changes)

    def _conflict(self, changes: tuple[FileChange, ...], paths: list[str]) -> str:
        diff = "".join(unified(self._child.place.store, change, limit=4000) for change in changes[:20])
        return (
            f"Its changes conflict in {wording.paths(paths)}, so none were merged. Bring over what is needed from its "
            f"worktree, {self._worktree}.\n{clip(diff, REPORT_CHARS)}"
        )

    def _last_words(self, kind: str) -> str:
        entries = reversed(self._parent.state.board.items("thread").values())
        return next((each.text for each in entries if each.agent_id == self._child.agent.id and each.kind == kind), "")

    async def _clean_up(self) -> None:
        parent, worktree = self._parent, self._worktree
        if worktree is None:
            return
        if self._child.place is not parent.place:
            await parent.recorder.until(lambda: not self._child.place.busy)
            await self._child.place.close()
        if self._keep:
            worktree.with_suffix(KEPT_MARK).touch()
        else:
            # Deleting a large tree takes many seconds, for which the parent need not wait.
            with suppress(OSError):
                parent.services.folders.scratch.mkdir(mode=0o700, exist_ok=True)
                aside = worktree.rename(parent.services.folders.scratch / f"worktree-{worktree.name}")
                parent.services.tasks.start_soon(_delete, aside)
            await anyio.to_thread.run_sync(remove_worktree, parent.place.store, worktree)
            parent.state.board.amend("agents", self._child.agent.id, worktree=None)


async def _delete(folder: Path) -> None:
    with anyio.CancelScope(shield=True), suppress(OSError):
        await anyio.to_thread.run_sync(remove_tree, folder)
