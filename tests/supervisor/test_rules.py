import pytest

from midcourse.agent.supervisor.checks import has_checks, purpose_of
from midcourse.agent.supervisor.moves import Edit, Move
from midcourse.agent.supervisor.rules import Finish, Loops
from midcourse.core.policy import Policy


def bash(command, result="", failed=False, edits=()):
    return "bash", {"command": command}, result, failed, edits


def edit(before, after, path="a.py"):
    return "edit_file", {"path": path, "old": before, "new": after}, "Edited.", False, (Edit(path, before, after),)


def alarms(calls, one_reply=False):
    loops = Loops(Policy())
    found = [loops.see(Move(f"s{at}", 1 if one_reply else at, *each)) for at, each in enumerate(calls, 1)]
    return [(at, each.kind, each.severity) for at, each in enumerate(found, 1) if each]


def finish(*calls):
    rule = Finish(Policy())
    for at, each in enumerate(calls):
        rule.see(Move(f"s{at}", at, *each))
    found = rule.alarm(lambda paths: True)
    return found and found.kind


def test_step_ids_and_timings_do_not_hide_a_loop():
    calls = [bash("make", f"Step s{n} exited. 1 failed in {n}.2s at 0x7f00{n}0ab", True) for n in range(5, 14)]
    assert alarms(calls) == [(3, "repeat", "mild"), (6, "repeat", "moderate"), (9, "repeat", "severe")]


def test_one_reply_is_warned_once_however_often_it_repeats():
    assert alarms([bash("make", "no", True)] * 20, one_reply=True) == [(3, "repeat", "mild")]


@pytest.mark.parametrize(
    ("calls", "kind"),
    [
        ([bash("ls"), bash("cat a")] * 4, "repeat"),
        ([edit(1, 2), edit(2, 1)] * 2, "flip"),
        ([bash(f"python try{n}.py", "no", True) for n in range(5)], "failures"),
        ([each for n in range(4) for each in (edit(n, n + 1), bash("pytest", "1 failed", True))], "fruitless"),
    ],
)
def test_going_round_in_circles_first_gets_feedback(calls, kind):
    assert [each[1:] for each in alarms(calls)] == [(kind, "mild")]


@pytest.mark.parametrize(
    "round_of",
    [
        lambda n: [edit(n, n + 1), bash("pytest", "ok")],
        lambda n: [edit(n, n + 1), bash("pytest", f"{30 - n} failed", True)],
        lambda n: [bash("./next", f"{n} left")],
        lambda n: [bash("./next", edits=(Edit(f"record{n}", None, 1),))],
        lambda n: [bash(f"./migrate {n}"), bash("./status", "ok")],
        lambda n: [bash(f"grep name{n} a.py", failed=True)],
        lambda n: [edit(0, n + 1), edit(n + 1, 0)],
    ],
)
def test_repetition_with_progress_is_left_alone(round_of):
    assert alarms([each for n in range(30) for each in round_of(n)]) == []


def test_finishing_is_questioned_only_for_source_that_is_unchecked_or_failing():
    failing = bash("pytest", failed=True)
    assert finish(edit(1, 2), bash("git diff")) == "unchecked"
    assert finish(edit(1, 2), failing) == "failing"
    assert finish(edit(1, 2), failing, bash("pytest -x")) is None
    assert finish(failing) is None
    assert finish(edit(1, 2, "notes.md")) is None
    assert finish(edit(1, 2), edit(2, 1)) is None
    assert finish(edit(1, 2), edit(None, 1, "t.py"), bash("python t.py"), edit(1, None, "t.py")) is None


def test_commands_are_told_apart_by_what_they_run():
    assert {purpose_of(each) for each in ("cd a && uv run pytest | tail", "npm run test:unit", "go vet")} == {"check"}
    assert [purpose_of(each) for each in ("cat test_a.py", "pip install pytest")] == ["other", "run"]


def test_tests_are_seen_on_the_way_to_an_edited_file(tmp_path):
    (tmp_path / "web").mkdir()
    (tmp_path / "web/package.json").write_text('{"scripts": {"test": "vitest"}}')
    assert has_checks(tmp_path, ["web/src/a.ts"])
    assert not has_checks(tmp_path, ["a.py"])
