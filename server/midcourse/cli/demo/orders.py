"""The demo's folder: order files, the commands that change them, and a check of what is on disk."""

import json
from pathlib import Path
from typing import NamedTuple

ORDERS = 41
CANCELLED = (2, 5, 11, 18, 26, 33, 40)

_EXPRESS = """\
new=$(sed s/standard/express/ "$1")
echo "$new" > "$1"
echo "$1 ($(grep -o -e open -e cancelled "$1")): standard -> express"
"""
UPGRADE_ALL = "for f in orders/*.json; do sh express.sh $f; sleep 0.6; done"
UPGRADE_OPEN = "for f in $(grep -L cancelled orders/*.json); do sh express.sh $f; done"


class Tally(NamedTuple):
    open_upgraded: int
    cancelled_untouched: int

    @property
    def is_right(self) -> bool:
        return self == (ORDERS - len(CANCELLED), len(CANCELLED))

    def __str__(self) -> str:
        return (
            f"Checked on disk: {self.open_upgraded} of {ORDERS - len(CANCELLED)} open orders ship express, and "
            f"{self.cancelled_untouched} of {len(CANCELLED)} cancelled orders are untouched."
        )


def create(folder: Path) -> None:
    (folder / "orders").mkdir(parents=True)
    (folder / "express.sh").write_text(_EXPRESS)
    for number in range(1, ORDERS + 1):
        _path(folder, number).write_text(_order(number, "standard"))


def tally(folder: Path) -> Tally:
    def holds(number: int, shipping: str) -> bool:
        path = _path(folder, number)
        return path.is_file() and path.read_bytes() == _order(number, shipping).encode()

    upgraded = sum(holds(number, "express") for number in range(1, ORDERS + 1) if number not in CANCELLED)
    return Tally(upgraded, sum(holds(number, "standard") for number in CANCELLED))


def _path(folder: Path, number: int) -> Path:
    return folder / "orders" / f"{number:02}.json"


def _order(number: int, shipping: str) -> str:
    order = {"id": number, "status": "cancelled" if number in CANCELLED else "open", "shipping": shipping}
    return json.dumps(order, indent=2) + "\n"
