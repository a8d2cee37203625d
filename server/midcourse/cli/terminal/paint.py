"""Lines fitted to the screen's width, as rows with colour codes."""

import io
import re
from collections.abc import Iterable
from functools import lru_cache

from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console
from rich.markdown import Markdown
from rich.text import Text
from rich.theme import Theme

from midcourse.cli.lines import Line, hang, printable

# HTML would be dropped and an image would hide its address. Entities and autolinks are decoded after `printable`
# has seen them, so they could spell a control character.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_PARSER.disable(["autolink", "entity", "image"])
_THEME = Theme({"markdown.code": "cyan", "markdown.code_block": "none"})
_PADDING = re.compile(r" +((?:\x1b\[0m)?)$")
_NARROWEST = 10
LONGEST_BLOCK = 100_000
"""Characters of one Markdown block, beyond which it is shown as plain text."""


def paint(lines: Iterable[Line], width: int, colour: bool) -> list[str]:
    return [row for line in lines for row in _rows(line, width, colour)]


def settled(markdown: str) -> int:
    """The length of the blocks that no further text can change: all but the last."""
    whole_lines = markdown[: markdown.rfind("\n") + 1]
    starts = [token.map[0] for token in _PARSER.parse(whole_lines.replace("\r", " ")) if token.level == 0 and token.map]
    return sum(len(line) + 1 for line in whole_lines.split("\n")[: starts[-1]]) if starts else 0


def ending(markdown: str, most: int) -> str:
    """The last lines of an unfinished block, so that showing it costs the same however long it grows."""
    lines = markdown.strip("\n").split("\n")
    fence = lines[:1] if len(lines) > most and lines[0].lstrip().startswith(("```", "~~~")) else []
    return "\n".join([*fence, *(line[-2000:] for line in lines[-most:])])


def _rows(line: Line, width: int, colour: bool) -> list[str]:
    text = printable(line.text).replace("\r\n", "\n")
    room = max(width - cell_len(line.mark), _NARROWEST)
    if line.form == "markdown" and len(text) <= LONGEST_BLOCK:
        rendered = _markdown(text, "dim italic" if line.tone == "thought" else "none", room, colour)
        return hang(line._replace(tone="plain"), rendered, colour)
    rows = []
    for row in text.expandtabs(4).split("\n"):
        if cell_len(row) <= room:
            rows.append(row)
        elif line.form == "crop":
            (cropped := Text(row[: room * 4])).truncate(room, overflow="ellipsis")
            rows.append(cropped.plain)
        else:
            indent = min(len(row) - len(row.lstrip(" ")), room // 2)
            parts = Text(row[indent:]).wrap(_console(room, colour), room - indent, overflow="fold")
            rows += [" " * indent + part.plain for part in parts]
    return hang(line, rows, colour)


@lru_cache(maxsize=16)
def _markdown(text: str, style: str, width: int, colour: bool) -> list[str]:
    document = Markdown("", code_theme="ansi_dark", style=style, hyperlinks=False)
    document.parsed = _PARSER.parse(text)
    console = _console(width, colour)
    with console.capture() as captured:
        console.print(document)
    rows = "\n".join(_PADDING.sub(r"\1", row) for row in captured.get().split("\n"))
    return rows.strip("\n").split("\n")


@lru_cache(maxsize=16)
def _console(width: int, colour: bool) -> Console:
    system = "standard" if colour else None
    return Console(file=io.StringIO(), width=width, height=25, color_system=system, theme=_THEME)  # type: ignore[arg-type]
