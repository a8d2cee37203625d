"""Repositories as git can make them. Each way, the store must have the bytes that were on disk."""

import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from midcourse.snapshots import disk
from midcourse.snapshots.checkout import Checkout
from midcourse.snapshots.index import read_index
from midcourse.snapshots.stash import add_to_stash
from midcourse.snapshots.worktrees import open_worktree
from tests.files.fuzzing import seeded
from tests.snapshots.project import contents, paths

ROT = "git config filter.rot.clean 'tr a-z n-za-m'"
SHA256 = "git init -q --object-format=sha256"
SPLIT = "git init -q; git config core.splitIndex true"


def files_read_on_opening(project, monkeypatch):
    read, real = [], disk.read
    with monkeypatch.context() as patch:
        patch.setattr(disk, "read", lambda path, **options: read.append(path) or real(path, **options))
        project.open()
    return read


@pytest.mark.parametrize(
    "then",
    [
        "true",
        "git gc -q",
        "git update-index --index-version 4",
        "git update-index --split-index",
        "touch z; git add -N z",
        "truncate -s -20 .git/index; truncate -s +20 .git/index",
        "git sparse-checkout set --sparse-index folder",
        "mv .git/objects ../shared; mkdir -p .git/objects/info; echo $PWD/../shared > .git/objects/info/alternates",
    ],
)
def test_tracked_files_are_borrowed_not_read_and_outlive_the_repository(project, monkeypatch, then):
    project.root = project.root / "with: colon"
    project.write({f"folder/{'long' * 40}{n}": f"text {n}" for n in range(5)} | {"top": "text", "other/a": ""})
    project.commit()
    project.sh(then)
    start = contents(project.root)
    assert not [path for path in files_read_on_opening(project, monkeypatch) if "longlong" in path]
    project.undo(project.step("rm -rf .git ../shared folder top"))
    assert contents(project.root) == start


@pytest.mark.parametrize(
    ("before_commit", "after_commit"),
    [
        ("git config core.autocrlf true", "true"),
        (f"echo 'a filter=rot' > .gitattributes; {ROT}", "true"),
        (f"ln a 0; echo 'a filter=rot' > .gitattributes; {ROT}", "true"),
        ("true", "git update-index --assume-unchanged a; echo mine > a"),
        ("true", "git update-index --skip-worktree a; echo mine > a"),
        ("true", "git update-index --split-index; printf 'ONE\\r\\ntwo\\r\\n' > a"),
        ("true", "rm -f .git/objects/$(git rev-parse :a | sed 's|..|&/|')"),
        ("true", "echo rubbish > .git/index"),
        (f"rm -rf .git; {SHA256}", "true"),
    ],
)
def test_the_index_is_not_believed_where_it_differs_from_the_disk(project, before_commit, after_commit):
    project.write({"a": "one\r\ntwo\r\n"})
    project.sh(f"git init -q; {before_commit}")
    project.commit()
    project.sh(after_commit)
    expected = (project.root / "a").read_bytes()
    project.open()
    assert project.store.read(project.step("rm a").changes[0].before) == expected


def test_a_filtered_file_is_not_borrowed_in_a_subfolder_of_its_repository(project):
    project.write({"pkg/d/secret": "plain", ".gitattributes": "pkg/d/secret filter=rot"})
    project.sh(f"git init -q; {ROT}")
    project.commit()
    project.root /= "pkg"
    project.open()
    project.undo(project.step("rm d/secret"))
    assert project.read("d/secret") == "plain"


def test_an_index_damaged_to_name_another_blob_is_not_believed(project):
    project.write({"a": "1", "b": "2"})
    project.commit()
    a, b = (bytes.fromhex(blob) for blob in project.sh("git rev-parse :a :b").split())
    project.write({".git/index": (project.root / ".git/index").read_bytes().replace(a, b)})
    project.open()
    project.undo(project.step("rm a"))
    assert project.read("a") == "1"


@pytest.mark.parametrize("version", [2, 4])
def test_a_mangled_index_never_offers_a_wrong_blob(project, monkeypatch, version):
    project.write({name: name for name in ("a", "d/b", "d/long-name", "e/f/c")})
    project.commit()
    project.sh(f"git update-index --index-version {version}")
    monkeypatch.setenv("PATH", "/nonexistent")  # our own reader is on trial
    checkout, good = Checkout.at(project.root), (project.root / ".git/index").read_bytes()

    def offers():
        index = read_index(checkout)
        return {(stamp, bytes(blob)) for each in index.folders for stamp, blob in index.blobs_by_stamp(each).items()}

    truth = offers()
    assert len(truth) == 4

    @seeded
    @given(st.integers(0, len(good) - 21), st.integers(0, 9), st.binary(max_size=9), st.booleans())
    def mangle(at, cut, extra, sign):
        body = good[:at] + extra + good[at + cut : -20]
        (project.root / ".git/index").unlink()
        project.write({".git/index": body + (hashlib.sha1(body).digest() if sign else good[-20:])})
        found = offers()  # with a matching checksum it may say anything, but must not raise or hang
        assert sign or found <= truth

    mangle()


@pytest.mark.parametrize("init", ["git init -q", SHA256, SPLIT])
def test_what_git_tracks_is_covered_whatever_the_rules_say(project, init):
    project.write({"dist/a": "1", "node_modules/m/b": "1", "big.log": "x" * 200})
    project.sh(init)
    project.commit()
    project.write({".gitignore": "dist/\nlater/\nfresh/\n*.log", "later/c": "1"})
    store = project.open(ignored_file_bytes=100, borrow_from=500)
    assert (store.coverage.ignored_dirs, store.coverage.oversized) == (("later",), ())
    project.undo(project.step("rm -r dist"))
    assert paths(project.step("git add -f later/c")) == []
    assert paths(project.step("mkdir fresh; echo 1 > fresh/d; git add -f fresh")) == ["fresh/d"]
    names = ["big.log", "dist/a", "later/c", "node_modules/m/b"]
    assert paths(project.step(f"rm {' '.join(names)}")) == names


@pytest.mark.parametrize(
    "clone",
    [
        "git clone -q --depth 1 file://$origin .",
        "git clone -q --filter=blob:none --sparse file://$origin .; git sparse-checkout set --sparse-index in",
        "git clone -q --filter=tree:0 file://$origin .",
        "git clone -q --shared $origin .",
        "git -C $origin worktree add -q --detach $PWD",
    ],
)
def test_every_kind_of_clone_can_be_undone_and_exported(project, tmp_path, clone):
    project.write({"../origin/in/a": "1\n", "../origin/in/b": "2\n", "../origin/out/c": "3\n"})
    project.commit("../origin")
    project.sh(f"origin={tmp_path}/origin; git -C $origin config uploadpack.allowFilter true; {clone}")
    project.sh("touch -t 202001010000 in/*; git update-index -q --refresh")
    project.let_the_clock_tick()
    store, start = project.open(), contents(project.root)
    step = project.step("echo 4 > in/a; rm in/b")
    checkpoint = store.capture().checkpoint
    entry = add_to_stash(store, checkpoint, "work")
    assert project.sh(f"git diff --no-renames --name-status HEAD {entry}") == "M\tin/a\nD\tin/b\n"
    open_worktree(store, checkpoint, tmp_path / "tree", link_ignored=False)
    assert contents(tmp_path / "tree") == contents(project.root)
    project.undo(step)
    assert contents(project.root) == start


@pytest.mark.parametrize("init", [SHA256, SPLIT])
def test_a_stash_does_not_hold_the_plain_text_of_an_untouched_filtered_file(project, init):
    project.write({"secret": "plain", "a": "1", ".gitattributes": "secret filter=rot"})
    project.sh(f"{init}; {ROT}")
    project.commit()
    store = project.open()
    project.write({"a": "2"})
    assert project.sh(f"git diff --name-only HEAD {add_to_stash(store, store.capture().checkpoint, 'work')}") == "a\n"


def test_a_stash_keeps_the_modes_that_git_was_told_not_to_trust(project):
    project.sh("echo 1 > a; ln -s a link")
    project.commit()
    project.sh("git config core.fileMode false; git config core.symlinks false; chmod +x a; rm link; printf a > link")
    store = project.open()
    assert project.sh(f"git diff --raw HEAD {add_to_stash(store, store.capture().checkpoint, 'work')}") == ""
