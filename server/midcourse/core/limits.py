"""The stated limits on what clients send."""

MAX_FRAME_BYTES = 16 * 1024 * 1024
MAX_TEXT_BYTES = 1024 * 1024
MAX_ATTACHMENTS = 20
MAX_QUEUE_ITEMS = 10_000


def sendable(text: str) -> str:
    """Without lone surrogates, which JSON and file names can carry but UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def checked_text(text: str) -> str:
    """A user's message, or ValueError with the next step."""
    if len(text) > MAX_TEXT_BYTES or len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise ValueError("the text is over the limit of 1 MB; save it to a file and name that file instead")
    if not text.strip():
        raise ValueError("the text is empty; say what you want done")
    return sendable(text)
