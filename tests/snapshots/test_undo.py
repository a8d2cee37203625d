import os
import signal

import pytest

from midcourse.core.changes import FileChange
from midcourse.core.errors import Refused
from midcourse.snapshots import disk
from midcourse.snapshots.restore import apply, recover
from midcourse.snapshots.undo import Effect, UndoPlan, plan_merge
from tests.snapshots.project import contents, no_buffers


def everything(project):
    return contents(project.root), sorted(folder for folder, _, _ in os.walk(project.root))


@pytest.mark.parametrize(
    "command",
    [
        "mkdir -p new/deep new/empty; echo 1 > new/deep/file",
        "echo 1 > empty/file",
        "rm -r folder",
        "rm folder/inner/b",
        "mv folder elsewhere",
        "mv file moved",
        "chmod 751 file",
        "ln -sfn folder link",
        "rm link; echo 1 > link",
        "rm file; mkdir -p file/empty; echo 1 > file/inner",
        "rm -r folder; echo 1 > folder",
        "rm -r folder; ln -s empty folder",
        "printf '\\0\\1' > binary",
    ],
)
def test_undo_and_redo_restore_files_and_folders_exactly(project, command):
    project.write({"file": "a\r\n", "folder/a": "1", "folder/inner/b": "2", "binary": b"\0\xff"})
    project.sh("mkdir empty folder/hollow; ln -s file link; chmod 640 folder/a")
    project.open()
    start = everything(project)
    step = project.step(command)
    end = everything(project)
    undone = project.undo(step)
    assert everything(project) == start
    project.redo(undone)
    assert everything(project) == end


def test_a_folder_goes_with_its_last_file_only_if_a_step_made_it(project):
    store = project.open()
    project.sh("mkdir mine")
    for path in ("made/a", "made/b", "mine/c"):
        project.effects.append(Effect(path, (store.record(path, None, (b"", 0o100644)),)))
        project.write({path: ""})
    store.capture()
    for effect in list(project.effects):
        project.undo(effect)
    assert everything(project) == ({}, [str(project.root), str(project.root / "mine")])


def test_only_the_steps_paths_change_and_the_index_is_untouched(project):
    project.write({"app/a": "1\n", "lib/b": "1\n", ".gitignore": "out/"})
    project.commit()
    project.open()
    step = project.step("echo 2 > app/a; mkdir -p gen/out; touch gen/code; echo unsaved > gen/out/result")
    project.sh("echo staged > lib/b; git add lib; echo mine > gen/notes")
    index = (project.root / ".git/index").read_bytes()
    project.undo(step)
    assert {path: data for path, (data, _) in contents(project.root).items()} == {
        ".gitignore": b"out/",
        "app/a": b"1\n",
        "lib/b": b"staged\n",
        "gen/notes": b"mine\n",
        "gen/out/result": b"unsaved\n",
    }
    assert (project.root / ".git/index").read_bytes() == index


def test_later_steps_and_the_users_edits_stay(project):
    project.write({"a": "import a\n\ncode\n"})
    project.open()
    first = project.step({"a": "import a\nimport b\n\ncode\n"})
    project.step({"a": "import a\nimport b\nimport c\n\ncode\n"})
    project.sh("chmod 755 a")
    project.write({"a": "import a\nimport mine\nimport b\nimport c\n\ncode\n"})
    project.undo(first)
    assert contents(project.root) == {"a": (b"import a\nimport mine\nimport c\n\ncode\n", 0o100755)}


def test_an_edit_made_while_a_command_stood_frozen_stays(project):
    project.write({"a": "1\n2\n3\n"})
    project.open()
    before_freeze = project.step({"a": "one\n2\n3\n"})
    project.write({"a": "one\nmine\n3\n"})
    after_thaw = project.step({"a": "one\nmine\nthree\n"})
    project.effects = [Effect("step", before_freeze.changes + after_thaw.changes)]
    project.undo(*project.effects)
    assert project.read("a") == "1\nmine\n3\n"


def test_a_conflict_names_the_fewest_later_steps_and_those_they_drag_in(project):
    project.write({"a": "1\n2\n3\n", "b": "1\n"})
    project.open()
    first = project.step({"a": "x\n2\n3\n"})
    project.step({"a": "x\n2\nelsewhere\n"})
    third = project.step({"a": "y\n2\nelsewhere\n", "b": "2\n"})
    fourth = project.step({"a": "z\n2\nelsewhere\n"})
    fifth = project.step({"b": "3\n"})
    project.step({"c": ""})
    (conflict,) = project.plan(first).conflicts
    assert (conflict.path, conflict.later) == ("a", ("s3", "s4", "s5"))
    project.undo(first, third, fourth, fifth)
    assert (project.read("a"), project.read("b")) == ("1\n2\nelsewhere\n", "1\n")


@pytest.mark.parametrize(
    ("step", "then", "path"),
    [
        ("echo 2 > a", "echo 3 > a", "a"),
        ("echo 2 > a", "rm a", "a"),
        ("rm a", "echo 3 > a", "a"),
        ("echo 1 > new", "echo 2 >> new", "new"),
        ("printf '\\0\\n1\\n' > a", "echo 2 >> a", "a"),
        ("ln -s x link", "ln -sf y link", "link"),
        ("rm a", "mkdir a; touch a/inner", "a"),
        ("rm -r d", "touch d", "d/b"),
        ("rm -r d", "ln -s ../outside d", "d/b"),
    ],
)
@pytest.mark.parametrize("by_agent", [True, False])
def test_a_true_overlap_is_a_conflict(project, step, then, path, by_agent):
    project.write({"a": "1\n", "d/b": "1\n", "../outside/other": ""})
    project.open()
    first = project.step(step)
    project.step(then) if by_agent else project.sh(then)
    plan = project.plan(first)
    assert [(each.path, each.later) for each in plan.conflicts] == [(path, ("s2",) if by_agent else ())]
    assert plan.changes == ()


@pytest.mark.parametrize(("step", "then"), [("touch new", "rm new"), ("echo 2 >> a", "printf '0\\n1\\n' > a")])
def test_work_already_taken_out_is_done_if_by_the_user_and_an_overlap_if_by_a_step(project, step, then):
    project.write({"a": "1\n"})
    project.open()
    first = project.step(step)
    project.step(then)
    assert [conflict.later for conflict in project.plan(first).conflicts] == [("s2",)]
    project.effects.pop()
    assert project.plan(first) == UndoPlan((), ())


@pytest.mark.parametrize(("lines", "reason"), [(1_000_001, "too long"), (2_000_001, "too large")])
def test_a_file_that_has_grown_past_the_limits_is_a_conflict(project, lines, reason):
    project.write({"a": "1\n"})
    project.open(covered_file_bytes=2_000_000)
    step = project.step({"a": "2\n"})
    project.write({"a": "\n" * lines})
    assert reason in project.plan(step).conflicts[0].reason


def test_something_unsaveable_in_the_way_is_a_conflict(project):
    project.write({"a": "1"})
    project.open()
    step = project.step("rm a")
    project.sh("mkfifo a")
    assert "cannot be saved" in project.plan(step).conflicts[0].reason


def test_an_unsaved_buffer_is_what_the_plan_starts_from(project):
    project.write({"a": "1\n"})
    store = project.open()
    step = project.step({"a": "1\nagent\n"})
    (change,) = project.plan(step, unsaved={"a": b"1\nagent\ntyping\n"}.get).changes
    assert (store.read(change.before), store.read(change.after)) == (b"1\nagent\ntyping\n", b"1\ntyping\n")
    assert project.read("a") == "1\nagent\n"


def test_a_plan_that_went_stale_overwrites_nothing(project):
    project.write({"a": "1", "b": "1"})
    project.open()
    plan = project.plan(project.step({"a": "2", "b": "2"}))
    project.write({"b": "mine"})
    with pytest.raises(Refused, match="b: It changed in the meantime"):
        project.apply(plan)
    assert (project.read("a"), project.read("b")) == ("2", "mine")


@pytest.mark.parametrize("path", ["link/file", "../outside/file", "/outside"])
def test_nothing_is_written_outside_the_workspace(project, path):
    project.sh("mkdir ../outside; ln -s ../outside link")
    store = project.open()
    version = store.record("file", None, (b"1", 0o100644)).after
    with pytest.raises(Refused, match="Nothing was changed"):
        apply(store, [FileChange(path, None, version)], "token")
    assert os.listdir(project.root.parent / "outside") == []


@pytest.mark.parametrize("fault", ["disk full", "write lost"])
def test_a_failed_write_puts_everything_back(project, monkeypatch, fault):
    project.write({"a": "1", "gone/b": "1", "z": "1"})
    project.open()
    plan = project.plan(project.step("echo 2 > a; rm -r gone; mkdir new; touch new/c; echo 2 > z"))
    before, write = everything(project), disk.write

    def failing(root, path, *rest):
        if path != "z":
            write(root, path, *rest)
        elif fault == "disk full":
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(disk, "write", failing)
    with pytest.raises(Refused, match=r"Nothing was changed\. z: "):
        project.apply(plan)
    assert everything(project) == before


def kill_during_undo(project, renames):
    """Runs a step and its undo in a process that is killed just before that many files have been moved into place."""
    project.write({"a": "old", "b": "old", "gone/c": "old", "swap/inner": "old"})
    process = project.in_another_process(
        "from midcourse.snapshots.restore import apply; from midcourse.snapshots.undo import Effect, plan_undo\n"
        "os.system(f'cd {root}; printf new | tee a b > made; rm -r gone swap; printf new > swap')\n"
        "plan = plan_undo(store, [Effect('s', store.capture().changes)], [], lambda path: None)\n"
        f"left, replace = iter(range({renames} - 1, -1, -1)), os.replace\n"
        "os.replace = lambda *a, **k: replace(*a, **k) if next(left) else os.kill(os.getpid(), 9)\n"
        "apply(store, plan.changes, 'undo'); os.kill(os.getpid(), 9)"
    )
    process.communicate()
    assert process.returncode == -signal.SIGKILL


def texts(project):
    return {path: data.decode() for path, (data, _) in contents(project.root).items()}


@pytest.mark.parametrize("renames", [1, 2, 3, 4, 99])
def test_an_undo_killed_before_it_was_journaled_is_rolled_back(project, renames):
    kill_during_undo(project, renames)
    assert "made" not in texts(project)
    recover(project.open(), journaled=())
    assert texts(project) == dict.fromkeys(["a", "b", "made", "swap"], "new")
    assert not (project.root / "gone").exists()


def test_an_undo_killed_after_it_was_journaled_stands(project):
    kill_during_undo(project, 99)
    recover(project.another("someone else"), journaled=())
    recover(project.open(), journaled={"undo"})
    recover(project.store, journaled=())
    assert texts(project) == dict.fromkeys(["a", "b", "gone/c", "swap/inner"], "old")


def test_recovery_leaves_what_the_user_changed_since(project):
    kill_during_undo(project, 3)
    project.write({"a": "mine"})
    recover(project.open(), journaled=())
    assert texts(project) == {"a": "mine", "b": "new", "made": "new", "swap": "new"}


def test_a_merge_carries_changes_forward_and_reports_overlaps(project, tmp_path):
    start = {"a": "1\n2\n", "b": "1\n", "c": "1\n"}
    project.write(start | {f"../child/{path}": text for path, text in start.items()})
    store, child = project.open(), project.another(root=tmp_path / "child")
    project.sh("cd ../child; printf '1\\nchild\\n' > a; echo child > b; rm c; echo child > d")
    project.write({"a": "parent\n2\n", "b": "parent\n"})
    plan = plan_merge(store, child.capture().changes, no_buffers)
    assert [conflict.path for conflict in plan.conflicts] == ["b"]
    project.apply(plan)
    assert texts(project) == {"a": "parent\nchild\n", "b": "parent\n", "d": "child\n"}
