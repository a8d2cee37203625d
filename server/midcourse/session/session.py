"""An open session: it starts runs, and carries out what the user asks of the one that is active."""

from dataclasses import replace

import anyio

from midcourse.agent.command import ForegroundCommand
from midcourse.agent.loop import run
from midcourse.agent.services import AFTER_A_STEER, Services
from midcourse.agent.undo import redo, undo
from midcourse.agent.worker import Worker
from midcourse.core import events as ev
from midcourse.core.errors import Refused
from midcourse.core.results import Report, UndoPreview
from midcourse.core.selection import UndoScope
from midcourse.core.view import MAIN, Approval
from midcourse.model.prices import limit_problem
from midcourse.session.messages import Messages
from midcourse.session.publisher import Publisher
from midcourse.session.report import progress_report
from midcourse.session.settings import LoadedSettings
from midcourse.session.trust import Trust


class Session:
    def __init__(self, session_id: str, services: Services, loaded: LoadedSettings, trust: Trust) -> None:
        self.id, self.services = session_id, services
        self.recorder, self.state = services.recorder, services.recorder.state
        self.workspace = services.workspace.files.root
        self.publisher = Publisher(self.recorder)
        self.messages = Messages(services, self._check_endpoint, self._report_soon)
        self.settings = loaded.settings
        self.closing = False
        self.closed = anyio.Event()
        self._loaded, self._trust = loaded, trust
        self._driving = 0

    async def serve(self) -> None:
        """Until it is closed, and its run has ended."""
        self.services.tasks.start_soon(self.publisher.run)
        with self.recorder.watch(self._advance):
            await self.recorder.until(lambda: self.closing and not self._driving)
        await self.recorder.until(lambda: not self.services.workspace.busy)

    async def close(self) -> None:
        self.closing = True
        if worker := self.services.workers.get(MAIN):
            worker.cut_off = None if worker.stopping else "The session was closed during this run."
            worker.stop()
        self.recorder.changed()
        await self.closed.wait()

    # The run

    async def pause(self, actor: str, agent_id: str | None = None) -> Report:
        worker = self._worker(agent_id)
        if not worker.agent.paused:
            waits = [ev.Shown("notice", "An irreversible step finishes first, as it is not cut in half.")]
            self.recorder.note(ev.Paused(worker.agent.id), *waits * worker.committed, actor=actor)
        await self._until_still()
        return await self._show_report()

    def freeze_for_a_steer(self, agent_id: str | None) -> None:
        """Ahead of slow work on a steer. If none follows before the next await, the commands go on by themselves."""
        agent = self.state.agent(agent_id)
        self.state.halts += 1
        for command in self._commands():
            command.freeze_if_under(agent)

    def resume(self, actor: str, agent_id: str | None = None) -> None:
        agent = self.state.agent(agent_id)
        if agent.paused:
            self.recorder.record(ev.Resumed(agent.id), actor=actor)

    async def interrupt(self, actor: str, agent_id: str | None = None, *, force: bool = False) -> bool:
        """Whether an irreversible step must finish first. Otherwise the run's processes are gone on return."""
        worker = self.services.workers.get(self.state.agent(agent_id).id)
        if worker is None:
            if agent_id in (None, MAIN) and len(self.state.inbox):
                self.messages.pause_queue(actor)
            return False
        worker.stop(force=force)
        self.recorder.note(ev.InterruptAsked(worker.agent.id, force), actor=actor)
        if not worker.must_stop_now:
            waits = "The run ends once its irreversible step has finished. A forced interrupt kills that step."
            self.recorder.note(ev.Shown("notice", waits))
            return True
        await self.recorder.until(lambda: worker.ended)
        if worker.parent is None:
            await self._show_report()
        return False

    async def answer(
        self, approval_id: str, actor: str, *, allow: bool, always: bool = False, reason: str | None = None
    ) -> None:
        approval: Approval | None = self.state.board.items("approvals").get(approval_id)
        if approval is None:
            fate = self.state.verdicts.get(approval_id)
            raise Refused(f"That question was already {fate}." if fate else f"There is no question {approval_id!r}.")
        decided = ev.Decided(approval_id, "allowed" if allow else "denied", allow and always and bool(approval.prefix))
        if decided.always and approval.prefix:
            self._trust.allow_prefix(self.workspace, approval.prefix)
        if reason and not allow:
            await self.messages.deny_with_reason(decided, approval.agent_id, reason, actor)
        else:
            self.recorder.record(decided, actor=actor)

    async def continue_command(self, step_id: str, actor: str) -> None:
        command = self._command(step_id)
        self.recorder.record(ev.Audited(f"let the frozen step {step_id} go on"), actor=actor)
        halts = self.state.halts
        command.free()
        await self.recorder.until(lambda: not command.process.frozen or command.result or self.state.halts > halts)

    async def stop_command(self, step_id: str, actor: str) -> None:
        stopped = ev.Audited(f"stopped step {step_id}")
        if job := self.services.jobs.running.get(step_id):
            self.recorder.note(stopped, ev.Noticed(job.agent.id, f"The user stopped job {step_id}."), actor=actor)
            await self.services.jobs.stop(step_id)
            return
        command = self._command(step_id)
        if command.irreversible:
            raise Refused(f"{step_id} is irreversible and is not cut in half. A forced interrupt kills it.")
        self.recorder.note(stopped, actor=actor)
        command.stop("was stopped by the user")
        await self.recorder.until(lambda: command.result)

    def compact(self) -> None:
        if not self.state.main.conversation.turns:
            raise Refused("There is nothing to summarise yet.")
        self.state.main.compaction_wanted = True
        self.recorder.note(ev.Shown("notice", "The conversation will be summarised before the next request."))

    async def report(self) -> Report:
        return await progress_report(self.services)

    # Undo

    async def undo(self, scope: UndoScope, actor: str, *, dry_run: bool = False) -> UndoPreview:
        return await undo(self.services, scope, actor=actor, dry_run=dry_run)

    async def redo(self, actor: str, *, dry_run: bool = False) -> UndoPreview:
        return await redo(self.services, actor=actor, dry_run=dry_run)

    # Settings

    def configure(self, choice: ev.Configured, actor: str) -> None:
        events: list[ev.Event] = [choice]
        if choice.model not in (None, self.settings.model):
            if self.state.main.running:
                raise Refused("The model cannot change during a run. Let it finish, or interrupt it.")
            # One model cannot verify another's thinking, which a new briefing drops.
            conversation = self.state.main.conversation
            events.append(ev.Briefed(MAIN, conversation.system, conversation.tools))
        self.recorder.record(*events, actor=actor)
        self.use(choice)

    def use(self, choice: ev.Configured) -> None:
        settings = self.settings.model_copy(update={key: value for key, value in vars(choice).items() if value})
        self.settings = self.services.options = settings
        self.state.board.set(model=settings.model, effort=settings.effort, permissions=settings.permissions)
        self.services.tasks.start_soon(self._warm_up)
        self.recorder.changed()

    def trust_folder(self, actor: str) -> None:
        self.recorder.record(ev.Audited("trusted the folder's settings"), actor=actor)
        self._trust.trust(self.workspace, self._loaded.fingerprint)
        self.state.board.set(untrusted=())
        self.recorder.note(
            ev.Shown("notice", "This folder is trusted. Its settings apply when a session is next opened.")
        )

    def _check_endpoint(self) -> None:
        if self.closing:
            raise Refused("This session is closing. Open it again to go on.")
        if problem := self._loaded.endpoint.problem() or limit_problem(self.settings.model, self.settings.max_cost):
            raise Refused(problem)

    async def _warm_up(self) -> None:
        if not self._loaded.endpoint.problem():
            await self.services.model.warm(self.settings.model)
        self.state.board.set(usage=replace(self.state.usage, context_window=self.services.context_window))
        self.recorder.changed()

    def _advance(self) -> None:
        """Runs within every change, so that no client sees `idle` between two queued runs."""
        services, main = self.services, self.state.main
        if main.running and MAIN not in services.workers:
            worker = services.workers[MAIN] = Worker(services, main, services.workspace)
            self._driving += 1
            services.tasks.start_soon(self._drive, worker)
        elif not main.running and not self.closing and (message := self.state.inbox.next_to_run()):
            try:
                self._check_endpoint()
                self.recorder.record(ev.RunStarted(message), actor="queue")
            except Refused as refusal:
                self.recorder.note(ev.QueuePaused(str(refusal)), actor="queue")

    async def _drive(self, worker: Worker) -> None:
        try:
            self.services.diagnostics.forget()
            await run(worker)
        finally:
            self._driving -= 1
            self.recorder.changed()

    def _worker(self, agent_id: str | None) -> Worker:
        worker = self.services.workers.get(self.state.agent(agent_id).id)
        if worker is None:
            raise Refused("Nothing is running there. Send a task to start a run.")
        return worker

    def _commands(self) -> list[ForegroundCommand]:
        works = [work for worker in self.services.workers.values() for work in worker.foreground]
        return [work for work in works if isinstance(work, ForegroundCommand) and work.result is None]

    def _command(self, step_id: str) -> ForegroundCommand:
        for command in self._commands():
            if command.step_id == step_id:
                return command
        raise Refused(f"{step_id} is not a running command. It may have ended just now.")

    async def _until_still(self) -> None:
        def is_still() -> bool:
            return not self.services.is_landing and not any(each.coming_to_rest for each in self._commands())

        await self.recorder.until(is_still)

    def _report_soon(self) -> None:
        async def report() -> None:
            try:
                await anyio.sleep(AFTER_A_STEER)
                await self._until_still()
                if self.state.main.running:
                    await self._show_report()
            finally:
                self.services.report_due = False
                self.recorder.changed()

        if self.state.main.steps and not self.services.report_due:
            self.services.report_due = True
            self.services.tasks.start_soon(report)

    async def _show_report(self) -> Report:
        report = await self.report()
        self.recorder.note(ev.Shown("report", report.text))
        return report
