"""`read_file`: numbered lines of a file, or the image that it holds."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from midcourse.core.errors import Refused
from midcourse.tools.base import Tool, ToolResult
from midcourse.tools.file_arguments import FileArguments, missing
from midcourse.tools.seen import lines_mark
from midcourse.workspace.files import Files, TooLarge, digest
from midcourse.workspace.images import is_image, prepare_image
from midcourse.workspace.text import decode

MAX_LINES = 2000
MAX_CHARACTERS = 50_000
MAX_LINE_CHARACTERS = 2000
MAX_SCANNED_BYTES = 1024**3
_CHUNK = 256 * 1024


class ReadArguments(FileArguments):
    path: str
    start: int | None = Field(None, ge=0, description="First line, from 1")
    end: int | None = Field(None, description="Last line")


READ_FILE = Tool("read_file", "Read a text file, shown with line numbers, or view an image.", ReadArguments)


@dataclass(frozen=True, slots=True)
class _Page:
    rows: list[str]
    more: bool
    cut: list[int]


def read_file(files: Files, args: ReadArguments) -> ToolResult:
    path = files.resolve(args.path)
    name = files.name(path)
    start, end = args.start or 1, args.end if args.end and args.end > 0 else None
    if end is not None and end < start:
        raise Refused(f"`end` ({end}) is before `start` ({start}). Both are line numbers.")
    try:
        loaded = files.load(path)
    except TooLarge:
        return _read_huge(files, path, start, end)
    if loaded is None:
        raise missing(files, path)
    known = digest(loaded.data)
    if is_image(name, loaded.data):
        image = prepare_image(name, loaded.data)
        return ToolResult(f"{name} is an image.", image=image, seen={name: known})
    decoded = decode(loaded.data)
    if decoded.binary:
        raise _binary(name)
    text = decoded.plain
    if not text:
        return ToolResult(f"{name} is empty.", seen={name: known})
    total = text.count("\n") + (not text.endswith("\n"))
    if start > total:
        raise Refused(f"{name} has only {total} lines. Give a `start` from 1 to {total}.")
    chunks = (text[at : at + _CHUNK] for at in range(0, len(text), _CHUNK))
    page = _page(chunks, start, end, long_lines=len(text) <= MAX_CHARACTERS)
    whole_lines = set(range(start, start + len(page.rows))).difference(page.cut)
    shown = _shown(page, start, str(total))
    if loaded.buffer:
        shown += "\n[This is the user's unsaved text in the editor. Commands see the saved file.]"
    return ToolResult(shown, seen={name: lines_mark(known, ((line, line) for line in whole_lines), total)})


def _read_huge(files: Files, path: Path, start: int, end: int | None) -> ToolResult:
    name = files.name(path)
    with files.refusing("read", path), files.open(path) as file:
        head = decode(file.read(_CHUNK))
        if head.binary:
            raise _binary(name)
        size = file.seek(0, io.SEEK_END)
        file.seek(len(head.bom))
        # The sample may end in the middle of its only accented letter.
        encoding = "utf-8" if head.text[:-4].isascii() and not head.bom else head.encoding
        stream = io.TextIOWrapper(file, encoding, errors="replace", newline="\n")
        page = _page(_scanned(name, stream), start, end, long_lines=False)
    if not page.rows:
        raise Refused(f"{name} has fewer than {start} lines. Give a lower `start`.")
    return ToolResult(_shown(page, start, f"a {size // 2**20} MB file"))


def _scanned(name: str, stream: io.TextIOWrapper) -> Iterator[str]:
    for number, chunk in enumerate(iter(lambda: stream.read(_CHUNK), "")):
        if chunk.startswith("\0" * 512):  # the hole of a sparse file, which may go on for terabytes
            raise _binary(name)
        if number * _CHUNK > MAX_SCANNED_BYTES:
            raise Refused(f"Those lines of {name} go past its first {MAX_SCANNED_BYTES // 2**30} GB. Use a command.")
        yield chunk


def _binary(name: str) -> Refused:
    return Refused(f"{name} is a binary file. Use a command that understands its format.")


def _page(chunks: Iterable[str], start: int, end: int | None, long_lines: bool) -> _Page:
    width = MAX_CHARACTERS if long_lines or start == end else MAX_LINE_CHARACTERS
    wanted = MAX_LINES if end is None else min(end - start + 1, MAX_LINES)
    rows: list[str] = []
    cut: list[int] = []
    room = MAX_CHARACTERS
    for line, length in _lines(chunks, start - 1, width):
        room -= len(line)
        if len(rows) == wanted or room < 0:
            return _Page(rows, True, cut)
        if length > width:
            line += f"[cut: {length - width:,} more characters]"
            cut.append(start + len(rows))
        rows.append(f"{start + len(rows)}\t{line}")
    return _Page(rows, False, cut)


def _lines(chunks: Iterable[str], skip: int, width: int) -> Iterator[tuple[str, int]]:
    """The first `width` characters and the length of each line, without ever holding a whole line."""
    kept, length = "", 0
    for chunk in chunks:
        if skip:
            if (ends := chunk.count("\n")) < skip:
                skip -= ends
                continue
            chunk, skip = chunk.split("\n", skip)[-1], 0
        for index, piece in enumerate(chunk.split("\n")):
            if index:
                yield kept.removesuffix("\r"), length
                kept, length = "", 0
            kept += piece[: width - len(kept)]
            length += len(piece)
    if length:
        yield kept, length


def _shown(page: _Page, start: int, total: str) -> str:
    last = start + len(page.rows) - 1
    notes = []
    if page.more or start > 1:
        notes.append(f"Lines {start}-{last} of {total}.")
    if page.more:
        notes.append(f"To read on, give start={last + 1}.")
    if page.cut:
        notes.append(f"A line read alone (start=end) shows {MAX_CHARACTERS:,} characters; use a command for more.")
    return "\n".join([*page.rows, f"[{' '.join(notes)}]"] if notes else page.rows)
