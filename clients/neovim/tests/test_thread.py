from replies import acknowledge, start_and_hold

from midcourse.model.scripted.script import Hold, call, say, think
from tests.support.commands import let_go, waiting_command
from tests.support.replies import edit, write


def is_folded(editor, words, name="thread"):
    return editor.lua("return Probe.is_folded(...)", name, words)


def test_a_reply_streams_into_view_while_the_user_types_elsewhere(editor, model):
    editor.open("a.txt", "one\ntwo\n")
    lines = "".join(f"line {number}\n" for number in range(120))
    model.reply(first := Hold(), think("Hmm,\nwell."), say(lines), second := Hold(), call("bash", command="seq 70 72"))
    editor.run("start Go.")
    editor.type("jA and")
    first.release()
    editor.until(lambda: "line 119" in editor.screen())
    second.release()
    editor.finish()
    editor.shows("    72")
    editor.until(lambda: is_folded(editor, "seq 70 72"))
    assert is_folded(editor, "Thinking")
    assert not is_folded(editor, "line 119")
    editor.type(" more")
    assert editor.lines() == ["one", "two and more"]


def test_someone_reading_the_thread_keeps_their_place_and_their_open_fold(editor, model):
    model.reply(call("bash", command="echo first; echo second"))
    model.reply(hold := Hold(), say("more\n" * 100), write("b.txt"))
    editor.run("start Go.")
    editor.reach(hold)
    editor.shows("✓ s1")
    editor.go_to("✓ s1")
    editor.type("<Tab>j")
    place = editor.get("vim.fn.winsaveview()")
    hold.release()
    editor.finish()
    editor.shows("✓ s2")
    assert editor.get("vim.fn.winsaveview()") == place
    assert not is_folded(editor, "echo first")


def test_markdown_and_diffs_are_highlighted_and_an_open_fence_stays_in_its_reply(editor, model, workspace):
    (workspace / "a.py").write_text("older\n")
    model.reply(say("plain **strong**\n\n```lua\nreturn 'quoted'"), edit("a.py", "older", "newer"))
    model.reply(say("afterwards"))
    editor.task()
    editor.shows("afterwards")
    editor.go_to("✓ s1")
    editor.type("zR")

    def look(words):
        return editor.lua("return Probe.look(...)", words)

    assert len({look("plain"), look("strong"), look("'quoted'")}) == 3
    assert len({look("plain"), look("+newer"), look("-older")}) == 3
    assert look("afterwards") == look("plain")


def test_text_from_the_model_stays_text(editor, model):
    model.reply(say("\x1b[2J\x00 vim: set shiftwidth=13 :"), call("bash", command="printf '1%%\\r\\033[1m99%%\\n'"))
    editor.run("model %{execute('let g:ran=1')}")
    editor.task()
    editor.shows("    99%")
    assert "^[[2J" in editor.screen()
    assert "%{execute(" in editor.screen()
    assert editor.get("vim.g.ran") is None


def test_the_thread_comes_back_whole_after_its_buffer_is_deleted(editor, model):
    model.reply(say("A reply."), call("bash", command="seq 3"))
    editor.task()
    editor.shows("✓ Done.")
    before = editor.lines("thread")
    editor.go_to("A reply.")
    editor.command("bdelete")
    editor.run("toggle")
    editor.until(lambda: editor.lines("thread") == before)
    editor.run("toggle")
    editor.run("toggle")
    assert is_folded(editor, "seq 3")


def test_a_missed_update_is_made_good(editor, model):
    hold = start_and_hold(editor, model)
    editor.lua("local view = require('midcourse').view(); view.seq, view.thread = view.seq - 1, {}")
    hold.release()
    editor.finish()
    assert editor.view["thread"][0]["text"] == "Do the task."


def test_a_frozen_command_is_continued_and_a_job_is_stopped(editor, model, workspace):
    model.reply(call("bash", command="sleep 600", background=True), call("bash", command=waiting_command("touch end")))
    model.reply(Hold())
    editor.run("start Go.")
    editor.shows("    waiting")
    editor.run("steer Wait.")
    editor.go_to("[frozen]")
    let_go(workspace)
    editor.type("C")
    editor.until((workspace / "end").exists)
    editor.shows("Job s1 sleep 600")
    editor.run("stop s1")
    editor.until_view(lambda view: not view["jobs"])
    editor.run("output s2")
    editor.shows("waiting", "output/s2")


def test_a_sub_agent_is_watched_steered_paused_and_stopped_by_id(editor, model):
    model.reply(call("delegate", task="Search the docs.", read_only=True))
    model.reply(say("Looking in docs."), first := Hold())
    model.reply(acknowledge("In the tests then."))
    model.reply(second := Hold())
    editor.run("start Go.")
    editor.reach(first)
    editor.shows("Agent 1 Search the docs.")
    editor.run("watch 1")
    editor.shows("Looking in docs.", "agent/1")
    assert "Looking in docs." not in editor.lines("thread")
    editor.run("steer ++agent=1 Try the tests.")
    editor.reach(second)
    editor.shows("Steer to agent 1 [understood]")
    editor.type("P")
    editor.until_view(lambda view: view["agents"][0]["status"] == "paused")
    editor.run("interrupt 1")
    editor.finish()
    assert editor.view["agents"][0]["status"] == "interrupted"
    assert editor.view["lastRun"]["outcome"] == "done"
