"""`midcourse acp`: the agent on standard input and output."""

from collections.abc import Mapping
from typing import Any, cast

import acp
import anyio

from midcourse.acp.agent import Agent, Attaching
from midcourse.acp.transport import Lines
from midcourse.session.layout import Home
from midcourse.session.pipes import editor_pipes, on_stop_signal


def serve(flags: Mapping[str, Any], attaching: Attaching) -> None:
    anyio.run(_serve, flags, attaching)


async def _serve(flags: Mapping[str, Any], attaching: Attaching) -> None:
    async with editor_pipes("acp") as (reader, writer), anyio.create_task_group() as tasks:
        agent = Agent(Home.locate(), flags, attaching, tasks)
        lines = Lines(reader, writer, agent.on_sent)
        connection = acp.AgentSideConnection(cast(acp.Agent, agent), lines, listening=False)
        listening = anyio.CancelScope()
        on_stop_signal(listening.cancel)
        with listening:
            await connection.listen()
        await agent.leave()
        await connection.close()
        tasks.cancel_scope.cancel()
