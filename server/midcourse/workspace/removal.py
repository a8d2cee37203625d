"""Removing folders that we made and that commands have worked in."""

import os
import shutil
from pathlib import Path


def remove_tree(path: Path) -> None:
    """Also where a tool has left folders read-only or closed. A missing one is fine."""
    for folder, subfolders, _ in os.walk(path):
        for inner in (Path(folder, name) for name in subfolders):
            if not inner.is_symlink():
                inner.chmod(0o700)
    if path.exists():
        shutil.rmtree(path)
