"""The programs behind `search` and `list_files`: ripgrep, or git where that is missing.

Both run in the folder being searched and give paths relative to it. Neither follows a symlink.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from midcourse.core.errors import Refused
from midcourse.snapshots.checkout import Checkout

TIME_LIMIT = 30
MAX_MATCH_BYTES = 2 * 1024 * 1024
MAX_NAME_BYTES = 32 * 1024 * 1024
MAX_COLUMNS = 300

_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME")  # the last two lead to the user's global ignore file
_RIPGREP = ("--no-config", "--no-messages", "--no-ignore-messages", "--hidden", "--null")


@dataclass(frozen=True, slots=True)
class Scope:
    """`top` is the highest folder whose ignore files count when no repository says otherwise.

    `only` is one file to search. `names` are globs that let the program skip files early. `hidden` is relative.
    """

    folder: Path
    top: Path
    only: str | None = None
    names: Sequence[str] = ()
    hidden: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Output:
    """`complete` is false when the time or size limit ended the program."""

    data: bytes
    complete: bool = True
    status: int = 0
    error: str = ""


async def find_names(scope: Scope) -> Output:
    """Paths, each ended by NUL."""
    if ripgrep := shutil.which("rg"):
        return _checked(await _run([ripgrep, *await _ripgrep_scope(scope), "--files"], scope.folder, MAX_NAME_BYTES))
    output = Output(b"")
    with anyio.move_on_after(TIME_LIMIT) as timer, _empty_repository() as repository:
        folders = [b""]
        while folders and output.complete:
            prefix = folders.pop()
            inner = replace(scope, folder=scope.folder / os.fsdecode(prefix))
            git, ignoring = await _git(inner, repository)
            found = _checked(await _run([*git, "ls-files", "-z", "--others", *ignoring], inner.folder, MAX_NAME_BYTES))
            names = [prefix + name for name in found.data.split(b"\0")[:-1]]
            folders += [name for name in names if name.endswith(b"/")]  # git stops at a nested repository
            data = output.data + b"".join(name + b"\0" for name in names if not name.endswith(b"/"))
            output = Output(data, found.complete and len(data) < MAX_NAME_BYTES)
    return replace(output, complete=False) if timer.cancelled_caught else output


async def find_lines(scope: Scope, pattern: str) -> tuple[Output, str]:
    """Lines of `path NUL number (colon or NUL) text`, and why the pattern was taken as plain text if it was."""
    if ripgrep := shutil.which("rg"):
        command = [ripgrep, *await _ripgrep_scope(scope), "--line-number", "--with-filename", "--no-heading", "--crlf"]
        command += [f"--max-columns={MAX_COLUMNS}", "--max-columns-preview", f"--regexp={pattern}"]
        syntaxes = [[*_in_latin1(pattern)], ["--fixed-strings"]]
        path = f"./{scope.only or ''}"  # a bare "-" would mean standard input
        return await _first_accepted([[*command, *each, "--", path] for each in syntaxes], scope.folder)
    with _empty_repository() as repository:
        git, ignoring = await _git(scope, repository)
        command = [*git, "grep", "--no-index", "--no-color", "--no-column", "--no-full-name", "-I", "-H", "-n", "-z"]
        if scope.only:
            paths = [f":(literal){scope.only}"]
        else:
            command += ignoring[:1]
            paths = [f":(glob)**/{name}" for name in scope.names] or ["."]
            paths += [f":(exclude,literal){folder}" for folder in scope.hidden]
        # Not every git has Perl syntax. (*ANYCRLF) lets `$` match before CRLF.
        syntaxes = [["-P", "-e", f"(*ANYCRLF){pattern}"], ["-E", "-e", pattern], ["-F", "-e", pattern]]
        return await _first_accepted([[*command, *each, "--", *paths] for each in syntaxes], scope.folder)


async def is_ignored(scope: Scope, name: str) -> bool:
    """Whether the programs pass over this file."""
    if scope.only or not shutil.which("git"):
        return False
    with _empty_repository() as repository:
        git, ignoring = await _git(scope, repository)
        return bool(ignoring) and await _matches_a_rule(git, scope.folder, name)


async def _first_accepted(commands: list[list[str]], folder: Path) -> tuple[Output, str]:
    complaint = ""
    for command in commands[:-1]:
        output = await _run(command, folder, MAX_MATCH_BYTES)
        if not _failed(output):
            return output, ""
        complaint = output.error
    return _checked(await _run(commands[-1], folder, MAX_MATCH_BYTES)), complaint


async def _ripgrep_scope(scope: Scope) -> list[str]:
    flags, checkout = [*_RIPGREP, "--glob=!.git"], Checkout.around(scope.folder)
    top: Path | None = checkout.root if checkout else scope.top
    if top != scope.folder and not scope.only and shutil.which("git"):
        with _empty_repository() as repository:
            top = await _top_of_rules(scope, repository)
    if top is None:
        flags.append("--no-ignore")
    elif not checkout or top != checkout.root:
        flags += ["--no-require-git", *["--no-ignore-parent"] * (top == scope.folder)]
    flags += ["--glob=!/" + re.sub(r"([^\w/])", r"\\\1", folder) for folder in scope.hidden]
    # A file type, unlike --glob, does not bring ignored files back.
    if scope.names:
        flags += [*(f"--type-add=wanted:{name}" for name in scope.names), "--type=wanted"]
    return flags


def _in_latin1(pattern: str) -> Iterator[str]:
    """The same pattern for Latin-1 files. A byte cannot be written inside a character class."""
    if not pattern.isascii() and max(pattern) <= "\xff" and "[" not in pattern:
        yield "--regexp=" + re.sub(r"[\x80-\xff]", lambda letter: f"(?-u:\\x{ord(letter[0]):02X})", pattern)


@contextmanager
def _empty_repository() -> Iterator[Path]:
    """Git needs one, and the folder's own may be missing or have a configuration that starts programs."""
    with tempfile.TemporaryDirectory(prefix="midcourse-") as name:
        folder = Path(name)
        for part in ("objects", "refs", "info"):
            (folder / part).mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        yield folder


async def _git(scope: Scope, repository: Path) -> tuple[list[str], list[str]]:
    """The start of a git command, and its flags for ignore files."""
    top = await _top_of_rules(scope, repository)
    return _git_in(top or scope.folder, repository), ["--exclude-standard"] if top else []


async def _top_of_rules(scope: Scope, repository: Path) -> Path | None:
    """The highest folder whose ignore files count. None do in an ignored folder that was asked for by name.

    A repository that ignores the workspace itself, as one of dotfiles may, has no say inside it.
    """
    checkout = Checkout.around(scope.folder)
    top = checkout.root if checkout else scope.top
    # Asked of a file in it, since `*` and `build/**` leave the folder itself unmatched.
    if top == scope.folder or not await _matches_a_rule(_git_in(top, repository), scope.folder, "any file"):
        return top
    return scope.top if scope.folder == scope.top else None


def _git_in(top: Path, repository: Path) -> list[str]:
    if not (program := shutil.which("git")):
        raise Refused("Searching needs ripgrep or git, and neither is on PATH. Install one of them.")
    exclude = repository / "info" / "exclude"
    exclude.unlink(missing_ok=True)
    if (checkout := Checkout.at(top)) and os.path.isfile(own := checkout.common_dir / "info" / "exclude"):
        exclude.symlink_to(own)
    return [program, f"--git-dir={repository}", f"--work-tree={top}", "-c", "core.fsmonitor="]


async def _matches_a_rule(git: list[str], folder: Path, name: str) -> bool:
    return (await _run([*git, "check-ignore", "-q", f"./{name}"], folder, 1)).status == 0


def _failed(output: Output) -> bool:
    """Status 1 is no match, and ripgrep's 2 with nothing said is an unreadable file."""
    return output.complete and output.status not in (0, 1) and bool(output.error) and not output.data


def _checked(output: Output) -> Output:
    if _failed(output):
        raise Refused(f"The search failed: {output.error}")
    return output


async def _run(command: list[str], folder: Path, limit: int) -> Output:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {"LC_ALL": "C.UTF-8"}
    data, complete = bytearray(), False
    with tempfile.TemporaryFile() as errors:
        with anyio.CancelScope(shield=True):  # cancelled halfway, this would leave the child to end in its own time
            process = await anyio.open_process(
                [os.path.abspath(command[0]), *command[1:]],
                stdin=subprocess.DEVNULL,
                stderr=errors,
                cwd=folder,
                env=environment,
                start_new_session=True,  # Ctrl+C in the user's terminal is not meant for it
            )
        async with process:
            assert process.stdout
            try:
                with anyio.move_on_after(TIME_LIMIT):
                    async for chunk in process.stdout:
                        data += chunk
                        if len(data) > limit:
                            break
                    else:
                        complete = await process.wait() >= 0  # or it was killed, as for want of memory
            finally:
                if process.returncode is None:
                    process.kill()
        errors.seek(0)
        error = " ".join(errors.read(400).decode(errors="replace").split())
    return Output(bytes(data), complete, process.returncode or 0, error)
