import os
import tracemalloc

import anyio
import pytest

from midcourse.core.errors import Refused
from tests.processes.harness import SECRET


@pytest.mark.parametrize(
    ("command", "code", "output"),
    [
        ("echo out; echo err >&2; echo again > /dev/stdout; exit 3", 3, "out\nerr\nagain\n"),
        ("kill -9 $$", 137, ""),
        ("kill 0", 143, ""),
        ("", 0, ""),
        ("cat <<'END'\n  $a \\n 'é'\nEND", 0, "  $a \\n 'é'\n"),
        ("yes | head -1", 0, "y\n"),
        ("read answer || echo no input", 0, "no input\n"),
        ("echo 2>&- > /dev/tty || echo no terminal", 0, "no terminal\n"),
        (r"printf 'a\377b'", 0, "a\ufffdb"),
        ("echo $# $0", 0, "0 bash\n"),
    ],
)
async def test_commands_behave_as_in_bash_with_no_one_to_ask(harness, command, code, output):
    assert await harness.run(command) == (code, output)


async def test_a_command_may_be_longer_than_an_argument(harness):
    assert await harness.run(f"wc -c <<END\n{'x' * 140_000}\nEND") == (0, "140001\n")


@pytest.mark.parametrize("prepared", [False, True])
async def test_nothing_runs_when_the_gate_is_shut(harness, prepared):
    if prepared:
        await harness.prepare()
    assert await harness.start("echo > ran", may_start=lambda: False) is None
    await harness.shell.__aexit__()
    assert list(harness.root.iterdir()) == []


async def test_no_other_task_runs_between_the_gate_and_the_handle(harness):
    turns, at_gate = [], []

    async def count_turns():
        while True:
            turns.append(None)
            await anyio.lowlevel.checkpoint()

    async with anyio.create_task_group() as group:
        group.start_soon(count_turns)
        await harness.start("true", may_start=lambda: at_gate.append(len(turns)) or True)
        assert at_gate == [len(turns)]
        group.cancel_scope.cancel()


async def test_waiting_can_be_cancelled_and_repeated(harness, long_grace):
    command = await harness.start("sleep 600")
    with anyio.move_on_after(0):
        await command.wait()
    assert command.exit_code is None
    await command.stop()
    assert await command.wait() == await command.wait() == 143


async def test_a_prepared_shell_is_not_used_for_a_folder_that_was_replaced(harness):
    folder = harness.root / "sub"
    folder.mkdir()
    await harness.prepare(folder)
    folder.rename(harness.root / "old")
    folder.mkdir()
    await harness.run("touch here", cwd=folder)
    assert (folder / "here").exists()


async def test_bad_input_is_refused_and_the_shell_goes_on(harness):
    with pytest.raises(Refused, match=r"No such file.*missing"):
        await harness.start("true", cwd=harness.root / "missing")
    with pytest.raises(Refused, match="NUL"):
        await harness.start("echo a\0b")
    assert await harness.run("echo fine") == (0, "fine\n")


async def test_a_command_gets_no_key_and_none_of_our_descriptors(harness, monkeypatch):
    for name, value in {"ANTHROPIC_API_KEY": "a", "ANTHROPIC_AUTH_TOKEN": "b", "COPY": f"Bearer {SECRET}"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("KEPT", "yes")
    with open(os.devnull) as ours:
        os.set_inheritable(ours.fileno(), True)
        result = await harness.run('echo "[$ANTHROPIC_API_KEY$ANTHROPIC_AUTH_TOKEN$COPY]" $KEPT; ls /proc/$$/fd')
    assert result == (0, "[] yes\n0\n1\n2\n")


async def test_a_secret_is_masked_live_and_in_the_log(harness):
    command = await harness.start(f"echo key={SECRET}")
    await command.wait()
    assert "".join(harness.shown) == command.output.log.read_text() == "key=********\n"


async def test_output_is_complete_straight_after_a_freeze(harness):
    os.mkfifo(harness.root / "printed")
    command = await harness.start("printf 'so far: 3 orders'; : > printed; sleep 600")
    (harness.root / "printed").read_bytes()  # Blocks the event loop, so the output is still in the pipe.
    command.freeze()
    assert command.output.excerpt() == "so far: 3 orders"


@pytest.mark.parametrize(("sandboxed", "flood"), [(False, "yes"), (True, "cat /dev/zero")], ids=["lines", "one line"])
async def test_a_flood_is_bounded_in_memory_on_disk_and_live_and_keeps_both_ends(harness, flood):
    command = await harness.start(f"echo first; {flood} | head -c 60000000; echo last")
    tracemalloc.start()
    try:
        await command.wait()
        text = command.output.excerpt(limit=300)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
    assert text.startswith("first\n")
    assert text.endswith("last\n")
    assert command.output.size == 60_000_011
    assert sum(path.stat().st_size for path in command.output.log.parent.iterdir()) <= 24 * 1024 * 1024
    assert len(harness.shown) <= command.running_seconds * 20 + 3
    assert max(map(len, harness.shown)) <= 4096
    assert "".join(harness.shown).endswith("last\n")
