"""Unsaved buffers, with a small editor on the other end of the document sync."""

import pytest
from lsprotocol import types

from midcourse.model.scripted.script import call
from tests.support.commands import let_go, waiting_command
from tests.support.replies import bash, edit, write


class Editor:
    def __init__(self, server):
        self.client, self.path = server.client, server.workspace / "a.py"
        self.uri, self.version, self.text = self.path.as_uri(), 1, ""
        self.before_edit = lambda: None
        self.client.feature(types.WORKSPACE_APPLY_EDIT)(lambda params: self._apply(params))
        self.client.feature("midcourse/save")(lambda params: self.save())

    def open(self, text):
        self.path.write_text(text)
        self.text = text
        self.client.text_document_did_open(
            types.DidOpenTextDocumentParams(types.TextDocumentItem(self.uri, "python", self.version, text))
        )

    def type(self, text):
        self.text, self.version = text, self.version + 1
        document = types.VersionedTextDocumentIdentifier(uri=self.uri, version=self.version)
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(document, [types.TextDocumentContentChangeWholeDocument(text)])
        )

    def save(self):
        self.path.write_text(self.text)
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(self.uri)))
        return {"saved": True}

    def _apply(self, params):
        self.before_edit()
        (change,) = params.edit.document_changes
        if change.text_document.version != self.version:
            return types.ApplyWorkspaceEditResult(applied=False)
        lines = self.text.splitlines(keepends=True)
        for each in reversed(change.edits):
            lines[each.range.start.line : each.range.end.line] = [each.new_text]
        self.type("".join(lines))
        return types.ApplyWorkspaceEditResult(applied=True)


@pytest.mark.parametrize("saves", [True, False])
async def test_an_unsaved_buffer_is_read_edited_and_undone_in_place(own_server, model, saves):
    capabilities = types.ClientCapabilities(experimental={"midcourseSave": saves})
    async with own_server(capabilities) as server:
        session, editor = await server.open(), Editor(server)
        editor.open("a = 1\nb = 2\n")
        editor.type("a = 1\nb = 2\ntyped\n")
        model.reply(read := call("read_file", path="a.py"), edit("a.py", "a = 1", "a = 9"), cat := bash("cat a.py"))
        await session.run()
        assert "typed" in model.requests[1].result(read.id)
        assert "a = 9\nb = 2\ntyped" in model.requests[1].result(cat.id)
        editor.type(editor.text + "more\n")
        assert (await session("rollback", target="s2"))["applied"]
        assert editor.text == editor.path.read_text() == "a = 1\nb = 2\ntyped\nmore\n"

        editor.type("a = 1\nunsaved\n")
        editor.before_edit = lambda: editor.type(editor.text + "racing\n")
        on_disk = editor.path.read_text()
        model.reply(stale := edit("a.py", "a = 1", "a = 3"))
        await session.run()
        assert session.step(stale)["state"] == "failed"
        assert (editor.text, editor.path.read_text()) == ("a = 1\nunsaved\nracing\n", on_disk)


async def test_unsaved_text_is_searched_and_reads_side_by_side_add_up(own_server, model):
    async with own_server() as server:
        session, editor = await server.open(), Editor(server)
        editor.open("a = 1\n")
        editor.type("a = 1\nb = 2\ntyped\n")
        model.reply(found := call("search", pattern="ty.ed"), call("read_file", path="a.py", end=1))
        model.reply(*(call("read_file", path="a.py", start=line, end=line) for line in (2, 3)))
        model.reply(call("write_file", path="a.py", content="new\n"))
        await session.run()
        assert "a.py:3:typed" in model.requests[1].result(found.id)
        assert editor.text == "new\n" and "The user changed" not in model.requests[-1].text


async def test_a_save_during_a_command_is_the_users_and_new_errors_reach_the_model_once(own_server, model):
    async with own_server() as server:
        session, editor = await server.open(), Editor(server)

        async def show_errors(*messages):
            errors = [{"line": 1, "message": message} for message in messages]
            await server.request("diagnostics", uri=editor.uri, errors=errors)

        editor.open("a = 1\n")
        await show_errors("was there before")
        model.reply(edit("a.py", "1", "x"), command := bash(waiting_command("touch made")))
        await session("start", text="Go.")
        await session.printed("waiting")
        editor.type("a = x\nmine\n")
        editor.save()
        await show_errors("was there before", "x is undefined")
        model.reply(call("list_files"))
        let_go(server.workspace)
        await session.idle()
        assert session.step(command)["files"] == [".go", "made"]
        assert model.requests[-1].text.count("x is undefined") == 1
        assert "was there before" not in model.requests[-1].text


async def test_a_file_is_not_replaced_by_the_same_reply_that_first_reads_it(session, model, workspace):
    (workspace / "a").write_text("mine\n")
    model.reply(call("read_file", path="a"), blind := write("a", "blind\n"))
    model.reply(call("read_file", path="a"), write("a", "mine\nand more\n"))
    await session.run()
    assert "Nothing was written" in model.requests[1].result(blind.id)
    assert (workspace / "a").read_text() == "mine\nand more\n"


async def test_what_a_command_does_to_a_file_before_and_after_the_user_saves_it_is_still_undone(own_server, model):
    async with own_server() as server:
        session, editor = await server.open(), Editor(server)
        editor.open("a = 1\n\nb\n\nc\n")
        model.reply(bash(f"sed -i s/1/9/ a.py; {waiting_command('echo appended >> a.py')}"))
        await session("start", text="Go.")
        await session.printed("waiting")
        editor.type("a = 9\n\nmine\n\nc\n")
        await session("state")
        editor.save()
        await session("state")
        let_go(server.workspace)
        await session.idle()
        assert "a.py" in (await session("rollback"))["uncertain"]
        assert editor.path.read_text() == "a = 1\n\nmine\n\nc\n"


async def test_a_save_that_overtakes_its_keystrokes_or_its_notification_is_still_the_users(own_server, model):
    async with own_server() as server:
        session, editor = await server.open(), Editor(server)
        moved_aside, emptied, written = None, "", "a = 1\nmine\n"
        for meanwhile, notified in ((moved_aside, True), (emptied, True), (written, True), ("a = 1\n", False)):
            (server.workspace / ".go").unlink(missing_ok=True)
            editor.open("a = 1\n")
            model.reply(command := bash(waiting_command()))
            await session("start", text="Go.")
            await session.printed("waiting", command)
            editor.path.unlink() if meanwhile is moved_aside else editor.path.write_text(meanwhile)
            editor.type("a = 1\nmin\n")
            editor.type(written)
            await session("state")
            editor.save() if notified else editor.path.write_text(written)
            await session("state")
            let_go(server.workspace)
            await session.idle()
            assert session.step(command)["files"] == [".go"], meanwhile
