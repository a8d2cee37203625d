"""Returns freed memory to the system. After a large file or tree, glibc would keep it for the life of the process."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONG = 0.01  # seconds; quicker work cannot have used much, and is not worth slowing
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


@contextmanager
def giving_back() -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    finally:
        if _trim and time.monotonic() - began > _LONG:
            _trim(0)
