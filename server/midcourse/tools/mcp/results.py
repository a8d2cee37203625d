"""What an MCP tool returned, as text and at most one image. Whatever is left out is named."""

import base64
import json

from mcp import types

from midcourse.core.content import Image
from midcourse.core.conversation import clip
from midcourse.core.errors import Refused
from midcourse.tools.base import ToolResult
from midcourse.workspace.images import prepare_image

RESULT_CHARS = 30_000


def tool_result(result: types.CallToolResult) -> ToolResult:
    """Blocks while an image is scaled."""
    texts: list[str] = []
    image: Image | None = None
    for block in result.content:
        # The Messages API takes no image in an error.
        if (data := _picture(block)) and image is None and not result.is_error:
            try:
                image = prepare_image("The image", base64.b64decode(data))
            except (Refused, ValueError):
                texts.append("[an image that cannot be read]")
        else:
            texts.append(_text(block))
    if result.structured_content is not None and not any(block.type == "text" for block in result.content):
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return ToolResult(clip("\n".join(texts), RESULT_CHARS), result.is_error, image)


def _picture(block: types.ContentBlock) -> str | None:
    match block:
        case types.ImageContent(data=data):
            return data
        case types.EmbeddedResource(resource=types.BlobResourceContents(blob=data, mime_type=str(kind))):
            return data if kind.startswith("image/") else None
    return None


def _text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text):
            return text
        case types.EmbeddedResource(resource=types.TextResourceContents(uri=uri, text=text)):
            return f"[resource {uri}]\n{text}"
        case types.EmbeddedResource(resource=resource):
            return f"[binary resource {resource.uri} left out]"
        case types.ResourceLink():
            return f"[link to {block.name}: {block.uri}] {block.description or ''}".rstrip()
    return f"[{block.type} left out]"
