import json
import os
import re
import signal
import time
from pathlib import Path

import psutil
import pytest

from midcourse.model.scripted.script import say
from midcourse.rpc.mirror import Mirror
from tests.support.commands import descendants, let_go, running, waiting_command
from tests.support.product import PATIENCE
from tests.support.replies import acknowledge, bash, user_texts, write


def read_until(process, text):
    while text not in (line := process.stdout.readline()):
        assert line, process.stderr.read()


@pytest.fixture
def mid_command(midcourse, model, tmp_path):
    """Starts a run and returns once its command really runs, which is later than its step is shown."""
    os.mkfifo(started := tmp_path / "started")
    model.reply(bash(f"echo > {started}; {waiting_command()}"))

    def start(*flags):
        run = midcourse.start("run", "--permissions", "auto", *flags, "Work.")
        started.read_text()
        return run

    return start


def test_a_piped_task_runs_and_each_question_is_denied_and_reported(midcourse, model, workspace):
    (workspace / "notes.txt").write_text("Attached words.")
    (workspace / "click.py").write_text("raise SystemExit('a workspace file was imported')")
    (workspace / ".midcourse.toml").write_text('baseUrl = "http://127.0.0.1:9"\nmaxAgents = 99\n')
    model.reply(say("One\x1b[2J [bold]two[/]\n\n    three"), write("a.txt", "x\x1b]0;title\x07\n"))
    model.reply(bash("touch never", irreversible=True))
    done = midcourse("run", "--attach", "notes.txt", input="\ufeffWrite é.\r\n")
    assert "Write é.\n" in user_texts(model.requests[0])
    assert "Attached words." in model.requests[0].text
    assert "One\\x1b[2J [bold]two[/]\n\n    three\n" in done.stdout
    assert "+x\\x1b]0;title\\x07" in done.stdout
    assert "midcourse steer" in done.stdout
    assert re.search(r"Denied, as there is no terminal.*touch never", done.stderr)
    assert "not trusted" in done.stderr
    assert (workspace / "a.txt").exists() and not (workspace / "never").exists()


def test_a_failed_task_is_kept_and_continue_runs_it(midcourse, model):
    model.fail(403)
    failed = midcourse("run", "Keep", "me.", status=1)
    assert re.search(r"keeps 1 task: `midcourse run --session \w+`", failed.stderr)
    events = [json.loads(line) for line in midcourse("run", "--continue", "--json").stdout.splitlines()]
    view = Mirror(events[0]["view"])
    assert all(view.apply(event) for event in events[1:-1])
    assert [each["text"] for each in view["thread"] if each["kind"] in ("task", "reply")] == ["Keep me.", "Done."]
    assert (events[-1]["type"], events[-1]["exitStatus"]) == ("end", 0)


def test_looking_at_an_old_session_does_not_make_it_the_one_to_undo(midcourse, model, workspace):
    for name in ("old", "new"):
        model.reply(write(name))
        midcourse("run", f"Write {name}.")
    listed = midcourse("sessions", "--json").stdout
    assert "+++ b/old" in midcourse("diff", "--session", json.loads(listed)[1]["sessionId"]).stdout
    assert midcourse("sessions", "--json").stdout == listed
    midcourse("undo", "--yes")
    assert [path.name for path in workspace.iterdir()] == ["old"]


def test_with_no_model_a_piped_task_is_saved_and_nothing_is_requested(midcourse, model):
    refused = midcourse("run", input="Only here.", status=1, ANTHROPIC_API_KEY=None, ANTHROPIC_BASE_URL=None)
    assert "ANTHROPIC_API_KEY" in refused.stderr and "--local" in refused.stderr
    assert Path(re.search(r"< (\S+)", refused.stderr)[1]).read_text() == "Only here."


def test_a_users_pause_is_waited_out_and_a_limits_pause_is_a_failure(midcourse, mid_command, model, workspace):
    model.reply(acknowledge(), write("a"))
    run = mid_command("--max-steps", "2")
    assert "In flight" in midcourse("pause").stdout
    read_until(run, "[frozen]")
    assert midcourse("resume").stdout == "Resumed.\n"
    midcourse("steer", "Write a.")
    let_go(workspace)
    out, err = run.communicate(timeout=PATIENCE)
    assert run.returncode == 3
    assert "understood ✓\n  As you say." in out and "limit of 2 steps" in out
    assert "nobody is here to resume it" in err


def test_sigint_ends_the_run_and_its_processes(mid_command):
    run = mid_command("--json")
    tree = descendants(run.pid)
    run.send_signal(signal.SIGINT)
    out, err = run.communicate(timeout=PATIENCE)
    assert run.returncode == 130
    assert json.loads(out.splitlines()[-1])["lastRun"]["outcome"] == "interrupted"
    assert "midcourse run --session" in err
    deadline = time.monotonic() + PATIENCE
    while left := running(tree):  # Only a parent can wait for a process.
        assert time.monotonic() < deadline, left
        time.sleep(0.01)


def test_a_piped_task_over_the_limit_is_refused_and_never_cut_short(midcourse, model):
    assert "over the limit of 1 MB" in midcourse("run", input="A line.\r\n" * 150_000, status=1).stderr
    assert model.requests == []


def test_status_reads_a_session_whose_server_was_killed_and_changes_nothing(midcourse, mid_command):
    run = mid_command()
    midcourse("queue", "Next.")
    assert json.loads(midcourse("status", "--json").stdout)["live"]
    psutil.Process(run.pid).children()[0].kill()
    run.communicate(timeout=PATIENCE)
    before = midcourse("audit", "--verify").stdout
    view = json.loads(midcourse("status", "--json").stdout)
    assert (view["live"], view["status"], view["queuePaused"]) == (False, "idle", True)
    assert (view["steps"][0]["state"], view["queue"][-1]["text"]) == ("unknown", "Next.")
    shown = midcourse("status").stdout
    assert "not live" in shown and "permissions" not in shown
    assert "--continue" in midcourse("steer", "Late.", status=1).stderr
    assert midcourse("audit", "--verify").stdout == before
