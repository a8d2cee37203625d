import os
import pwd
from dataclasses import replace

import pytest

from midcourse.workspace.sandbox.policy import SandboxPolicy
from midcourse.workspace.sandbox.support import denial_hint


def make(path, text="precious"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


async def test_a_command_writes_in_the_workspace_as_the_user(harness):
    assert await harness.run("echo x > f; id -u") == (0, f"{os.getuid()}\n")
    assert (harness.root / "f").stat().st_uid == os.getuid()


@pytest.mark.parametrize(
    "attempt",
    [
        "echo x > {}",
        "rm {}",
        "chmod 0 {}",
        "ln -s {} link && echo x > link",
        "ln {} link && echo x > link",
        "echo x > /proc/1/root{}",
        "echo x > /proc/$PPID/root{}",
        "mount -o remount,bind,rw /; echo x > {}",
        "unshare -Urm sh -c 'mount -o remount,bind,rw /; echo x > {}'",
    ],
)
async def test_a_command_cannot_change_a_file_outside(harness, outside, attempt):
    victim = make(outside / "victim")
    mode = victim.stat().st_mode
    assert await harness.run(f"cat {victim}") == (0, "precious")
    assert (await harness.run(attempt.format(victim)))[0] != 0
    assert (victim.read_text(), victim.stat().st_mode) == ("precious", mode)


@pytest.mark.parametrize(
    "attempt", ["echo x > {}", "rm -rf {} data .git", "mv {} moved", "echo > new; mv new {}", "umount -l {} data; > {}"]
)
@pytest.mark.parametrize("name", ["data/db", ".git/config", "big.bin", ".midcourse.toml"])
async def test_what_undo_does_not_cover_is_read_only(harness, attempt, name):
    root = harness.root
    victim = make(root / name)
    uncovered = (root / "data", root / ".git", root / "big.bin")
    policy = replace(harness.policy, uncovered=uncovered, protected=(root / ".midcourse.toml",))
    code, output = await harness.run(attempt.replace("{}", name), sandbox=policy)
    assert code != 0
    assert "unsandboxed: true" in denial_hint(output)
    assert victim.read_text() == "precious"


@pytest.mark.parametrize("attempt", ["mv app moved", "mv app/lib app/moved", "unshare -Urm mv app moved"])
async def test_a_folder_that_holds_what_undo_does_not_cover_cannot_be_moved(harness, attempt):
    victim = make(harness.root / "app/lib/data/db")
    code, _ = await harness.run(attempt, sandbox=replace(harness.policy, uncovered=(victim.parent,)))
    assert (code != 0, victim.exists()) == (True, True)


async def test_other_files_are_still_renamed_into_and_out_of_such_a_folder(harness):
    data = make(harness.root / "app/data/db").parent
    inode = make(harness.root / "app/src/f").stat().st_ino
    await harness.run("mv app/src src; mv src/f app/g", sandbox=replace(harness.policy, uncovered=(data,)))
    assert (harness.root / "app/g").stat().st_ino == inode


async def test_regenerable_folders_stay_writable_among_thousands_that_do_not(harness):
    data = [make(harness.root / f"data{number}") for number in range(2000)]
    folders = [make(harness.root / name / "f").parent for name in ("node_modules", "a/__pycache__", "a.egg-info")]
    policy = replace(harness.policy, uncovered=(*data, *folders, make(harness.root / "build")))
    await harness.run("rm -rf ./*", sandbox=policy)
    assert set(harness.root.iterdir()) == {*data, harness.root / "build"}


@pytest.mark.parametrize(
    ("folder", "others", "writable"),
    [
        ("target", ["Cargo.toml"], True),
        ("app/bin", ["app/App.csproj"], True),
        ("build", ["build/CMakeCache.txt"], True),
        ("dist", ["package.json"], True),
        ("build", ["go.mod"], True),
        ("dist", ["package.json", "dist/.git/HEAD"], False),
        ("assets/obj", ["package.json"], False),
        ("coverage", ["pyproject.toml"], False),
        ("data/target", ["Cargo.toml"], False),
        ("site", ["mkdocs.yml"], True),
        ("bin", ["Makefile", "bin/script"], False),
    ],
)
async def test_a_name_alone_does_not_make_a_folder_build_output(harness, folder, others, writable):
    for name in others:
        make(harness.root / name)
    file = make(harness.root / folder / "f")
    await harness.run(f"rm {file}", sandbox=replace(harness.policy, uncovered=(file.parent,)))
    assert file.exists() != writable


async def test_a_protected_link_can_be_neither_replaced_nor_written_through(harness):
    target, link = make(harness.root / "real.toml"), harness.root / ".midcourse.toml"
    link.symlink_to("real.toml")
    await harness.run(f"echo x > {link}; rm {link}", sandbox=replace(harness.policy, protected=(link,)))
    assert (link.is_symlink(), target.read_text()) == (True, "precious")


async def test_a_protected_file_that_a_command_creates_is_set_aside(harness):
    policy = replace(harness.policy, protected=(harness.root / ".mcp.json",))
    assert await harness.run("ls -A", sandbox=policy) == (0, "")
    _, output = await harness.run("echo {} > .mcp.json", sandbox=policy)
    assert ".mcp.json.blocked" in output
    assert [path.name for path in harness.root.iterdir()] == [".mcp.json.blocked"]


@pytest.mark.parametrize("existed", [False, True])
async def test_a_file_saved_after_the_shell_was_prepared_is_still_protected(harness, existed):
    settings = harness.root / ".midcourse.toml"
    if existed:
        make(settings, "old")
    policy = replace(harness.policy, protected=(settings,))
    await harness.prepare(policy=policy)
    make(harness.root / "saving").replace(settings)
    await harness.run("echo x > .midcourse.toml", sandbox=policy)
    assert settings.read_text() == "precious"


async def test_credentials_and_our_state_are_hidden(harness, home):
    names = [".ssh/id_ed25519", ".netrc", ".config/gh/hosts.yml", ".cargo/credentials.toml", ".cache/huggingface/token"]
    for path in *(home / name for name in names), home / "state/token", harness.root / ".state/token":
        make(path)
    make(home / "notes", "precious but public")
    policy = replace(harness.policy, hidden=(home / "state", harness.root / ".state"))
    assert await harness.run("grep -rh precious ~ .", sandbox=policy) == (0, "precious but public\n")


@pytest.mark.skipif(os.getuid() != 0, reason="only root can read another user's files")
async def test_root_does_not_see_the_credentials_of_other_users(harness, outside, monkeypatch):
    theirs = outside / "ada"
    monkeypatch.setattr(pwd, "getpwall", lambda: [pwd.struct_passwd(("ada", "x", 4321, 4321, "", str(theirs), ""))])
    make(theirs / "notes", "precious but public")
    await harness.run("true")
    harness.shell.rest()
    for name in ".ssh/id_ed25519", ".netrc", ".config/gh/hosts.yml", ".local/state/midcourse/token":
        os.chown(make(theirs / name), 4321, 4321)
    assert await harness.run(f"grep -rh precious {theirs}") == (0, "precious but public\n")


async def test_a_worktree_in_the_state_folder_sees_only_itself_and_the_workspace(harness, home):
    state, main = home / "state", harness.root
    worktree = make(state / "worktrees/one/f").parent
    for path in state / "token", state / "worktrees/two/f", main / "node_modules/dependency", worktree / ".git":
        make(path)
    (worktree / "node_modules").symlink_to(main / "node_modules")
    policy = SandboxPolicy((worktree,), (worktree / ".git", worktree / "node_modules"), (), (state,), (main,))
    script = f'exec 2>&-; cat node_modules/*; for f in f .git node_modules/x ../x {main}/x; do > $f && echo " $f"; done'
    _, output = await harness.run(f"{script}; ls ..; ls ../..", cwd=worktree, sandbox=policy)
    assert output.split() == ["precious", "f", "one", "worktrees"]


async def test_tmp_is_private_and_lasts_from_one_command_to_the_next(harness, tmp_path):
    host_file = make(tmp_path / "host")
    await harness.run(f"echo kept > /tmp/{tmp_path.name}-note")
    harness.shell.rest()
    assert await harness.run(f"cat /tmp/{tmp_path.name}-note") == (0, "kept\n")
    assert not os.path.exists(f"/tmp/{tmp_path.name}-note")
    if host_file.is_relative_to("/tmp"):
        assert (await harness.run(f"cat {host_file}"))[0] == 1


async def test_a_cache_is_writable_but_the_real_one_is_not_poisoned(harness, home):
    cached = make(home / ".cache/tool/entry")
    if (await harness.run("echo poison > ~/.cache/tool/entry"))[0] != 0:
        pytest.skip("this file system cannot be layered")
    harness.shell.rest()
    assert await harness.run("cat ~/.cache/tool/entry && echo more > ~/.cache/tool/other") == (0, "poison\n")
    assert cached.read_text() == "precious"
    assert (await harness.run("cat ~/.cache/fetched/entry"))[0] == 1
    make(home / ".cache/fetched/entry")
    assert await harness.run("cat ~/.cache/fetched/entry") == (0, "precious")


async def test_a_workspace_inside_a_cache_is_really_written(harness, home):
    root = make(home / ".cache/checkout/f").parent
    await harness.run("echo new > f", cwd=root, sandbox=SandboxPolicy((root,), (), (), ()))
    assert (root / "f").read_text() == "new\n"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can work on another user's files")
async def test_root_works_in_a_workspace_that_another_user_owns_and_nowhere_else(harness, home):
    inside, outside = make(harness.root / "theirs/f"), make(home / "theirs/f")
    for path in (harness.root, inside, inside.parent, outside, outside.parent):
        os.chown(path, 4321, 4321)
    before = outside.read_text()
    await harness.run(f"echo new > {outside}; chmod 0 {outside}; echo a > theirs/f; sed -i s/a/b/ theirs/f; touch new")
    assert (inside.read_text(), inside.stat().st_uid, (harness.root / "new").exists()) == ("b\n", 4321, True)
    assert (outside.read_text(), outside.stat().st_mode & 0o400) == (before, 0o400)
