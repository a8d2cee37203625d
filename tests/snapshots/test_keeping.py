"""What the store hands out stays readable: through kills, other servers and damage, until the quota says otherwise."""

import os
import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from midcourse.core.changes import Version
from midcourse.core.errors import Refused
from midcourse.snapshots.listing import blob_id
from midcourse.snapshots.store import forget_session
from tests.snapshots.project import paths

MIB = 1 << 20


def size_on_disk(project):
    return (project.folder / "catalog.db").stat().st_size


def test_a_checkpoint_survives_sigkill_and_its_leftovers_are_swept(project):
    project.write({"a": "1"})
    code = "(root / 'a').write_text('2'); print(store.capture().checkpoint, flush=True); os.kill(os.getpid(), 9)"
    process = project.in_another_process(code)
    checkpoint = process.communicate()[0].strip()
    assert process.returncode == -signal.SIGKILL
    project.write({"a": "3", "../store/git/tmp_half/written": ""})
    store = project.open()
    (change,) = store.changes_since(checkpoint)
    assert (store.read(change.before), store.read(change.after)) == (b"2", b"3")
    assert len(list(project.folder.glob("series-*"))) == 1
    assert not (project.folder / "git/tmp_half").exists()


def test_looking_back_does_not_swallow_the_next_capture(project):
    store = project.open()
    checkpoint = store.capture().checkpoint
    project.write({"a": "1"})
    assert store.changes_since(checkpoint) == store.capture().changes != ()


@pytest.mark.parametrize("checkpoint", ["", "nonsense", "abc-0", "abc-" + "9" * 30])
def test_an_unknown_checkpoint_is_refused(project, checkpoint):
    with pytest.raises(Refused, match="not in the snapshot store"):
        project.open().changes_since(checkpoint)


def test_borrowed_content_survives_the_users_gc(project):
    project.write({"a": "first"})
    project.commit()
    project.open()
    step = project.step("echo second > a")
    project.store.close()
    project.sh("git commit -qa --amend -m again; git reflog expire --expire=now --all; git gc -q --prune=now")
    project.open()
    forget_session(project.folder, "unrelated")
    project.undo(step)
    assert project.read("a") == "first"


def test_packs_that_gc_replaced_are_not_kept_for_ever(project):
    for number in range(3):
        project.write({f"file{number}": str(number)})
        project.commit()
        project.sh("git gc -q")
        project.another().close()
    assert len(list(project.folder.glob("git/objects/pack/*.pack"))) == 3
    forget_session(project.folder, "unrelated")
    assert len(list(project.folder.glob("git/objects/pack/*.pack"))) == 1


def test_several_servers_share_one_store(project):
    code = (
        "for n in range(60):\n"
        "    (root / str(os.getpid())).write_text(f'{os.getpid()} {n}')\n"
        "    print(*(change.after.blob for change in store.capture().changes))\n"
        "    forget_session(store.catalog.folder, 'unrelated')\n"
        "    assert store.coverage.complete and not store.coverage.problem, store.coverage"
    )
    servers = [project.in_another_process(code) for _ in range(3)]
    blobs = {blob for server in servers for blob in server.communicate()[0].split()}
    assert [server.returncode for server in servers] == [0, 0, 0]
    assert len(blobs) >= 180
    store = project.open()
    assert all(blob_id(store.read(Version(blob, 0))).hex() == blob for blob in blobs)


def test_one_store_serves_several_threads(project):
    store = project.open()

    def work(number):
        project.write({str(number): str(number)})
        recorded = store.record(str(number), None, (b"%d" % number, 0o100644))
        assert store.read(recorded.after) == b"%d" % number
        return [change.path for change in store.capture().changes if change.before is None]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(int(path) for found in pool.map(work, range(80)) for path in found) == list(range(80))


def test_the_quota_prunes_oldest_first_and_spares_what_open_stores_need(project, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/idle").write_text("needed")
    idle = project.another("idle", root=tmp_path / "other")
    project.write({"a": "start"})
    store = project.open(quota=2 * MIB)
    steps = [project.step({"a": os.urandom(200_000)}) for _ in range(30)]
    assert store.coverage.complete
    with pytest.raises(Refused, match="pruned"):
        store.read(steps[0].changes[0].after)
    assert "pruned" in project.plan(*steps).conflicts[0].reason
    project.undo(*steps[-3:])
    (tmp_path / "other/idle").unlink()
    assert idle.read(idle.capture().changes[0].before) == b"needed"
    project.close()
    assert size_on_disk(project) < 3 * MIB


def test_the_quota_holds_where_only_file_tools_save(project):
    project.write({"a": "", "b": ""})
    store = project.open(quota=MIB, files=1)
    changes = [store.record("a", None, (os.urandom(200_000), 0o100644)) for _ in range(20)]
    assert store.catalog.size() < 1.2 * MIB
    assert len(store.read(changes[-1].after)) == 200_000


def test_a_workspace_larger_than_the_quota_says_so_until_it_shrinks(project):
    project.write({"a": os.urandom(2 * MIB)})
    store = project.open(quota=MIB)
    assert not store.coverage.complete
    assert "quota" in store.coverage.problem
    project.step("rm a")
    project.step("touch b")
    assert store.coverage.complete


def test_forgetting_a_session_frees_only_what_was_its_alone(project):
    mine, theirs = project.another("mine"), project.another("theirs")
    alone = mine.record("a", None, (os.urandom(MIB), 0o100644)).after
    mine.record("b", None, (b"shared", 0o100644))
    shared = theirs.record("b", None, (b"shared", 0o100644)).after
    mine.close()
    forget_session(project.folder, "mine")
    assert theirs.read(shared) == b"shared"
    with pytest.raises(Refused):
        theirs.read(alone)
    project.close()
    assert size_on_disk(project) < MIB / 2


def test_a_store_found_damaged_is_reported_and_rebuilt(project):
    project.write({"a": "1"})
    project.open()
    old = project.step({"a": "2"})
    project.store.close()
    for path in project.folder.rglob("*"):
        if path.is_file():
            path.write_bytes(b"rubbish" * 1000)
    store = project.open()
    assert store.coverage.complete
    assert "damaged" in store.coverage.problem
    assert "damaged" in project.plan(old).conflicts[0].reason
    project.undo(project.step({"a": "3"}))
    assert project.read("a") == "2"


@pytest.mark.parametrize("damage", ["rm -r ../store", "rm ../store/catalog.db", "echo rubbish | tee ../store/catalog*"])
def test_capture_resumes_when_the_store_is_damaged_under_it(project, damage):
    project.write({"a": "1"})
    store = project.open()
    project.sh(damage)
    project.write({"b": "2"})
    assert paths(store.capture()) == ["b"]
    assert "damaged" in store.coverage.problem
    project.undo(project.step("rm a"))
    assert project.read("a") == "1"


def test_a_corrupt_copy_is_never_restored_and_is_saved_again(project):
    project.write({"a": "same", "b": "same"})
    store = project.open()
    step = project.step({"a": "new"})
    with sqlite3.connect(project.folder / "catalog.db") as db:
        db.execute("UPDATE blobs SET data = x'00' WHERE data = ?", (b"same",))
    db.close()
    assert "damaged" in project.plan(step).conflicts[0].reason
    project.undo(project.step("rm b"))
    assert "damaged" in store.coverage.problem
    assert project.read("b") == "same"


def test_lost_git_objects_are_borrowed_again(project):
    project.write({"a": "1", "b": "2"})
    project.commit()
    project.open()
    step = project.step("rm a")
    shutil.rmtree(project.folder / "git")
    assert "damaged" in project.plan(step).conflicts[0].reason
    project.undo(project.step("rm b"))
    assert project.read("b") == "2"


def test_a_store_that_cannot_be_made_is_reported_until_it_can(project):
    project.folder.write_text("a file in the way")
    store = project.open()
    assert not store.coverage.complete
    assert str(project.folder) in store.coverage.problem
    with pytest.raises(Refused, match="cannot be used"):
        store.record("a", None, (b"", 0o100644))
    project.folder.unlink()
    assert store.capture().checkpoint
    assert store.coverage.complete
