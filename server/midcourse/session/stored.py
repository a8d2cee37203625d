"""Sessions on disk: listing them, reading one back, and exporting it."""

import gc
import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from midcourse.core.errors import Refused
from midcourse.core.limits import headline
from midcourse.core.results import SessionSummary
from midcourse.core.view import MAIN, Entry, Step, View
from midcourse.journal.rows import reading
from midcourse.session.layout import Home
from midcourse.session.live import live_sessions

if TYPE_CHECKING:
    from midcourse.core.state import SessionState

_FIRST_MESSAGE = "SELECT data FROM events WHERE kind IN ('RunStarted', 'Queued') ORDER BY seq LIMIT 1"
LAST_USE = """
SELECT at FROM events WHERE kind IN ('RunStarted', 'Queued', 'Steered', 'Replied', 'Undone', 'Redone')
ORDER BY seq DESC LIMIT 1
"""
"""Opening a session only to look at it does not make it the newest."""
_EMPTY_JOURNAL_BYTES = 16_384
_WEEK = 7 * 24 * 3600


def find_journal(home: Home, workspace: Path, session_id: str) -> Path:
    if re.fullmatch(r"[0-9a-f]{1,64}", session_id) and (path := home.journal(workspace, session_id)).exists():
        return path
    raise Refused(f"{workspace} has no session {session_id!r}. `midcourse sessions` lists those that it has.")


def summaries(home: Home, workspace: Path) -> list[SessionSummary]:
    """Newest first, without those in which nothing was ever said."""
    live, found = {each.session_id for each in live_sessions(home, workspace)}, []
    for path in home.journals(workspace):
        name = path.parent.name
        try:
            with reading(path) as journal:
                first, last = journal.execute(_FIRST_MESSAGE).fetchone(), journal.execute(LAST_USE).fetchone()
            if first:
                found.append(
                    SessionSummary(name, headline(json.loads(first[0])["message"]["text"]), last[0], name in live)
                )
        except (Refused, ValueError, LookupError, TypeError):
            found.append(SessionSummary(name, "(cannot be read)", 0, name in live))
    return sorted(found, key=lambda each: each.updated, reverse=True)


def long_unused(home: Home, workspace: Path) -> list[str]:
    """Sessions that an editor opened over a week ago, and in which nothing was ever said."""
    found = []
    for path in home.journals(workspace):
        with suppress(Refused, OSError):
            status = path.stat()
            if status.st_size <= _EMPTY_JOURNAL_BYTES and status.st_mtime < time.time() - _WEEK:
                with reading(path) as journal:
                    found += [] if journal.execute(_FIRST_MESSAGE).fetchone() else [path.parent.name]
    return found


def replay(path: Path, workspace: Path) -> "SessionState":
    # The events are slow to import, and listing sessions needs none.
    from midcourse.core.state import SessionState
    from midcourse.journal.journal import read_events

    state = SessionState(path.parent.name, str(workspace))
    gc.disable()  # Everything made here stays, so collecting along the way would only take time.
    try:
        for _, event in read_events(path):
            state.apply(event)
    finally:
        gc.enable()
    return state


def as_markdown(view: View) -> str:
    steps = {step.id: step for step in view.steps}
    parts = [f"# Midcourse session {view.session_id}", *(_entry(entry, steps) for entry in view.thread)]
    if view.queue:
        parts += ["## Still queued", *(fenced(item.text) for item in view.queue)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _entry(entry: Entry, steps: dict[str, Step]) -> str:
    agent = "" if entry.agent_id == MAIN else f" (agent {entry.agent_id})"
    attached = [fenced("\n".join(["Attached:", *entry.attachments]))] if entry.attachments else []
    match entry.kind:
        case "task":
            return "\n\n".join(["## Task", fenced(entry.text), *attached])
        case "steer":
            understood = ["Understood as:", fenced(entry.read_back)] if entry.read_back else []
            return "\n\n".join([f"### Steer{agent}, {entry.state}", fenced(entry.text), *attached, *understood])
        case "reply":
            return f"**Midcourse{agent}:**\n\n" + "\n".join(
                f"> {line}" for line in _without_html(entry.text).splitlines()
            )
        case "step":
            step = steps[entry.id]
            body = "\n".join(filter(None, [step.title, step.diff, step.output]))
            return f"**Step {step.id}{agent}: {'undone' if step.undone else step.state}**\n\n{fenced(body)}"
        case "thinking":
            return ""
    return f"**{entry.kind.capitalize()}{agent}**\n\n{fenced(entry.text)}"


def _without_html(markdown: str) -> str:
    """A viewer must not run or fetch what a model wrote. Code is left as it is."""
    return re.sub(
        r"(?P<code>(?P<ticks>`+)(?!`).*?(?<!`)(?P=ticks)(?!`))|<|!(?=\[)",
        lambda found: found["code"] or ("&lt;" if found[0] == "<" else "&#33;"),
        markdown,
        flags=re.DOTALL,
    )


def fenced(text: str) -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}\n{text.rstrip()}\n{fence}"
