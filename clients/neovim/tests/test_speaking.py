import base64
import io

import pytest
from PIL import Image
from replies import acknowledge, start_and_hold

from midcourse.model.scripted.script import Hold, call, say
from tests.support.replies import write


def test_a_steer_arrives_word_for_word_and_its_read_back_is_shown(editor, model, workspace):
    start_and_hold(editor, model)
    editor.shows("Correct it: :Midcourse steer")
    model.reply(hold := Hold(), acknowledge("Switching to gRPC."), write("grpc.py"))
    words = '++i is  "wrong" | use % and <cword> \\n é'
    editor.run(f"steer {words}")
    editor.shows("Steer [accepted]")
    hold.release()
    editor.shows("Steer [understood]")
    editor.shows("↳ Switching to gRPC.")
    editor.finish()
    assert {"type": "text", "text": words} in model.requests[1].tail
    assert (workspace / "grpc.py").exists()
    assert editor.get("Probe.events.MidcourseRunEnd.outcome") == "done"


def test_one_key_opens_the_prompt_and_enter_leaves_the_user_where_they_were(editor, model):
    editor.open("a.py", "one\ntwo words\n")
    editor.command("nmap <buffer> <F2> <Plug>(midcourse-prompt)")
    start_and_hold(editor, model)
    model.reply(acknowledge())
    editor.type("jw<F2>First line<C-j>second line<CR>")
    editor.finish()
    assert {"type": "text", "text": "First line\nsecond line"} in model.requests[1].tail
    assert "a.py" in model.requests[1].tail_text
    assert editor.get("{ vim.fn.bufname(), vim.fn.mode(), vim.api.nvim_win_get_cursor(0) }") == ["a.py", "n", [2, 4]]


def test_a_closed_prompt_and_a_refused_message_are_kept_as_the_draft(editor, model):
    start_and_hold(editor, model)
    editor.type(":Midcourse<CR>half a thought<Esc><Esc>")
    editor.run("start A second start.")
    editor.notices("Your message is kept")
    editor.run("prompt")
    assert editor.lines() == ["half a thought", "A second start."]


def test_a_range_a_file_and_an_image_go_with_the_next_message_only(editor, model, workspace):
    (workspace / "my notes.txt").write_text("from the notes\n")
    Image.new("RGB", (4, 4), "red").save(workspace / "shot.png")
    editor.open("a.py", "first\nsecond\nthird\n")
    editor.type("jA unsaved<Esc>")
    editor.run("attach my\\ notes.txt")
    editor.run("attach shot.png")
    editor.run("attach missing.txt")
    editor.notices("missing.txt is not a file")
    editor.command("2Midcourse start Look.")
    editor.finish()
    first = model.requests[0]
    assert "from the notes" in first.text
    assert "second unsaved" in first.text
    assert "third" not in first.text
    [image] = [block for block in first.tail if block["type"] == "image"]
    assert Image.open(io.BytesIO(base64.b64decode(image["source"]["data"]))).size == (4, 4)
    editor.task("Again.")
    assert "from the notes" not in model.requests[1].tail_text


def test_a_visual_mapping_attaches_the_selection_even_with_stray_bytes(editor, model):
    editor.lua(r"vim.api.nvim_buf_set_lines(0, 0, -1, true, { 'café \255 end', 'other' })")
    editor.type("V<Plug>(midcourse-start)Explain.<CR>")
    editor.finish()
    assert "café \ufffd end" in model.requests[0].text


def test_pause_shows_the_report_and_resume_goes_on(editor, model):
    model.reply(write("a.txt"))
    start_and_hold(editor, model)
    editor.run("pause")
    editor.settle()
    editor.shows("1 step done; 1 file changed.")
    assert editor.get("require('midcourse').statusline()").startswith("Midcourse: paused")
    assert editor.get("Probe.events.MidcourseStatus.status") == "paused"
    editor.run("resume")
    editor.finish()
    assert editor.view["lastRun"]["outcome"] == "done"


def test_a_steer_is_marked_as_ignored_in_one_action_and_can_be_retracted(editor, model):
    start_and_hold(editor, model)
    model.reply(acknowledge())
    model.reply(second := Hold())
    model.reply(acknowledge())
    model.reply(third := Hold())
    editor.run("steer Use tabs.")
    editor.reach(second)
    editor.run("ignored")
    editor.reach(third)
    assert "Use tabs." in model.requests[3].tail_text
    editor.run("directives")
    editor.go_to("Use tabs.", "directives")
    editor.type("X")
    editor.shows("retracted", "directives")


def test_an_approval_takes_no_key_from_someone_who_is_typing(editor, model, workspace):
    editor.run("permissions ask")
    model.reply(hold := Hold(), call("bash", command=f"touch made  # {'long ' * 80}"))
    editor.open("a.txt", "")
    editor.run("start Go.")
    editor.reach(hold)
    editor.type("ibefore ")
    hold.release()
    editor.shows("A allow")
    editor.type("yAna<CR>after")
    assert editor.lines() == ["before yAna", "after"]
    assert editor.view["status"] == "waiting"
    assert editor.get("Probe.events.MidcourseApproval.kind") == "command"
    editor.type("<Esc>:Midcourse focus<CR>A")
    editor.finish()
    assert (workspace / "made").exists()


def test_a_denial_carries_its_reason(editor, model, workspace):
    editor.run("permissions ask")
    model.reply(write("no.txt"))
    model.reply(acknowledge(), say("Fine."))
    editor.run("start Go.")
    editor.until_view(lambda view: view["approvals"])
    editor.run("deny Not that file.")
    editor.finish()
    assert "Not that file." in model.requests[1].tail_text
    assert not (workspace / "no.txt").exists()


def test_model_and_effort_are_chosen_for_the_session_and_usage_is_shown(editor, model):
    editor.run("model claude-haiku-4-5")
    editor.run("effort")
    editor.lua("Probe.choose('high')")
    editor.task()
    assert model.requests[0].body["model"] == "claude-haiku-4-5"
    editor.until(lambda: "claude-haiku-4-5 (high) · auto" in editor.screen())
    editor.run("status")
    editor.shows("Cost: $", "popup")


def test_completion_offers_subcommands_flags_and_ids(editor, model):
    model.reply(write("a.txt"))
    editor.task()

    def complete(line):
        return editor.lua("return vim.fn.getcompletion(..., 'cmdline')", line)

    assert complete("Midcourse ste") == ["steer"]
    assert complete("Midcourse undo ++s") == ["++since"]
    assert editor.view["steps"][0]["id"] in complete("Midcourse undo ")
    assert complete("Midcourse attach a") == ["a.txt"]
    assert complete("Midcourse! permissions r") == ["reversible"]


def test_a_selection_is_dropped_with_an_empty_prompt(editor, model):
    editor.open("a.py", "abandoned\n")
    editor.type("V<Plug>(midcourse-prompt)<Esc><Esc>")
    editor.task()
    assert "abandoned" not in model.requests[0].text


def test_notices_wait_for_the_command_line_and_never_ask_for_a_key(editor, model):
    editor.open("a.txt", "")
    editor.run("permissions ask")
    model.reply(hold := Hold(), write("b.txt"))
    editor.run("start Go.")
    editor.run("toggle")
    editor.type(":call setline(1, ")
    hold.release()
    editor.until_view(lambda view: view["approvals"])
    editor.type("'typed')<CR>")
    editor.notices("Allow?")
    editor.shows("A allow")
    editor.lua("for _ = 1, 3 do require('midcourse.notify').answer(('long '):rep(60) .. 'THE END') end")
    editor.notices("THE END")
    editor.type("A on<Esc>")
    assert editor.lines() == ["typed on"]


@pytest.mark.parametrize(
    ("keys", "state", "heard"),
    [("A", "accepted", "same result"), ("E Mine.<CR>", "accepted", "blocks you. Mine."), ("D", "dismissed", None)],
)
def test_a_flagged_finding_is_marked_as_the_supervisors_and_answered(editor, model, keys, state, heard):
    for _ in range(9):
        model.reply(call("list_files"))
    start_and_hold(editor, model)
    editor.go_to("[waits for you]")
    assert editor.get("vim.fn.getline('.')").startswith("◆ Supervisor (moderate")
    assert editor.get("Probe.events.MidcourseFinding.state") == "flagged"
    asked = len(model.requests)
    editor.type(keys)
    editor.shows(f"[{state}]")
    assert editor.view["findings"][-1]["state"] == state
    if heard:
        assert heard in model.wait_for_request(asked + 1).tail_text
