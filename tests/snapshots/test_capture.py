import os
import random
import shutil
import sys
from pathlib import Path

import pytest

from midcourse.core.errors import Refused
from midcourse.snapshots.store import Store
from tests.snapshots.project import contents, paths


def befores(project, effect):
    return {change.path: project.store.read(change.before) for change in effect.changes}


def test_a_capture_reports_each_change_once(project):
    project.write({"edited": "1", "gone": "2", "mode": "3", "same": "4"})
    store = project.open()
    step = project.step("echo x > edited; rm gone; chmod 600 mode; ln -s nowhere link; touch same; mkfifo pipe")
    assert paths(step) == ["edited", "gone", "link", "mode"]
    assert store.read(step.changes[2].after) == b"nowhere"
    assert step.changes[3].after.mode == 0o100600
    first, second = store.capture(), store.capture(full=True)
    assert first == second
    assert first.changes == ()


def test_odd_names_and_bytes_are_kept_exactly(project):
    names = [os.fsdecode(b"caf\xe9/\xff"), "new\nline", ":colon/*", '-"quoted"\\', "é/ü"]
    project.write({name: b"\xef\xbb\xbf\r\n\0" + os.fsencode(name) for name in names} | {".gitignore": "out/"})
    project.commit()
    start = contents(project.root)
    project.open()
    project.undo(project.step("rm -r ./*"))
    assert contents(project.root) == start


@pytest.mark.parametrize("watch", [True, False])
def test_an_edit_that_keeps_size_and_time_is_seen(project, watch):
    project.write({"a": "1"})
    project.commit()
    project.open(watch=watch)
    assert paths(project.step("printf 2 > a; touch -t 202001010000 a")) == ["a"]


def test_an_edit_through_a_hard_link_is_seen_under_both_names(project):
    project.sh("mkdir d; echo 1 > a; ln a d/b")
    project.open()
    assert paths(project.step("echo 2 >> a")) == ["a", "d/b"]


def test_a_full_scan_finds_what_the_watcher_cannot(project):
    project.write({"d/e/a": "1"})
    project.commit()
    project.sh("ln d/e/a ../outside")
    store = project.open()
    project.sh("echo 2 >> ../outside")
    assert paths(store.capture(full=True)) == ["d/e/a"]


def churn(rng, root):
    def anywhere():
        return root.joinpath(*rng.choices("abc", k=rng.randint(1, 3)))

    path, other = anywhere(), anywhere()
    actions = [
        lambda: (path.parent.mkdir(parents=True, exist_ok=True), path.write_bytes(rng.randbytes(3))),
        lambda: path.write_bytes(rng.randbytes(3)),
        lambda: path.mkdir(parents=True),
        lambda: path.rename(other),
        lambda: (path.rename(root / "swap"), other.rename(path), (root / "swap").rename(other)),
        lambda: path.rename(root.parent / "away"),
        lambda: (root.parent / "away").rename(path),
        lambda: path.symlink_to(other),
        lambda: path.chmod(rng.choice([0o700, 0o755])),
        lambda: shutil.rmtree(path),
        path.unlink,
    ]
    try:
        rng.choice(actions)()
    except OSError:
        return


@pytest.mark.parametrize("seed", range(6))
def test_watcher_and_scan_both_match_the_disk_under_bursts(project, seed):
    rng = random.Random(seed)
    watching, scanning = project.open(), project.another(watch=False)
    known, checkpoints = {}, []
    for _ in range(60):
        for _ in range(rng.choice([1, 3, 40])):
            churn(rng, project.root)
        capture = watching.capture(full=rng.random() < 0.1)
        assert capture.changes == scanning.capture().changes
        for change in capture.changes:
            assert known.pop(change.path, None) == (
                change.before and (watching.read(change.before), change.before.mode)
            )
            if change.after:
                known[change.path] = (watching.read(change.after), change.after.mode)
        assert known == contents(project.root)
        checkpoints.append((capture.checkpoint, dict(known)))
    for checkpoint, then in checkpoints[::7]:
        differing = {path for path in then.keys() | known.keys() if then.get(path) != known.get(path)}
        assert {change.path for change in watching.changes_since(checkpoint)} == differing


@pytest.mark.skipif(sys.platform != "linux", reason="inotify")
def test_changes_after_the_event_queue_overflowed_are_found(project):
    project.write({"a": "", "b": "", "deep/er/c": "1", "deep/moved/d": "1"})
    project.commit()
    store = project.open()
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
        os.utime(project.root / "ab"[number % 2])
    project.sh("echo 2 > deep/er/c; mkdir new; echo 3 > new/e; mv deep/moved there")
    assert paths(store.capture()) == ["deep/er/c", "deep/moved/d", "new/e", "there/d"]
    assert paths(project.step("echo 4 > new/e; echo 5 > there/d")) == ["new/e", "there/d"]


def test_capture_only_reads_the_workspace_and_runs_nothing_of_the_users(project):
    project.write({"a.bin": "1", ".gitattributes": "*.bin filter=lfs", "inner/b": "2"})
    project.commit("inner")
    project.commit()
    project.sh(
        'printf "#!/bin/sh\\ntouch $PWD/../ran\\ncat" > ../spy; chmod +x ../spy; spy=$PWD/../spy\n'
        "for key in filter.lfs.clean filter.lfs.smudge core.fsmonitor; do git config $key $spy; done\n"
        "mkdir -p .git/hooks; cp $spy .git/hooks/post-index-change"
    )
    git_before = contents(project.root / ".git"), contents(project.root / "inner/.git")
    store = project.open()
    project.undo(project.step("echo 3 > a.bin; mkdir new; touch new/c; rm inner/b"))
    assert (contents(project.root / ".git"), contents(project.root / "inner/.git")) == git_before
    assert not (project.root.parent / "ran").exists()
    assert store.coverage.git_dirs == (".git", "inner/.git")


def test_git_gets_no_secret_and_no_inherited_repository(project, monkeypatch, tmp_path):
    project.write({"a": "1"})
    project.commit()
    wrapper = tmp_path / "bin" / "git"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nenv >> {tmp_path}/seen\nexec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-secret")
    monkeypatch.setenv("GIT_INDEX_FILE", "/dummy-index")
    project.open()
    assert "dummy-" not in (tmp_path / "seen").read_text()


@pytest.mark.parametrize("where", ["work/pkg", "linked/pkg"])
def test_a_subfolder_of_a_repository_or_linked_worktree_follows_its_rules(project, where):
    project.write({".gitignore": "out/", "pkg/a": "1", "other/b": "2"})
    project.commit()
    project.sh("git worktree add -q ../linked")
    project.root = project.root.parent / where
    project.sh("mkdir out")
    store = project.open()
    assert befores(project, project.step("rm a ../other/b; touch out/c")) == {"a": b"1"}
    assert store.coverage.ignored_dirs == ("out",)


def test_an_outer_repository_that_ignores_the_workspace_has_no_say(project):
    project.sh("git init -q ..; echo '*' > ../.gitignore; mkdir src; echo 1 > src/a")
    project.open()
    assert paths(project.step("rm src/a")) == ["src/a"]


def test_submodules_are_covered_by_their_own_rules(project):
    project.write({"../library/code": "1", "../library/.gitignore": "out/"})
    project.commit("../library")
    project.sh("git init -q; git submodule -q add ../library lib; mkdir lib/out out")
    project.commit()
    store = project.open()
    assert befores(project, project.step("rm lib/code")) == {"lib/code": b"1"}
    assert (store.coverage.ignored_dirs, store.coverage.git_dirs) == (("lib/out",), (".git", "lib/.git"))


@pytest.mark.parametrize("has_git", [True, False])
def test_small_ignored_files_are_covered_and_the_rest_is_listed(project, has_git):
    project.write({".gitignore": ".env\n*.log\nbuild/\n"})
    if has_git:
        project.commit()
    project.write({".env": "KEY", "big.log": "x" * 200, "plain": "x" * 200, "huge": "x" * 2000, "build/deep/a": ""})
    project.write({"node_modules/m": "", "env/.gitignore": "# made by a tool\n*\n"})
    store = project.open(ignored_file_bytes=100, file_bytes=1000)
    assert store.coverage.ignored_dirs == ("build", "env", "node_modules")
    assert store.coverage.oversized == ("big.log", "huge")
    project.sh("rm .env plain big.log build/deep/a; echo >> huge")
    capture = store.capture()
    assert (paths(capture), capture.uncovered) == ([".env", "plain"], ("big.log", "huge"))
    assert store.coverage.oversized == ("huge",)


def test_a_repository_that_comes_or_goes_is_said_to_be_beyond_undo(project):
    project.write({"old/a": "1", "new/b": "2"})
    project.commit("old")
    store = project.open()
    project.sh("git -C old commit -q --allow-empty -m more")
    assert store.capture().uncovered == ()
    project.sh("rm -rf old; git init -q new")
    capture = store.capture()
    assert (paths(capture), capture.uncovered) == (["old/a"], ("new/.git", "old/.git"))


@pytest.mark.parametrize(("source", "kept"), [("data", "moved/db"), ("big.log", "moved")])
def test_undo_does_not_delete_uncovered_data_that_a_step_renamed(project, source, kept):
    project.write({".gitignore": "data/\n*.log\n", "data/db": "x" * 200, "big.log": "x" * 200, "code": "1"})
    project.commit()
    store = project.open(ignored_file_bytes=100)
    project.sh(f"mv {source} moved; mv code renamed; echo 2 > new")
    capture = store.capture()
    assert (paths(capture), capture.uncovered) == (["code", "new", "renamed"], (source, kept))


def test_a_covered_file_stays_covered_when_it_grows(project):
    project.write({"a": "small"})
    project.open(file_bytes=100)
    project.undo(project.step({"a": "x" * 1000}))
    assert project.read("a") == "small"


def test_changing_gitignore_is_neither_deletion_nor_creation(project):
    project.write({".gitignore": "was/", "was/in/a": "1", "will/b": "2"})
    store = project.open()
    checkpoint = store.capture().checkpoint
    assert paths(project.step({".gitignore": "will/"})) == [".gitignore"]
    assert store.coverage.ignored_dirs == ()
    assert [change.path for change in project.another().changes_since(checkpoint)] == [".gitignore"]
    assert befores(project, project.step("rm was/in/a will/b")) == {"was/in/a": b"1", "will/b": b"2"}


def test_what_cannot_be_read_is_listed_not_taken_for_deleted(project, monkeypatch):
    project.write({"secret": "1", "locked/a": "2", "plain": "3"})
    store, real = project.open(), os.open

    def deny(path, *args, **options):  # permissions do not bind root, whom CI runs as
        if str(path).endswith(("/secret", "/locked")):
            raise PermissionError(13, "Permission denied")
        return real(path, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", deny)
        assert paths(project.step("chmod 200 secret; chmod 300 locked; rm plain")) == ["plain"]
    assert (store.coverage.ignored_dirs, store.coverage.oversized) == (("locked",), ("secret",))
    assert paths(project.step("chmod 600 secret; chmod 700 locked")) == []
    assert paths(project.step("rm secret locked/a")) == ["locked/a", "secret"]


def test_a_deleted_workspace_can_be_brought_back(project):
    project.write({"d/a": "1"})
    project.open()
    project.undo(project.step('rm -r "$PWD"'))
    assert project.read("d/a") == "1"
    assert paths(project.step("echo 2 > d/a")) == ["d/a"]


def test_state_inside_the_workspace_is_never_captured(project):
    project.folder = project.root / "state" / "snapshots"
    project.open(exclude=[project.root / "state"])
    assert paths(project.step("echo 1 > state/journal; echo 2 > a")) == ["a"]


def test_the_store_works_without_git_installed(project, monkeypatch):
    project.write({"d/a": "1", ".gitignore": "x"})
    project.commit()
    project.sh("mkdir untracked")
    monkeypatch.setenv("PATH", "/nonexistent")
    project.open()
    project.undo(project.step({"d/a": "2"}))
    assert project.read("d/a") == "1"


@pytest.mark.parametrize("limits", [{"files": 10}, {"new_bytes": 1000}])
def test_a_folder_too_large_is_refused_before_anything_is_copied(project, limits):
    project.write({f"d{n}/file": os.urandom(100_000) for n in range(30)})
    store = project.open(**limits)
    assert not store.coverage.complete
    assert "too large" in store.coverage.problem
    assert store.capture().checkpoint is None
    assert store.catalog.size() < 100_000
    assert store.read(store.record("a", (b"old", 0o100644), None).before) == b"old"
    with pytest.raises(Refused, match="too large"):
        store.changes_since("any-0")


def test_a_step_that_adds_too_much_keeps_its_other_changes(project):
    project.write({"a": "1"})
    store = project.open(files=10)
    assert paths(project.step("rm a; mkdir bulk; cd bulk; touch $(seq 20)")) == ["a"]
    assert (store.coverage.complete, store.coverage.ignored_dirs) == (True, ("bulk",))


def test_record_does_not_wait_for_the_first_snapshot(project):
    store = Store(project.root, project.folder, "session")
    change = store.record("node_modules/a", (b"old", 0o100644), (b"new", 0o100755))
    assert not store.coverage.complete
    store.close()
    assert [project.another().read(side) for side in (change.before, change.after)] == [b"old", b"new"]
