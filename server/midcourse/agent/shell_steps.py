"""Steps that start commands, and those that look after jobs."""

import anyio

from midcourse.agent.command import ForegroundCommand
from midcourse.agent.jobs import RunningJob
from midcourse.agent.permissions import Grant, permit_command
from midcourse.agent.sandboxing import sandbox_policy
from midcourse.agent.worker import OUTPUT_IN_VIEW, Worker
from midcourse.core.conversation import Call
from midcourse.core.errors import Refused
from midcourse.tools.base import ToolResult
from midcourse.tools.shell import BASH, JOB, BashArgs
from midcourse.workspace.processes.output import Output
from midcourse.workspace.processes.shell import Command
from midcourse.workspace.sandbox.support import sandbox_problem

PAGE = 16_000


async def bash(worker: Worker, call: Call) -> ToolResult | None:
    """A foreground command has no result yet: it joins the worker's foreground."""
    args = BASH.parse(call.input)
    await worker.pass_gate(with_snapshots=True)
    grant = await permit_command(worker, args)
    started = None
    while started is None:
        started = await _try_to_start(worker, call, args, grant)
    step_id, process = started
    if args.background and not grant.irreversible:
        result = ToolResult(f"Step {step_id} runs on as a job. The job tool reads its output or stops it.")
        worker.recorder.note(worker.step_ended(step_id, result))
        worker.services.jobs.adopt(step_id, args.command, RunningJob(process, worker.agent, explicit=True))
        return result
    command = ForegroundCommand(worker, call, step_id, args, grant, process)
    worker.foreground.append(command)
    worker.tasks.start_soon(command.follow)
    return None


async def prepare_shell(worker: Worker, delay: float = 0) -> None:
    """Have a shell ready by the time the model asks for one."""
    if delay:
        await anyio.sleep(delay)
    if worker.place.ready:
        sandboxed = worker.services.options.permissions != "auto" and await sandbox_problem() is None
        worker.services.shell.prepare(worker.place.files.root, sandbox_policy(worker) if sandboxed else None)


async def _try_to_start(worker: Worker, call: Call, args: BashArgs, grant: Grant) -> tuple[str, Command] | None:
    """None if a pause, a steer or another agent's step got in between."""
    place, board, ledger = worker.place, worker.state.board, worker.state.ledger
    await worker.pass_gate()
    checkpoint, halts = None, worker.state.halts
    if worker.agent.writes:
        with worker.recorder.unless(lambda: worker.agent.gate.shut):
            checkpoint = (await place.capture()).checkpoint
    step_id = ledger.next_step_id()

    def pass_gate_and_journal() -> bool:
        # After a pause, however short, the checkpoint may lack an edit that the user made during it.
        if not worker.may_start or ledger.next_step_id() != step_id or worker.state.halts != halts:
            return False
        if worker.agent.writes and not args.background:
            place.follow_the_editor()
        worker.start_step(call, args.command, checkpoint=checkpoint, beyond_undo=grant.beyond_undo)
        if grant.irreversible:
            worker.recorder.sync_now()  # Not even a power cut may make us forget that it started.
        return True

    def show(text: str) -> None:
        step = board.items("steps").get(step_id)
        if step and (step.state in ("running", "frozen") or step_id in worker.services.jobs.running):
            board.amend("steps", step_id, output=(step.output + text)[-OUTPUT_IN_VIEW:])
            worker.recorder.changed()

    try:
        process = await worker.services.shell.start(
            args.command,
            cwd=place.files.root,
            log=worker.services.folders.log(step_id),
            sandbox=sandbox_policy(worker) if grant.sandboxed else None,
            on_output=show,
            may_start=pass_gate_and_journal,
        )
    except Refused as refusal:
        if step_id in worker.agent.steps[-1:]:
            worker.recorder.note(worker.step_ended(step_id, ToolResult(str(refusal), is_error=True)))
        raise
    return (step_id, process) if process else None


async def job(worker: Worker, call: Call) -> ToolResult:
    args, jobs, gate = JOB.parse(call.input), worker.services.jobs, worker.agent.gate
    step = worker.state.ledger.steps.get(args.step)
    if step is None or step.call.name != BASH.name:
        raise Refused(f"No command has the step id {args.step!r}. Running jobs: {', '.join(jobs.running) or 'none'}.")
    frozen = next((work for work in worker.foreground if work.step_id == args.step), None)
    if args.stop and not frozen:
        await worker.pass_gate()
    step_id = worker.start_step(call, f"{'Stop' if args.stop else 'Check'} {args.step}: {step.started.title}")
    result = ToolResult("The run ended first.", is_error=True)
    try:
        if args.stop and frozen:
            frozen.stop("was stopped, as you asked")
            await worker.recorder.until(lambda: frozen.result)
        elif args.stop:
            await jobs.stop(args.step)
        with anyio.move_on_after(args.wait):
            await worker.recorder.until(lambda: args.step not in jobs.running or gate.unread)
        output = Output(worker.services.folders.log(args.step))
        text = output.excerpt() if args.offset is None else output.read(args.offset, PAGE)
        state = (
            "is running"
            if args.step in jobs.running
            else "has not finished"
            if step.state == "running"
            else "has ended"
        )
        result = ToolResult(f"{args.step} {state}, with {output.size} bytes of output.\n{text}")
        return result
    finally:
        worker.recorder.note(worker.step_ended(step_id, result))
