"""What the file tools share: strict arguments, and help with a wrong path."""

import difflib
import os
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from midcourse.core.errors import Refused
from midcourse.workspace.files import Files

DEPENDENCY_FOLDERS = frozenset({".git", ".venv", "node_modules", "site-packages", "__pycache__"})
_MAX_SCANNED = 10_000


class FileArguments(BaseModel):
    # An ignored `append` or `offset` would quietly do something else than the model meant.
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _null_means_unset(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


def missing(files: Files, path: Path, advice: str = "Use list_files to see what is there.") -> Refused:
    """Says that there is no such file, with the nearest names."""
    name = files.name(path)
    if "*" in name:
        advice = "A path takes no wildcards: give them as `glob` to list_files or search."
    elif nearest := _nearest(files, path):
        advice = f"Did you mean {' or '.join(nearest)}?"
    elif not files.contains(path):
        advice = f"Paths are relative to the workspace, {files.root}."
    return Refused(f"{name[:300]} does not exist. {advice}")


def _nearest(files: Files, path: Path) -> list[str]:
    # The files beside it come first, as a large workspace is not scanned to the end.
    starts = [path.parent, files.root] if files.contains(path.parent) else [files.root]
    by_name: dict[str, set[str]] = {}
    for start in starts:
        for entry in islice(_walk(start), _MAX_SCANNED):
            by_name.setdefault(entry.name.lower(), set()).add(entry.path)
    wanted = path.name.lower()[:255]
    names = [wanted] if wanted in by_name else difflib.get_close_matches(wanted, by_name, cutoff=0.75)
    found = [files.name(Path(each)) for name in names for each in sorted(by_name[name])[:100] if each != str(path)]
    return difflib.get_close_matches(files.name(path)[-300:], found, cutoff=0)


def _walk(top: Path) -> Iterator[os.DirEntry[str]]:
    folders = deque([str(top)])
    while folders:
        try:
            with os.scandir(folders.popleft()) as entries:
                for entry in entries:
                    yield entry
                    if entry.name not in DEPENDENCY_FOLDERS and entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except OSError:
            continue
