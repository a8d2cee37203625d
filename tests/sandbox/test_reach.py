"""What a sandboxed command can connect to and see, tried on listeners that these tests make."""

import os
import shlex
import socket
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest

from midcourse.workspace.sandbox.support import denial_hint


def python(code):
    return f"{sys.executable} -c {shlex.quote('import os, socket; ' + code)}"


def connect(address):
    return python(f"socket.socket(socket.AF_UNIX).connect({address!r})")


def assert_untouched(listener):
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept() if listener.type == socket.SOCK_STREAM else listener.recv(1)


async def test_a_tcp_listener_of_the_host_is_out_of_reach(harness):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempt = f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
        code, output = await harness.run(attempt)
        assert code != 0
        assert denial_hint(output)
        assert_untouched(listener)
        assert await harness.run(attempt, sandbox=None) == (0, "")


async def test_the_only_network_interface_is_loopback(harness):
    _, output = await harness.run("tail -n +2 /proc/net/route; grep -c lo: /proc/net/dev")
    assert output == "1\n"


@pytest.mark.parametrize("place", ["workspace", "home", "link"])
async def test_a_unix_listener_of_the_host_is_out_of_reach_even_if_it_is_new(harness, home, place):
    os.mkfifo(harness.root / "go")
    address = {"workspace": "control", "home": str(home / "control"), "link": "/tmp/link"}[place]
    command = await harness.start(f"ln -s ~/control /tmp/link; cat go; {connect(address)}")
    with socket.socket(socket.AF_UNIX) as listener:
        with chdir(harness.root if place == "workspace" else home):
            listener.bind("control")
        listener.listen()
        await harness.run(": > go")
        assert await command.wait() == 1
        assert "PermissionError" in command.output.excerpt()
        assert_untouched(listener)
        from_outside = connect(str(home / "control") if place == "link" else address)
        assert await harness.run(from_outside, sandbox=None) == (0, "")


async def test_an_abstract_listener_of_the_host_is_out_of_reach(harness):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("")
        listener.listen()
        assert (await harness.run(connect(listener.getsockname())))[0] == 1
        assert_untouched(listener)


@pytest.mark.parametrize("made", ["socket(1, socket.SOCK_DGRAM)", "socketpair(1, socket.SOCK_DGRAM)[0]"])
async def test_a_datagram_socket_of_the_host_is_out_of_reach(harness, home, made):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(home / "log"))
        assert (await harness.run(python(f"socket.{made}.sendto(b'x', {str(home / 'log')!r})")))[0] == 1
        assert_untouched(listener)


@pytest.mark.parametrize(
    ("family", "address"), [("AF_INET", ("127.0.0.1", 8123)), ("AF_UNIX", "/tmp/server"), ("AF_UNIX", "server")]
)
async def test_a_server_started_by_one_command_serves_the_next(harness, family, address):
    new = f"s = socket.socket(socket.{family}); "
    await harness.start(python(f"{new} s.bind({address!r}); s.listen(); print('up'); s.accept()[0].send(b'hello')"))
    await harness.sees("up")
    harness.shell.rest()
    assert await harness.run(python(f"{new} s.connect({address!r}); print(s.recv(5).decode())")) == (0, "hello\n")


async def test_unix_sockets_are_refused_altogether_where_the_seccomp_listener_is_taken(harness):
    attempt = python("socket.socketpair(); print('paired'); socket.socket(socket.AF_UNIX)")
    script = f"""
import anyio, pathlib, struct
from midcourse.workspace.sandbox import kernel, sockets
from tests.processes.harness import open_harness
kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
sockets._install(struct.pack("HBBI", sockets._RETURN, 0, 0, sockets._ALLOW), sockets._NEW_LISTENER)
async def main():
    async with open_harness(pathlib.Path({str(harness.root)!r}), True) as harness:
        print((await harness.run({attempt!r}))[1])
anyio.run(main)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2], text=True)
    assert output.startswith("paired")
    assert "PermissionError" in output


async def test_one_command_can_end_the_server_of_another(harness):
    server = await harness.start("sleep 600 & echo $! > pid; echo up; wait $!")
    await harness.sees("up")
    assert await harness.run("kill $(cat pid)") == (0, "")
    assert await server.wait() == 143


async def test_multiprocessing_and_asyncio_work(harness):
    (harness.root / "main.py").write_text(
        """
import asyncio, multiprocessing
async def talk():
    server = await asyncio.start_server(lambda _, writer: writer.write(b"hi"), "127.0.0.1", 0)
    reader, _ = await asyncio.open_connection(*server.sockets[0].getsockname())
    return await reader.read(2)
if __name__ == "__main__":
    context = multiprocessing.get_context("forkserver")
    with context.Pool(1) as pool, context.Manager() as manager:
        print(manager.list(pool.map(abs, [-1, -2])), asyncio.run(talk()))
"""
    )
    assert await harness.run(f"{sys.executable} main.py") == (0, "[1, 2] b'hi'\n")


async def test_the_server_process_cannot_be_seen(harness):
    # By its arguments, as a process in the sandbox may have the same number.
    look, ours = f"cat /proc/{os.getpid()}/cmdline 2>&-", Path("/proc/self/cmdline").read_text()
    assert (await harness.run(look, sandbox=None))[1] == ours
    assert (await harness.run(look))[1] != ours
    assert (await harness.run("cat /proc/$PPID/environ /proc/1/environ 2>&-"))[1] == ""


async def test_pytest_runs(harness):
    (harness.root / "test_it.py").write_text("def test_it(tmp_path):\n    (tmp_path / 'f').touch()\n")
    code, output = await harness.run(f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q")
    assert (code, "1 passed" in output, "warning" in output) == (0, True, False)
