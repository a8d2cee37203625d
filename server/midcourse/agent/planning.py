"""The plan tool."""

from midcourse.agent.control_tools import PLAN
from midcourse.agent.permissions import Denied, confirm
from midcourse.agent.worker import Worker
from midcourse.core.conversation import Call
from midcourse.core.events import Planned
from midcourse.core.plan import Subtask
from midcourse.tools.base import ToolResult


async def plan(worker: Worker, call: Call) -> ToolResult:
    args, steers = PLAN.parse(call.input), worker.agent.gate.accepted
    nodes = worker.state.plan.nodes_for(
        [Subtask(each.title, each.status, each.phase or None) for each in args.subtasks]
    )
    worker.recorder.record(Planned(nodes))
    text = "Plan: " + "; ".join(f"{node.id} {node.title} ({node.state})" for node in nodes)
    new = tuple(command for each in args.irreversible if worker.confirmed.get(command := each.strip()) != steers)
    if new and worker.services.options.permissions != "auto":
        try:
            await confirm(worker, "plan", "The plan has steps that cannot be undone. Allow them?", "", items=new)
        except Denied:
            return ToolResult(f"{text}\nThe user did not allow the irreversible steps. Do the rest without them.")
        worker.confirmed.update(dict.fromkeys(new, steers))
        text += "\nThe user allowed the irreversible steps. Run each exactly as listed."
    return ToolResult(text)
