"""The input: its text stays until the server has accepted it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, InMemoryHistory

from midcourse.core.limits import sendable
from midcourse.rpc.mirror import Json

MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S+))')


class Composer:
    """`asked` gives the id of the question on the screen, if there is one."""

    def __init__(self, completer: Completer, history: Path | None, asked: Callable[[], str | None]) -> None:
        self._asked = asked
        self._in_flight: list[str] = []
        self._is_typing = False
        self.begun_under: str | None = None
        """The question that was on the screen when the user began to type this text."""
        self.carried: list[Json] = []
        """Attachments that have no `@path` in the text, such as those that came back from the queue."""
        self.buffer = Buffer(
            completer,
            history=FileHistory(history) if history else InMemoryHistory(),
            complete_while_typing=True,
            on_text_changed=lambda _: self._changed(),
        )

    @property
    def unsent(self) -> str:
        """The text, without what is on its way."""
        text = self.buffer.text
        for sent in self._in_flight:
            text = text.replace(sent, "", 1)
        return text

    def take(self) -> str:
        """The text to send next. It stays in the input until `sending` has succeeded."""
        self._in_flight.append(text := self.unsent)
        self._is_typing = False
        return text

    @contextmanager
    def sending(self, text: str, *, remember: bool = True) -> Iterator[None]:
        try:
            yield
        finally:
            self._in_flight.remove(text)
            if remember:
                self.remember(text)
                self.buffer.reset(self.buffer.document)  # Only then does Up find it, should it be refused and erased.
        before, found, after = self.buffer.text.partition(text)
        cursor = self.buffer.cursor_position
        moved = max(cursor - len(found), len(before)) if cursor > len(before) else cursor
        self.buffer.reset(Document(before + after, moved))
        self._changed()

    def put(self, text: str, attachments: Iterable[Json] = ()) -> None:
        """After whatever is there already."""
        self.buffer.document = Document(self.buffer.text + "\n" * bool(self.unsent) + text)
        self.carried += attachments

    def clear(self) -> None:
        """Up brings it back."""
        self.remember(self.unsent)
        self.carried = []
        self.buffer.reset(Document("".join(self._in_flight)))
        self._changed()

    def remember(self, text: str) -> None:
        if text.strip() and self.buffer.history.get_strings()[-1:] != [text]:
            with suppress(OSError):
                self.buffer.history.append_string(sendable(text))

    def attachments(self, text: str, folder: Path) -> list[Json]:
        """An `@word` that names no file, such as a decorator, is only text."""
        found = {}
        for quoted, bare in MENTION.findall(text):
            for name in (quoted or bare, bare.rstrip(".,;:!?)")):
                if os.path.isfile(path := os.path.join(folder, os.path.expanduser(name))):
                    found[os.path.realpath(path)] = {"kind": "file", "path": path}
                    break
        kept = {os.path.realpath(folder / (each.get("name") or "")) for each in self.carried}
        return [*self.carried, *(attachment for path, attachment in found.items() if path not in kept)]

    def _changed(self) -> None:
        is_typing = bool(self.unsent.strip())
        if is_typing and not self._is_typing:
            self.begun_under = self._asked()
        self._is_typing = is_typing
