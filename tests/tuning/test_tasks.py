from collections import Counter

import pytest

from midcourse.core.errors import Refused
from midcourse.tuning.tasks import failed_check, lay_out, load_tasks
from tests.tuning.scripts import tiny_tasks

TASKS = load_tasks()


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.id)
async def test_check_passes_only_on_the_users_final_intent(task, tmp_path, sandbox):
    passes = []
    for overlay in (task.files, task.uncorrected, task.solution):
        lay_out(tmp_path / "work", overlay)
        passes.append(await failed_check(task, tmp_path / "work", tmp_path / "scratch") is None)
    assert passes == [False, False, True]


def test_each_kind_and_point_has_three_tasks_of_which_one_is_held_out():
    assert list(Counter((task.kind, task.point) for task in TASKS).values()) == [3] * 9
    assert list(Counter((task.kind, task.point) for task in TASKS if task.held_out).values()) == [1] * 9


def test_easy_tasks_come_first_with_the_kinds_in_turn():
    assert [(task.level, task.kind) for task in TASKS[:9]] == 3 * [
        ("easy", kind) for kind in ("addition", "retraction", "revision")
    ]


async def test_code_that_exits_by_itself_does_not_pass(tmp_path, sandbox):
    (task,) = load_tasks(only=["other-port"])
    lay_out(tmp_path / "work", {"config.py": "raise SystemExit(0)"})
    assert await failed_check(task, tmp_path / "work", tmp_path / "scratch") == "it ended early, with status 0"


async def test_checked_code_cannot_write_outside_its_folder(tmp_path, sandbox):
    (task,) = load_tasks(only=["other-port"])
    (outside := tmp_path / "outside.txt").write_text("mine")
    lay_out(tmp_path / "work", {"config.py": f"open({str(outside)!r}, 'w').write('changed')"})
    await failed_check(task, tmp_path / "work", tmp_path / "scratch")
    assert outside.read_text() == "mine"


def test_task_file_saved_on_windows_is_read_alike(tmp_path):
    path = tiny_tasks(tmp_path, 2)
    clean = load_tasks([path])
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_tasks([path]) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"a0.txt" =', '"../a0.txt" =', "uncorrected"),
        ('"a0.txt" =', '"/a0.txt" =', "uncorrected"),
        ('"early"', '"soon"', "task 1: point"),
        ("assert all(", "assert all((", "task 1: check: is not valid Python"),
        ('"Also make c1.txt."', '" "', "task 2: correction: must not be empty"),
        ("[[task]]", "[[tasks]]", "only tasks"),
        ('"t1"', '"t0"', "Two tasks"),
        ("[[task]]", "[[task", "line 2"),
    ],
)
def test_bad_task_file_is_refused_with_the_place(tmp_path, old, new, message):
    path = tiny_tasks(tmp_path, 2)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(Refused, match=message):
        load_tasks([path])
