"""Returns freed memory to the system. After a large file or tree, glibc would keep it for the life of the process."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONG = 0.01  # seconds; quicker work cannot have used much, and is not worth slowing
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_libc = ctypes.CDLL(None)

if _trim := getattr(_libc, "malloc_trim", None):
    # Unless set, both rise to the largest block ever freed, and no trim takes that much from a thread's heap.
    for _setting in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
        _libc.mallopt(_setting, 1 << 20)


@contextmanager
def giving_back() -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    finally:
        if _trim and time.monotonic() - began > _LONG:
            _trim(0)
