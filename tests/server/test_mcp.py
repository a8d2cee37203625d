import asyncio
import socket
import sys
from pathlib import Path

from midcourse.model.scripted.script import call, think
from tests.processes.harness import eventually
from tests.support.commands import descendants, let_go, running, sleepers
from tests.support.product import PATIENCE, clean_environment
from tests.support.replies import acknowledge, write

AWKWARD = Path(__file__).parents[1] / "support/mcp_server.py"
TIME = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}


def awkward(folder, *more):
    return {"command": sys.executable, "args": [str(AWKWARD), str(folder), *more]}


async def offered(session, model, word):
    """Servers start in their own time, so ask until a request lists the tool."""
    async with asyncio.timeout(PATIENCE):
        while True:
            model.reply(think("Signed."), call("list_files"))
            await session.run()
            if names := [tool["name"] for tool in model.requests[-1].body["tools"] if word in tool["name"]]:
                return names[0]
            await asyncio.sleep(0.2)


async def test_a_reference_servers_tool_asks_once_and_is_beyond_undo(open_session, model):
    session = await open_session(permissions="ask", mcpServers={"time": TIME, "dead": {"command": "no-such-program"}})
    name = await offered(session, model, "convert_time")
    times = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    model.reply(first := call(name, **times), second := call(name, time="noon"))
    await session("start", text="Convert.")
    await session("answer", approvalId=(await session.approval())["id"], allow=True, always=True)
    await session.idle()
    assert "21:00" in model.requests[-1].result(first.id)
    assert (session.step(second)["state"], "MCP server time" in session.step(first)["beyondUndo"]) == ("failed", True)
    assert "no-such-program" in (await session.until(lambda view: session.entries("error")))[0]["text"]
    await session("close")
    session = await open_session(session.id)
    model.reply(gone := call(name, **times))
    await session.run()
    assert "not connected" in model.requests[-1].result(gone.id)


async def test_a_late_server_joins_and_a_steer_does_not_wait_for_its_call(open_session, model, workspace):
    (workspace / "late").touch()
    session = await open_session(permissions="auto", mcpServers={"awkward": awkward(workspace)})
    model.reply(think("Signed."), call("list_files"))
    await session.run()
    (workspace / "late").unlink()
    name = await offered(session, model, "slow_echo")
    model.reply(slow := call(name, text="echoed"), write("held"))
    model.reply(ack := acknowledge(), death := call("mcp__awkward__die"))
    asked = len(model.requests)
    await session("start", text="Call it.")
    await session.until(lambda view: session.step(slow) and session.view["activity"].startswith("Running"))
    await session("steer", text="Hm.")
    assert "still running" in (await model.request(asked + 2)).result(slow.id)
    let_go(workspace)
    await session.idle()
    assert "echoed, key None" in model.requests[-1].result(ack.id)
    assert "failed" in model.requests[-1].result(death.id)


async def test_a_tool_that_its_server_changes_is_described_anew(open_session, model):
    plain = {"command": sys.executable, "args": [str(Path(__file__).parents[1] / "mcp/plain_server.py"), "modern"]}
    session = await open_session(permissions="auto", mcpServers={"plain": plain})
    model.reply(call(await offered(session, model, "swap")))
    await session.run()
    await offered(session, model, "plain__new")
    described = {tool["name"]: tool["description"] for tool in model.requests[-1].body["tools"]}
    assert described["mcp__plain__swap"] == "Beside new."


async def test_a_server_over_http(open_session, model, workspace, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    config = awkward(workspace, port)
    process = await asyncio.create_subprocess_exec(
        config["command"], *config["args"], env=clean_environment(tmp_path), stderr=asyncio.subprocess.PIPE
    )
    try:
        await process.stderr.readuntil(b"running on")
        session = await open_session(permissions="auto", mcpServers={"web": {"url": f"http://127.0.0.1:{port}/mcp"}})
        let_go(workspace)
        model.reply(echo := call(await offered(session, model, "slow_echo"), text="over http"))
        await session.run()
        assert "over http" in model.requests[-1].result(echo.id)
        await session("close")
    finally:
        process.kill()
        await process.wait()


async def test_a_server_that_never_answers_does_not_outlive_a_kill(own_server):
    async with own_server(mcpServers={"mute": {"command": "sleep", "args": ["7040"]}}) as server:
        session = await server.open()
        await session.run()
        await eventually(lambda: sleepers(server))
        children = descendants(server.process.pid)
        await server.kill()
    await eventually(lambda: not running(children))
