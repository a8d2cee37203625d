"""What the model may ask for as it acknowledges a steer: to stop work, undo steps and correct its sub-agents."""

from midcourse.agent.control_tools import AcknowledgeArgs
from midcourse.agent.permissions import Denied, confirm
from midcourse.agent.recorder import AGENT
from midcourse.agent.undo import undo
from midcourse.agent.worker import GateShut, Worker
from midcourse.core.errors import Refused
from midcourse.core.events import Acknowledged, DirectiveChanged, Event, Noticed
from midcourse.core.selection import UndoScope


async def stop_unwanted(worker: Worker, args: AcknowledgeArgs) -> bool:
    """Whether the work in the foreground was stopped. Undoing a step that is still frozen stops it too."""
    going = {step.id for target in args.undo for step in worker.state.ledger.under(target)}
    unwanted = args.running == "stop" or any(work.step_id in going for work in worker.foreground)
    if not unwanted or worker.agent.gate.unread:
        return False
    if not worker.foreground:
        await worker.services.jobs.stop_those_of(worker.agent, explicit_too=False)
    for work in worker.foreground:
        work.stop("was stopped, as you asked")
    await worker.recorder.until(lambda: all(work.result for work in worker.foreground))
    return True


async def undo_named(worker: Worker, targets: list[str]) -> str:
    """Returns what the model is told of it."""
    gate = worker.agent.gate
    if worker.parent is not None:
        raise Refused("A sub-agent cannot undo steps. Edit the files back instead.")

    def may_write() -> bool:
        return not (gate.unread or worker.waits or worker.stopping)

    if worker.services.options.permissions == "ask":
        preview = await undo(worker.services, UndoScope(tuple(targets)), actor=AGENT, dry_run=True)
        try:
            await confirm(worker, "path", "Undo these steps?", preview.summary)
        except GateShut:
            return ""
        except Denied:
            return "The user did not allow the undo, so nothing was undone."
    while True:
        await worker.recorder.until(lambda: may_write() or gate.unread)
        preview = await undo(worker.services, UndoScope(tuple(targets)), actor=AGENT, may_write=may_write)
        if preview.conflicts:
            raise Refused(
                f"{preview.summary}\nAcknowledge again with those steps too, or without undo and edit by hand."
            )
        if preview.applied or not preview.reverted:
            return preview.summary
        if gate.unread:
            return ""


def acknowledged(worker: Worker, args: AcknowledgeArgs) -> list[Event]:
    """The events that open the gate."""
    state, agent = worker.state, worker.agent
    new = state.directives.unacknowledged(agent.id)
    events: list[Event] = [
        DirectiveChanged(each.message.id, "retracted")
        for each in state.directives.active(agent.id)
        if each.label in args.replaces and each not in new
    ]
    # Sub-agents are told before the gate opens, so that none goes on without the correction.
    children = {key for key, each in state.agents.items() if each.parent is agent and each.running}
    events += [
        Noticed(each.agent, f"The agent that gave you this task corrects it: {each.text}", "gate")
        for each in args.tell
        if each.agent in children
    ]
    affects = tuple(step for step in args.affects if step in state.ledger.steps)
    return [
        *events,
        Acknowledged(agent.id, agent.gate.delivered, args.understanding, args.kind, args.once, affects),
    ]
