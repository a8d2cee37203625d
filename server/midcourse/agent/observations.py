"""What the model should know before its next request, though no call of its own will tell it."""

import os
from contextlib import suppress
from pathlib import Path

from midcourse.agent.worker import Worker
from midcourse.core import wording
from midcourse.core.agent_state import UNKNOWN_CONTENT
from midcourse.core.errors import Refused
from midcourse.core.events import Event, Noticed, Saw
from midcourse.tools.instructions import Instructions, instructions_for
from midcourse.tools.seen import digest_of
from midcourse.workspace.files import Files, digest

GONE = "~gone"


class Observer:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._stamps: dict[str, tuple[str, object]] = {}
        """For each file the model has seen, the digest it knows and how the file looked when that was last checked."""
        self._reminded_at = 0

    def catch_up(self) -> None:
        worker, agent = self._worker, self._worker.agent
        digests, edited = self._changed_files()
        notices = [worker.services.diagnostics.news() if worker.parent is None else "", self._reminder()]
        if edited:
            notices.append(f"The user changed {wording.paths(edited)} since you last looked. Keep their changes.")
        events: list[Event] = [Noticed(agent.id, text) for text in notices if text]
        if digests:
            events.append(Saw(agent.id, digests))
        if events:
            worker.recorder.note(*events)

    def _changed_files(self) -> tuple[dict[str, str], list[str]]:
        files, digests, edited = self._worker.place.files, {}, []
        for name, known in self._worker.agent.seen.items():
            stamp = _stamp(files, name)
            if self._stamps.get(name) == (known, stamp):
                continue
            with suppress(Refused):
                loaded = files.load(files.root / name)
                now = f"~{digest(loaded.data)}" if loaded else GONE
                if now[1:] != digest_of(known):
                    edited += [name] if known != UNKNOWN_CONTENT else []
                    known = digests[name] = now
            self._stamps[name] = (known, stamp)
        return digests, edited

    def _reminder(self) -> str:
        worker, every = self._worker, self._worker.services.policy.repeat_directives_every
        if not every or len(worker.agent.steps) < self._reminded_at + every:
            return ""
        self._reminded_at = len(worker.agent.steps)
        return wording.directives_reminder(worker.state, worker.agent)


def mention_instructions(worker: Worker, path: Path) -> None:
    """Pass on the instruction files of the folders that the agent has just entered."""
    pass_on(worker, instructions_for(worker.place.files, path, worker.agent.instructed))


def pass_on(worker: Worker, found: list[Instructions]) -> None:
    for each in found:
        if worker.agent.instructed.get(each.name) != each.text:
            worker.agent.instructed[each.name] = each.text
            text = f"The project's instructions in {wording.paths([each.name])}:\n{each.text}"
            worker.recorder.note(Noticed(worker.agent.id, worker.services.masked(text)))


def _stamp(files: Files, name: str) -> object:
    path = files.root / name
    if buffer := files.buffers.unsaved(path):
        return buffer.version
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size, status.st_ino
