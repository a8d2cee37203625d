"""What a release stored must open whole in every later one. Add a folder for a new format; never change an old one."""

import shutil
from pathlib import Path

from midcourse.journal.rows import first_bad_row
from midcourse.session.layout import Home
from tests.support.replies import user_texts


async def test_a_session_and_its_snapshots_in_format_1_resume_and_undo(own_server, model):
    stored, server = Path(__file__).with_name("format-1"), own_server()
    workspace, session_id = server.workspace, (stored / "session-id").read_text().strip()
    state = Path(server.environment["MIDCOURSE_HOME"]).resolve()
    journal, store = Home(state, state).journal(workspace, session_id), Home(state, state).store(workspace)
    for name, folder in (("journal.sqlite", journal.parent), ("catalog.db", store)):
        folder.mkdir(parents=True)
        shutil.copy(stored / name, folder)
    (workspace / "prices.txt").write_bytes(b"tea 4\r\ncake 3\r\nscone 1\r\n")
    (workspace / "receipt.txt").write_text("sent\n")
    async with server:
        session = await server.open(session_id)
        assert [(step["tool"], step["state"], step["files"], step["undone"]) for step in session.view["steps"]] == [
            ("read_file", "done", [], False),
            ("edit_file", "done", ["prices.txt"], False),
            ("bash", "stopped", ["menu.txt"], True),
            ("bash", "done", ["receipt.txt"], False),
        ]
        assert [node["title"] for node in session.view["plan"][1:]] == ["Build", "Prices", "Menu"]
        assert [each["text"] for each in session.view["directives"]] == ["No menu, please."]
        assert (await session("rollback", target="g1"))["applied"]
        assert {path.name: path.read_bytes() for path in workspace.iterdir()} == {
            "prices.txt": b"tea 2\r\ncake 3\r\nscone 1\r\n"
        }
        await session("checkpoint/worktree", target="s3", path="../tree")
        assert (workspace.parent / "tree/menu.txt").read_text() == "tea\n"
        await session("queue/resume")
        await session.idle()
    assert user_texts(model.requests[0])[-2:] == ["No menu, please.", "Then add coffee."]
    assert "First the prices." in str(model.requests[0].messages)
    assert first_bad_row(journal) is None
