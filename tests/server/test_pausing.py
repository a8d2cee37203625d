import json

from midcourse.model.scripted.script import Hold, call, say
from tests.support.commands import AWKWARD, leaving_a_sleeper, let_go, running, sleepers, waiting_command
from tests.support.product import unasking_mode
from tests.support.replies import acknowledge, bash, edit, plan, start_and_hold, write


async def test_a_pause_reports_38_of_41_with_previous_values_and_resumes_in_place(session, model, workspace):
    (workspace / "orders").mkdir()
    for number in range(10, 51):
        (workspace / f"orders/{number}.json").write_text(json.dumps({"id": number, "status": "open"}, indent=1))
    update = "for n in $(seq {} {}); do sed -i s/open/shipped/ orders/$n.json; done"
    model.reply(
        plan("Read:done", "Update:active", "Check:pending"),
        bash(f"{update.format(10, 47)}; {waiting_command(update.format(48, 50))}"),
        write("after"),
    )
    await session("start", text="Ship them.")
    await session.printed("waiting")
    report = await session("pause")
    let_go(workspace)
    assert report["headline"] == "1 of 3 subtasks done; 38 of 41 .json files in orders/ changed."
    assert report["remaining"] == ["Check", "orders/48.json", "orders/49.json", "orders/50.json"]
    assert report["output"] == "waiting"
    assert len(report["changes"]) == 38
    assert ("open" in report["changes"][0]["before"], "shipped" in report["changes"][0]["after"]) == (True, True)
    assert (session.view["status"], len(model.requests)) == ("paused", 1)
    (workspace / "mine").write_text("written during the pause")
    await session("resume")
    await session.idle()
    assert len(model.requests) == 2
    assert [len(step["files"]) for step in session.view["steps"]] == [41, 1]


async def test_a_pause_cuts_the_stream_and_a_steer_goes_on_from_there(session, model, workspace):
    hold = await start_and_hold(session, model, write("stale"))
    await session("pause")
    assert hold.aborted.wait(10)
    model.reply(acknowledge(), write("fresh"))
    await session("steer", text="This way.", urgency="step")
    await session.idle()
    assert [path.name for path in workspace.iterdir()] == ["fresh"]


async def test_the_report_marks_the_steps_that_a_steer_affects(session, model, workspace):
    model.reply(write("a"), write("b"))
    await start_and_hold(session, model)
    model.reply(acknowledge(affects=["s2"]))
    model.reply(hold := Hold())
    await session("steer", text="Not b.")
    await hold.wait()
    report = await session("report")
    assert [(each["path"], each["affected"]) for each in report["changes"]] == [("a", False), ("b", True)]


async def test_an_interrupt_ends_awkward_children_and_keeps_the_context(open_session, model, workspace):
    for permissions in sorted({unasking_mode(), "auto"}):
        session = await open_session(permissions=permissions)
        model.reply(write(permissions), command := bash(AWKWARD), never := write("never"))
        await session("start", text="First task.")
        await session.printed("started")
        children = sleepers(session.server)
        assert len(running(children)) >= 5
        await session("interrupt")
        assert running(children) == []
        assert session.step(command)["state"] == "stopped"
        assert "1 step done; 1 file changed" in session.entries("report")[0]["text"]
        await session.run("Second task.")
        assert "started" in model.requests[-1].result(command.id)
        assert "Not run" in model.requests[-1].result(never.id)


async def test_a_job_survives_an_interrupt_but_what_was_left_with_an_ampersand_does_not(session, model):
    job = bash(f"{leaving_a_sleeper(7010)}; echo serving; wait", background=True)
    model.reply(job, stray := bash(leaving_a_sleeper(7011)))
    await start_and_hold(session, model)
    await session.printed("serving")
    await session("state")
    assert [each["id"] for each in session.view["jobs"]] == [session.step(job)["id"], session.step(stray)["id"]]
    await session("interrupt")
    assert [each.cmdline()[1] for each in running(sleepers(session.server))] == ["7010"]
    model.reply(stop := call("job", step=session.step(job)["id"], stop=True))
    await session.run()
    assert "serving" in model.requests[-1].result(stop.id)
    assert (session.view["jobs"], running(sleepers(session.server))) == ([], [])


async def test_a_loop_left_with_an_ampersand_stands_still_for_a_steer(session, model):
    model.reply(bash(leaving_a_sleeper(7012)))
    await start_and_hold(session, model)
    model.reply(Hold())
    await session("steer", text="Wait.")
    assert [each.status() for each in running(sleepers(session.server))] == ["stopped"]


async def test_a_command_times_out_and_never_waits_for_input(session, model):
    model.reply(prompt := bash("read -p 'Sure? ' answer; echo after"), slow := bash("sleep 7013", timeout=0.2))
    await session.run()
    assert "after" in model.requests[1].result(prompt.id)
    assert "timed out" in model.requests[1].result(slow.id)


async def test_long_output_is_bounded_and_the_rest_can_be_read(session, model):
    model.reply(flood := bash("seq 1 200000"))
    model.reply(more := call("job", step="s1", offset=600_000))
    await session.run()
    assert len(model.requests[1].result(flood.id)) < 20_000
    assert "\n200000" in model.requests[1].result(flood.id)
    assert "\n102000\n" in model.requests[2].result(more.id)
    pages, offset = [], 0
    while offset is not None:
        page = await session("output", stepId="s1", offset=offset)
        pages, offset = [*pages, page["text"]], page["next"]
    assert "".join(pages).split() == [str(number) for number in range(1, 200_001)]


async def test_a_step_limit_pauses_and_resume_allows_as_much_again(open_session, model, workspace):
    session = await open_session(maxSteps=2)
    (workspace / "a").write_text("0")
    for number in range(3):
        model.reply(edit("a", str(number), str(number + 1)))
    model.reply(say("Done."))
    await session("start", text="Count.")
    await session.until(lambda view: view["status"] == "paused")
    assert (workspace / "a").read_text() == "2"
    await session("resume")
    await session.idle()
    assert (workspace / "a").read_text() == "3"


async def test_what_was_left_with_an_ampersand_does_not_go_on_past_an_unread_steer(session, model):
    model.reply(stray := bash(leaving_a_sleeper(7014)))
    await start_and_hold(session, model)
    model.fail(403)
    await session("steer", text="Stop that!")
    await session.idle()
    assert (session.queued(), running(sleepers(session.server))) == (["Stop that!"], [])
    assert "what it changes as a job" in session.step(stray)["beyondUndo"]
