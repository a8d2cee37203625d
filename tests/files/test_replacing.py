import codecs
import errno
import os

import pytest

from midcourse.core.errors import Refused


async def test_an_edit_keeps_modes_symlinks_and_hard_links(agent, put, root):
    script, linked = put("run.sh", "one"), put("linked", "one")
    script.chmod(0o751)
    os.utime(script, (1, 1))
    (root / "alias").symlink_to("run.sh")
    os.link(linked, root / "twin")
    await agent.edit("alias", "one", "two")
    await agent.edit("linked", "one", "2")
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("two", 0o751)
    assert script.stat().st_mtime > 1
    assert (root / "alias").is_symlink()
    assert (root / "twin").read_text() == "2"
    assert sorted(os.listdir(root)) == ["alias", "linked", "run.sh", "twin"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
async def test_an_edit_keeps_the_owner(agent, put):
    path = put("a", "one")
    os.chown(path, 1234, 1234)
    await agent.edit("a", "one", "two")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 1234)


async def test_a_new_file_gets_its_folders_and_the_usual_mode(agent, files, put, root):
    await agent.write("a/b/c.txt", "x")
    assert (root / "a/b/c.txt").stat().st_mode == files.new_file_mode() == put("other").stat().st_mode


async def test_a_read_only_file_is_refused(agent, put):
    put("a", "one").chmod(0o444)
    with pytest.raises(Refused, match="read-only"):
        await agent.edit("a", "one", "two")


@pytest.mark.parametrize("hard_linked", [False, True])
async def test_a_full_disk_leaves_the_file_as_it_was(agent, put, root, monkeypatch, hard_linked):
    path = put("a", "one")
    if hard_linked:
        os.link(path, root.parent / "twin")

    def full(descriptor):
        monkeypatch.undo()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Refused, match="No space left"):
        await agent.edit("a", "one", "three")
    assert (path.read_text(), os.listdir(root)) == ("one", ["a"])


async def test_a_change_saved_while_the_edit_waited_is_not_overwritten(agent, put):
    put("a", "one")
    pending = agent.plan_edit("a", "one", "two")
    path = put("a", "one, mine")
    with pytest.raises(Refused, match="changed just now"):
        await agent.land(pending)
    assert path.read_text() == "one, mine"


async def test_a_file_made_meanwhile_is_not_overwritten(files, put):
    with pytest.raises(Refused, match="changed just now"):
        await files.replace(put("a", "mine"), None, b"x")


async def test_a_folder_swapped_for_a_symlink_is_not_followed(files, root):
    path = files.resolve("sub/a")
    (root / "sub").symlink_to(root.parent)
    with pytest.raises(Refused):
        await files.replace(path, None, b"x")
    assert not (root.parent / "a").exists()


def test_a_write_without_a_buffer_never_yields(files, root):
    with pytest.raises(StopIteration):
        files.replace(root / "a", None, b"x").send(None)
    assert (root / "a").read_bytes() == b"x"


async def test_an_unsaved_buffer_is_read_and_edited_in_the_files_encoding(agent, editor, put):
    path = put("a", codecs.BOM_UTF16_LE + "old\r\n".encode("utf-16-le"))
    editor.type(path, "typé\r\nold\r\n")
    assert agent.read("a").startswith("1\ttypé\n2\told\n[This is the user's unsaved text")
    await agent.edit("a", "old", "new\nline")
    assert editor.open[path].text == "typé\r\nnew\r\nline\r\n"
    assert path.read_bytes() == codecs.BOM_UTF16_LE + editor.open[path].text.encode("utf-16-le")


async def test_typing_that_starts_while_the_edit_waits_is_kept(agent, editor, put):
    path = put("a", "one")
    pending = agent.plan_edit("a", "one", "two")
    editor.type(path, "one, mine")
    with pytest.raises(Refused):
        await agent.land(pending)
    assert (path.read_text(), editor.open[path].text) == ("one", "one, mine")


async def test_a_buffer_that_moves_on_leaves_the_disk_alone(agent, editor, put):
    path = put("a", "saved")
    editor.type(path, "one")
    editor.meanwhile = lambda: editor.type(path, "one, mine")
    with pytest.raises(Refused):
        await agent.edit("a", "one", "two")
    assert path.read_text() == "saved"


async def test_a_disk_change_during_a_buffer_edit_is_kept(agent, editor, put):
    path = put("a", "saved")
    editor.type(path, "one")
    editor.meanwhile = lambda: put("a", "another program's")
    with pytest.raises(Refused, match="left alone"):
        await agent.edit("a", "one", "two")
    assert path.read_text() == "another program's"


@pytest.mark.parametrize("path", ["out/x", "../x", "loop/../out/x", "../project-2/x", "a\0b"])
def test_no_way_out_counts_as_inside(files, root, path):
    (root / "out").symlink_to(root.parent)
    (root / "loop").symlink_to("loop")
    try:
        inside = files.contains(files.resolve(path))
    except Refused:
        inside = False
    assert not inside
