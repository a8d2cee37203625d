"""The private git repository: objects borrowed from the user's, and checkpoints that were opened as worktrees."""

import contextlib
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path

from midcourse.snapshots.gitcmd import NO_USER_CONFIG, Git, GitFailed, quote

_LAYOUT = {
    "HEAD": "ref: refs/heads/unused\n",
    "config": "[core]\n\trepositoryformatversion = 0\n\tbare = true\n[gc]\n\tauto = 0\n",
    # Outranks every .gitattributes, so that a worktree gets the saved bytes.
    "info/attributes": "* -text -eol -filter -ident -working-tree-encoding\n",
}


class Repository:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "git"
        self.objects = self.path / "objects"
        self.git = Git(folder, {"GIT_DIR": str(self.path), **NO_USER_CONFIG})
        self._reader: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def create(self) -> None:
        """Lay the repository out, or mend its layout."""
        for name in ("objects/pack", "refs", "info"):
            (self.path / name).mkdir(parents=True, exist_ok=True)
        for name, text in _LAYOUT.items():
            target = self.path / name
            if not target.is_file() or target.read_bytes() != text.encode():
                with tempfile.NamedTemporaryFile("w", dir=self.path, prefix="tmp_", delete=False) as file:
                    file.write(text)
                os.replace(file.name, target)

    def link(self, source: Path, wanted: Iterable[bytes], *, afresh: bool) -> None:
        """Hard-link another repository's packs and wanted loose objects (in hex), so that they outlive its `git gc`.

        `afresh` replaces earlier copies, which may be damaged.
        """
        if source == self.objects.resolve():
            return
        theirs, ours = bytes(source), bytes(self.objects)
        with contextlib.suppress(OSError):  # another file system: `copy` fetches what is needed
            for name in sorted(os.listdir(theirs + b"/pack"), reverse=True):  # a .pack before its .idx
                if name.endswith((b".pack", b".idx")):
                    _link(theirs, ours, b"/pack/" + name, afresh)
            loose = _loose(theirs) if afresh else _loose(theirs) - _loose(ours)
            blobs = loose.intersection(wanted) if loose else set()
            for start in {blob[:2] for blob in blobs}:
                os.makedirs(b"%s/%s" % (ours, start), exist_ok=True)
            for blob in blobs:
                _link(theirs, ours, b"/%s/%s" % (blob[:2], blob[2:]), afresh)

    def copy(self, source: Path, blobs: list[bytes]) -> None:
        """Pack those of the blobs (in hex) that `source` has, in itself or through its alternates."""
        listed = quote(str(source)).strip('"')  # in quotes, or a colon would end it
        git = self.git.having(GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{listed}"')
        answers = git.run("cat-file", "--batch-check=%(objectname)", "--buffer", feed=b"\n".join(blobs) + b"\n")
        if found := [line for line in answers.splitlines(keepends=True) if b" " not in line]:
            pack = str(self.objects / "pack" / "pack")
            git.run("pack-objects", "-q", "--window=0", "--compression=1", pack, feed=b"".join(found))

    def read(self, blob: str) -> bytes | None:
        with self._lock:
            try:
                reader = self._reader = self._reader or self.git.having(GIT_FLUSH="1").start("cat-file", "--batch")
                assert reader.stdin and reader.stdout
                reader.stdin.write(f"{blob}\n".encode())
                reader.stdin.flush()
                _, _, size = reader.stdout.readline().split()
                data = reader.stdout.read(int(size))
                reader.stdout.read(1)
                return data
            except (OSError, ValueError, GitFailed):
                self._stop_reader()
                return None

    def own_pack_bytes(self) -> int:
        """A pack that is still linked from the user's repository takes no space."""
        total = 0
        for pack in self.objects.glob("pack/*"):
            with contextlib.suppress(FileNotFoundError):
                status = pack.stat()
                total += status.st_size if status.st_nlink == 1 else 0
        return total

    def close(self) -> None:
        with self._lock:
            self._stop_reader()

    def _stop_reader(self) -> None:
        if reader := self._reader:
            self._reader = None
            with contextlib.suppress(OSError), reader:
                reader.kill()


def _loose(objects: bytes) -> set[bytes]:
    starts = (name for name in os.listdir(objects) if len(name) == 2)
    return {start + rest for start in starts for rest in os.listdir(b"%s/%s" % (objects, start))}


def _link(theirs: bytes, ours: bytes, name: bytes, afresh: bool) -> None:
    with contextlib.suppress(FileNotFoundError, FileExistsError):
        if afresh and os.path.exists(ours + name) and not os.path.samefile(theirs + name, ours + name):
            os.unlink(ours + name)
        os.link(theirs + name, ours + name)
