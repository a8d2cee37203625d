import os

import pytest

from midcourse.core.errors import Refused
from midcourse.snapshots.stash import add_to_stash
from midcourse.snapshots.store import forget_session
from midcourse.snapshots.undo import plan_merge
from midcourse.snapshots.worktrees import open_worktree, remove_worktree
from tests.snapshots.project import contents, no_buffers, paths


def test_a_stash_entry_restores_the_checkpoint_without_ignored_files(project):
    project.write({"a": "1", "gone": "1", "swap": "1", ".gitignore": ".env\n", "../inner/x": ""})
    project.commit()
    project.sh("echo earlier > a; git stash -q")
    store = project.open()
    project.step("echo 2 > a; chmod +x a; rm gone swap; mkdir swap; ln -s ../a swap/link; echo KEY > .env")
    checkpoint, expected = store.capture().checkpoint, contents(project.root, skip=(".git", ".env"))
    project.sh("echo > .gitignore")
    index, files = (project.root / ".git/index").read_bytes(), contents(project.root)
    entry = add_to_stash(store, checkpoint, "my\nwork")
    assert ((project.root / ".git/index").read_bytes(), contents(project.root)) == (index, files)
    assert project.sh("git stash list --format='%H %gs'").splitlines()[0] == f"{entry} my work"
    assert len(project.sh("git stash list").splitlines()) == 2
    project.sh("git reset -q --hard; git clean -qfdx; git stash apply -q; git fsck")
    assert contents(project.root) == expected


def test_a_stash_holds_only_real_changes_and_runs_no_hook_or_filter(project):
    project.write(
        {"pkg/secret": "plain", "pkg/crlf": "a\r\n", "pkg/edited": "a\r\n", "other": "1", "pkg/big": "x" * 99}
    )
    project.write({".gitattributes": "secret filter=rot\nnew filter=rot\n"})
    project.sh("git init -q; git config core.autocrlf true; git config filter.rot.clean 'tr a-z n-za-m'")
    project.commit()
    project.sh(
        'git config filter.rot.clean "touch $PWD/../ran; cat"; git config filter.rot.required true\n'
        'mkdir -p .git/hooks; cd .git/hooks; printf "#!/bin/sh\\ntouch $PWD/../../../ran" > post-index-change\n'
        "chmod +x post-index-change; cp post-index-change reference-transaction"
    )
    store = project.open(root=project.root / "pkg", file_bytes=50, covered_file_bytes=50)
    project.write({"pkg/edited": "a\r\nb\r\n", "pkg/new": "1\n", "other": "2", "pkg/nested/file": ""})
    project.sh("git init -q pkg/nested")
    entry = add_to_stash(store, store.capture().checkpoint, "work")
    assert not (project.root.parent / "ran").exists()
    assert project.sh(f"git diff --numstat HEAD {entry}") == "1\t0\tpkg/edited\n1\t0\tpkg/new\n"


@pytest.mark.parametrize(("setup", "reason"), [("true", "not in a git repository"), ("git init -q", "Commit first")])
def test_a_stash_needs_a_repository_with_a_commit(project, setup, reason):
    project.sh(setup)
    store = project.open()
    with pytest.raises(Refused, match=reason):
        add_to_stash(store, store.capture().checkpoint, "work")


@pytest.mark.parametrize("has_git", [True, False])
def test_a_worktree_has_the_checkpoints_exact_bytes(project, tmp_path, has_git):
    project.write({"a": "1\n", ".gitattributes": "* text eol=crlf ident", os.fsdecode(b'd/\xff "\n'): "$Id$\n"})
    if has_git:
        project.commit()
    store = project.open()
    project.step("echo KEY > .env; chmod 600 .env; ln -s a link; mkdir empty")
    checkpoint, expected = store.capture().checkpoint, contents(project.root)
    project.step("rm a")
    open_worktree(store, checkpoint, tmp_path / "tree", link_ignored=False)
    assert contents(tmp_path / "tree") == expected
    assert (tmp_path / "tree/empty").is_dir()
    forget_session(project.folder, "unrelated")
    assert project.sh("cd ../tree; git status --porcelain; git log --format=%s") == f"Checkpoint {checkpoint}\n"


def test_a_sub_agent_sees_dependencies_and_merges_only_its_own_changes(project, tmp_path):
    project.write({"a": "1\n", "web/node_modules/m": "module", "build/x": "", ".gitignore": "build/\nnode_modules/"})
    store, tree = project.open(), tmp_path / "tree"
    open_worktree(store, store.capture().checkpoint, tree, link_ignored=True)
    assert (tree / "web/node_modules/m").read_text() == "module"
    assert not (tree / "build").exists()
    assert project.sh("cd ../tree; git status --porcelain") == ""
    child = project.another(root=tree, exclude=[tmp_path])
    project.sh("cd ../tree; echo 2 >> a; rm web/node_modules; ln -s elsewhere web/node_modules")
    capture = child.capture(full=True)
    assert paths(capture) == ["a"]
    project.apply(plan_merge(store, capture.changes, no_buffers))
    child.close()
    remove_worktree(store, tree)
    assert (project.read("a"), project.read("web/node_modules/m")) == ("1\n2\n", "module")
    assert not tree.exists()


@pytest.mark.parametrize("damage", ["rm -r tree", "rm tree/.git", "rm -r store/git/worktrees"])
def test_a_half_made_worktree_is_removed(project, tmp_path, damage):
    project.write({"a": "1"})
    store = project.open()
    open_worktree(store, store.capture().checkpoint, tmp_path / "tree", link_ignored=False)
    project.sh(f"cd ..; {damage}")
    for _ in range(2):
        remove_worktree(store, tmp_path / "tree")
    assert not (tmp_path / "tree").exists()
    assert not list(project.folder.glob("git/worktrees/*"))


def test_a_folder_that_is_not_our_worktree_is_left_alone(project):
    project.write({"a": "1"})
    store = project.open()
    with pytest.raises(Refused, match="already exists"):
        open_worktree(store, store.capture().checkpoint, project.root, link_ignored=False)
    with pytest.raises(Refused, match="left alone"):
        remove_worktree(store, project.root)
    assert project.read("a") == "1"
