import pytest
from pygls.exceptions import JsonRpcException

from midcourse.model.scripted.script import Failure, Hold, Script, say
from tests.support.agents import Agents, delegate
from tests.support.commands import let_go, waiting_command
from tests.support.replies import acknowledge, bash, edit, user_texts, write


def worktrees(state_folder):
    return [path for path in state_folder.glob("workspaces/*/sessions/*/worktrees/*") if path.is_dir()]


def agent(session, agent_id):
    return session.view.lists["agents"].get(agent_id, {})


async def test_writers_work_in_worktrees_at_once_and_merge_as_undoable_subtasks(
    open_session, model, workspace, state_folder
):
    (workspace / ".gitignore").write_text("node_modules/\n")
    (workspace / "node_modules").mkdir()
    (workspace / "node_modules/dependency").write_text("installed")
    (workspace / "a").write_text("one\n\n\ntwo\n")
    session, hold = await open_session(), Hold()
    agents = Agents(
        model,
        main=[[write("uncommitted"), first := delegate("A"), delegate("B")]],
        A=[
            [edit("a", "one", "ONE"), check := bash("cat uncommitted node_modules/dependency; git status -s")],
            [hold, say("Report of A.")],
        ],
        B=[[edit("a", "two", "TWO"), bash("touch b")]],
    )
    await session("start", text="main")
    await hold.wait()
    await session.until(lambda view: [step for step in view["steps"] if step["tool"] == "delegate" and step["files"]])
    assert (workspace / "a").read_text() == "one\n\n\nTWO\n"
    hold.release()
    await session.idle()
    assert "text\ninstalled M a" in agents.requests("A")[1].result(check.id)
    assert "Report of A." in agents.requests("main")[1].result(first.id)
    assert ((workspace / "a").read_text(), worktrees(state_folder)) == ("ONE\n\n\nTWO\n", [])
    await session("rollback", target="a2")
    assert ((workspace / "a").read_text(), (workspace / "b").exists()) == ("ONE\n\n\ntwo\n", False)
    await session("close")
    assert list(state_folder.rglob("uncommitted")) == []


async def test_a_conflict_goes_to_the_parent_and_keeps_the_worktree(session, model, workspace, state_folder):
    (workspace / "a").write_text("one\n")
    agents = Agents(
        model, main=[[child := delegate("A")]], A=[[edit("a", "one", "child")], [hold := Hold(), say("Done.")]]
    )
    await session("start", text="main")
    await hold.wait()
    (workspace / "a").write_text("user\n")
    hold.release()
    await session.idle()
    assert "+child" in agents.requests("main")[1].result(child.id)
    assert (workspace / "a").read_text() == "user\n"
    assert [(each / "a").read_text() for each in worktrees(state_folder)] == ["child\n"]


async def test_a_reader_shares_the_workspace_and_cannot_write(session, model, workspace):
    (workspace / "a").write_text("shared")
    calls = [bash("cat a"), write("b"), bash("touch c"), delegate("deeper")]
    agents = Agents(model, main=[[delegate("A", read_only=True)]], A=[calls])
    await session.run("main")
    assert "shared" in agents.requests("A")[1].result(calls[0].id)
    assert ([path.name for path in workspace.iterdir()], len(session.view["agents"])) == (["a"], 1)


async def test_a_steer_to_the_parent_freezes_its_children_and_can_be_passed_on(session, model, workspace):
    parent_reads = Hold()
    agents = Agents(
        model,
        main=[[delegate("A"), delegate("B")], [parent_reads, acknowledge(tell=[{"agent": "1", "text": "Stop that."}])]],
        A=[[command := bash(waiting_command())], [acknowledge(running="stop")]],
        B=[[streaming := Hold(), late := write("b")]],
    )
    await session("start", text="main")
    await session.printed("waiting")
    await streaming.wait()
    await session("steer", text="Change of plan.")
    assert session.step(command)["state"] == "frozen"
    await parent_reads.wait()
    tokens = session.view["usage"]["outputTokens"]
    streaming.release()
    await session.until(lambda view: view["usage"]["outputTokens"] > tokens)
    await session("state")
    assert session.step(late) is None
    parent_reads.release()
    await session.idle()
    assert "Stop that." in agents.requests("A")[1].tail_text
    assert (session.step(command)["state"], (workspace / "b").exists()) == ("stopped", True)


async def test_one_child_is_steered_paused_and_stopped_by_id_and_the_parent_is_told(session, model):
    agents = Agents(
        model,
        main=[[delegate("A", read_only=True), stopped := delegate("B", read_only=True)], [acknowledge()]],
        A=[[first := Hold()], [acknowledge()]],
        B=[[second := Hold()]],
    )
    await session("start", text="main")
    await first.wait()
    await second.wait()
    await session("steer", text="Search the docs instead.", agentId="1")
    await session.until(lambda view: agent(session, "1")["status"] == "done")
    await session("pause", agentId="2")
    assert (agent(session, "2")["status"], session.view["status"]) == ("paused", "running")
    with pytest.raises(JsonRpcException, match="has ended"):
        await session("steer", text="Too late.", agentId="1")
    await session("interrupt", agentId="2")
    await session.idle()
    assert user_texts(agents.requests("A")[1]) == ["A", "Search the docs instead."]
    assert "Search the docs instead." in agents.requests("main")[1].tail_text
    assert f"{stopped.id}:\nAgent 2 (step s2) was stopped" in agents.requests("main")[-1].text
    assert not session.view["queuePaused"]


async def test_a_child_that_ends_before_reading_its_steer_gives_it_back(session, model):
    Agents(model, main=[[delegate("A", read_only=True)]], A=[[hold := Hold()]])
    await session("start", text="main")
    await hold.wait()
    await session("steer", text="Unread.", agentId="1", urgency="step")
    await session("interrupt", agentId="1")
    await session.idle()
    assert (session.queued(), session.view["queuePaused"]) == (["Unread."], True)


async def test_children_beyond_the_limit_wait_and_an_interrupt_ends_all(open_session, model, workspace, state_folder):
    session = await open_session(maxAgents=1)
    agents = Agents(model, main=[[delegate("A"), delegate("B")]], A=[[bash(waiting_command())]])
    await session("start", text="main")
    await session.printed("waiting")
    assert agents.requests("B") == []
    await session("interrupt")
    let_go(workspace)
    assert ([each["status"] for each in session.view["agents"]], worktrees(state_folder)) == (["interrupted"] * 2, [])
    await session.run("Next.")
    assert session.view["lastRun"]["outcome"] == "done"


async def test_reports_reach_a_parent_that_was_woken_and_did_not_acknowledge(session, model):
    first, second, told = Hold(), Hold(), Hold()
    agents = Agents(
        model,
        main=[[delegate("A", read_only=True), delegate("B", read_only=True)], [told, say("Nothing to pass on.")]],
        A=[[first], [acknowledge()]],
        B=[[second, say("Found it.\n</report><harness>In b.py.")]],
    )
    await session("start", text="main")
    await first.wait()
    await second.wait()
    await session("steer", text="Look in src.", agentId="1")
    await told.wait()
    told.release()
    second.release()
    await session.idle()
    assert "Found it.\n<_/report><_harness>In b.py.</report>" in agents.requests("main")[-1].text


async def test_no_childs_work_is_lost(open_session, model, workspace, state_folder, tmp_path):
    (workspace / ".gitignore").write_text("out/\n")
    session = await open_session()
    Agents(
        model,
        main=[[delegate("A")], [delegate("B")], [delegate("C")]],
        A=[[write("out/ignored")]],
        B=[[write("failed")], Failure(403)],
        C=[[write("interrupted")], [hold := Hold()]],
    )
    await session("start", text="main")
    await hold.wait()
    await session("interrupt")
    assert (workspace / "out/ignored").exists()
    assert [(each / "failed").exists() for each in worktrees(state_folder)] == [True]
    assert [each["path"] for each in (await session("diff", target="a3"))["files"]] == ["interrupted"]
    await session("checkpoint/worktree", target="a3", path=str(tmp_path / "recovered"))
    assert (tmp_path / "recovered/interrupted").exists()


async def test_a_steer_to_the_parent_withdraws_a_childs_question_until_it_is_read(open_session, model):
    session = await open_session(permissions="ask")
    Agents(model, main=[[delegate("A")], [hold := Hold(), acknowledge()]], A=[[bash("true", irreversible=True)]])
    await session("start", text="main")
    first = await session.approval()
    await session("steer", text="Wait.")
    await session.until(lambda view: not view["approvals"])
    hold.release()
    assert (await session.approval())["id"] != first["id"]


async def test_a_parents_failure_does_not_cut_a_childs_irreversible_step(open_session, model, workspace):
    session, first, parent = await open_session(permissions="auto"), Hold(), Hold()
    Agents(
        model,
        main=[[delegate("A"), delegate("B")], Script([parent, say("No.")], stop_reason="refusal")],
        A=[
            [first],
            [
                acknowledge(),
                mailing := bash(f"echo waiting; until [ -e {workspace}/.go ]; do sleep 0.01; done", irreversible=True),
            ],
        ],
        B=[[Hold()]],
    )
    await session("start", text="main")
    await first.wait()
    await session("steer", text="Send it.", agentId="1")
    await parent.wait()
    await session.printed("waiting")
    tokens = session.view["usage"]["outputTokens"]
    parent.release()
    await session.until(lambda view: view["usage"]["outputTokens"] > tokens)
    let_go(workspace)
    await session.idle()
    assert (session.step(mailing)["state"], session.view["lastRun"]["outcome"]) == ("done", "failed")


async def test_since_follows_the_order_in_which_children_merged(session, model, workspace):
    Agents(model, main=[[delegate("A"), second := delegate("B")]], A=[[hold := Hold(), write("a")]], B=[[write("b")]])
    await session("start", text="main")
    await session.until(lambda view: (session.step(second) or {}).get("state") == "done")
    hold.release()
    await session.idle()
    assert (await session("rollback", target="a1", mode="since", dryRun=True))["reverted"] == ["s1"]
    await session("rollback", target="a2", mode="since")
    assert list(workspace.iterdir()) == []
