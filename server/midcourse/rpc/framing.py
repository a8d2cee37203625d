"""LSP's `Content-Length` framing, without I/O. It recovers from a bad frame at the next header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from midcourse.core.unparsed import id_in

LONGEST_HEADER = 4096
_HEADER = re.compile(rb"content-length[ \t]*:([^\r\n\"]{0,64})\r?\n(?:[^\r\n]{1,256}\r?\n){0,8}\r?\n", re.IGNORECASE)
_OTHER_FIELDS = re.compile(rb"\s*(?:content-type[^\r\n]*\s*)?", re.IGNORECASE)
_BLANK_LINE = re.compile(rb"\n\r?\n")


@dataclass(frozen=True)
class BadFrame:
    """`request_id` is given where the start of the body shows it, so that the sender is not left waiting."""

    cause: str
    request_id: int | str | None = None


def frame(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class Frames:
    def __init__(self, limit: int | None = None) -> None:
        self._limit = limit
        self._buffer = bytearray()
        self._wanted: int | None = None
        self._skipping = False
        """A bad frame has been reported, and what is left of it is being dropped."""

    def feed(self, data: bytes) -> Iterator[bytes | BadFrame]:
        buffer = self._buffer
        buffer += data
        while True:
            if self._wanted is not None:
                if len(buffer) < self._wanted:
                    return
                body = bytes(buffer[: self._wanted])
                del buffer[: self._wanted]
                self._wanted = None
                yield body
            elif header := _HEADER.search(buffer):
                if not self._skipping and not _OTHER_FIELDS.fullmatch(buffer, 0, header.start()):
                    yield BadFrame("Text came outside any frame. Check the Content-Length of the message before.")
                length = bytes(header[1]).strip()
                del buffer[: header.end()]
                if bad := self._expect(length):
                    yield bad
            else:
                overlong = len(buffer) > LONGEST_HEADER
                if not self._skipping and (overlong or (buffer.strip() and _BLANK_LINE.search(buffer.lstrip()))):
                    self._skipping = True
                    yield BadFrame("A frame has no valid Content-Length header.", id_in(self._buffer))
                del buffer[:-LONGEST_HEADER]
                return

    def _expect(self, length: bytes) -> BadFrame | None:
        self._skipping = True
        if not length.isdigit():
            return BadFrame("A frame's Content-Length is not a number of bytes.", id_in(self._buffer))
        if self._limit is not None and int(length) > self._limit:
            cause = f"The frame is over the limit of {self._limit >> 20} MB. Send less, or attach large files by path."
            return BadFrame(cause, id_in(self._buffer))
        self._skipping, self._wanted = False, int(length)
        return None
