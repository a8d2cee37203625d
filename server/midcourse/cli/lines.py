"""What the command line and the terminal client show. All text passes `printable` on its way out."""

import json
import os
import re
import sys
from collections.abc import Iterable
from typing import Literal, NamedTuple, TextIO

Tone = Literal["plain", "dim", "strong", "good", "bad", "warn", "user", "frozen", "thought"]
_CODES: dict[Tone, str] = {
    "dim": "2",
    "strong": "1",
    "good": "32",
    "bad": "31",
    "warn": "33",
    "user": "1;35",
    "frozen": "36",
    "thought": "2;3",
}
# Control characters but for tabs and line ends, marks that reorder text, and lone surrogates.
_UNSAFE = re.compile(r"\r(?!\n)|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Line(NamedTuple):
    """`text` hangs to the right of `mark`. `form` is how the terminal client fits it to the screen."""

    text: str = ""
    tone: Tone = "plain"
    mark: str = ""
    mark_tone: Tone | None = None
    form: Literal["wrap", "crop", "markdown"] = "wrap"


def printable(text: str) -> str:
    """With whatever a terminal would obey spelled out, such as `\\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return " ⏎ ".join(line.strip() for line in text.split("\n") if line.strip())


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def toned(text: str, tone: Tone, colour: bool) -> str:
    return f"\x1b[{_CODES[tone]}m{text}\x1b[0m" if colour and text and tone != "plain" else text


def hang(line: Line, rows: Iterable[str], colour: bool) -> list[str]:
    """`rows` are the line's text, already printable. Only the first has the mark, so text cannot pose as a new line."""
    mark = printable(line.mark)
    lead, hung = toned(mark, line.mark_tone or line.tone, colour), []
    for row in rows:
        hung.append(lead + toned(row, line.tone, colour) if row else lead.rstrip())
        lead = " " * len(mark)
    return hung


def echo(lines: Iterable[Line] | str, *, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    colour = wants_colour(stream)
    for line in [Line(lines)] if isinstance(lines, str) else lines:
        stream.write("\n".join(hang(line, printable(line.text).split("\n"), colour)) + "\n")
    stream.flush()


def echo_json(value: object, *, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent), flush=True)
