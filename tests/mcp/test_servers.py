import asyncio
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest

from midcourse.session.settings import McpServer
from midcourse.tools.mcp.probe import probe
from midcourse.tools.mcp.servers import McpServers
from tests.support.product import PATIENCE


def plain(mode):
    return McpServer(command=sys.executable, args=["-I", str(Path(__file__).with_name("plain_server.py")), mode])


class Watched(McpServers):
    def __init__(self, mode):
        super().__init__({"s": plain(mode)})
        self.problems, self.changed = [], asyncio.Event()

    async def offers(self, name):
        while f"mcp__s__{name}" not in self.tools:
            self.changed.clear()
            await self.changed.wait()

    async def call(self, name):
        return await self.tools[f"mcp__s__{name}"].connection.call(name, {})


@asynccontextmanager
async def running(mode, folder):
    servers = Watched(mode)
    with anyio.fail_after(PATIENCE):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(servers.run, folder, (), servers.changed.set, servers.problems.append)
            await servers.offers("pid")
            yield servers
            tasks.cancel_scope.cancel()


@pytest.mark.parametrize("mode", ["legacy", "modern"])
async def test_all_pages_are_listed_and_the_list_follows_the_server(tmp_path, mode):
    async with running(mode, tmp_path) as servers:
        assert [tool.name for tool in servers.tools.values()] == ["pid", "die", "swap", "old"]
        await servers.call("swap")
        await servers.offers("new")
        assert "mcp__s__old" not in servers.tools
    (problem,) = servers.problems
    assert "'odata', as the API takes no argument named '$filter'" in problem


@pytest.mark.parametrize("mode", ["legacy", "modern"])
async def test_a_server_that_died_is_started_again_and_no_call_is_sent_twice(tmp_path, mode):
    async with running(mode, tmp_path) as servers:
        first = await servers.call("pid")
        death = await servers.call("die")
        second = await servers.call("pid")
    assert death.is_error
    assert all(words in death.text for words in ("out of luck", "may have taken effect", "started again"))
    assert int(first.text) != int(second.text)


async def test_a_server_that_cannot_start_again_is_tried_at_the_next_call(tmp_path):
    async with running("legacy", tmp_path) as servers:
        (tmp_path / "broken").touch()
        assert "cannot start" in (await servers.call("die")).text
        (tmp_path / "broken").unlink()
        assert "the call was not made. It has been started again" in (await servers.call("pid")).text
        assert (await servers.call("pid")).text.isdigit()
    assert "cannot start" in servers.problems[-1]


async def test_a_server_without_tools_is_not_asked_for_them(tmp_path):
    assert await probe("s", plain("toolless"), tmp_path, ()) == []
