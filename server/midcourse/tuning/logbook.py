"""Finished trials on disk, and the budget for new ones. A command that is run again goes on where it stopped."""

import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import anyio
from pydantic import TypeAdapter

from midcourse import __version__
from midcourse.core.errors import Refused
from midcourse.tuning.rig import Trial

_TRIAL = TypeAdapter(Trial)


class OutOfBudget(Exception):
    pass


@dataclass(frozen=True)
class Budget:
    """For one command. No trial starts once a limit is reached, but those under way finish."""

    trials: int | None = None
    minutes: float | None = None
    tokens: int | None = None
    dollars: float | None = None


@dataclass(frozen=True)
class Order:
    """A trial to run. `key` is all that tells it from another."""

    key: object
    label: str
    run: Callable[[], Awaitable[Trial]]


class Logbook:
    def __init__(
        self, path: Path, identity: Mapping[str, Any], budget: Budget, *, jobs: int = 1, fresh: bool = False
    ) -> None:
        self.on_start: Callable[[str], None] = lambda label: None
        self.on_result: Callable[[str, Trial, bool], None] = lambda label, trial, is_new: None
        self.new: list[Trial] = []
        self.reused = 0
        self._path, self._budget, self._jobs = path, budget, jobs
        self._scope = _digest([__version__, identity])
        self._began, self._started = time.monotonic(), 0
        self._trials: dict[str, Trial] = {}
        self._texts: dict[str, str] = {}
        self._reported: set[str] = set()
        self._write({"fresh": fresh})
        self._read()

    def known(self, order: Order) -> Trial | None:
        return self._trials.get(_digest(order.key))

    async def run(self, orders: Sequence[Order]) -> list[Trial]:
        """In order, several at a time. Raises OutOfBudget if any is left undone."""
        waiting = iter(orders)

        async def work() -> None:
            for order in waiting:
                await self._run_one(order)

        async with anyio.create_task_group() as workers:
            for _ in range(self._jobs):
                workers.start_soon(work)
        trials = [trial for order in orders if (trial := self.known(order))]
        if len(trials) < len(orders):
            raise OutOfBudget(self._spent())
        return trials

    async def text(self, key: object, write: Callable[[], Awaitable[str]]) -> str:
        """A model's answer that is asked for once, so that a resumed search has the same candidates."""
        name = _digest(key)
        if name not in self._texts:
            if spent := self._spent():
                raise OutOfBudget(spent)
            self._texts[name] = await write()
            self._write({"key": name, "text": self._texts[name]})
        return self._texts[name]

    async def _run_one(self, order: Order) -> None:
        name = _digest(order.key)
        is_new = name not in self._trials
        if is_new:
            if self._spent():
                return
            self._started += 1
            self.on_start(order.label)
            trial = self._trials[name] = await order.run()
            self.new.append(trial)
            self._write({"key": name, "label": order.label, "trial": asdict(trial)})
        if name not in self._reported:
            self._reported.add(name)
            self.reused += not is_new
            self.on_result(order.label, self._trials[name], is_new)

    def _spent(self) -> str | None:
        """The limit that has been reached."""
        used = {
            "trials": self._started,
            "minutes": (time.monotonic() - self._began) / 60,
            "tokens": sum(each.input_tokens + each.output_tokens for each in self.new),
            "dollars": sum(each.cost for each in self.new),
        }
        for unit, limit in vars(self._budget).items():
            if limit is not None and used[unit] >= limit:
                return f"{limit:,.15g} {unit.removesuffix('s') if limit == 1 else unit}"
        return None

    def _read(self) -> None:
        with self._path.open("rb") as file:
            for line in file:
                # A line that a crash cut short costs only its own trial.
                with suppress(ValueError, LookupError, TypeError):
                    entry = json.loads(line)
                    if entry["scope"] != self._scope:
                        continue
                    if entry.get("fresh"):
                        self._trials, self._texts = {}, {}
                    elif "trial" in entry:
                        self._trials[entry["key"]] = _TRIAL.validate_python(entry["trial"])
                    elif "text" in entry:
                        self._texts[entry["key"]] = str(entry["text"])

    def _write(self, entry: dict[str, Any]) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path.open("a", encoding="utf-8") as file:
                file.write("\n" * ("fresh" in entry) + json.dumps({"scope": self._scope} | entry) + "\n")
        except OSError as error:
            raise Refused(f"{self._path} cannot be written ({error.strerror}). Mend that, then try again.") from None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
