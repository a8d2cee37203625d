import re
import shutil
import subprocess

import pytest
from editor import PLUGIN, Editor, environment, neovim
from replies import acknowledge, start_and_hold

from midcourse.model.scripted.script import Hold, call, say
from tests.support.replies import write


def test_a_headless_cold_start_needs_only_the_runtimepath_and_the_environment(version, model, tmp_path):
    (work := tmp_path / "work").mkdir()
    model.reply(write("made.txt"))
    is_over = "local view = require('midcourse').view(); return view and #view.plan == 2 and view.status == 'idle'"
    wait = f"lua vim.wait(60000, function() {is_over} end)"
    commands = ["Midcourse start First.", "Midcourse queue Second.", wait, "qall"]
    done = subprocess.run(
        [*neovim(version), *(f"+{each}" for each in commands)],
        cwd=work,
        env=environment(tmp_path / "home", ANTHROPIC_BASE_URL=model.url),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Error" in done.stderr) == (0, False), done.stderr
    assert (work / "made.txt").exists()
    assert "Second." in model.requests[-1].tail_text


def test_nothing_is_loaded_until_it_is_used_and_bad_set_up_says_what_to_do(fresh):
    assert fresh.get("require('midcourse').statusline()") == ""
    assert (
        fresh.get("vim.tbl_filter(function(n) return n:find('^midcourse%.') end, vim.tbl_keys(package.loaded))") == []
    )
    for options, words, notice in [
        ("nil", "undo", "No session is open"),
        ("nil", "stee x", "Did you mean steer?"),
        ("nil", "toggle now", "takes no argument"),
        ("{ model = 'x' }", "start Go.", 'has no option "model"'),
        ("{ cmd = 'midcourse' }", "start Go.", "cmd should be a list"),
        ("{ cmd = { 'no-such-program' } }", "start One.", 'Cannot run "no-such-program"'),
        ("{ cmd = { 'false' } }", "start Two.", "ended with exit code 1"),
    ]:
        fresh.lua(f"require('midcourse').setup({options})")
        fresh.run(words)
        fresh.notices(notice)
    assert fresh.get("require('midcourse.messages').draft") == "One.\nTwo."
    fresh.lua("vim.g.midcourse = { cmd = { 'no-such-program' } }")
    fresh.command("checkhealth midcourse")
    fresh.until(lambda: '"no-such-program" cannot be run' in "\n".join(fresh.lines()))


def test_a_crash_resumes_the_session_and_sends_the_unanswered_message_once(editor, model):
    path = editor.open("a.txt", "one\n")
    editor.type("A mine<Esc>")
    model.reply(call("list_files"))
    start_and_hold(editor, model)
    editor.run("queue Before.")
    editor.settle()
    session, server = editor.view["sessionId"], editor.server()
    server.suspend()
    editor.run("queue Unanswered.")
    server.kill()
    editor.notices("Resuming the session")
    editor.settle()
    assert (editor.view["sessionId"], editor.queued()) == (session, ["Before.", "Unanswered."])
    editor.shows("Queue [paused]")
    model.reply(call("edit_file", path="a.txt", old="mine", new="ours"))
    editor.run("resume")
    editor.until(lambda: path.read_text() == "one ours\n")


def test_a_stored_session_is_resumed_exported_and_deleted(editor, model):
    model.reply(say("The first answer."))
    editor.task("An old task.")
    old = editor.view["sessionId"]
    editor.run("new")
    editor.settle()
    editor.until(lambda: "The first answer." not in editor.lines("thread"))
    new = editor.view["sessionId"]
    editor.run("sessions")
    editor.until(lambda: editor.get("Probe.offered"))
    editor.lua("Probe.choose(...)", old)
    editor.shows("The first answer.")
    editor.run("export")
    editor.until(lambda: "> The first answer." in editor.lines())
    editor.settle()
    editor.run(f"delete {new}")
    editor.type("Y")
    editor.notices(f"Session {new} is deleted")


def test_a_running_session_is_not_left_by_accident(editor, model):
    start_and_hold(editor, model)
    editor.run("new")
    editor.notices("That would end this session's run")
    editor.run("interrupt")
    editor.finish()
    session = editor.view["sessionId"]
    editor.run("sessions 00000000")
    editor.notices("has no session")
    editor.settle()
    assert editor.view["sessionId"] == session


def test_a_folders_settings_are_used_only_once_the_user_trusts_it(editor, workspace):
    (workspace / ".midcourse.toml").write_text("maxAgents = 9\n")
    editor.run("new")
    editor.shows("set maxAgents to 9")
    session = editor.view["sessionId"]
    editor.run("trust")
    editor.shows("set maxAgents to 9", "popup")
    editor.type("Y")
    editor.notices("settings are in use")
    assert (editor.view["sessionId"], editor.view["untrusted"]) == (session, [])


def test_what_undo_does_not_cover_is_shown(editor, workspace):
    (workspace / ".gitignore").write_text("data/\n")
    (workspace / "data").mkdir()
    (workspace / "data" / "rows.csv").write_text("1\n")
    editor.run("new")
    editor.shows("Undo does not cover data/")


def test_another_neovim_attaches_steers_and_leaves_the_run_going(editor, model, version, workspace):
    start_and_hold(editor, model)
    model.reply(acknowledge("Heard from next door."))
    model.reply(hold := Hold())
    with Editor(version, workspace, environment(workspace.parent / "home")) as other:
        other.run("attach")
        other.shows("Do the task.")
        other.run("steer From next door.")
        other.shows("Heard from next door.")
        assert other.process.children() == []
    editor.reach(hold)
    editor.shows("From next door.")
    assert editor.view["status"] == "running"


def test_the_help_names_every_subcommand_mapping_and_option(fresh, tmp_path):
    manual = (PLUGIN / "doc" / "midcourse.txt").read_text()
    subcommands = fresh.get("vim.fn.getcompletion('Midcourse ', 'cmdline')")
    assert sorted(re.findall(r"\*:Midcourse-(\w+)\*", manual)) == subcommands
    maps = fresh.get("vim.tbl_map(function(map) return map.lhs end, vim.api.nvim_get_keymap('n'))")
    assert {each.removeprefix("<Plug>(midcourse-")[:-1] for each in maps if "midcourse" in each} == set(subcommands)
    assert all(f"\n{option} " in manual for option in fresh.get("vim.tbl_keys(require('midcourse.config').get())"))
    (tmp_path / "midcourse.txt").write_text(manual)
    fresh.command(f"helptags {tmp_path}")
    assert (tmp_path / "tags").read_text() == (PLUGIN / "doc" / "tags").read_text()


def test_the_documented_lines_install_it_from_a_subfolder_with_vim_pack(version, tmp_path):
    if version == "0.11":
        pytest.skip("vim.pack came with Neovim 0.12")
    repository, variables = tmp_path / "repository", environment(tmp_path / "home")
    shutil.copytree(PLUGIN, repository / "clients" / "neovim")
    for words in ("init -q", "add .", "-c user.name=Test -c user.email=test@example.com commit -qm First"):
        subprocess.run(["git", *words.split()], cwd=repository, env=variables, check=True)
    lines = re.search(r"```lua\n(vim\.pack.*?)```", (PLUGIN.parents[1] / "docs" / "neovim.md").read_text(), re.S)[1]
    (tmp_path / "init.lua").write_text(lines.replace("REPOSITORY", str(repository)))
    look = ["+help :Midcourse-steer", "+lua io.write(vim.fn.exists(':Midcourse'), vim.fn.expand('%:t'))", "+qa"]
    command = [neovim(version)[0], "--headless", "-u", tmp_path / "init.lua", *look]
    done = subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.stdout == "2midcourse.txt", done.stderr
