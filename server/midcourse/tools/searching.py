"""`search` and `list_files`: answers that fit a screen, whatever the size of the workspace."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread
from pydantic import Field

from midcourse.core.errors import Refused
from midcourse.core.limits import sendable
from midcourse.tools.base import Tool, ToolResult
from midcourse.tools.file_arguments import FileArguments, missing
from midcourse.tools.finders import MAX_COLUMNS, Output, Scope, find_lines, find_names
from midcourse.tools.globs import Glob
from midcourse.workspace.files import Files
from midcourse.workspace.text import decode

MAX_MATCHES = 100
MAX_ENTRIES = 200
MAX_PATTERN_CHARACTERS = 4000
_MATCH = re.compile(rb"^(?:\./)?([^\0\n]+)\0(\d+)[:\0](.*)\n", re.MULTILINE)
_STOPPED = "[Stopped at the time or size limit, so there may be more. Narrow it with `path` or `glob`.]"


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
        output, complaint = await find_lines(request.scope, pattern)
    rows = await to_thread.run_sync(_matching_rows, files, request, output)
    if complaint:
        rows.append(f"[Searched as plain text, because the pattern is not a valid regular expression: {complaint}]")
    return _result(rows, output)


async def list_files(files: Files, args: ListArguments, hidden: Sequence[Path] = ()) -> ToolResult:
    request = await to_thread.run_sync(_request, files, args.path, args.glob, hidden)
    if request.scope.only:
        return ToolResult(sendable(f"{request.prefix}{request.scope.only} is a file. Use read_file to see it."))
    with files.refusing("list", request.scope.folder):
        output = await find_names(request.scope)
    return _result(await to_thread.run_sync(_listed_rows, request, output), output)


def _result(rows: list[str], output: Output) -> ToolResult:
    return ToolResult(sendable("\n".join(rows if output.complete else [*rows, _STOPPED])))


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
        if only:
            files.open(path).close()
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


def _matching_rows(files: Files, request: _Request, output: Output) -> list[str]:
    by_file: dict[bytes, list[tuple[bytes, bytes]]] = {}
    for path, number, line in _MATCH.findall(output.data):
        by_file.setdefault(path, []).append((number, line))
    found = {name: by_file[path] for path in sorted(by_file) if request.wants(name := os.fsdecode(path))}
    if not found:
        return [f"No matches in {request.described}."]
    # One crowded file must not push all the others out.
    total = sum(map(len, found.values()))
    share = max(MAX_MATCHES // len(found), 5) if total > MAX_MATCHES else total
    shown = [(name, *match) for name, matches in found.items() for match in matches[:share]][:MAX_MATCHES]
    rows = [f"{request.prefix}{name}:{int(number)}:{_clipped(line)}" for name, number, line in shown]
    if total > len(shown):
        rows.append(
            f"[{len(shown)} of {'' if output.complete else 'at least '}{total:,} matching lines in "
            f"{len(found):,} file{'s' * (len(found) > 1)}. Narrow it with `pattern`, `path` or `glob`.]"
        )
    for name in dict.fromkeys(name for name, _, _ in shown):
        if files.buffers.unsaved(request.scope.folder / name):
            rows.append(f"[{request.prefix}{name} has unsaved changes, which only read_file shows.]")
    return rows


def _clipped(line: bytes) -> str:
    text = decode(line[: MAX_COLUMNS * 8]).text.rstrip("\r").removesuffix(" [... omitted end of long line]")
    return f"{text[:MAX_COLUMNS]}[cut]" if len(text) >= MAX_COLUMNS else text


def _listed_rows(request: _Request, output: Output) -> list[str]:
    paths = os.fsdecode(output.data).split("\0")[:-1]
    if request.glob or request.scope.hidden:
        paths = list(filter(request.wants, paths))
    if not paths:
        return [f"No files in {request.described}. Ignored files are left out unless `path` names their folder."]
    if len(paths) <= MAX_ENTRIES:
        return [request.prefix + path for path in sorted(paths)]
    entries = _collapsed(paths, 1)
    for depth in range(2, 20):
        if len(entries) > MAX_ENTRIES or len(deeper := _collapsed(paths, depth)) > MAX_ENTRIES:
            break
        entries = deeper
    kept = sorted(entries, key=lambda entry: (not entry.endswith("/"), entry))[:MAX_ENTRIES]
    rows = [request.prefix + each + f" ({entries[each]:,} files)" * each.endswith("/") for each in sorted(kept)]
    left = f", of which {len(entries) - len(kept):,} entries are not shown" if len(entries) > len(kept) else ""
    return [*rows, f"[{len(paths):,} files{left}. To see more, give a folder as `path`, or a narrower `glob`.]"]


def _collapsed(paths: list[str], depth: int) -> Counter[str]:
    """Files down to `depth`, and the folders at that depth with the number of files in each."""
    split = (path.split("/", depth) for path in paths)
    return Counter("/".join(parts[:depth]) + "/" * (len(parts) > depth) for parts in split)
