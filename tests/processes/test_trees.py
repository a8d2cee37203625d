import os
import subprocess
import sys
from pathlib import Path

import anyio
import psutil
import pytest

from midcourse.workspace.processes import shell, tree
from tests.processes.harness import Awkward, eventually, open_harness, states, until_dead
from tests.support.product import require_sandbox

# No event marks that nothing happens, so these tests watch for a while.
WATCH_SECONDS = 0.2

LOOPS = {
    "shell": "while :; do echo x >> records; echo up; done",
    "forking": "while :; do sh -c 'echo x >> records; echo up'; done",
    "detaching": "while :; do (setsid sh -c 'sleep 0.02; echo x >> records; echo up' &); sleep 0.001; done",
    "threads": f"""{sys.executable} -c '
import subprocess, threading
def work():
    while True: subprocess.run("echo x >> records; echo up", shell=True)
for _ in range(3): threading.Thread(target=work).start()'""",
}


@pytest.mark.parametrize("loop", LOOPS)
async def test_a_loop_changes_no_record_while_frozen_and_goes_on_when_thawed(harness, loop, monkeypatch):
    for limit in "_CHASE_SECONDS", "_DISK_SECONDS":  # A busy machine may stall a write for longer than a steer waits.
        monkeypatch.setattr(tree, limit, 10)
    command = await harness.start(LOOPS[loop])
    await harness.sees("up", times=3)
    command.freeze()
    records, printed = (harness.root / "records").read_bytes(), command.output.size
    await anyio.sleep(WATCH_SECONDS)
    assert (harness.root / "records").read_bytes() == records
    assert command.output.size == printed
    harness.shown.clear()
    command.thaw()
    await harness.sees("up", times=3)
    assert len((harness.root / "records").read_bytes()) > len(records)


@pytest.mark.parametrize("frozen", [False, True], ids=["running", "frozen"])
async def test_stop_leaves_none_of_five_awkward_children(harness, frozen):
    awkward = Awkward()
    command = await harness.start(awkward.command)
    await awkward.up()
    if frozen:
        command.freeze()
    await command.stop()
    assert awkward.alive() == []
    assert command.exit_code in ((137,) if frozen else (137, 143))
    assert (command.frozen, command.lingering) == (False, False)


async def test_a_frozen_command_does_nothing_on_its_way_out(harness):
    command = await harness.start("trap 'touch trapped' TERM HUP CONT EXIT; sh -c 'echo up; sleep 600'; touch next")
    await harness.sees("up")
    command.freeze()
    await command.stop()
    assert list(harness.root.iterdir()) == []


async def test_a_running_command_gets_term_and_does_not_reach_its_next_line(harness, long_grace):
    command = await harness.start("""sh -c 'trap "echo > cleaned; exit" TERM; echo up; while :; do :; done'; > next""")
    await harness.sees("up")
    await command.stop()
    assert [path.name for path in harness.root.iterdir()] == ["cleaned"]


@pytest.mark.parametrize("state", ["running", "frozen"])
async def test_nothing_outlives_an_owner_killed_with_sigkill(tmp_path, sandboxed, state):
    if sandboxed:
        require_sandbox()
    with subprocess.Popen(
        [sys.executable, "-m", "tests.processes.owner", tmp_path, state, "sandboxed" if sandboxed else "plain"],
        cwd=Path(__file__).parents[2],
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path)},
        stdout=subprocess.PIPE,
    ) as owner:
        try:
            sleepers = [psutil.Process(int(pid)) for pid in owner.stdout.readline().split()]
            processes = {*sleepers, *psutil.Process(owner.pid).children(recursive=True)}
        finally:
            owner.kill()
    assert len(processes) > len(sleepers) == 5
    await until_dead(processes)


async def test_children_that_outlive_the_shell_are_tracked(harness):
    os.mkfifo(harness.root / "go")
    command = await harness.start("(cat go; echo late) & echo early")
    assert await command.wait() == 0
    assert (command.lingering, command.output.excerpt()) == (True, "early\n")
    await harness.run(": > go")
    await command.wait_all()
    assert (command.lingering, command.output.excerpt()) == (False, "early\nlate\n")


async def test_a_job_is_untouched_when_another_command_is_frozen_and_stopped(harness):
    os.mkfifo(harness.root / "go")
    job = await harness.start("cat go")
    other = await harness.start("sleep 600")
    other.freeze()
    await harness.run("echo served > go")
    await other.stop()
    assert (await job.wait(), job.output.excerpt()) == (0, "served\n")


async def test_leaving_the_shell_leaves_no_process_descriptor_or_file(tmp_path, sandboxed):
    if sandboxed:
        require_sandbox()
    awkward, me = Awkward(), psutil.Process()
    before = me.children(), me.num_fds()
    async with open_harness(tmp_path, sandboxed) as harness:
        await harness.start(awkward.command)
        await awkward.up()
        await harness.prepare()
        helpers = harness.helpers()
    assert awkward.alive() == []
    assert states(helpers) == {}
    assert set(me.children()) <= set(before[0])
    assert me.num_fds() <= before[1]
    assert list(tmp_path.glob("scratch/*")) == []


async def test_a_shell_left_alone_keeps_no_process_and_runs_the_next_command(harness, monkeypatch):
    monkeypatch.setattr(shell, "IDLE_SECONDS", 0)
    await harness.run("true")
    await harness.prepare()
    helpers = harness.helpers()
    harness.shell.rest_if_left_alone()
    await eventually(lambda: not states(helpers))
    assert not harness.shell.awake
    assert await harness.run("echo again") == (0, "again\n")


async def test_a_job_outlasts_a_rest_and_the_helpers_go_when_it_ends(harness):
    os.mkfifo(harness.root / "go")
    job = await harness.start("echo up; read word < go; echo $word")
    await harness.sees("up")
    helpers = harness.helpers()
    harness.shell.rest()
    assert await harness.run("true") == (0, "")
    harness.shell.rest()
    (harness.root / "go").write_text("served\n")
    assert (await job.wait(), job.output.excerpt()) == (0, "up\nserved\n")
    await eventually(lambda: not states(helpers))


async def test_a_command_that_kills_its_keeper_does_not_get_away(harness):
    awkward = Awkward()
    os.mkfifo(harness.root / "go")
    command = await harness.start(f"(cat go; kill -9 $PPID) & {awkward.command}")
    processes = await awkward.up()
    await harness.run(": > go")
    assert await command.wait() == 137
    await until_dead(processes)
    assert await harness.run("echo next") == (0, "next\n")


async def test_children_do_not_get_away_when_their_shell_ends_just_after_its_keeper(harness):
    awkward = Awkward()
    for delay in range(0, 400, 25):
        await harness.run(f"sleep {awkward.mark} & kill -9 $PPID; for ((i = 0; i < {delay}; i++)); do :; done")
        await until_dead(awkward.alive())


async def test_frozen_time_is_not_running_time(harness):
    command = await harness.start("sleep 600")
    command.freeze()
    command.freeze()
    running = command.running_seconds
    await anyio.sleep(0.05)
    assert command.running_seconds == pytest.approx(running, abs=1e-6)
    command.thaw()
    assert command.frozen_seconds >= 0.05
    assert not command.frozen


async def test_an_ended_command_cannot_be_frozen(harness):
    command = await harness.start("true")
    await command.wait_all()
    command.freeze()
    await command.stop()
    assert (command.frozen, command.exit_code) == (False, 0)


async def test_the_portable_walk_stops_the_same_tree(harness, monkeypatch):
    monkeypatch.setattr(tree, "_LISTS_CHILDREN", False)
    awkward = Awkward()
    command = await harness.start(awkward.command)
    await awkward.up()
    command.freeze()
    await command.stop()
    assert awkward.alive() == []
