"""The stated limits on what clients send, and fitting text to them."""

MAX_FRAME_BYTES = 16 * 1024 * 1024
MAX_FRAME_VALUES = 100_000
MAX_PATH_CHARS = 4096
MAX_TEXT_BYTES = 1024 * 1024
MAX_ATTACHMENTS = 20
MAX_QUEUE_ITEMS = 10_000


def sendable(text: str) -> str:
    """Without lone surrogates, which JSON and file names can carry but UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def headline(text: str, limit: int = 100) -> str:
    """The first line, short enough for a title."""
    line, more, _ = text.strip()[: limit + 1].partition("\n")
    return line.strip()[:limit] + ("…" if more or len(line) > limit else "")


def checked_text(text: str) -> str:
    """A user's message, or ValueError with the next step."""
    if len(text) > MAX_TEXT_BYTES or len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise ValueError("the text is over the limit of 1 MB; save it to a file and name that file instead")
    if not text.strip():
        raise ValueError("the text is empty; say what you want done")
    return sendable(text)
