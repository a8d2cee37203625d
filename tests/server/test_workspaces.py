"""Workspaces of other shapes, and the instructions that they hold."""

import shutil

from midcourse.model.scripted.script import call
from tests.support.commands import git
from tests.support.replies import bash, edit, write


async def test_every_root_of_a_workspace_is_edited_unasked_and_undone(own_server, model, tmp_path):
    (other := tmp_path.resolve() / "other").mkdir()
    (other / "a").write_text("one\n")
    (other / "AGENTS.md").write_text("Rules of the other root.")
    server = own_server()
    server.other_roots = [other]
    async with server:
        session = await server.open()
        model.reply(edit(f"{other}/a", "one", "two"), bash(f"touch here {other}/there"))
        await session.run()
        assert "Rules of the other root." in model.requests[0].system
        assert [step["files"] for step in session.view["steps"]] == [[f"{other}/a"], ["here", f"{other}/there"]]
        (other / "a").write_text("two\nmine\n")
        assert (await session("rollback", target="g1"))["applied"]
        assert ((other / "a").read_text(), (other / "there").exists()) == ("one\nmine\n", False)
        assert list(server.workspace.iterdir()) == []


async def test_a_subfolder_of_a_linked_worktree_is_undone_without_touching_the_rest(own_server, model, tmp_path):
    main, linked = tmp_path / "main", tmp_path.resolve() / "linked"
    (main / "app").mkdir(parents=True)
    for name in ("app/a", "elsewhere"):
        (main / name).write_text("one\n")
    git(main, "init", "-q")
    git(main, "add", ".")
    git(main, "commit", "-qm", "Start")
    git(main, "worktree", "add", "-q", str(linked))
    (linked / "elsewhere").write_text("staged\n")
    git(linked, "add", "elsewhere")
    server = own_server()
    server.workspace = linked / "app"
    async with server:
        session = await server.open()
        model.reply(command := bash("echo two > a; git status --short"))
        await session.run()
        assert " M a" in model.requests[1].result(command.id)
        assert (await session("rollback"))["applied"]
    assert git(linked, "status", "--short") == "M  elsewhere\n"


async def test_instructions_come_from_the_root_and_once_from_each_folder_entered(open_session, model, workspace):
    (workspace / "web").mkdir()
    (workspace / "CLAUDE.md").write_bytes("\ufeffRègles.\r\n".encode())
    (workspace / "web/AGENTS.md").write_text("Web rules.")
    session = await open_session()
    model.reply(write("web/a"), call("read_file", path="web/a"))
    await session.run()
    assert ("Règles." in model.requests[0].system, "Web rules." in model.requests[0].text) == (True, False)
    assert model.requests[1].text.count("Web rules.") == 1


async def test_a_deleted_workspace_fails_steps_and_not_the_server(session, model, workspace):
    model.reply(write("a"))
    await session.run()
    shutil.rmtree(workspace)
    model.reply(call("list_files"), call("read_file", path="a"), bash("cat a"))
    await session.run()
    assert [block.get("is_error") for block in model.requests[-1].tail if block["type"] == "tool_result"] == [True] * 3
