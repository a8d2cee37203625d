"""From a prompt's content blocks to a message's text and attachments."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from acp import schema

from midcourse.core.content import Attachment
from midcourse.core.errors import Refused
from midcourse.core.events import Message
from midcourse.core.limits import MAX_ATTACHMENTS, checked_text
from midcourse.session.messages import new_message
from midcourse.tools.attachments import load_attachment
from midcourse.workspace.files import Files

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


def read_prompt(files: Files, blocks: Sequence[Block]) -> Message:
    """Editors cut a sentence at each mention, so a resource's name goes back into its place."""
    if sum(not isinstance(block, schema.TextContentBlock) for block in blocks) > MAX_ATTACHMENTS:
        raise Refused(f"Nothing was sent: a message takes {MAX_ATTACHMENTS} attachments at most. Name the other files.")
    text, attachments, after_text = [""], [], False

    def mention(name: str) -> None:
        text.append(f" @{name}" if text[-1][-1:].strip().strip("([`'\"") else f"@{name}")

    for block in blocks:
        match block:
            case schema.TextContentBlock():
                text.append("\n" * after_text + block.text)
            case schema.ImageContentBlock():
                attachments.append(load_attachment(files, kind="image", data=block.data))
            case schema.ResourceContentBlock():
                name, place = _located(files, block.uri)
                mention(name)
                if "path" in place:
                    with suppress(Refused):  # A folder or a huge file is only named, for the agent to look into.
                        attachments.append(load_attachment(files, **place))
            case schema.EmbeddedResourceContentBlock():
                attachments.append(_embedded(files, block.resource))
                mention(attachments[-1].name)
            case _:
                raise Refused("Audio cannot be sent to the agent. Type the message instead.")
        after_text = isinstance(block, schema.TextContentBlock | schema.ImageContentBlock) and len(text) > 1
    words = "".join(text)
    return new_message(checked(words if words.strip() or not attachments else "See the image."), attachments)


def typed_text(blocks: Sequence[Block]) -> str:
    return " ".join(block.text for block in blocks if isinstance(block, schema.TextContentBlock))


def checked(text: str) -> str:
    try:
        return checked_text(text)
    except ValueError as error:
        raise Refused(f"Nothing was sent: {error}.") from None


def _embedded(files: Files, resource: schema.TextResourceContents | schema.BlobResourceContents) -> Attachment:
    _, place = _located(files, resource.uri)
    if isinstance(resource, schema.TextResourceContents):
        return load_attachment(files, text=resource.text, **place)
    return load_attachment(files, data=resource.blob, **place)


def _located(files: Files, uri: str) -> tuple[str, dict[str, Any]]:
    """A resource's name, and its place in `load_attachment`'s terms. Lines come as `#L3:9` or `#L3-L9`."""
    if not re.match(r"file://(localhost)?/", uri):
        return uri, {"kind": "file", "name": uri}
    parts = urlsplit(uri)
    path = unquote(parts.path)
    place: dict[str, Any] = {"kind": "file", "path": path}
    if lines := re.fullmatch(r"L(\d{1,9})(?:[:-]L?(\d{1,9}))?", parts.fragment):
        place |= {"kind": "selection", "start_line": int(lines[1]), "end_line": int(lines[2] or lines[1])}
    return files.name(files.resolve(path)), place
