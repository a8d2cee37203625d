import asyncio

import pytest
from pygls.exceptions import JsonRpcException

from midcourse.model.scripted.script import Hold, call, say, think
from tests.support.commands import git, let_go, waiting_command
from tests.support.replies import acknowledge, bash, edit, plan, start_and_hold, user_texts, write


def files(folder):
    return {
        str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file() and ".git" not in p.parts
    }


def node(session, title):
    return next(each for each in session.view["plan"] if each["title"] == title)


async def test_an_early_step_goes_while_later_steps_and_the_users_edit_stay(session, model, workspace):
    (workspace / "a.py").write_text("import os\n\nx = 1\n")
    model.reply(
        edit("a.py", "import os\n", "import os\nimport re\n"), edit("a.py", "import re\n", "import re\nimport sys\n")
    )
    model.reply(call("read_file", path="a.py"))
    await session.run()
    (workspace / "a.py").write_text((workspace / "a.py").read_text().replace("x = 1", "x = 2"))
    before = files(workspace)
    preview = await session("rollback", target="s1", dryRun=True)
    assert (preview["applied"], preview["kept"], preview["stale"], files(workspace)) == (
        False,
        ["s2"],
        ["s2", "s3"],
        before,
    )
    assert "-import re" in preview["files"][0]["diff"]
    assert (await session("rollback", target="s1"))["applied"]
    assert files(workspace) == {"a.py": "import os\nimport sys\n\nx = 2\n"}
    assert [(step["undone"], step["stale"]) for step in session.view["steps"]] == [
        (True, False),
        (False, True),
        (False, True),
    ]
    assert (await session("redo"))["applied"]
    assert (files(workspace), session.view["canRedo"]) == (before, False)
    await session.run("Go on.")
    assert "undid s1" in model.requests[-1].tail_text
    assert "took back the undo" in model.requests[-1].tail_text


async def test_a_conflict_changes_nothing_and_names_the_steps_that_resolve_it(session, model, workspace):
    (workspace / "a").write_text("one\n")
    model.reply(bash("echo two > a; echo new > b"), write("c"), edit("a", "two", "three"))
    await session.run()
    before = files(workspace)
    result = await session("rollback", target="s1")
    assert (result["applied"], files(workspace)) == (False, before)
    assert [(each["path"], each["later"]) for each in result["conflicts"]] == [("a", ["s3"])]
    assert (await session("rollback", target="s1", path="b"))["applied"]
    assert (await session("rollback", target="s1", also=["s3"]))["applied"]
    assert files(workspace) == {"a": "one\n", "c": "text\n"}


async def test_phases_subtasks_and_goals_can_be_undone_and_the_plan_follows(session, model, workspace):
    model.reply(plan("A:active:Build", "B:pending:Build", "C:pending:Ship"), write("a"))
    model.reply(plan("A:done:Build", "B:active:Build", "C:pending:Ship"), write("b"))
    model.reply(plan("B:done:Build", "C:active:Ship"), bash("mkdir d; echo c > d/c"))
    await session.run("Goal")
    assert [(each["kind"], each["parentId"]) for each in session.view["plan"]] == [
        ("goal", None), ("phase", "g1"), ("subtask", "p1"), ("subtask", "p1"), ("phase", "g1"), ("subtask", "p2")
    ]  # fmt: skip
    assert [each["path"] for each in (await session("diff", target=node(session, "Build")["id"]))["files"]] == [
        "a",
        "b",
    ]
    await session("rollback", target=node(session, "Build")["id"])
    assert set(files(workspace)) == {"d/c"}
    assert [each["title"] for each in session.view["plan"] if each["undone"]] == ["Build", "A", "B"]
    await session("redo")
    await session("rollback", target=node(session, "B")["id"], mode="since")
    assert set(files(workspace)) == {"a"}
    await session("rollback", target="g1")
    assert list(workspace.iterdir()) == []
    assert [row["step"] for row in (await session("ledger"))["changes"]] == [
        "s1",
        "s2",
        "s3",
        "u1",
        "u1",
        "u2",
        "u2",
        "u3",
        "u3",
        "u4",
    ]


async def test_a_steer_lets_the_model_undo_one_subtask_and_go_on(session, model, workspace):
    model.reply(plan("REST:active", "Models:pending"), write("rest.py"))
    model.reply(plan("REST:done", "Models:active"), write("models.py"))
    await start_and_hold(session, model)
    model.reply(acknowledge(undo=["t1"]), write("grpc.py"))
    await session("steer", text="Use gRPC, drop REST.")
    await session.idle()
    assert "t1 REST" in model.requests[3].tail_text
    assert set(files(workspace)) == {"models.py", "grpc.py"}
    assert "rest.py" in session.entries("undo")[0]["text"]
    await session("redo")
    assert "rest.py" in files(workspace)


async def test_the_model_can_stop_a_loop_and_undo_it_in_one_acknowledgement(session, model, workspace):
    model.reply(bash(f"touch a b; {waiting_command('touch c')}"))
    model.reply(acknowledge(running="stop", undo=["s1"]))
    await session("start", text="Go.")
    await session.printed("waiting")
    await session("steer", text="None of those.")
    await session.idle()
    assert "2 files changed" in session.entries("report")[0]["text"]
    assert files(workspace) == {}


async def test_the_models_undo_that_conflicts_leaves_the_gate_shut(session, model, workspace):
    model.reply(write("a", "one\n"), edit("a", "one", "two"))
    await start_and_hold(session, model)
    model.reply(ack := acknowledge(undo=["s1"]), write("b"))
    await session("steer", text="Drop it.")
    await session.idle()
    assert "s2" in model.requests[3].result(ack.id)
    assert files(workspace) == {"a": "two\n"}


async def test_an_undo_during_a_run_acts_like_a_steer_but_not_beside_a_command(session, model, workspace):
    model.reply(write("a"), bash(waiting_command()))
    model.reply(hold := Hold(), write("stale"))
    model.reply(write("unacknowledged"))
    await session("start", text="Go.")
    await session.printed("waiting")
    with pytest.raises(JsonRpcException, match="has not finished"):
        await session("rollback", target="s1")
    let_go(workspace)
    await hold.wait()
    assert (await session("rollback", target="s1"))["applied"]
    await session.idle()
    assert "undid s1" in model.requests[2].tail_text
    assert set(files(workspace)) == {".go"}


async def test_a_since_undo_rewinds_the_conversation_and_redo_brings_it_back(session, model, workspace):
    for name in ("a", "b"):
        model.reply(think("Hm."), write(name))
        await session.run(f"Write {name}.")
    await session("rollback", target="g2", mode="since", dimensions=["files", "conversation"])
    await session("redo")
    await session.run("Third.")
    assert user_texts(model.requests[-1]) == ["Write a.", "Write b.", "Third."]
    await session("rollback", target="g2", mode="since", dimensions=["conversation"])
    await session.run("Fourth.")
    assert (user_texts(model.requests[-1]), set(files(workspace))) == (["Write a.", "Fourth."], {"a", "b"})
    await session("rollback", target="s1", mode="since", dimensions=["files", "conversation"])
    await session.run("Fifth.")
    assert (user_texts(model.requests[-1]), files(workspace)) == (["Write a.", "Fifth."], {})


async def test_the_users_edits_between_steps_are_never_part_of_one(session, model, workspace):
    (workspace / "seen").write_text("old\n")
    model.reply(call("read_file", path="seen"))
    hold = await start_and_hold(session, model, bash("touch made"))
    model.reply(overwrite := write("seen", "the model's\n"))
    (workspace / "seen").write_text("the user's\n")
    hold.release()
    await session.idle()
    assert 'The user changed "seen"' in model.requests[2].tail_text
    assert session.step(overwrite)["state"] == "failed"
    await session("rollback", target="g1")
    assert files(workspace) == {"seen": "the user's\n"}


async def test_the_preview_says_what_undo_cannot_reach_or_be_sure_of(open_session, model):
    session = await open_session(permissions="auto")
    model.reply(bash("exec sleep 7020", background=True), bash("touch sent", irreversible=True))
    await session.run()
    preview = await session("rollback", target="g1", dryRun=True)
    assert [each.split()[0] for each in preview["beyondUndo"]] == ["s1", "s2"]
    assert preview["uncertain"] == ["sent"]


async def test_a_checkpoint_becomes_a_stash_entry_or_a_worktree(open_session, model, workspace, tmp_path):
    (workspace / "a").write_text("one\n")
    git(workspace, "init", "-q")
    git(workspace, "add", "a")
    git(workspace, "commit", "-qm", "Start")
    session = await open_session()
    model.reply(edit("a", "one", "two"), edit("a", "two", "three"), say("Done."))
    await session.run()
    await session("checkpoint/worktree", target="s1", path=str(tmp_path / "tree"))
    assert (tmp_path / "tree/a").read_text() == "two\n"
    await session("checkpoint/stash", target="s1")
    assert "+two" in git(workspace, "stash", "show", "-p")
    (diff,) = (await session("diff", target="s2", contents=True))["files"]
    assert (diff["before"], diff["after"]) == ("two\n", "three\n")


async def test_an_unknown_target_is_refused_with_the_next_step(session):
    with pytest.raises(JsonRpcException, match="timeline"):
        await session("rollback", target="s9")
    assert not (await session("redo"))["applied"]


async def test_undoing_the_frozen_step_stops_it_first(session, model, workspace):
    model.reply(command := bash(f"echo one >> a; {waiting_command('echo two >> a')}"))
    model.reply(acknowledge(undo=["s1"]))
    await session("start", text="Go.")
    await session.printed("waiting")
    await session("steer", text="Not that.")
    await session.idle()
    assert (session.step(command)["state"], files(workspace)) == ("stopped", {})


async def test_in_ask_mode_the_models_undo_asks(session, model, workspace):
    model.reply(write("a"))
    await start_and_hold(session, model)
    await session("configure", permissions="ask")
    model.reply(acknowledge(undo=["s1"]))
    await session("steer", text="Hm.")
    await session("answer", approvalId=(await session.approval())["id"], allow=False)
    await session.idle()
    assert set(files(workspace)) == {"a"}


async def test_a_conversation_is_not_cut_where_that_would_lose_or_keep_the_wrong_part(session, model, workspace):
    model.reply(bash("touch KEPT"), write("b"))
    hold = await start_and_hold(session, model, call("list_files"))
    model.reply(say("Done."))
    hold.release()
    await session.idle()
    both = {"mode": "since", "dimensions": ["files", "conversation"]}
    assert "disregard" in (await session("rollback", target="s2", **both))["summary"]
    model.reply(hold := Hold(), write("c"))
    model.reply(say("A summary."))
    model.reply(write("d"))
    await session("start", text="The wrong task.")
    await hold.wait()
    await session("compact")
    hold.release()
    await session.idle()
    assert "disregard" in (await session("rollback", target="g2", **both))["summary"]
    assert set(files(workspace)) == {"KEPT"}


async def test_an_edit_made_during_a_pause_is_never_taken_for_a_commands(session, model, workspace):
    model.respond = lambda request: [bash(f"echo {len(model.requests)} > made{number}") for number in range(20)]
    await session("start", text="Go.")
    for number in range(150):
        await session("pause")
        (workspace / "mine").write_text(str(number))
        await session("resume")
        await asyncio.sleep(number % 10 / 1000)  # So that pauses meet commands at every stage.
        await session.until(lambda view: len(view["steps"]) >= number // 10)  # noqa: B023
    await session("interrupt")
    assert [step["id"] for step in session.view["steps"] if "mine" in step["files"]] == []
