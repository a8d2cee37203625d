"""Random agent steps, user edits, undos and redos on a real folder."""

import itertools
import random
import shutil
import stat

import pytest

from midcourse.snapshots.undo import Effect
from tests.snapshots.project import contents


class World:
    """Every line is unique and names its author, so that losing one shows."""

    def __init__(self, project, seed):
        self.project, self.rng, self.serial = project, random.Random(seed), itertools.count()
        self.user_lines = []
        project.write({path: b"".join(self.line("start") for _ in range(6)) for path in ("a", "b", "d/a", "d/d/b")})
        project.write({"shared": b"border\n"})
        if seed % 2:
            project.commit()
        self.start = contents(project.root)
        project.open(watch=seed % 3 > 0)

    def line(self, author):
        return f"{author} {next(self.serial)}\n".encode()

    def files(self):
        found = contents(self.project.root, skip=(".git", "shared"))
        return sorted(path for path, (_, mode) in found.items() if stat.S_ISREG(mode))

    def free_path(self):
        return self.project.root / self.rng.choice(["", "d", "e/f"]) / f"new{next(self.serial)}"

    def agent_step(self):
        """The agent stays clear of the user's lines, so that any that goes missing is the fault of an undo."""
        rng, store = self.rng, self.project.store
        store.capture()
        new = self.free_path()
        new.parent.mkdir(parents=True, exist_ok=True)
        path = self.project.root / rng.choice(self.files()) if self.files() else None
        lines = path.read_bytes().splitlines(keepends=True) if path else []
        kind = rng.choice(["edit"] * 6 + ["create", "delete", "move", "chmod", "symlink", "to folder", "remove folder"])
        if path is None or kind == "create":
            new.write_bytes(self.line("agent") + self.line("agent"))
        elif kind == "chmod":
            path.chmod(rng.choice([0o600, 0o644, 0o755]))
        elif kind == "move":
            path.rename(new)
        elif kind == "symlink":
            new.symlink_to(path.name)
        elif kind == "edit" or any(line.startswith(b"user") for line in lines):
            at = rng.randint(0, len(lines))
            cut = rng.randint(0, 1) if at < len(lines) and not lines[at].startswith(b"user") else 0
            lines[at : at + cut] = [self.line("agent") for _ in range(rng.randint(1 - cut, 2))]
            path.write_bytes(b"".join(lines))
        elif kind == "remove folder" and path.parent != self.project.root and not self.user_text(path.parent):
            shutil.rmtree(path.parent)
        else:
            path.unlink()
            if kind == "to folder":
                path.mkdir()
                (path / "inner").write_bytes(self.line("agent"))
        self.project.effects.append(Effect(f"s{next(self.serial)}", store.capture().changes))

    def user_edit(self, path):
        target = self.project.root / path
        lines = target.read_bytes().splitlines(keepends=True) if target.exists() else []
        self.user_lines.append(self.line("user"))
        lines.insert(self.rng.randint(0, len(lines)), self.user_lines[-1])
        target.write_bytes(b"".join(lines))

    def user_text(self, root):
        lines = (line for data, _ in contents(root).values() for line in data.splitlines(keepends=True))
        return sorted(line for line in lines if line.startswith(b"user"))

    def try_undo(self):
        project, rng = self.project, self.rng
        chosen = rng.sample(project.effects, min(len(project.effects), rng.randint(1, 2)))
        revert = [effect for effect in project.effects if effect in chosen]
        before, effects = contents(project.root), project.effects
        plan = project.plan(*revert)
        assert contents(project.root) == before
        if plan.conflicts:
            extra = {name for conflict in plan.conflicts for name in conflict.later}
            revert = [effect for effect in effects if effect in revert or effect.id in extra]
            if project.plan(*revert).conflicts:
                assert self.user_lines, "unless a user's edit overlaps, the offered steps must resolve the conflict"
                return
        undone = project.undo(*revert)
        if rng.random() < 0.5:
            project.redo(undone)
            project.effects = effects
            assert contents(project.root) == before


@pytest.mark.parametrize("seed", range(40))
def test_no_user_byte_is_lost_and_redo_reverses_undo(project, seed):
    world = World(project, seed)
    for _ in range(30):
        roll = world.rng.random()
        if roll < 0.55 or not project.effects:
            world.agent_step()
        elif roll < 0.75 and seed % 4:
            world.user_edit(world.rng.choice([*world.files(), "notes", "shared"]))
        else:
            world.try_undo()
        assert world.user_text(project.root) == sorted(world.user_lines)


@pytest.mark.parametrize("seed", range(40))
def test_undoing_everything_leaves_the_start_plus_the_users_edits(project, seed):
    """In one file the user writes above a line and the agent below it, so that they touch but never overlap."""
    world = World(project, seed)
    above = []
    for _ in range(30):
        roll = world.rng.random()
        below = (project.root / "shared").read_bytes().splitlines(keepends=True)[len(above) :]
        if roll < 0.45 or not project.effects:
            world.agent_step()
        elif roll < 0.6:
            below.insert(world.rng.randint(1, len(below)), world.line("agent"))
            project.step({"shared": b"".join(above + below)}, f"s{next(world.serial)}")
        elif roll < 0.8:
            above.insert(world.rng.randint(0, len(above)), world.line("user"))
            project.write({"shared": b"".join(above + below)})
        else:
            world.try_undo()
    if project.effects:
        project.undo(*project.effects)
    assert contents(project.root) == world.start | {"shared": (b"".join(above) + b"border\n", world.start["shared"][1])}
