"""Failure cases and statistics, from the journals of real sessions."""

import pytest

from midcourse.core import events as ev
from midcourse.core.selection import UndoScope
from midcourse.core.view import MAIN, Finding
from midcourse.model.scripted.script import Hold, say
from midcourse.session.messages import new_message
from midcourse.tuning.reading import is_repeat
from midcourse.tuning.stats import Work, summarise
from tests.support.replies import acknowledge, bash, edit, write
from tests.tuning.scripts import failures, recorded, steered_run, until_idle


async def test_steer_that_is_followed_is_no_failure(user_session, model, home):
    async with user_session() as session:
        after = [acknowledge(kind="correction", undo=["s1"]), write("c")]
        await steered_run(session, model, after, before=[write("a"), write("b")])
        stats = summarise([recorded(home, session)])
    assert (stats.runs, stats.steers, sum(stats.failures.values())) == (1, 1, 0)
    assert stats.runs_with == {"steered": 1, "paused": 0, "interrupted": 0}
    assert stats.when["steered"] == [0, 0, 0, 1, 0]
    assert stats.steer_kinds == {"correction": 1, "addition": 0, "question": 0, "unstated": 0}
    assert stats.work == stats.work_in_steered_runs == Work(kept=2, undone=1)
    assert 0 < stats.delivery.median <= stats.acknowledgement.median


async def test_steer_is_one_case_however_many_signs_point_to_it(user_session, model, home):
    async with user_session() as session:
        steer = await steered_run(session, model, [write("a")], [acknowledge()])
        assert failures(home, session) == [("ignored", "missed")]
        await session.messages.mark_ignored(steer, "user")
        await session.messages.start(new_message("I said: use tabs, not spaces!"), "user")
        await until_idle(session)
        assert failures(home, session) == [("ignored", "missed", "marked", "repeated")]


@pytest.mark.parametrize(
    ("later", "repeats"),
    [("No, skip A.py again", True), ("please skip a.py", True), ("skip b.py", False), ("don't skip a.py", False)],
)
def test_only_the_same_request_is_a_repeat(later, repeats):
    assert is_repeat("Skip a.py.", later) is repeats


async def test_steer_after_the_run_or_unread_by_it_is_late(user_session, model, home):
    async with user_session() as session:
        model.reply(hold := Hold())
        await session.messages.start(new_message("Tidy up."), "user")
        await hold.wait()
        model.reply(second := Hold())
        await session.messages.steer(new_message("One more thing."), "user")
        await second.wait()
        await session.pause("user")
        await session.interrupt("user")
        await session.messages.steer(new_message("And another."), "user")
        assert failures(home, session) == [("late", "unread"), ("late", "after_run")]
        stats = summarise([recorded(home, session)])
    assert (stats.steers, stats.delivery.count) == (2, 0)
    assert stats.runs_with == {"steered": 1, "paused": 1, "interrupted": 1}


async def test_undo_that_conflicts_or_is_redone_is_a_case(user_session, model, home):
    async with user_session() as session:
        await steered_run(session, model, [acknowledge()], before=[write("a", "one\n"), edit("a", "one", "two")])
        await session.undo(UndoScope(("s1",)), "user", dry_run=True)
        await session.undo(UndoScope(("s2",)), "user")
        assert failures(home, session) == []
        await session.redo("user")
        await session.undo(UndoScope(("s1",)), "user")
        assert failures(home, session) == [("undo_too_far", "redone"), ("undo_conflict", "conflict")]
        assert summarise([recorded(home, session)]).work == Work(kept=2, undone=0)


async def test_stopped_command_is_inconsistent_until_its_changes_are_undone(user_session, model, home, sandbox):
    async with user_session() as session:
        model.reply(bash("echo half > out; echo started; sleep 60"))
        await session.messages.start(new_message("Convert it."), "user")
        await session.recorder.until(lambda: any(s.output for s in session.state.board.items("steps").values()))
        await session.interrupt("user")
        assert failures(home, session) == [("inconsistent", "half_done")]
        await session.undo(UndoScope(("s1",)), "user")
        assert failures(home, session) == []


async def test_change_built_on_undone_work_is_inconsistent(user_session, model, home, sandbox):
    async with user_session() as session:
        await steered_run(session, model, [acknowledge(undo=["s1"])], before=[write("a"), bash("cp a b")])
        assert failures(home, session) == [("inconsistent", "built_on_undone")]


async def test_finding_against_a_steer_counts_as_ignored_unless_dismissed(user_session, model, home):
    async with user_session() as session:
        await steered_run(session, model, [acknowledge(), say("Tabs it is.")])
        session.recorder.note(ev.Found(Finding("f1", MAIN, "moderate", "breaks_terms", "Spaces.", (), "flagged")))
        assert failures(home, session) == [("ignored", "supervisor")]
        await session.messages.answer_finding("f1", "user", accept=False, text=None)
        assert failures(home, session) == [("dismissed_flag", "dismissed")]


async def test_stats_covers_this_folder_and_leaves_out_a_damaged_journal(
    user_session, model, home, workspace, midcourse, tmp_path
):
    assert midcourse("stats", "--json")["failures"]["ignored"] == 0
    async with user_session() as session:
        await steered_run(session, model, [write("a")], [acknowledge(), write("a")], steer="No \x1b[31mcolour.")
    (damaged := home.journal(workspace, "00")).parent.mkdir()
    damaged.write_text("not a database, and long enough to be taken for a header " * 9)
    data = midcourse("stats", "--json")
    assert (data["runs"], data["steers"], data["failures"]["ignored"]) == (1, 1, 1)
    assert midcourse("stats", "--json", cwd=tmp_path)["runs"] == 0
    assert midcourse("stats", "--json", "--all", cwd=tmp_path) == data
    assert "went on without acknowledging" in midcourse("stats")
    assert "No \\x1b[31mcolour." in midcourse("stats", "--cases")
