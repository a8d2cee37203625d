"""A project's standing instructions: `AGENTS.md`, else `CLAUDE.md`."""

import os
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from midcourse.core.errors import Refused
from midcourse.tools.file_arguments import DEPENDENCY_FOLDERS
from midcourse.workspace.files import Files
from midcourse.workspace.text import decode

MAX_INSTRUCTION_CHARACTERS = 32_000
_NAMES = ("AGENTS.md", "CLAUDE.md")


@dataclass(frozen=True, slots=True)
class Instructions:
    name: str
    text: str


def root_instructions(files: Files, config_dir: Path) -> list[Instructions]:
    """The user's own first, then each root's."""
    found = [_in_folder(files, config_dir, users_own=True), *(_in_folder(files, root) for root in files.roots)]
    return list({each.name: each for each in found if each}.values())


def instructions_for(files: Files, path: Path, known: Container[str]) -> list[Instructions]:
    """Those of the subfolders down to the resolved `path`, outermost first, whose names are not `known`."""
    folder = max((root for root in files.roots if path.is_relative_to(root)), key=lambda root: root.parts, default=path)
    found = []
    for part in path.relative_to(folder).parts:
        folder /= part
        # A dependency's authors do not get to instruct the agent.
        if part in DEPENDENCY_FOLDERS or not os.path.isdir(folder):
            break
        if not any(files.name(folder / name) in known for name in _NAMES) and (each := _in_folder(files, folder)):
            found.append(each)
    return found


def _in_folder(files: Files, folder: Path, users_own: bool = False) -> Instructions | None:
    for path in (folder / name for name in _NAMES):
        name = files.name(path)
        try:
            target = files.resolve(str(path))
            loaded = files.load(target) if users_own or files.contains(target) else None
        except Refused as refusal:
            return Instructions(name, f"[Not read: {refusal}]")
        decoded = decode(loaded.data if loaded else b"")
        if not decoded.binary and (text := decoded.plain.strip()):
            return Instructions(name, _bounded(name, text))
    return None


def _bounded(name: str, text: str) -> str:
    if len(text) <= MAX_INSTRUCTION_CHARACTERS:
        return text
    kept = text[:MAX_INSTRUCTION_CHARACTERS]
    line = kept.count("\n") + 1
    return f"{kept}\n[Cut here. The rest is in {name}, from line {line}.]"
