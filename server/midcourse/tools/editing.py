"""`edit_file` and `write_file`. They only work out the new bytes: the caller passes the gate and then writes."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pydantic import Field

from midcourse.core.errors import Refused
from midcourse.tools.base import Tool, ToolResult
from midcourse.tools.file_arguments import FileArguments, missing
from midcourse.tools.near_miss import explain_miss
from midcourse.tools.seen import JUST_READ, PARTLY, digest_of, first_unseen
from midcourse.workspace.files import MAX_FILE_BYTES, Files, Loaded, digest
from midcourse.workspace.text import Decoded, decode, with_line_ends

MAX_REPLACEMENTS = 100_000
_LINES_NAMED = 10


class EditArguments(FileArguments):
    path: str
    old: str
    new: str
    all: bool = Field(False, description="Replace every match")


class WriteArguments(FileArguments):
    path: str
    content: str


EDIT_FILE = Tool(
    "edit_file",
    "Replace `old` with `new` in a file. `old` must match one place exactly, with its indentation and no line numbers.",
    EditArguments,
)
WRITE_FILE = Tool(
    "write_file",
    "Create a file, with its folders, or replace one that you have read in full. To change a part, use edit_file.",
    WriteArguments,
)


@dataclass(frozen=True, slots=True)
class PendingWrite:
    """`result` is what to tell the model once `Files.replace(path, loaded, data)` has succeeded."""

    path: Path
    loaded: Loaded | None
    data: bytes
    result: ToolResult


def prepare_edit(files: Files, args: EditArguments, seen: Mapping[str, str]) -> PendingWrite:
    path = files.resolve(args.path)
    name, loaded = files.name(path), files.load(path)
    if loaded is None:
        create = "To create it, use write_file."
        raise missing(files, path, create) if args.old else Refused(f"{name} does not exist. {create}")
    decoded = decode(loaded.data)
    if decoded.binary:
        raise Refused(f"{name} is a binary file, which edit_file cannot change. Use a command.")
    text = decoded.plain
    old, new = _as_spelled_in(text, args.old.replace("\r\n", "\n"), args.new.replace("\r\n", "\n"))
    if not old and text:
        raise Refused("`old` is empty. To insert, give a neighbouring line as `old`, and repeat it in `new`.")
    if old == new:
        raise Refused(
            "`old` and `new` are the same, line ends aside, so nothing would change. Put the change in `new`."
        )
    known = seen.get(name)
    starts = list(islice(_matches(text, old, overlapping=not args.all), MAX_REPLACEMENTS + 1))
    if not starts:
        stale = known is not None and digest_of(known) != digest(loaded.data)
        since = " The file has changed since you read it." if stale else ""
        raise Refused(f"`old` is not in {name}, so nothing was changed.{since} {explain_miss(text, old, new)}")
    if len(starts) > MAX_REPLACEMENTS:
        raise Refused(f"`old` is in {name} over {MAX_REPLACEMENTS:,} times. Give a longer `old`, or use a command.")
    if len(starts) > 1 and not args.all:
        raise Refused(
            f"`old` is in {name} {len(starts)} times, at {_places(text, starts)}, so nothing was changed. "
            "Add the lines around the one you mean to `old` and `new`, or set `all` to true."
        )
    _check_size(name, len(text) + len(starts) * (len(new) - len(old)))
    data = decoded.encode(_spliced(decoded, text, starts, len(old), new))
    _check_size(name, len(data))
    count = f"{len(starts)} places in " if len(starts) > 1 else ""
    whole = old == text or (known is not None and not known.startswith(PARTLY) and known == digest(loaded.data))
    mark = {name: PARTLY * (not whole) + digest(data)}
    return PendingWrite(path, loaded, data, ToolResult(f"Edited {count}{name} at {_places(text, starts)}.", seen=mark))


def prepare_write(files: Files, args: WriteArguments, seen: Mapping[str, str]) -> PendingWrite:
    path = files.resolve(args.path)
    if args.path.endswith("/"):
        raise Refused("`path` names a folder. Give a file's path; its folders are made as needed.")
    name, loaded = files.name(path), files.load(path)
    existing = decode(loaded.data if loaded else b"")
    if existing.binary:
        raise Refused(f"{name} is a binary file, which write_file does not replace. Use a command.")
    content = args.content.removeprefix("\ufeff") if existing.bom else args.content
    _check_size(name, len(content))
    if "\n" in (text := existing.plain):
        content = content.replace("\r\n", "\n")
    if loaded and content == text:
        data = loaded.data
    else:
        if loaded and text:
            _check_seen(name, digest(loaded.data), seen.get(name))
        data = existing.encode(with_line_ends(content, existing.text, existing.newline) if "\n" in text else content)
        _check_size(name, len(data))
    lines = args.content.count("\n") + (args.content[-1:] not in ("", "\n"))
    done = f"{'Replaced' if loaded else 'Created'} {name} ({lines} line{'' if lines == 1 else 's'})."
    return PendingWrite(path, loaded, data, ToolResult(done, seen={name: digest(data)}))


def _check_seen(name: str, current: str, known: str | None) -> None:
    if known == current:
        return
    if known == JUST_READ:
        raise Refused(f"Nothing was written: you wrote this before seeing {name}. Check what you read, then try again.")
    if known is None:
        why = "already exists, and you have not read it"
    elif digest_of(known) == current:
        gap = first_unseen(known)
        why = "has parts that you have not seen" + (f", such as lines {gap[0]}-{gap[1]}" if gap else "")
    else:
        why = "has changed since you read it, and that change must be kept"
    raise Refused(f"Nothing was written: {name} {why}. Read all of it first, or use edit_file.")


def _check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Refused(f"{name} would be over the limit of {MAX_FILE_BYTES // 2**20} MB. Use a command for it.")


def _as_spelled_in(text: str, old: str, new: str) -> tuple[str, str]:
    """An accented letter can be one character or two, and the model cannot see which."""
    if not old.isascii() and old not in text:
        for form in ("NFC", "NFD"):
            if (respelled := unicodedata.normalize(form, old)) in text:
                return respelled, unicodedata.normalize(form, new)
    return old, new


def _matches(text: str, old: str, overlapping: bool) -> Iterator[int]:
    at, first = text.find(old), True
    while at >= 0:
        yield at
        # One overlap proves that the place is ambiguous; finding them all could take quadratic time.
        at, first = text.find(old, at + (1 if overlapping and first else len(old) or 1)), False


def _places(text: str, starts: list[int]) -> str:
    lines = list(dict.fromkeys(str(text.count("\n", 0, at) + 1) for at in starts[:_LINES_NAMED]))
    return f"line{'s' * (len(lines) > 1)} {', '.join(lines)}{' and later' * (len(starts) > _LINES_NAMED)}"


def _spliced(decoded: Decoded, plain: str, starts: list[int], length: int, new: str) -> str:
    """The file's own text with `new` at each start, which counts in `plain`."""
    raw, usual = decoded.text, decoded.newline if "\n" in new else "\n"
    places = _in_raw(raw, plain, (at for start in starts for at in (start, start + length)))
    parts, done, line_end = [], 0, 0
    for first, last in zip(places, places, strict=True):
        if 0 <= line_end <= last:
            line_end = raw.find("\n", last)
        local = usual if line_end < 0 else "\r\n" if raw[line_end - 1 : line_end] == "\r" else "\n"
        parts += [raw[done:first], with_line_ends(new, raw[first:last], local)]
        done = last
    return "".join([*parts, raw[done:]])


def _in_raw(raw: str, plain: str, places: Iterable[int]) -> Iterator[int]:
    """Ascending places in `plain`, as places in `raw`, where a line end may be two characters."""
    at = reached = 0
    for place in places:
        while len(raw) != len(plain) and reached < place:
            end = at + place - reached
            end += raw.startswith("\r\n", end - 1)
            reached += end - at - raw.count("\r\n", at, end)
            at = end
        yield at if len(raw) != len(plain) else place
