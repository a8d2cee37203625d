"""How much the store takes on."""

from dataclasses import dataclass

MIB = 1 << 20


@dataclass(frozen=True, slots=True)
class Limits:
    files: int = 100_000  # paths that one capture may add, beyond those that git tracks
    new_bytes: int = 1024 * MIB  # content that one capture may copy
    ignored_file_bytes: int = 1 * MIB
    file_bytes: int = 32 * MIB
    covered_file_bytes: int = 256 * MIB  # a file that is already covered stays so up to this size
    quota: int = 4096 * MIB
    borrow_from: int = 500  # with fewer tracked files, copying them is quicker than linking git's objects
    watch: bool = True  # False: every capture is a full scan
