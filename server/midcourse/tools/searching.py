"""`search` and `list_files`: answers that fit a screen, whatever the size of the workspace."""

import os
import re
import tempfile
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from anyio import to_thread
from pydantic import Field

from midcourse.core.errors import Refused
from midcourse.core.limits import sendable
from midcourse.tools.base import Tool, ToolResult
from midcourse.tools.file_arguments import FileArguments, missing
from midcourse.tools.finders import MAX_COLUMNS, Output, Scope, find_lines, find_names, is_ignored
from midcourse.tools.globs import Glob
from midcourse.tools.listing import listed_rows
from midcourse.workspace.files import Files
from midcourse.workspace.text import decode

MAX_MATCHES = 100
MAX_PATTERN_CHARACTERS = 4000
_MATCH = re.compile(rb"^(?:\./)?([^\0\n]+)\0(\d+)[:\0](.*)\n", re.MULTILINE)
_UNSAVED = "[{} was searched as the user has it in the editor. Commands see the saved file.]"
_STOPPED = "[Stopped at the time or size limit, so there may be more. Narrow it with `path` or `glob`.]"

_Matches = dict[str, list[tuple[int, bytes]]]
"""By file, each line's number and text."""


class SearchArguments(FileArguments):
    pattern: str
    path: str = "."
    glob: str | None = Field(None, description="Such as *.py")


class ListArguments(FileArguments):
    path: str = "."
    glob: str | None = Field(None, description="Such as src/**/*.ts")


SEARCH = Tool(
    "search",
    "Find lines in files by regular expression; start it with (?i) to ignore case. Skips ignored files.",
    SearchArguments,
)
LIST_FILES = Tool("list_files", "List the files under a folder, or find files by name with `glob`.", ListArguments)


@dataclass(frozen=True, slots=True)
class _Request:
    """`prefix` turns a path relative to the searched folder into its name in the workspace."""

    scope: Scope
    prefix: str
    glob: Glob | None
    described: str

    def wants(self, path: str) -> bool:
        if any(path.startswith(f"{folder}/") for folder in self.scope.hidden):
            return False
        return self.glob is None or self.glob.matches(*{path, self.prefix + path})


async def search(files: Files, args: SearchArguments, hidden: Sequence[Path] = ()) -> ToolResult:
    pattern = sendable(args.pattern).strip("\r\n")
    if not pattern or "\n" in pattern or "\0" in pattern or len(pattern) > MAX_PATTERN_CHARACTERS:
        raise Refused(
            f"`pattern` must be one line of up to {MAX_PATTERN_CHARACTERS:,} characters. "
            "To find files by name, use list_files."
        )
    request = await to_thread.run_sync(_request, files, args.path, args.glob, hidden)
    with files.refusing("search", request.scope.folder):
        if request.scope.only:
            await to_thread.run_sync(_check_text, files, request.scope.folder / request.scope.only)
        output, complaint = await find_lines(request.scope, pattern)
        unsaved = _unsaved_texts(files, request)
        typed, all_typed = await _typed_matches(request.scope, unsaved, pattern) if unsaved else ({}, True)
    saved, complete = await to_thread.run_sync(_matches, output), output.complete and all_typed
    if request.scope.only and output.data and complete and not saved and not unsaved:  # ripgrep met a NUL further on
        raise _binary(request.prefix + request.scope.only)
    found = {name: lines for name, lines in saved.items() if name not in unsaved} | typed
    rows = await to_thread.run_sync(_matching_rows, request, found, complete)
    rows += [_UNSAVED.format(request.prefix + name) for name in unsaved if name in typed or name in saved][:MAX_MATCHES]
    if complaint:
        rows.append(f"[Searched as plain text, because the pattern is not a valid regular expression: {complaint}]")
    return _result(rows, complete)


async def list_files(files: Files, args: ListArguments, hidden: Sequence[Path] = ()) -> ToolResult:
    request = await to_thread.run_sync(_request, files, args.path, args.glob, hidden)
    if request.scope.only:
        return ToolResult(sendable(f"{request.prefix}{request.scope.only} is a file. Use read_file to see it."))
    with files.refusing("list", request.scope.folder):
        output = await find_names(request.scope)
    wants = request.wants if request.glob or request.scope.hidden else None
    rows = await to_thread.run_sync(listed_rows, output.data, request.prefix, wants)
    none = f"No files in {request.described}. Ignored files are left out unless `path` names their folder."
    return _result(rows or [none], output.complete)


def _result(rows: list[str], complete: bool) -> ToolResult:
    return ToolResult(sendable("\n".join(rows if complete else [*rows, _STOPPED])))


def _request(files: Files, given: str, pattern: str | None, hidden: Sequence[Path]) -> _Request:
    path = files.resolve(given)
    name = files.name(path)
    private = [folder.resolve() for folder in hidden]
    for folder in private:
        # A sub-agent's worktree can lie inside the state folder.
        inside = any(path.is_relative_to(root) and root.is_relative_to(folder) for root in files.roots)
        if path.is_relative_to(folder) and not inside:
            raise Refused(f"{name} is Midcourse's own state, which is not searched or listed.")
    with files.refusing("read", path):
        if not path.exists():
            raise missing(files, path)
        only = None if path.is_dir() else path.name
    folder = path.parent if only else path
    glob = Glob(pattern) if pattern and not only else None
    scope = Scope(
        folder,
        top=next((root for root in files.roots if folder.is_relative_to(root)), folder),
        only=only,
        names=glob.names if glob else (),
        hidden=[each.relative_to(folder).as_posix() for each in private if folder in each.parents],
    )
    prefix = "" if folder == files.root else files.name(folder).rstrip("/") + "/"
    return _Request(scope, prefix, glob, ("the workspace" if name == "." else name) + f" ({pattern})" * bool(glob))


def _check_text(files: Files, path: Path) -> None:
    """The programs show no lines of a binary file, which would read as no match."""
    with files.refusing("read", path), files.open(path) as file:
        if decode(file.read(8192)).binary:
            raise _binary(files.name(path))


def _binary(name: str) -> Refused:
    return Refused(f"{sendable(name)} is a binary file, which is not searched. Use a command.")


def _unsaved_texts(files: Files, request: _Request) -> dict[str, str]:
    texts, scope = {}, request.scope
    for path in sorted(files.buffers.unsaved_paths()):
        if scope.folder in path.parents and (buffer := files.buffers.unsaved(path)):
            name = path.relative_to(scope.folder).as_posix()
            if name == scope.only if scope.only else request.wants(name) and ".git" not in name.split("/"):
                texts[name] = buffer.text
    return texts


async def _typed_matches(scope: Scope, texts: Mapping[str, str], pattern: str) -> tuple[_Matches, bool]:
    """The texts are searched as one private file, so that the pattern means what it does for the saved ones."""
    parts = [
        sendable(text).removeprefix("\ufeff").replace("\0", " ").removesuffix("\n") + "\n" for text in texts.values()
    ]
    with tempfile.TemporaryDirectory(prefix="midcourse-") as name:
        (folder := Path(name)).joinpath("typed").write_bytes("".join(parts).encode())
        output, _ = await find_lines(Scope(folder, folder, only="typed"), pattern)
    names, starts = list(texts), [0, *accumulate(part.count("\n") for part in parts)]
    found: _Matches = {}
    for number, line in _matches(output).get("typed", ()):
        index = bisect_left(starts, number) - 1
        found.setdefault(names[index], []).append((number - starts[index], line))
    return {name: lines for name, lines in found.items() if not await is_ignored(scope, name)}, output.complete


def _matches(output: Output) -> _Matches:
    found: _Matches = {}
    for match in _MATCH.finditer(output.data):
        found.setdefault(os.fsdecode(match[1]), []).append((int(match[2]), match[3]))
    return found


def _matching_rows(request: _Request, matches: _Matches, complete: bool) -> list[str]:
    found = {name: matches[name] for name in sorted(matches) if request.wants(name)}
    if not found:
        return [f"No matches in {request.described}."]
    # One crowded file must not push all the others out.
    total = sum(map(len, found.values()))
    share = max(MAX_MATCHES // len(found), 5) if total > MAX_MATCHES else total
    shown = [(name, *match) for name, lines in found.items() for match in lines[:share]][:MAX_MATCHES]
    rows = [f"{request.prefix}{name}:{number}:{_clipped(line)}" for name, number, line in shown]
    if total > len(shown):
        rows.append(
            f"[{len(shown)} of {'' if complete else 'at least '}{total:,} matching lines in "
            f"{len(found):,} file{'s' * (len(found) > 1)}. Narrow it with `pattern`, `path` or `glob`.]"
        )
    return rows


def _clipped(line: bytes) -> str:
    text = decode(line[: MAX_COLUMNS * 8]).text.rstrip("\r").removesuffix(" [... omitted end of long line]")
    return f"{text[:MAX_COLUMNS]}[cut]" if len(text) >= MAX_COLUMNS else text
