"""What Tab offers: answers, slash commands and their arguments, and files after `@`."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from midcourse.cli.lines import one_line, printable
from midcourse.cli.terminal.commands.table import COMMANDS

if TYPE_CHECKING:
    from midcourse.cli.terminal.app import Terminal

MOST = 200
_MENTION = re.compile(r'(?<!\S)@("[^"\n]*|[^\s"]*)$')


class Completions(Completer):
    def __init__(self, terminal: "Terminal") -> None:
        self._terminal = terminal

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        terminal, typed = self._terminal, document.text_before_cursor
        if mention := _MENTION.search(document.current_line_before_cursor[-1000:]):
            return islice(_files(str(terminal.folder), mention[1]), MOST)
        question = terminal.question()
        answers = [(f"/{name}", each.meaning) for name, each in question.answers.items()] if question else []
        name, space, rest = typed.partition(" ")
        if not document.text and complete_event.completion_requested:
            return _matching(answers, "")
        if not typed.startswith("/"):
            return ()
        if not space:
            return _matching([*answers, *((f"/{each}", COMMANDS[each].meaning) for each in COMMANDS)], typed)
        command = COMMANDS.get(name[1:])
        if command and terminal.is_open and " " not in rest:
            return _matching(command.choices(terminal.view), rest)
        return ()


def _matching(choices: Iterable[tuple[str, str]], typed: str) -> Iterator[Completion]:
    fitting = ((text, meaning) for text, meaning in choices if text.startswith(typed))
    for text, meaning in islice(fitting, MOST):
        yield Completion(text, -len(typed), display_meta=printable(one_line(meaning[:200])))


def _files(root: str, typed: str) -> Iterator[Completion]:
    folder, start = os.path.split(typed.lstrip('"'))
    try:
        with os.scandir(os.path.join(root, os.path.expanduser(folder))) as listing:
            names = sorted((each.name, each.is_dir()) for each in listing if each.name.startswith(start))
    except (OSError, ValueError):
        return
    for name, is_folder in names:
        if name.isprintable() and (start or not name.startswith(".")):
            path = os.path.join(folder, name) + "/" * is_folder
            text = f'"{path}' + '"' * (not is_folder) if " " in path else path
            yield Completion(text, -len(typed), display=name + "/" * is_folder)
