"""Which session a command means, and reaching it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from midcourse.cli.client import Client
from midcourse.core.errors import Refused
from midcourse.rpc.mirror import Json
from midcourse.session.layout import Home
from midcourse.session.live import LiveSession, live_sessions

COMMAND_LINE = "command line"


def here() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise Refused("The current folder no longer exists. Change to one that does.") from None


def find_live(session_id: str | None) -> LiveSession | None:
    found = [each for each in live_sessions(Home.locate(), here()) if session_id in (None, each.session_id)]
    if len(found) > 1:
        listed = ", ".join(f"{each.session_id} (process {each.pid})" for each in found)
        raise Refused(f"Several sessions are live here: {listed}. Choose one with --session ID.")
    return found[0] if found else None


def require_live(session_id: str | None) -> LiveSession:
    if live := find_live(session_id):
        return live
    if session_id:
        raise Refused(f"Session {session_id} is not live in {here()}. `midcourse sessions` shows which are.")
    resume = " `midcourse run --continue` resumes the newest." * bool(Home.locate().journals(stored_workspace()))
    raise Refused(f"No session is live in {here()}. Start one with `midcourse run`, or with your editor.{resume}")


def join(live: LiveSession, role: str, name: str = COMMAND_LINE) -> Client:
    gone = f"Session {live.session_id} has closed. `midcourse run --session {live.session_id}` resumes it."
    try:
        connection = live.connect()
    except OSError:
        raise Refused(gone) from None
    client = Client(connection.fileno(), connection.fileno(), connection.close, gone)
    client.greet(name, Path(live.workspace).as_uri(), {"token": live.tokens[role]})
    return client.open()


def stored_workspace() -> Path:
    """The nearest folder, from the current one up, that has sessions."""
    home, folder = Home.locate(), here()
    return next((each for each in (folder, *folder.parents) if home.journals(each)), folder)


def find_stored(session_id: str | None) -> tuple[Path, Path]:
    """The workspace and the journal of that session, or of the one that was last worked in."""
    from midcourse.session.stored import find_journal

    home, workspace = Home.locate(), stored_workspace()
    if session_id:
        return workspace, find_journal(home, workspace, session_id)
    if journal := _newest(home.journals(workspace)):
        return workspace, journal
    raise Refused(f"{workspace} has no session yet. Start one with `midcourse run`.")


def current_view(session_id: str | None) -> Json:
    """The live session's or else the stored one's, with `live` to say which."""
    if live := find_live(session_id):
        with join(live, "observer") as client:
            return dict(client.ask("state"), live=True)
    return dict(_stored_view(session_id), live=False)


def _stored_view(session_id: str | None) -> Json:
    """Read with no server, which would hold the session and write to it. Settings belong to a server, so are empty."""
    from midcourse.core.closing import closing_events
    from midcourse.core.events import StepEnded
    from midcourse.rpc.encoding import to_json
    from midcourse.session.stored import replay

    workspace, journal = find_stored(session_id)
    state = replay(journal, workspace)
    cut_off = [StepEnded(step.id, "unknown", "") for step in state.ledger.steps.values() if step.state == "running"]
    for event in (*cut_off, *closing_events(state)):
        state.apply(event)
    return dict(json.loads(to_json(state.board.view())), model="", effort=None, permissions=None)


@contextmanager
def any_session(session_id: str | None, role: str) -> Iterator[Client]:
    """The live session or, with a server started for it, the stored one. That server reads no settings."""
    if live := find_live(session_id):
        with join(live, role) as client:
            yield client
        return
    from midcourse.cli.child import open_session

    workspace, journal = find_stored(session_id)
    with open_session(workspace, {"historyOnly": True}, COMMAND_LINE, journal.parent.name) as client:
        yield client


def _last_written(journal: Path) -> float:
    """Even a reader makes an empty write-ahead log, which says nothing of the session's age."""
    parts = [each.stat() for each in (journal, Path(f"{journal}-wal")) if each.exists()]
    return max((each.st_mtime for each in parts if each.st_size), default=0)


def _newest(journals: list[Path]) -> Path | None:
    """A damaged journal is never passed over, or an older session would be verified or undone in its place."""
    from midcourse.journal.rows import first_bad_row, reading
    from midcourse.session.stored import LAST_USE

    newest, used = None, 0.0
    by_age = sorted(journals, key=_last_written, reverse=True)
    for journal in by_age:
        if _last_written(journal) < used:
            break  # None of the rest can have been used since.
        with suppress(Refused, TypeError), reading(journal) as rows:
            if (last := rows.execute(LAST_USE).fetchone()) and last[0] > used:
                newest, used = journal, last[0]
    for journal in by_age:
        with suppress(Refused):
            if journal != newest and first_bad_row(journal) is None:
                continue
        return journal
    return None
