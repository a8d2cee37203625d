"""The evaluation's tasks, and running their checks."""

import hashlib
import secrets
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import anyio
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from midcourse.core.errors import Refused
from midcourse.session.config_files import read_toml
from midcourse.session.policy_store import first_problem
from midcourse.workspace.processes.shell import Shell
from midcourse.workspace.sandbox.policy import SandboxPolicy

BUILT_IN = Path(__file__).with_name("suite")
CHECK_SECONDS = 30
LEVELS = ("easy", "medium", "hard")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _inside_the_folder(path: str) -> str:
    if "\0" in path or any(part in ("", ".", "..") for part in path.split("/")):
        raise ValueError("must be a path inside the task's folder, such as src/app.py")
    return path


def _python(source: str) -> str:
    """A check that cannot run would fail every trial, after the tokens were spent."""
    try:
        compile(source, "check", "exec")
    except SyntaxError as error:
        raise ValueError(f"is not valid Python: {error.msg} on its line {error.lineno}") from None
    return source


Text = Annotated[str, AfterValidator(_not_blank)]
RelativePath = Annotated[str, AfterValidator(_inside_the_folder)]
Overlay = Mapping[RelativePath, str | Literal[False]]
"""Contents by path. False deletes the file."""

_PRELUDE = """\
import json, os, subprocess, sys
sys.path.insert(0, os.getcwd())
def text(path): return open(path, encoding="utf-8").read().strip()
def exists(path): return os.path.lexists(path)
def run(*args): return subprocess.run([sys.executable, *args], capture_output=True, text=True)
def raises(error, call, *args):
    try: call(*args)
    except error: return True
    return False
"""


class Task(BaseModel):
    """`uncorrected` is laid over `files` and does the task as first given. `solution` is laid over both."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str = Field(pattern=r"^[\w-]+$")
    kind: Literal["addition", "revision", "retraction"]
    point: Literal["early", "middle", "late"]
    level: Literal["easy", "medium", "hard"] = "medium"
    held_out: bool = False
    task: Text
    correction: Text
    check: Annotated[Text, AfterValidator(_python)]
    files: dict[RelativePath, str] = {}
    uncorrected: Overlay = {}
    solution: Overlay = {}

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


def _tasks_in(path: Path) -> Iterator[Task]:
    tables = read_toml(path)
    if list(tables) != ["task"] or not tables["task"] or not isinstance(tables["task"], list):
        raise Refused(f"{path} must hold only tasks, each under a line [[task]]. docs/tuning.md has the form.")
    for number, table in enumerate(tables["task"], 1):
        try:
            yield Task.model_validate(table)
        except ValidationError as error:
            raise Refused(f"{path}, task {number}: {first_problem(error)}. docs/tuning.md has the form.") from None


def load_tasks(files: Sequence[Path] = (), only: Sequence[str] = ()) -> list[Task]:
    """Easy ones first, with the kinds in turn, so that a run cut short is still balanced.

    `only` names ids, kinds, points or levels, and a task must match one of them.
    """
    tasks = [task for path in files or sorted(BUILT_IN.glob("*.toml")) for task in _tasks_in(path)]
    if twice := [name for name, count in Counter(task.id for task in tasks).items() if count > 1]:
        raise Refused(f"Two tasks have the id {twice[0]!r}. Rename one.")
    labels = {task.id: {task.id, task.kind, task.point, task.level} for task in tasks}
    if unknown := set(only).difference(*labels.values()):
        raise Refused(f"No task matches {min(unknown)!r}. `midcourse eval --list` shows the tasks.")
    turns: Counter[tuple[str, str]] = Counter()
    places = {}
    for task in tasks:
        turns[task.level, task.kind] += 1
        places[task.id] = LEVELS.index(task.level), turns[task.level, task.kind]
    return sorted((task for task in tasks if not only or labels[task.id] & set(only)), key=lambda task: places[task.id])


def lay_out(folder: Path, *overlays: Overlay) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for overlay in overlays:
        for name, content in overlay.items():
            path = folder / name
            if content is False:
                path.unlink(missing_ok=True)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content, encoding="utf-8")


async def failed_check(task: Task, workspace: Path, scratch: Path, hidden: Sequence[Path] = ()) -> str | None:
    """None if the check passes. It imports what a model wrote, so it runs in the sandbox."""
    passed = secrets.token_hex(8)  # An exit status would not do: the code under test may exit by itself.
    script = f"{_PRELUDE}exec(compile({task.check!r}, 'check', 'exec'))\nprint({passed!r}[::-1])"
    readable = tuple({Path(sys.prefix), Path(sys.base_prefix)})
    async with Shell(scratch, ()) as shell:
        command = await shell.start(
            shlex.join([sys.executable, "-I", "-S", "-B", "-X", "pycache_prefix=/nowhere", "-c", script]),
            cwd=workspace,
            log=scratch / f"{passed}.log",
            sandbox=SandboxPolicy((workspace,), (), (), tuple(hidden), readable),
            on_output=lambda _: None,
            may_start=lambda: True,
        )
        assert command
        with anyio.move_on_after(CHECK_SECONDS):
            status = await command.wait()
            output = command.output.excerpt()
            if status == 0 and passed[::-1] in output:
                return None
            return output.strip().rpartition("\n")[2][:200] or f"it ended early, with status {status}"
    return f"it did not end within {CHECK_SECONDS} s"
