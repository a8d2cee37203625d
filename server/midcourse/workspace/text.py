"""The one place where a file's bytes become text and back, so that an edit changes only what it names."""

import codecs
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from midcourse.core.errors import Refused

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",  # begins like UTF-16's, so it comes first
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# A stray byte in a UTF-8 file is held as a private-use character: Python's own stand-in, a surrogate, cannot be sent.
_FROM_STRAY = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_TO_STRAY = {private: stray for stray, private in _FROM_STRAY.items()}
_PRIVATE = re.compile("[\U0010fe80-\U0010feff]")


@dataclass(frozen=True, slots=True)
class Decoded:
    """`text` has the file's own line ends, no BOM and no lone surrogate, and `encode(text)` gives the same bytes."""

    text: str
    encoding: str = "utf-8"
    bom: bytes = b""
    has_stray_bytes: bool = False

    @property
    def binary(self) -> bool:
        return "\0" in self.text[:8192]

    @property
    def newline(self) -> str:
        """The commonest line end."""
        if "\r" not in self.text:
            return "\n"
        if not (feeds := self.text.count("\n")):
            return "\r"
        return "\r\n" if self.text.count("\r\n") * 2 > feeds else "\n"

    @property
    def plain(self) -> str:
        """The text with LF line ends, as the model reads and writes it."""
        if "\r" not in self.text:  # far quicker than looking for a pair
            return self.text
        return self.text.replace("\r\n", "\n") if "\n" in self.text else self.text.replace("\r", "\n")

    def encode(self, text: str) -> bytes:
        try:
            if self.has_stray_bytes:
                return self.bom + text.translate(_TO_STRAY).encode(self.encoding, "surrogateescape")
            return self.bom + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise Refused(
                f"The file's encoding, {self.encoding}, has no character U+{ord(text[error.start]):04X}. "
                "Write it as an escape sequence or leave it out."
            ) from None


def decode(data: bytes) -> Decoded:
    """By the BOM, else as UTF-8, else as a Western single-byte encoding, which holds any bytes."""
    bom = next((bom for bom in _BOMS if data.startswith(bom)), b"")
    encoding, body = _BOMS.get(bom, "utf-8"), data[len(bom) :]
    try:
        return Decoded(body.decode(encoding), encoding, bom)
    except UnicodeDecodeError:
        pass
    if encoding == "utf-8" and (bom or _mostly_utf8(body)):
        text = body.decode(errors="surrogateescape")
        if not _PRIVATE.search(text):
            return Decoded(text.translate(_FROM_STRAY), encoding, bom, True)
    windows = re.search(rb"[\x80-\x9f]", data) and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", data)
    encoding = "cp1252" if windows else "latin-1"
    return Decoded(data.decode(encoding), encoding)


def _mostly_utf8(data: bytes) -> bool:
    valid = data.decode(errors="ignore")
    return len(valid) - len(valid.encode("ascii", "ignore")) >= len(data) - len(valid.encode())


def with_line_ends(new: str, replaced: str, usual: str) -> str:
    """`new`, which has LF, with the line ends of the text that it replaces, or `usual` where that has none."""
    feeds, pairs = replaced.count("\n"), replaced.count("\r\n")
    if pairs in (0, feeds):
        return new.replace("\n", "\r\n" if pairs else "\n" if feeds else usual)
    old = [(line.removesuffix("\r"), "\r\n" if line.endswith("\r") else "\n") for line in replaced.split("\n")[:-1]]
    *lines, last = new.split("\n")
    ends = (end for _, end in old) if len(lines) == len(old) else _ends_by_content(lines, old)
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + last


def _ends_by_content(lines: list[str], old: list[tuple[str, str]]) -> Iterator[str]:
    """A line that was there keeps its end, and a new one follows the line above it."""
    known: defaultdict[str, deque[str]] = defaultdict(deque)
    for line, end in old:
        known[line].append(end)
    end = old[0][1]
    for line in lines:
        if known.get(line):
            end = known[line].popleft()
        yield end
