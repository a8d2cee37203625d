"""What a user attaches to a message, read at the moment the message is accepted."""

import base64
import io
import re
from itertools import islice
from typing import Literal

from midcourse.core.content import Attachment
from midcourse.core.errors import Refused
from midcourse.core.limits import sendable
from midcourse.snapshots.memory import giving_back
from midcourse.tools.file_arguments import missing
from midcourse.workspace.files import MAX_FILE_BYTES, Files, TooLarge
from midcourse.workspace.images import is_image, prepare_image
from midcourse.workspace.text import Decoded, decode

MAX_ATTACHED_CHARACTERS = 250_000
_INSTEAD = "Name it in your message instead, and the agent will read what it needs."


@giving_back()
def load_attachment(
    files: Files,
    *,
    kind: Literal["image", "file", "selection", "cursor"],
    path: str | None = None,
    name: str | None = None,
    data: str | None = None,
    text: str | None = None,
    start_line: int | None = None,
    end_line: int | None = None,
) -> Attachment:
    label = files.name(files.resolve(path)) if path else sendable(name or kind)[:300]
    if start_line is not None and not 1 <= start_line <= (start_line if end_line is None else end_line):
        raise Refused(f"The lines of {label} must count from 1, with `endLine` not before `startLine`.")
    if kind == "cursor":
        if not path or start_line is None:
            raise Refused("A cursor attachment needs `path` and `startLine`.")
        return Attachment("cursor", label, start_line=start_line)
    if text is not None and kind != "image":
        return _text(kind, label, Decoded(sendable(text)).plain, start_line, end_line)
    if data is not None:
        content = _from_base64(label, data)
    elif path:
        content = _from_file(files, path)
    else:
        raise Refused(f"An attachment of kind {kind} needs `path` or `{'data' if kind == 'image' else 'text'}`.")
    if kind == "image" or is_image(label, content):
        return Attachment("image", label, image=prepare_image(label, content))
    decoded = decode(content)
    if decoded.binary:
        raise Refused(f"{label} is neither text nor an image, so it cannot be attached. {_INSTEAD}")
    text = decoded.plain
    if start_line is not None:
        most = MAX_ATTACHED_CHARACTERS + 2  # lines that are enough to be over the limit
        wanted = most if end_line is None else min(end_line - start_line + 1, most)
        rest = islice(io.BytesIO(text.encode()), min(start_line - 1, len(text)), None)
        if not (lines := list(islice(rest, wanted))):
            raise Refused(f"{label} has fewer than {start_line} lines. Choose a range inside it.")
        text, end_line = b"".join(lines).decode().removesuffix("\n"), start_line + len(lines) - 1
    return _text(kind, label, text, start_line, end_line)


def _text(kind: Literal["file", "selection"], name: str, text: str, start: int | None, end: int | None) -> Attachment:
    if len(text) > MAX_ATTACHED_CHARACTERS:
        raise Refused(f"{name} is over the limit of {MAX_ATTACHED_CHARACTERS:,} attached characters. {_INSTEAD}")
    return Attachment(kind, name, text, start_line=start, end_line=end)


def _too_large(name: str) -> Refused:
    return Refused(f"{name} is over the limit of {MAX_FILE_BYTES // 2**20} MB. {_INSTEAD}")


def _from_base64(name: str, data: str) -> bytes:
    if (len(data) - data.count("\n") - data.count("\r")) * 3 // 4 > MAX_FILE_BYTES + 1024:
        raise _too_large(name)
    try:
        encoded = re.sub(r"\Adata:[^,]*,", "", data, count=1).encode("ascii").translate(None, b" \t\r\n")
        return base64.b64decode(encoded, validate=True)
    except ValueError:
        raise Refused(f"The `data` of {name} is not base64. Encode the file's bytes, or give its `path`.") from None


def _from_file(files: Files, path: str) -> bytes:
    resolved = files.resolve(path)
    name = files.name(resolved)
    with files.refusing("read", resolved):
        if resolved.is_dir():
            raise Refused(f"{name} is a folder, so it cannot be attached. {_INSTEAD}")
    try:
        loaded = files.load(resolved)
    except TooLarge:
        raise _too_large(name) from None
    if loaded is None:
        raise missing(files, resolved, "Check the path and attach it again.")
    return loaded.data
