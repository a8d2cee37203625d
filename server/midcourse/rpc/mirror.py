"""A client's copy of the view, as plain JSON. Imports nothing heavy."""

from typing import Any

Json = dict[str, Any]


class Mirror:
    """`fields` has the view's single values, and `lists` each of its lists by id, in order."""

    def __init__(self, view: Json) -> None:
        names = [key for key, value in view.items() if isinstance(value, list) and key != "untrusted"]
        self.fields = {key: value for key, value in view.items() if key not in names}
        self.lists: dict[str, dict[str, Json]] = {name: {item["id"]: item for item in view[name]} for name in names}

    def __getitem__(self, key: str) -> Any:
        return list(self.lists[key].values()) if key in self.lists else self.fields[key]

    def apply(self, update: Json) -> bool:
        """False if updates were missed, so that the whole view must be asked for again."""
        if update["seq"] <= self.fields["seq"]:
            return True
        if update["seq"] > self.fields["seq"] + 1 or not update["changes"]:
            return False
        for change in update["changes"]:
            match change["op"]:
                case "set":
                    self.fields[change["field"]] = change["value"]
                case "put":
                    self._put(change["list"], change["item"], change["index"])
                case "remove":
                    self.lists[change["list"]].pop(change["id"], None)
                case "append":
                    entry = self.lists["thread"][change["id"]]
                    self.lists["thread"][change["id"]] = entry | {"text": entry["text"] + change["text"]}
        self.fields["seq"] = update["seq"]
        return True

    def _put(self, name: str, item: Json, index: int | None) -> None:
        if index is None:
            self.lists[name][item["id"]] = item
            return
        others = [each for each in self.lists[name].items() if each[0] != item["id"]]
        others.insert(index, (item["id"], item))
        self.lists[name] = dict(others)
