import json
import shutil

import pytest

from midcourse.core.errors import Refused
from midcourse.core.policy import Policy
from midcourse.model.scripted.script import Hold, call, say, think
from midcourse.session.messages import new_message
from midcourse.tuning.bundles import export_case, moved
from midcourse.tuning.replay import replay_case
from midcourse.tuning.tuner import case_subjects
from tests.support.replies import acknowledge, bash, edit, user_texts, write
from tests.tuning.scripts import recorded, steered_run, until_idle


def contents(folder):
    """Reading a SQLite database makes its empty side files."""
    files = [path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(("-shm", "-wal"))]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def export(home, tmp_path):
    def export(session):
        (case,) = recorded(home, session).cases
        export_case(home, case, tmp_path / "case")
        return tmp_path / "case"

    return export


@pytest.fixture
async def missed(user_session, model, workspace):
    """A session in which the agent edited a file, ignored a steer, and then changed more."""
    (workspace / "notes.txt").write_text("old\n")
    async with user_session() as session:
        later = [acknowledge(), edit("notes.txt", "new", "newer"), write("later.txt")]
        await steered_run(session, model, [write("stale.txt")], later, before=[edit("notes.txt", "old", "new")])
    return session


async def test_case_has_the_files_and_the_steer_of_its_moment(missed, export):
    folder = export(missed)
    assert contents(folder / "files") == {"notes.txt": b"new\n"}
    assert json.loads((folder / "case.json").read_text())["steer"] == "Use tabs, not spaces."


@pytest.mark.parametrize("then", [[], [edit("notes.txt", "old", "new"), write("later.txt")]])
async def test_case_before_any_checkpoint_has_the_files_as_they_were(user_session, model, workspace, export, then):
    (workspace / "notes.txt").write_text("old\n")
    async with user_session() as session:
        await steered_run(session, model, [write("stale.txt")], [acknowledge(), *then])
    assert contents(export(session) / "files") == {"notes.txt": b"old\n"}


async def test_replay_asks_as_the_session_did_but_under_the_new_policy(missed, export, model, rig):
    original, asked = model.requests[2], len(model.requests)
    model.reply(acknowledge())
    async with rig() as rig:
        trial = await replay_case(rig, export(missed), Policy(notice="Call acknowledge, now."))
    again = model.requests[asked]
    assert trial.success
    assert again.text == original.text.replace(Policy().notice, "Call acknowledge, now.") != original.text


async def test_replay_fails_if_the_steer_is_missed_again(missed, export, model, rig):
    model.reply(write("stale.txt"))
    model.reply(acknowledge())
    async with rig() as rig:
        trial = await replay_case(rig, export(missed), Policy())
    assert (trial.success, trial.why) == (False, "the agent went on without acknowledging it")


async def test_replay_can_undo_but_reaches_nothing_of_the_users(missed, export, model, rig, home, workspace):
    before = contents(workspace), contents(home.state)
    model.reply(
        acknowledge(undo=["s1"]),
        bash(f"cat notes.txt {workspace}/later.txt; echo x > {workspace}/notes.txt", id="look"),
        bash(f"echo x > {workspace}/notes.txt", unsandboxed=True, id="outside"),
        write(f"{workspace}/planted.txt"),
        call("read_file", path=f"{workspace}/later.txt", id="read"),
    )
    async with rig() as rig:
        await replay_case(rig, export(missed), Policy())
    last = model.requests[-1]
    assert "old\n" in last.result("look") and "No such file" in last.result("look")
    assert "did not allow" in last.result("outside") and "did not allow" in last.result("read")
    assert (contents(workspace), contents(home.state)) == before


@pytest.mark.parametrize("verdict", ["Yes.", "No.", "Hard to tell."])
async def test_steer_marked_as_ignored_is_judged_by_the_model(user_session, model, export, rig, verdict):
    async with user_session() as session:
        await session.messages.mark_ignored(await steered_run(session, model, [acknowledge()]), "user")
    model.reply(acknowledge(), write("tabs.txt", "\tindented\n"))
    model.reply(say("Done."))
    model.reply(say(verdict))
    async with rig() as rig:
        trial = await replay_case(rig, export(session), Policy())
    assert trial.success == (verdict == "Yes.")
    assert "indented" in model.requests[-1].text


@pytest.mark.parametrize("undo", [["s1"], []])
async def test_replay_fails_if_it_undoes_what_the_user_brought_back(user_session, model, export, rig, undo):
    async with user_session() as session:
        await steered_run(session, model, [acknowledge(undo=["s1"])], before=[write("a")])
        await session.redo("user")
    model.reply(acknowledge(undo=undo))
    async with rig() as rig:
        assert (await replay_case(rig, export(session), Policy())).success == (not undo)


async def test_frozen_command_and_queued_task_do_not_run_in_a_replay(user_session, model, export, rig):
    async with user_session() as session:
        model.reply(think("Slowly."), bash("echo started; sleep 60"))
        model.reply(write("stale.txt"))
        model.reply(acknowledge(running="stop"))
        await session.messages.start(new_message("Wait."), "user")
        await session.recorder.until(lambda: any(s.output for s in session.state.board.items("steps").values()))
        await session.messages.queue(new_message("A second task."), "user")
        await session.messages.steer(new_message("Stop waiting."), "user")
        await until_idle(session)
    model.reply(acknowledge())
    async with rig() as rig:
        trial = await replay_case(rig, export(session), Policy())
    assert (trial.success, trial.steps, trial.replies) == (True, 0, 2)
    assert "s1 has been stopped" in model.requests[-1].text and "second task" not in model.requests[-1].text


async def test_late_steer_is_replayed_as_if_in_time(user_session, model, export, rig):
    async with user_session() as session:
        for text in ("Say hello.", "Say goodbye."):
            await session.messages.start(new_message(text), "user")
            await until_idle(session)
        await session.messages.steer(new_message("In French."), "user")
        await until_idle(session)
    model.reply(acknowledge())
    async with rig() as rig:
        assert (await replay_case(rig, export(session), Policy())).success
    assert user_texts(model.requests[-2]) == ["Say hello.", "Say goodbye.", "In French."]


async def test_case_whose_checkpoint_is_gone_is_left_out_of_the_search(missed, home, rig, tmp_path):
    cases = recorded(home, missed).cases
    async with rig() as rig:
        (subject,), _ = await case_subjects(rig, home, cases)
        assert (await subject.order(Policy(), 0).run()).why == "the steer was never acknowledged"
        assert list(rig.folder.iterdir()) == []
        shutil.rmtree(home.store(missed.workspace))
        subjects, (problem,) = await case_subjects(rig, home, cases)
    assert subjects == [] and "left out" in problem
    with pytest.raises(Refused, match="has no files"):
        export_case(home, cases[0], tmp_path / "case")
    assert not (tmp_path / "case").exists() and not home.store(missed.workspace).exists()


async def test_paths_in_the_conversation_lead_to_the_copy(user_session, model, workspace, export, rig):
    async with user_session() as session:
        await steered_run(session, model, [write("stale.txt")], [acknowledge()], steer=f"Look in {workspace}/src.")
    async with rig() as rig:
        await replay_case(rig, export(session), Policy())
    assert f"Look in {rig.folder}/" in model.requests[-1].text


async def test_case_has_a_sub_agents_merged_work_and_not_its_worktree(user_session, model, workspace, export):
    (workspace / "notes.txt").write_text("old\n")
    async with user_session() as session:
        model.reply(call("delegate", task="Add a file."))
        model.reply(write("merged.txt"))
        model.reply(say("Added."))
        await steered_run(session, model, [write("stale.txt")], [acknowledge(), write("later.txt")])
    assert contents(export(session) / "files") == {"notes.txt": b"old\n", "merged.txt": b"text\n"}


async def test_steer_to_a_sub_agent_is_a_case_that_is_exported_but_not_replayed(user_session, model, export, rig):
    async with user_session() as session:
        for reply in (call("delegate", task="Add files."), write("a"), hold := Hold(), write("b"), acknowledge()):
            model.reply(reply)
        await session.messages.start(new_message("Share it out."), "user")
        await hold.wait()
        await session.messages.steer(new_message("Only one file."), "user", agent_id=list(session.state.agents)[1])
        await until_idle(session)
    folder = export(session)
    assert contents(folder / "files") == {}
    with pytest.raises(Refused, match="sub-agent"):
        async with rig() as rig:
            await replay_case(rig, folder, Policy())


async def test_dismissed_flag_is_raised_again_unless_the_threshold_changes(
    user_session, model, export, rig, monkeypatch
):
    monkeypatch.setenv("MIDCOURSE_SUPERVISOR", "rules")
    model.respond = lambda request: [call("read_file", path="gone") if len(request.messages) < 14 else say("Done.")]
    async with user_session() as session:
        await session.messages.start(new_message("Wait for the file."), "user")
        await session.recorder.until(lambda: session.state.status != "running")
        flag = next(each for each in session.state.board.items("findings").values() if each.state == "flagged")
        await session.messages.answer_finding(flag.id, "user", accept=False, text=None)
    folder = export(session)
    async with rig() as rig:
        assert "raised the dismissed flag again" in (await replay_case(rig, folder, Policy())).why
        assert (await replay_case(rig, folder, Policy(supervisor_repeated_failures=5))).success


def test_only_the_workspaces_own_path_is_moved():
    line = r"in /app. See /app/x, src/app, /application, /app.old\n/app"
    assert moved(line, "/app", "/new") == r"in /new. See /new/x, src/app, /application, /app.old\n/new"


async def test_exported_case_replays_from_the_command_line(missed, midcourse, model, tmp_path, sandbox):
    (case,) = midcourse("stats", "--cases", "--json")
    midcourse("stats", "--export", case["id"], "--to", tmp_path / "out")
    assert "already exists" in midcourse("stats", "--export", case["id"], "--to", tmp_path / "out", status=1)
    model.reply(acknowledge())
    assert midcourse("tune", "--replay", tmp_path / "out", "--json", "--transcripts", tmp_path / "kept")["success"]
    assert ["Acknowledged" in path.read_text() for path in (tmp_path / "kept").iterdir()] == [True]
    assert "no case" in midcourse("tune", "--replay", "nothing", status=1)
