"""What the permission rules need to know about a command."""

import glob
import os
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from midcourse.workspace.commands.irreversible import why_irreversible
from midcourse.workspace.commands.readers import paths_read
from midcourse.workspace.commands.syntax import Script, Word
from midcourse.workspace.commands.unwrapping import RUNNERS, SHELLS, WRAPPERS

_MOST_MATCHES = 1000
_MOST_WILD_LEVELS = 2  # Each multiplies the folders that have to be listed.
_MOST_FOLDERS = 8
_MOST_WILDCARDS = 16
_LONGEST_READER = 10_000  # Each of its paths is looked up on disk.

_NAME = re.compile(r"[\w./][\w./:@+-]*")
_SUBCOMMAND = re.compile(r"[a-z][a-z0-9:_-]*")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|lua")
# Their arguments alone decide what they run, destroy or reach.
_OPEN_ENDED = re.compile(
    r"rm|rmdir|mv|cp|ln|dd|tee|touch|mkdir|install|truncate|shred|chmod|chown|kill|pkill|killall|tar|unzip|sed|g?awk"
    r"|cat|head|tail|grep|rg|sort|curl|wget|nc|scp|rsync|source|\.|cd|coproc|chroot|strace|gdb|tmux|screen|n?vim?"
    r"|psql|mysql|sqlite3|redis-cli|open|xdg-open|osascript"
    r"|git (config|submodule|bisect|rebase|filter-branch|clean|reset)|(docker|podman|kubectl) (run|exec|container)"
    r"|(docker|podman) compose (run|exec)|gh api|(deno|bun) eval"
)
_NEEDS_SUBCOMMAND = re.compile(
    r"git|gh|glab|npm|pnpm|yarn|bun|deno|cargo|go|pip[\d.]*|pipx|uv|poetry|pdm|hatch|conda|docker|podman|kubectl|helm"
    r"|aws|gcloud|az|terraform|apt|apt-get|brew|gem|bundle|composer|dotnet|systemctl|make|just"
    r"|(gh|glab|aws|gcloud|az) \S+|(docker|podman) (compose|image|volume|network|system)|uv (pip|tool)|go mod"
)


@dataclass(frozen=True)
class Reading:
    read_only: bool
    """It plainly only reads, and nothing outside the root."""
    irreversible: str | None
    """Why it cannot be taken back, such as "git push publishes commits"."""
    prefix: str | None
    """What "always for this prefix" would store. None if no prefix is safe."""


def read_command(command: str, root: Path) -> Reading:
    """Raises Refused for one that is too intricate to read."""
    script = Script(command)
    commands = script.plain_commands()
    if commands and len(command) <= _LONGEST_READER and _only_reads(commands, os.path.realpath(root)):
        return Reading(True, None, None)
    if reason := why_irreversible(script):
        return Reading(False, reason, None)
    return Reading(False, None, _prefix(commands[0]) if commands and len(commands) == 1 else None)


def matches_prefix(command: str, prefix: str) -> bool:
    """Whether `command` is one command of literal words that begin with those of `prefix`."""
    commands = Script(command).plain_commands()
    wanted = [Word(text, None) for text in prefix.split()]
    return bool(wanted and commands and len(commands) == 1 and commands[0][: len(wanted)] == wanted)


def _only_reads(commands: list[list[Word]], root: str) -> bool:
    if sum(word.pattern is not None for command in commands for word in command) > _MOST_WILDCARDS:
        return False
    # A `cd` may fail or be skipped, so what follows it must be safe from every folder that it could run in.
    folders = {root}
    for command in commands:
        for folder in list(folders):
            if not (words := _expanded(command, folder)):
                return False
            if words[0] == "cd":
                if len(words) != 2 or words[1].startswith("-") or ".." in words[1] or os.environ.get("CDPATH"):
                    return False
                paths: list[str] | None = words[1:]
                folders.add(os.path.realpath(os.path.join(folder, words[1])))
            else:
                paths = paths_read(words)
            # Any folder can be made to look like a repository whose configuration runs a program.
            if paths is None or (words[0] == "git" and folder != root) or len(folders) > _MOST_FOLDERS:
                return False
            if not all(Path(os.path.realpath(os.path.join(folder, path))).is_relative_to(root) for path in paths):
                return False
    return True


def _expanded(command: list[Word], folder: str) -> list[str] | None:
    """The words as the program gets them: a wildcard may match a link that leads out, or a file named like a flag."""
    words = []
    for word in command:
        if "\0" in word.text:
            return None
        if not word.pattern:
            words.append(word.text)
            continue
        # Older versions of bash let ".*" match "..".
        if word.text.startswith("/") or re.search(r"(^|/)\.[.*?]", word.text):
            return None
        if sum("*" in part or "?" in part for part in word.text.split("/")) > _MOST_WILD_LEVELS:
            return None
        matches = sorted(islice(glob.iglob(word.pattern, root_dir=folder), _MOST_MATCHES))
        if len(matches) == _MOST_MATCHES or any(match.startswith("-") for match in matches):
            return None
        words += matches or [word.text]
    return words


def _prefix(command: list[Word]) -> str | None:
    words = [word.text if not word.pattern else "*" for word in command]
    length = _prefix_length(words)
    return " ".join(words[:length]) if length else None


def _prefix_length(words: list[str]) -> int:
    """How many words say what kind of work this is; 0 if no beginning does."""
    if not words or not _NAME.fullmatch(words[0]):
        return 0
    name = os.path.basename(words[0])
    if name in SHELLS or _INTERPRETER.fullmatch(name):
        if words[1:2] == ["-m"] and name.startswith("python"):
            return _behind(2, words)
        return 2 if words[1:] and _NAME.fullmatch(words[1]) and not words[1].startswith("/dev/") else 0
    if name in ("npx", "uvx", "bunx", "pnpx"):
        return _behind(1, words)
    if WRAPPERS.fullmatch(name):
        return 0
    length = 1
    while not _OPEN_ENDED.fullmatch(name):
        following = words[length] if words[length:] and _SUBCOMMAND.fullmatch(words[length]) else None
        if not _NEEDS_SUBCOMMAND.fullmatch(name):
            if length > 1 and words[length - 1] in RUNNERS:
                return _behind(length, words)
            if length > 1 or not following:
                return length
        if not following:
            return 0
        name, length = f"{name} {following}", length + 1
    return 0


def _behind(length: int, words: list[str]) -> int:
    inner = _prefix_length(words[length:8])
    return inner and length + inner
