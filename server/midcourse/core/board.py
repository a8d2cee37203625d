"""The view as it stands, and the changes that clients have not been sent yet."""

from dataclasses import replace
from typing import Any, get_args

from midcourse.core.view import AppendText, Change, Item, ListName, PutItem, RemoveItem, SetField, View, wire_name


class Board:
    def __init__(self, session_id: str, workspace: str) -> None:
        self._published = View(session_id, workspace)
        self._fields: dict[str, Any] = {}
        self._lists: dict[str, dict[str, Any]] = {name: {} for name in get_args(ListName)}
        self._changes: list[Change] = []
        self.recording = False
        """Off while a journal is replayed, when no client is listening."""

    def items(self, name: ListName) -> dict[str, Any]:
        return self._lists[name]

    def get(self, field: str) -> Any:
        return self._fields.get(field, getattr(self._published, field))

    def set(self, **fields: Any) -> None:
        self._fields.update((key, value) for key, value in fields.items() if value != self.get(key))

    def put(self, name: ListName, item: Item, index: int | None = None) -> None:
        items = self._lists[name]
        if index is None:
            items[item.id] = item
        else:
            items.pop(item.id, None)
            ordered = list(items.items())
            ordered.insert(index, (item.id, item))
            self._lists[name] = dict(ordered)
        if self.recording:
            self._changes.append(PutItem(name, item, index))

    def amend(self, name: ListName, item_id: str, **fields: Any) -> None:
        item = self._lists[name].get(item_id)
        if item is not None and any(getattr(item, key) != value for key, value in fields.items()):
            self.put(name, replace(item, **fields))

    def remove(self, name: ListName, item_id: str) -> None:
        if self._lists[name].pop(item_id, None) is not None and self.recording:
            self._changes.append(RemoveItem(name, item_id))

    def append(self, entry_id: str, text: str) -> None:
        thread = self._lists["thread"]
        thread[entry_id] = replace(thread[entry_id], text=thread[entry_id].text + text)
        last = self._changes[-1] if self._changes else None
        if isinstance(last, AppendText) and last.id == entry_id:
            self._changes[-1] = AppendText(entry_id, last.text + text)
        elif self.recording:
            self._changes.append(AppendText(entry_id, text))

    @property
    def seq(self) -> int:
        return self._published.seq

    @property
    def has_news(self) -> bool:
        return bool(self._changes or self._fields)

    def drain(self) -> list[Change]:
        """The next update. A field shows only its last value, so a status that came and went is never seen."""
        fields = {key: value for key, value in self._fields.items() if value != getattr(self._published, key)}
        changes = self._changes + [SetField(wire_name(key), value) for key, value in fields.items()]
        self._changes, self._fields = [], {}
        if changes:
            self._published = replace(self._published, seq=self.seq + 1, **fields)
        return changes

    def view(self) -> View:
        """Call `drain` first where the view must match its `seq`."""
        lists: dict[str, Any] = {name: tuple(items.values()) for name, items in self._lists.items()}
        return replace(self._published, **self._fields, **lists)
