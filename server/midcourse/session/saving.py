"""Saving a small private file, so that a reader or a crash finds either the old content or the new."""

import os
import tempfile
from pathlib import Path


def save_whole(path: Path, data: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    os.replace(file.name, path)
