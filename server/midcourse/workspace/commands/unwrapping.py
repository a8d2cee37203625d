"""Finds the commands that a script runs, also behind `env`, `sudo`, `uv run`, `bash -c` and the like."""

import os
import re
import time
from collections.abc import Iterator

from midcourse.core.errors import Refused
from midcourse.workspace.commands.syntax import Script

SHELLS = frozenset({"bash", "sh", "zsh", "dash", "ksh", "fish"})
WRAPPERS = re.compile(
    r"env|sudo|doas|su|xargs|parallel|find|time|timeout|nice|ionice|nohup|setsid|stdbuf|flock|watch|command|builtin"
    r"|exec|eval|trap|ssh|npx|pnpx|bunx|uvx|dotenv|cross-env|xvfb-run|python[\d.]*"
)
RUNNERS = frozenset({"run", "exec", "dlx", "x"})
"""Subcommands that are followed by another command, as in `uv run`."""

_TAKES_A_SCRIPT = SHELLS | {"eval", "ssh", "su", "watch", "trap", "env", "flock", "parallel"}
_RUNS_ITS_OPERAND = SHELLS | {"node", "ruby", "tsx", "ts-node", "yarn", "pnpm", "bun"}
_ONLY_CHECKS = {"node": {"--check", "-c", "--test"}, "command": {"-v", "-V"}} | {shell: {"-n"} for shell in SHELLS}
# These take an operand of their own first: a duration, a file, a host, a container, a profile, a version.
_AFTER_AN_OPERAND = re.compile(
    r"timeout|flock|ssh|su|(docker|podman)(-compose)?|nerdctl|kubectl|oc|aws-vault|direnv|nvm|rustup"
)
# Flags that take no value in the programs that we know, so that the next word is the command or subcommand.
_SWITCH = re.compile(r"--(no-.*|offline|locked|frozen|quiet|verbose|silent|yes|rm)|-(it|ti|y|\w\d+)|--")

_LONGEST_WRAPPING = 24
_DEEPEST_NESTING = 6
_READING_CPU_SECONDS = 1.0


def commands_run(script: Script) -> Iterator[list[str]]:
    """The words of each. Where a wrapper's flags leave doubt about where its command begins, each possibility."""
    deadline = time.thread_time() + _READING_CPU_SECONDS

    def within(script: Script, depth: int) -> Iterator[list[str]]:
        commands = list(script.all_commands())
        inner: dict[str, None] = {}
        is_fed = False
        for words in (each for outer in commands for each in _unwrapped(outer)):
            if time.thread_time() > deadline:
                raise _too_intricate()
            yield words
            program = os.path.basename(words[0])
            if program in _TAKES_A_SCRIPT:
                inner |= dict.fromkeys(word for word in words[1:] if " " in word)
            is_fed |= program in SHELLS and all(word.startswith("-") for word in words[1:])
        if script.too_intricate:
            raise _too_intricate()
        if is_fed:  # A shell that reads its script from a here-document or a pipe.
            inner |= dict.fromkeys(script.fed_texts())
            inner |= dict.fromkeys(" ".join(words[1:]) for words in commands if words[0] in ("echo", "printf"))
        for text in inner if depth < _DEEPEST_NESTING else ():
            yield from within(Script(text), depth + 1)

    return within(script, 0)


def first_operands(words: list[str], start: int) -> Iterator[int]:
    """The position of the first operand from `start`, after those that may be a flag's value or expand to flags."""
    after_flag = False
    for position, word in enumerate(words[start : start + _LONGEST_WRAPPING], start):
        if not word.startswith(("-", "+")) and "=" not in word:
            yield position
            if not after_flag and not word.startswith(("$", "`")):
                return
        after_flag = word.startswith("-") and "=" not in word and not _SWITCH.fullmatch(word)


def _too_intricate() -> Refused:
    return Refused("This command is too intricate to check. Split it up, or write it to a script file and run that.")


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    starts = [0]
    for start in starts:
        yield words[start:]
        starts += [at for at in _wrapped_starts(words, start) if at not in starts][: _LONGEST_WRAPPING - len(starts)]


def _wrapped_starts(words: list[str], start: int) -> list[int]:
    program, following = os.path.basename(words[start]), "".join(words[start + 1 : start + 2])
    if following in _ONLY_CHECKS.get(program, ()):
        return []
    if program == "find":
        return [at + 1 for at in range(start, len(words) - 1) if words[at] in ("-exec", "-execdir", "-ok")]
    if program.startswith("python") and "-m" in words[start + 1 : start + 3]:
        return list(first_operands(words, words.index("-m", start) + 1))
    if following in RUNNERS and program not in ("cargo", "dotnet", "swift"):  # Those run the project itself.
        found = list(first_operands(words, start + 2))
    elif program in _RUNS_ITS_OPERAND or WRAPPERS.fullmatch(program):
        found = list(first_operands(words, start + 1))
    else:
        return []
    if _AFTER_AN_OPERAND.fullmatch(program):
        found = [at for own in found for at in first_operands(words, own + 1)]
    if following in ("exec", "x") and "--" in words[start:-1]:
        found.append(words.index("--", start) + 1)
    return list(dict.fromkeys(found))
