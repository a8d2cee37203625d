"""Spares the first snapshot from reading files whose bytes git already has."""

import binascii
import contextlib
import os
import tempfile
from collections.abc import Iterator

from midcourse.snapshots.checkout import Checkout
from midcourse.snapshots.gitcmd import GitFailed, split_paths
from midcourse.snapshots.index import Index
from midcourse.snapshots.listing import stamp
from midcourse.snapshots.repository import Repository

# Line-end conversion always changes the size, and is caught by that. These attributes need not.
_CONVERTED = ":(exclude,attr:!filter !ident !working-tree-encoding)"


class Loan:
    """One checkout's offer of blobs. Git checks them in the background while the workspace is walked.

    A blob stands for a file only if the file's stat data equals the index entry's, the blob is in the private
    repository, it has the file's size, and no attribute converts the file.
    """

    def __init__(self, checkout: Checkout, index: Index, repository: Repository) -> None:
        self._checkout = checkout
        self._index = index
        self._repository = repository

    @contextlib.contextmanager
    def checking(self, *, afresh: bool) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            self._blobs, self._sizes, self._converted = (
                stack.enter_context(tempfile.TemporaryFile(dir=self._repository.path)) for _ in range(3)
            )
            git = self._checkout.git  # at its root: below, git before 2.42 looks up the attributes of the wrong paths
            self._listing = stack.enter_context(git.start("ls-files", "-z", ".", _CONVERTED, stdout=self._converted))
            self._blobs.writelines((binascii.hexlify(self._index.blobs, b"\n", 20), b"\n"))
            self._blobs.seek(0)
            self._repository.link(self._checkout.objects, map(bytes.rstrip, self._blobs), afresh=afresh)
            self._measure()
            stack.callback(lambda: self._measuring.communicate())
            yield

    def confirmed(self) -> Index:
        """The index, with the stamps of the entries that failed a check set to 0."""
        try:
            if self._listing.wait() or self._measuring.wait():
                return Index()
            self._sizes.seek(0)
            if missing := [line[:40] for line in self._sizes if len(line) > 40]:
                self._repository.copy(self._checkout.objects, missing)
                self._measure()
                if self._measuring.wait():
                    return Index()
        except GitFailed:
            return Index()
        self._converted.seek(0)
        converted, stamps = set(), self._index.stamps
        for path in split_paths(self._converted.read()):
            with contextlib.suppress(OSError):
                converted.add(stamp(os.lstat(self._checkout.root / path)))
        self._sizes.seek(0)
        for row, size in enumerate(self._index.sizes):
            if self._sizes.readline() != b"%d\n" % size or stamps[row] in converted:
                stamps[row] = 0
        return self._index

    def _measure(self) -> None:
        self._blobs.flush()
        os.lseek(self._blobs.fileno(), 0, os.SEEK_SET)
        self._sizes.seek(0)
        self._sizes.truncate()
        os.lseek(self._sizes.fileno(), 0, os.SEEK_SET)
        self._measuring = self._repository.git.start(
            "cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=self._blobs, stdout=self._sizes
        )
