"""A command in the foreground: it freezes for a steer or a pause, and what it changes is captured."""

import time

import anyio

from midcourse.agent.jobs import RunningJob
from midcourse.agent.permissions import Grant
from midcourse.agent.worker import Worker
from midcourse.core import wording
from midcourse.core.agent_state import AgentState
from midcourse.core.conversation import Call
from midcourse.core.events import StepCaptured
from midcourse.core.view import StepState
from midcourse.tools.base import ToolResult
from midcourse.tools.shell import BashArgs
from midcourse.workspace.processes.shell import Command
from midcourse.workspace.sandbox.places import is_scratch
from midcourse.workspace.sandbox.support import denial_hint

CAPTURE_PATIENCE = 0.05
"""Seconds that a steer waits for the list of changed files. The model is asked without it after that."""
HALF_WRITTEN = "It may have left a file half written."


class ForegroundCommand:
    def __init__(
        self, worker: Worker, call: Call, step_id: str, args: BashArgs, grant: Grant, process: Command
    ) -> None:
        self.call, self.step_id, self.process = call, step_id, process
        self.result: ToolResult | None = None
        self.irreversible = grant.irreversible
        self._worker, self._args, self._grant = worker, args, grant
        self._stop_reason: str | None = None
        self._settled = False
        """It is frozen, and its changes are known or have been waited for long enough."""
        self._capturing = False
        self._freed_at: int | None = None
        self._reported = 0
        self._running_since = time.time()
        self._beside_job = bool(worker.services.jobs.running)

    @property
    def still(self) -> bool:
        return self.result is not None or (self.process.frozen and self._settled)

    @property
    def coming_to_rest(self) -> bool:
        """It was told to stand still, but a change made now could still be taken for its own."""
        told = self._worker.agent.must_stand_still and not (self.irreversible or self._freed)
        return told and self.result is None and (self._capturing or not self.process.frozen)

    @property
    def can_be_left(self) -> bool:
        return self.still and self._worker.agent.gate.unread

    def stop(self, why: str) -> None:
        self._stop_reason = self._stop_reason or why
        self._worker.recorder.changed()

    def free(self) -> None:
        """The user lets it go on, until the next steer or pause."""
        self._freed_at = self._worker.state.halts
        self._worker.recorder.changed()

    def freeze_if_under(self, agent: AgentState) -> None:
        if any(each is agent for each in self._worker.agent.lineage()):
            self._freeze()

    def progress(self) -> str:
        return self._report(
            f"Step {self.step_id} is frozen after {self.process.running_seconds:.1f} s and has not finished. "
            'acknowledge lets it continue, or stops it with running: "stop".'
        )

    async def follow(self) -> None:
        """Runs as a task of its own, as the command may stay frozen across several requests."""
        recorder, captured = self._worker.recorder, False

        async def announce_its_end() -> None:
            await self.process.wait_all()
            recorder.changed()

        try:
            async with anyio.create_task_group() as listening:
                listening.start_soon(announce_its_end)
                with recorder.watch(self._freeze_if_told):
                    while self._stop_reason is None:
                        if self.process.frozen:
                            captured = True
                            if not await self._stand_still():
                                break
                            captured = False
                        elif await self._run_on():
                            break
                listening.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                await self._close(captured)

    @property
    def _freed(self) -> bool:
        return self._freed_at == self._worker.state.halts

    def _freeze_if_told(self) -> None:
        if self._worker.agent.must_stand_still:
            self._freeze()

    def _freeze(self) -> None:
        if not (self.irreversible or self._freed or self.process.frozen):
            self.process.freeze()
            if self.process.frozen:
                self._capturing = True
                self._show("frozen")

    async def _run_on(self) -> bool:
        """Whether it ended by itself. Frozen time does not count towards the timeout."""
        left = None if self.irreversible else self._args.timeout - self.process.running_seconds
        with self._worker.recorder.unless(lambda: self.process.frozen or self._stop_reason):
            with anyio.move_on_after(left):
                await self.process.wait()
                return True
            self._stop_reason = f"timed out after {self._args.timeout:g} s (raise timeout, or use background)"
        return False

    async def _stand_still(self) -> bool:
        """Whether it was thawed. What changes meanwhile is somebody else's work."""
        worker, recorder = self._worker, self._worker.recorder

        async def lose_patience() -> None:
            await anyio.sleep(CAPTURE_PATIENCE)
            self._settled = True
            recorder.changed()

        async with anyio.create_task_group() as waiting:
            waiting.start_soon(lose_patience)
            await self._capture()
            waiting.cancel_scope.cancel()
            self._settled, self._capturing = True, False
            recorder.changed()

        def is_over() -> bool:
            """It may have been exiting as it was frozen, or be killed while it stands."""
            return bool(self._stop_reason) or self.process.ended

        def may_thaw() -> bool:
            return not is_over() and (worker.may_start or (self._freed and not worker.place.busy))

        while not is_over():
            await recorder.until(lambda: is_over() or may_thaw())
            halts = worker.state.halts
            checkpoint = (await worker.place.capture()).checkpoint if may_thaw() and worker.agent.writes else None
            if may_thaw() and worker.state.halts == halts:
                recorder.note(StepCaptured(self.step_id, checkpoint))
                if worker.agent.writes:
                    worker.place.follow_the_editor()
                self._settled, self._running_since = False, time.time()
                self.process.thaw()
                self._show("running")
                return True
        return False

    async def _capture(self) -> None:
        worker, place = self._worker, self._worker.place
        if not worker.agent.writes:
            return
        with anyio.CancelScope(shield=True):
            capture, beside_user = await place.capture_command()
        changes, others_wrote = capture.changes, worker.services.others_wrote_since
        uncertain = bool(changes) and (beside_user or self._beside_job or others_wrote(self._running_since))
        worker.services.diagnostics.follow(change.path for change in changes)
        lost_track = capture.checkpoint is None and worker.state.ledger.steps[self.step_id].checkpoint is not None
        uncovered = tuple(path for path in capture.uncovered if not is_scratch(path))
        if lost_track:
            uncovered = ("any file, as no snapshot could be taken",)
        worker.recorder.note(
            StepCaptured(self.step_id, capture.checkpoint, changes, uncertain, uncovered, self.process.frozen)
        )

    async def _close(self, captured: bool) -> None:
        worker, process = self._worker, self.process
        if process.exit_code is None:
            self._stop_reason = self._stop_reason or "was stopped, as the run ended"
        if self._stop_reason:
            await process.stop()
        if not captured:
            await self._capture()
        if self._stop_reason:
            head, state = f"Step {self.step_id} {self._stop_reason}. {HALF_WRITTEN}", "stopped"
        else:
            head, state = f"Step {self.step_id} exited with status {process.exit_code}.", "done"
        if process.frozen_seconds and not self._stop_reason:
            head += f" It stood frozen for {process.frozen_seconds:.1f} s, so a timeout of its own may have fired."
        if process.lingering and not self._stop_reason:
            worker.services.jobs.adopt(self.step_id, self._args.command, RunningJob(process, worker.agent, False))
            head += " It left processes running, which the job tool can stop."
        text = self._report(head)
        failed = self._stop_reason is not None or process.exit_code != 0
        if failed and self._grant.sandboxed and (hint := denial_hint(text)):
            text += f"\n{hint}"
        result = ToolResult(text, is_error=failed)
        shown = process.output.excerpt(max(0, process.output.size - 2000))
        ended = worker.step_ended(self.step_id, result, state="stopped" if state == "stopped" else None, shown=shown)
        self.result = result
        worker.recorder.note(ended)

    def _report(self, head: str) -> str:
        """The output that the model has not seen yet, and all changed files."""
        output = self.process.output
        size = output.size
        lines = [head, output.excerpt(self._reported).rstrip("\n")]
        self._reported = size
        if paths := self._worker.state.ledger.steps[self.step_id].paths:
            lines.append(f"[changed {len(paths)} file{'s' * (len(paths) != 1)}: {wording.paths(paths, 60)}]")
        return "\n".join(filter(None, lines))

    def _show(self, state: StepState) -> None:
        self._worker.state.board.amend("steps", self.step_id, state=state)
        self._worker.recorder.changed()
