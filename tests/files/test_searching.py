import os
import shutil
import subprocess

import anyio
import psutil
import pytest

from midcourse.core.errors import Refused
from midcourse.tools.searching import LIST_FILES, SEARCH, list_files, search
from midcourse.workspace.files import Files

GIT = shutil.which("git")


@pytest.fixture(params=["rg", "git"])
def program(request, tmp_path, monkeypatch):
    """Git is always on PATH, and ripgrep only if asked for."""
    if not (found := shutil.which(request.param)):
        pytest.skip(f"{request.param} is not installed")
    (tmp_path / "bin").mkdir()
    for name, target in {"git": GIT, request.param: found}.items():
        (tmp_path / "bin" / name).symlink_to(target)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return request.param


@pytest.fixture
def grep(files, program):
    async def grep(pattern, hidden=(), **given):
        return (await search(files, SEARCH.parse({"pattern": pattern, **given}), hidden)).text.split("\n")

    return grep


@pytest.fixture
def ls(files, program):
    async def ls(hidden=(), **given):
        return (await list_files(files, LIST_FILES.parse(given), hidden)).text.split("\n")

    return ls


def repository(folder):
    subprocess.run([GIT, "init", "-q", folder], check=True, env={"HOME": str(folder)})


@pytest.mark.parametrize("in_repository", [False, True])
async def test_dotfiles_and_nested_repositories_count_but_ignored_files_do_not(grep, ls, put, root, in_repository):
    put(".gitignore", "build/\n*.gen.py\n")
    for name in (".env", "a.py", "a.gen.py", "build/b.py", "nested/c.py", "my state/e.py"):
        put(name, "needle\n")
    repository(root / "nested")
    put("nested/.git/note", "needle\n")
    if in_repository:
        repository(root)
    hidden = [root / "my state"]
    assert await grep("needle", hidden) == [".env:1:needle", "a.py:1:needle", "nested/c.py:1:needle"]
    assert await ls(hidden) == [".env", ".gitignore", "a.py", "nested/c.py"]
    assert await ls(hidden, glob="*.py") == ["a.py", "nested/c.py"]
    assert await grep("needle", hidden, glob="**/*.py") == ["a.py:1:needle", "nested/c.py:1:needle"]
    with pytest.raises(Refused, match="own state"):
        await ls(hidden, path="my state")


async def test_an_ignored_place_is_searched_when_named(grep, ls, put):
    put(".gitignore", "build/\n")
    put("build/x/b.py", "needle\n")
    assert await grep("needle", path="build") == await grep("needle", path="build/x/b.py") == ["build/x/b.py:1:needle"]
    assert await ls(path="build") == ["build/x/b.py"]


async def test_a_folder_whose_contents_are_ignored_is_searched_when_named(grep, put):
    put(".venv/.gitignore", "*\n")
    put(".venv/lib/a.py", "needle\n")
    assert await grep("needle") == ["No matches in the workspace."]
    assert await grep("needle", path=".venv") == await grep("needle", path=".venv/lib") == [".venv/lib/a.py:1:needle"]


async def test_an_outer_repository_that_ignores_the_workspace_has_no_say(ls, put, root):
    repository(root.parent)
    put("../.gitignore", "*\n")
    put(".gitignore", "*.log\n")
    put("a.log")
    put("a.py")
    assert await ls() == [".gitignore", "a.py"]


async def test_a_larger_repositorys_ignore_file_counts(grep, ls, put, root):
    repository(root.parent)
    put("../.gitignore", "*.log\n")
    put("a.log", "needle\n")
    put("a.py", "needle\n")
    assert (await grep("needle"), await ls()) == (["a.py:1:needle"], ["a.py"])


@pytest.mark.parametrize("program", ["rg"], indirect=True)
async def test_ripgrep_needs_no_git(grep, editor, put, tmp_path):
    (tmp_path / "bin/git").unlink()
    put(".gitignore", "*.log\n")
    put("sub/a.log", "needle\n")
    editor.type(put("sub/a"), "needle")
    assert (await grep("needle", path="sub"))[:-1] == ["sub/a:1:needle"]


async def test_a_worktree_inside_the_state_folder_can_be_listed(program, editor, put, root):
    put("worktree/a")
    assert (await list_files(Files(root / "worktree", editor), LIST_FILES.parse({}), [root])).text == "a"


async def test_symlinks_out_and_pipes_are_not_followed(grep, ls, put, root):
    secret = put("../outside/secret", "needle\n")
    (root / "file").symlink_to(secret)
    (root / "folder").symlink_to(secret.parent)
    os.mkfifo(root / "pipe")
    assert await grep("needle") == ["No matches in the workspace."]
    assert "folder/secret" not in await ls()
    with pytest.raises(Refused, match="pipe"):
        await grep("needle", path="pipe")


async def test_a_binary_file_is_not_said_to_have_no_match(grep, put):
    put("a", "needle\0")
    with pytest.raises(Refused, match="binary"):
        await grep("needle", path="a")


async def test_the_models_text_is_never_a_flag(grep, put):
    put("--files", "--version\n")
    put("-", "--version\n")
    assert await grep("--version", path="--files") == ["--files:1:--version"]
    assert await grep("--version", path="-") == ["-:1:--version"]


@pytest.mark.parametrize(
    ("glob", "found"),
    [
        ("*.{ts,tsx}", ["a.ts", "src/b.tsx", "src/deep/c.ts"]),
        ("src/*", ["src/b.tsx"]),
        ("src/**/*.ts", ["src/deep/c.ts"]),
        ("src/", ["src/b.tsx", "src/deep/c.ts"]),
        ("!*.ts", ["src/b.tsx"]),
    ],
)
async def test_globs_mean_the_same_for_both_tools(grep, ls, put, glob, found):
    for name in ("a.ts", "src/b.tsx", "src/deep/c.ts"):
        put(name, "x\n")
    assert await ls(glob=glob) == found
    assert await grep("x", glob=glob) == [f"{name}:1:x" for name in found]


async def test_a_broken_pattern_is_searched_as_text(grep, put):
    put("a", "total(items)\n")
    found, note = await grep("total(")
    assert found == "a:1:total(items)" and "as plain text" in note


async def test_crlf_accents_and_odd_names_are_found(grep, put, program):
    put("a", "café\r\n")
    put("b", b"caf\xe9\r\n")
    put(os.fsdecode(b"c\xff"), "café\n")
    assert await grep("(?i)CAFé$") == ["a:1:café", *["b:1:café"] * (program == "rg"), "c?:1:café"]


async def test_unsaved_text_is_searched_in_place_of_the_saved(grep, editor, put, root):
    put(".gitignore", ".env\n")
    put("saved.py", "needle\n")
    editor.type(put("gone.py", "needle\n"), "typed")
    editor.type(put("sub/a.py"), "\ufeffneedle é\r\n\r\nneedle")
    editor.type(root / "sub/new.md", "\nneedle\n")
    for outside in (put(".env"), root.parent / "elsewhere"):
        editor.type(outside, "needle")
    rows = await grep("^needle")
    assert rows[:4] == ["saved.py:1:needle", "sub/a.py:1:needle é", "sub/a.py:3:needle", "sub/new.md:2:needle"]
    assert [row.split(" was searched as")[0] for row in rows[4:]] == ["[gone.py", "[sub/a.py", "[sub/new.md"]
    assert (await grep("needle", path="sub", glob="*.md"))[:-1] == ["sub/new.md:2:needle"]
    assert (await grep("needle", path=".env"))[:-1] == [".env:1:needle"]


async def test_answers_are_bounded(grep, ls, put):
    put("a", "needle\n" * 400_000)
    assert len(rows := await grep("needle")) == 102 and "Stopped" in rows[-1]
    put("a", "needle" * 10_000)
    assert len((await grep("needle"))[0]) < 320
    for number in range(300):
        put(f"many/{number}")
    assert (await ls())[:2] == ["a", "many/ (300 files)"]
    assert len(await ls(path="many")) == 201


async def test_the_child_has_no_key_and_ends_with_a_cancelled_search(files, put, root, monkeypatch):
    os.mkfifo(root / "started")
    put("bin/rg", '#!/bin/sh\necho "$$ key=$ANTHROPIC_API_KEY" > started\nexec sleep 600\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{root / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    async with anyio.create_task_group() as group:
        group.start_soon(search, files, SEARCH.parse({"pattern": "x"}))
        pid, key = (await anyio.Path(root / "started").read_text()).split()
        group.cancel_scope.cancel()
    assert key == "key=" and not psutil.pid_exists(int(pid))
