from midcourse.model.scripted.script import Hold, call, say, think
from tests.support.replies import acknowledge, start_and_hold, user_texts

GOAL = "Migrate the   orders,\nall of them."
RULE = "NEVER touch  prod.db — not even to read it."


class LongTask:
    """Reads a large file `steps` times, and answers requests for a summary with `summary`."""

    def __init__(self, model, workspace, steps, summary=("The user said something about a database.",)):
        (workspace / "big.txt").write_text("a line of text that takes up room\n" * 200)
        self.steps, self.summary, self.summaries = steps, summary, []
        model.respond = self

    def __call__(self, request):
        if not request.body.get("tools"):
            self.summaries.append(request)
            return [say(part) if isinstance(part, str) else part for part in self.summary]
        if "Call acknowledge" in request.tail_text:
            return [acknowledge()]
        self.steps -= 1
        return [think("Next."), call("read_file", path="big.txt")] if self.steps >= 0 else [say("Done.")]


async def test_the_goal_and_directives_travel_word_for_word_through_several_compactions(open_session, model, workspace):
    session = await open_session(contextWindow=12_000)
    task = LongTask(model, workspace, steps=20)
    await start_and_hold(session, model, text=GOAL)
    await session("steer", text=RULE)
    await session.idle()
    assert len(task.summaries) >= 2
    assert max(request.size for request in model.requests) < 12_000 * 4.5
    assert [text for text in user_texts(model.requests[-1]) if "<summary>" not in text] == [GOAL, RULE]
    assert len(session.view["steps"]) == 20
    assert (await session.server.request("session/export", sessionId=session.id))["text"].count("**Step ") == 20


async def test_finished_and_retracted_directives_are_not_carried(open_session, model, workspace):
    session = await open_session(contextWindow=12_000)
    await start_and_hold(session, model)
    for text, more in [("Rename it once.", {}), ("Use tabs.", {}), ("Use spaces.", {"replaces": [2]}), ("Hurry.", {})]:
        model.reply(acknowledge(**more))
        model.reply(hold := Hold(), call("list_files"))
        accepted = await session("steer", text=text)
        await hold.wait()
    LongTask(model, workspace, steps=14, summary=["Renamed.\nDONE: 1"])
    await session("directive/retract", messageId=accepted["messageId"])
    await session.idle()
    assert [each["state"] for each in session.view["directives"]] == ["done", "retracted", "active", "retracted"]
    assert user_texts(model.requests[-1])[2:] == ["Use spaces."]


async def test_a_one_off_directive_is_done_when_its_run_is(session, model):
    await start_and_hold(session, model)
    model.reply(acknowledge(once=True))
    await session("steer", text="Add a docstring.")
    await session.idle()
    assert session.view["directives"][0]["state"] == "done"


async def test_a_too_long_error_compacts_and_goes_on(session, model, workspace):
    model.context_limit = 9000
    task = LongTask(model, workspace, steps=12)
    await session.run(GOAL)
    assert task.summaries
    assert session.view["lastRun"]["outcome"] == "done"
    assert GOAL in user_texts(model.requests[-1])


async def test_results_that_alone_overflow_the_window_are_cut(session, model, workspace):
    model.context_limit = 9000
    LongTask(model, workspace, steps=0)
    model.reply(*(call("read_file", path="big.txt") for _ in range(12)))
    await session.run(GOAL)
    assert session.view["lastRun"]["outcome"] == "done"


async def test_a_task_that_can_never_fit_fails_and_is_kept(session, model):
    model.context_limit = 3000
    await session.run("word " * 10_000)
    assert (session.view["lastRun"]["outcome"], len(session.queued())) == ("failed", 1)


async def test_a_steer_cuts_into_compaction_and_the_goal_survives(open_session, model, workspace):
    session = await open_session(contextWindow=12_000)
    task = LongTask(model, workspace, steps=10, summary=[hold := Hold()])
    await session("start", text=GOAL)
    await hold.wait()
    task.summary, asked = ["A summary."], len(model.requests)
    await session("steer", text=RULE)
    assert RULE in (await model.request(asked + 1)).tail_text
    await session.idle()
    assert user_texts(model.requests[-1])[1:] == [GOAL, RULE]


async def test_compaction_can_be_interrupted_and_asked_for(session, model, workspace):
    task = LongTask(model, workspace, steps=3, summary=[hold := Hold()])
    await session.run(GOAL)
    await session("compact")
    await session("start", text="Next.")
    await hold.wait()
    await session("interrupt")
    task.summary = ["A summary."]
    await session.run("Again.")
    assert user_texts(model.requests[-1]) == ["<summary>\nA summary.\n</summary>", "Next.", "Again."]
