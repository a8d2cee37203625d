import subprocess

from editor import environment

from midcourse.model.scripted.script import Hold, call
from tests.support.replies import edit, write


def plan(*states):
    return call("plan", subtasks=[{"title": f"Part {n}", "status": s, "phase": "Build"} for n, s in enumerate(states)])


def files(workspace):
    return sorted(path.name for path in workspace.glob("*.txt"))


def test_undo_and_redo_change_the_file_and_its_buffer(editor, model):
    path = editor.open("a.txt", "one\n")
    model.reply(edit("a.txt", "one", "two"))
    editor.task()
    editor.run("undo")
    editor.until(lambda: editor.lines() == ["one"])
    editor.run("redo")
    editor.until(lambda: editor.lines() == ["two"])
    assert path.read_text() == "two\n"


def test_the_timeline_folds_and_undoes_a_subtask_or_all_since_after_a_preview(editor, model, workspace):
    model.reply(plan("active", "pending"), write("a.txt"), write("b.txt"), plan("done", "active"), write("c.txt"))
    editor.task()
    editor.run("timeline")
    editor.shows("c.txt", "timeline")
    rows = [(len(line) - len(line.lstrip()), line.split()[-1]) for line in editor.lines() if line]
    assert rows == [(0, "task."), (2, "Build"), (4, "0"), (6, "a.txt"), (6, "b.txt"), (4, "1"), (6, "c.txt")]
    editor.go_to("Part 0", "timeline")
    editor.type("zc")
    assert editor.get("{ vim.fn.foldclosed('.'), vim.fn.foldclosedend('.') }") == [3, 5]
    editor.type("zou")
    editor.shows("removes b.txt", "popup")
    assert len(files(workspace)) == 3
    editor.type("<CR>")
    editor.shows("Part 0 [undone]", "timeline")
    assert files(workspace) == ["c.txt"]
    editor.type("<C-r>")
    editor.until(lambda: "undone" not in "".join(editor.lines()))
    editor.go_to("b.txt", "timeline")
    editor.type("U")
    editor.shows("removes c.txt", "popup")
    editor.type("<CR>")
    editor.until(lambda: files(workspace) == ["a.txt"])


def test_a_confirmed_undo_takes_no_step_that_its_preview_lacked(editor, model, workspace):
    model.reply(write("a.txt"))
    model.reply(looking := Hold(), write("b.txt"))
    editor.run("start Go.")
    editor.reach(looking)
    editor.run("preview ++since s1")
    editor.shows("removes a.txt", "popup")
    looking.release()
    editor.finish()
    editor.type("<CR>")
    editor.notices("went on while you looked")
    assert files(workspace) == ["a.txt", "b.txt"]


def test_a_conflict_changes_nothing_and_offers_the_later_steps(editor, model, workspace):
    (path := workspace / "a.txt").write_text("one\n")
    model.reply(edit("a.txt", "one", "two"), edit("a.txt", "two", "three"))
    editor.task()
    editor.run("undo s1")
    editor.shows("nothing was changed", "popup")
    assert path.read_text() == "three\n"
    editor.type("a")
    editor.shows("+one", "popup")
    editor.type("<CR>")
    editor.until(lambda: path.read_text() == "one\n")


def test_diff_opens_a_native_split_and_fills_the_quickfix_list(editor, model, workspace):
    (workspace / "a.py").write_text("1\n2\n3\n4\n5\nold\n")
    model.reply(edit("a.py", "old", "new"), write("b c.txt"))
    editor.task()
    editor.run("diff")
    editor.shows("new", "after/a.py")
    assert editor.lines("before/a.py")[-1] == "old"
    assert editor.get("{ vim.wo.diff, vim.fn.winnr('$'), vim.bo.filetype, vim.fn.line('.') }") == [True, 2, "python", 6]
    entries = editor.get("vim.tbl_map(function(e) return { vim.fn.bufname(e.bufnr), e.lnum } end, vim.fn.getqflist())")
    assert [(name.rpartition("/")[2], line) for name, line in entries] == [("a.py", 6), ("b c.txt", 1)]
    editor.type("]f")
    editor.shows("text", "after/b c.txt")
    editor.type("q")
    assert editor.get("{ vim.fn.tabpagenr('$'), vim.wo.diff }") == [1, False]


def test_a_checkpoint_becomes_a_stash_entry_or_a_worktree(editor, model, workspace, tmp_path):
    def git(*words):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *words], cwd=workspace, env=environment(tmp_path / "home"))

    git("init")
    git("commit", "--allow-empty", "-m", "First")
    model.reply(write("a.txt"), write("b.txt"))
    editor.task()
    editor.run(f"worktree s1 {tmp_path / 'look here'}")
    editor.notices("are in the worktree")
    assert files(tmp_path / "look here") == ["a.txt"]
    editor.go_to("✓ s1")
    editor.type("<CR>")
    editor.lua("Probe.choose('stash')")
    editor.notices("are in the stash")
    assert b"after s1" in git("stash", "list")
