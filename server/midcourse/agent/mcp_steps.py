"""Calls to MCP tools. One in flight cannot be frozen, so a steer does not wait for it."""

import json

from midcourse.agent.permissions import confirm
from midcourse.agent.worker import Worker
from midcourse.core.conversation import Call
from midcourse.core.errors import Refused
from midcourse.core.view import StepState
from midcourse.tools.base import ToolResult
from midcourse.tools.mcp.servers import McpTool


async def call_mcp(worker: Worker, call: Call) -> None:
    services = worker.services
    tool = services.mcp.tools.get(call.name)
    if tool is None:
        raise Refused(f"The MCP server that offers {call.name} is not connected now. Do without it, or try later.")
    title = f"{tool.server}: {tool.name} {json.dumps(call.input, ensure_ascii=False)}"
    if services.options.permissions != "auto" and call.name not in services.allowed_prefixes():
        await confirm(worker, "tool", "Call this MCP tool? Undo does not reach it.", title, prefix=call.name)
    await worker.pass_gate()
    step_id = worker.start_step(call, title, beyond_undo=f"what the MCP server {tool.server} did")
    worker.foreground.append(work := McpCall(worker, call, step_id, tool))
    worker.tasks.start_soon(work.follow)


class McpCall:
    irreversible = False

    def __init__(self, worker: Worker, call: Call, step_id: str, tool: McpTool) -> None:
        self.call, self.step_id = call, step_id
        self.result: ToolResult | None = None
        self._worker, self._tool, self._stopped = worker, tool, False
        self._sent = False

    @property
    def can_be_left(self) -> bool:
        gate = self._worker.agent.gate
        return gate.urgent > gate.delivered if self._sent else gate.unread

    def progress(self) -> str:
        return f'Step {self.step_id} is still running. acknowledge waits for it, or gives it up with running: "stop".'

    def stop(self, why: str) -> None:
        self._stopped = True
        self._worker.recorder.changed()

    async def follow(self) -> None:
        worker = self._worker
        result = given_up = ToolResult(f"Step {self.step_id} was given up. It may still have taken effect.", True)
        try:
            # This task starts a moment after the gate was passed, and a steer may have come in between.
            await worker.recorder.until(lambda: worker.may_start or self._stopped)
            self._sent = True
            with worker.recorder.unless(lambda: self._stopped):
                answer = await self._tool.connection.call(self._tool.name, self.call.input)
                result = ToolResult(f"{answer.text}\n[step {self.step_id}]", answer.is_error, answer.image)
        finally:
            self.result = result
            state: StepState | None = "stopped" if result is given_up else None
            worker.recorder.note(worker.step_ended(self.step_id, result, state=state, shown=result.text))
