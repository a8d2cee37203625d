"""Errors from the user's own language servers, for the files that the agent has changed."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MOST_SHOWN = 20


@dataclass(frozen=True)
class Problem:
    line: int
    message: str


class Diagnostics:
    def __init__(self) -> None:
        self._shown_in_editor: dict[str, Sequence[Problem]] = {}
        self._known: dict[str, Counter[str]] = {}
        """For each file that the agent changed: the errors that were there before, or that it has been told of."""
        self._updated: set[str] = set()

    def update(self, path: str, problems: Sequence[Problem]) -> None:
        self._shown_in_editor[path] = problems
        if path in self._known:
            self._updated.add(path)

    def follow(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._known.setdefault(path, self._messages(path))

    def forget(self) -> None:
        self._known.clear()
        self._updated.clear()

    def news(self) -> str:
        """Errors are told apart by message, so one that only moved to another line is not new."""
        lines = []
        for path in sorted(self._updated):
            now = self._messages(path)
            fresh, self._known[path] = now - self._known[path], now
            lines += [
                f"{json.dumps(path)} line {each.line}: {json.dumps(each.message[:300], ensure_ascii=False)}"
                for each in self._shown_in_editor[path]
                if each.message in fresh
            ]
        self._updated.clear()
        return "\n".join(["The editor shows new errors after your changes:", *lines[:MOST_SHOWN]]) if lines else ""

    def _messages(self, path: str) -> Counter[str]:
        return Counter(each.message for each in self._shown_in_editor.get(path, ()))
