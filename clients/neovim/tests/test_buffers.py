import pytest
from replies import start_and_hold

from midcourse.model.scripted.script import Hold, call
from tests.support.replies import edit, write

# A language server of the user's own, inside Neovim. It records what it is sent.
OTHER_SERVER = """
Probe.heard = {}
vim.lsp.start({ name = "other", cmd = function(dispatchers)
  return {
    request = function(_, _, answer)
      answer(nil, { capabilities = { textDocumentSync = { openClose = true, change = 1, save = true } } })
      return true, 1
    end,
    notify = function(method)
      Probe.heard[method] = true
      return method == "exit" and dispatchers.on_exit(0, 0) or true
    end,
    is_closing = function() return false end,
    terminate = function() end,
  }
end })
"""


def test_a_saved_buffer_reloads_and_keeps_its_cursor_and_undo(editor, model):
    editor.open("a.txt", "one\ntwo\nthree\n")
    editor.command("setlocal noautoread")
    editor.type("Gl")
    model.reply(edit("a.txt", "one", "ONE"))
    editor.task()
    assert editor.lines() == ["ONE", "two", "three"]
    assert editor.get("{ vim.api.nvim_win_get_cursor(0), vim.bo.autoread }") == [[3, 1], False]
    editor.type("u")
    assert editor.lines()[0] == "one"


def test_a_file_that_is_created_or_deleted_under_a_buffer_asks_nothing(editor, model):
    editor.open("gone.txt", "kept in the buffer\n")
    editor.command("split new.txt")
    model.reply(write("new.txt", "made\n"), call("bash", command="rm gone.txt"))
    editor.task()
    assert editor.lines() == ["made"]


def test_an_unsaved_buffer_is_read_edited_in_place_and_saved_without_formatting(editor, model):
    path = editor.open("a.txt", "one\ntwo\nthree\n")
    editor.lua(OTHER_SERVER)
    editor.command("augroup test | autocmd BufWritePre * call setline(1, 'formatted')")
    editor.command("augroup END")
    model.reply(hold := Hold(), read := call("read_file", path="a.txt"), edit("a.txt", "one", "zero\nONE"))
    editor.run("start Go.")
    editor.type("GA mine")
    editor.settle()
    hold.release()
    editor.finish()
    assert "three mine" in model.requests[1].result(read.id)
    assert path.read_text() == "zero\nONE\ntwo\nthree mine\n"
    assert not editor.get("vim.bo.modified")
    editor.type("!<Esc>")
    assert editor.lines() == ["zero", "ONE", "two", "three mine!"]
    editor.type("uu")
    assert editor.lines() == ["one", "two", "three mine"]
    assert editor.get("Probe.heard['textDocument/didSave']")
    assert editor.get("vim.tbl_map(function(c) return c.name end, vim.lsp.get_clients({ bufnr = 0 }))") == ["other"]


def test_the_cursor_stays_put_on_a_line_that_the_agent_edits(editor, model):
    editor.open("a.txt", "one\nsome long line\n")
    editor.type("A mine<Esc>j0w")
    model.reply(edit("a.txt", "line", "row"))
    editor.task()
    assert (editor.lines()[1], editor.get("vim.api.nvim_win_get_cursor(0)")) == ("some long row", [2, 5])


@pytest.mark.parametrize(
    ("saved", "old", "new", "result"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\n", "b", "é\nc", b"\xef\xbb\xbfa!\r\n\xc3\xa9\r\nc\r\n"),
        (b"a\nb\n", "b\n", "b\nc\n", b"a!\nb\nc\n"),
        (b"a\nb\n", "b\n", "", b"a!\n"),
        (b"a\n\xe9 b\n", "b", "c", b"a!\n\xe9 c\n"),
    ],
    ids=["bom-crlf", "appended", "last-line-deleted", "latin-1"],
)
def test_an_edit_in_an_unsaved_buffer_gives_exact_bytes_and_can_be_undone(editor, model, saved, old, new, result):
    path = editor.open("a.txt", saved)
    editor.type("A!<Esc>")
    model.reply(edit("a.txt", old, new))
    editor.task()
    assert path.read_bytes() == result
    editor.run("undo")
    editor.until_view(lambda view: view["canRedo"])
    assert path.read_bytes() == saved.replace(b"a", b"a!")
    assert editor.lines()[0] == "a!"
    assert len(editor.lines()) == 2


def test_an_edit_to_a_stale_version_is_refused_and_the_next_one_sees_the_new_text(editor, model):
    path = editor.open("a.txt", "one\n")
    editor.type("A mine<Esc>")
    # The user's key lands between the server's request and its handling.
    editor.lua("""
        local handlers = vim.lsp.get_clients({ name = "midcourse" })[1].handlers
        local handle = handlers["workspace/applyEdit"]
        handlers["workspace/applyEdit"] = function(...)
          handlers["workspace/applyEdit"] = handle
          vim.api.nvim_buf_set_lines(0, 0, 0, true, { "typed" })
          return handle(...)
        end
    """)
    model.reply(stale := edit("a.txt", "one", "first try"))
    model.reply(edit("a.txt", "one", "second try"))
    editor.task()
    assert "did not apply" in model.requests[1].result(stale.id)
    assert path.read_text() == "typed\nsecond try mine\n"


def test_a_command_that_changes_the_file_of_an_unsaved_buffer_is_reported(editor, model):
    editor.open("a.txt", "one\n")
    editor.type("A mine<Esc>")
    model.reply(call("bash", command="echo theirs > a.txt"))
    editor.task()
    editor.notices("a.txt changed on disk under your unsaved edits")
    assert editor.lines() == ["one mine"]


def test_new_errors_reach_the_agent_and_are_sent_only_when_they_change(editor, model):
    editor.open("a.py", "one\n")
    model.reply(edit("a.py", "one", "two"))
    model.reply(hold := Hold(), call("list_files"))
    editor.run("start Go.")
    editor.reach(hold)
    editor.lua("""
        Probe.sent = 0
        local group = vim.api.nvim_create_augroup("test", {})
        vim.api.nvim_create_autocmd("LspNotify", { group = group, callback = function(e)
          Probe.sent = Probe.sent + (e.data.method == "midcourse/diagnostics" and 1 or 0)
        end })
        function Probe.lint(warning)
          vim.diagnostic.set(vim.api.nvim_create_namespace("lint"), 0, {
            { lnum = 0, col = 0, message = "two is undefined", severity = 1 },
            { lnum = 0, col = 0, message = warning, severity = 2 },
          })
        end
        Probe.lint("a mere warning")
    """)
    editor.until(lambda: editor.get("Probe.sent") == 1)
    editor.lua(
        "Probe.lint('another warning'); Probe.later = false; vim.defer_fn(function() Probe.later = true end, 60)"
    )
    editor.until(lambda: editor.get("Probe.later"))
    editor.settle()
    hold.release()
    editor.finish()
    assert 'line 1: "two is undefined"' in model.requests[2].tail_text
    assert "warning" not in model.requests[2].tail_text
    assert editor.get("Probe.sent") == 1


def test_no_lsp_attach_set_up_of_the_users_is_fired(editor, model):
    editor.lua("""
        Probe.attached = false
        vim.api.nvim_create_autocmd("LspAttach", {
          group = vim.api.nvim_create_augroup("test", {}), callback = function() Probe.attached = true end,
        })
    """)
    editor.open("a.txt", "one\n")
    editor.type("A mine<Esc>")
    start_and_hold(editor, model)
    assert not editor.get("Probe.attached")
