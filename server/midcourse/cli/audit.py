"""`midcourse audit`. It reads the journal itself, so it needs no server and works on a damaged session."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from midcourse.cli.lines import Line, echo, echo_json, one_line
from midcourse.cli.locate import find_live, find_stored
from midcourse.cli.options import json_option, session_option
from midcourse.core.errors import Refused
from midcourse.journal.rows import first_bad_row, read_rows
from midcourse.session.layout import Home

if TYPE_CHECKING:
    from midcourse.session.audit import AuditEntry


@click.command("audit")
@click.option("--verify", is_flag=True, help="Check the hash chain instead, and name the first bad entry.")
@json_option
@session_option
def command(verify: bool, as_json: bool, session: str | None) -> None:
    """Show who steered, approved, was refused or undid what, and when."""
    live = find_live(session)
    journal = Home.locate().journal(Path(live.workspace), live.session_id) if live else find_stored(session)[1]
    bad, name = first_bad_row(journal), journal.parent.name
    if not verify:
        entries = _entries_before(journal, bad)
        if as_json:
            echo_json([asdict(entry) for entry in entries])
        else:
            echo(map(_line, entries))
    elif as_json:
        echo_json({"sessionId": name, "intact": bad is None, "firstBadEntry": bad})
    elif bad is None:
        echo(f"Session {name}: the hash chain of all {sum(1 for _ in read_rows(journal))} entries is intact.")
    if bad is not None:
        raise Refused(
            f"Session {name}: entry {bad} was changed, inserted or removed since it was written. "
            "Rely only on the entries before it."
        )


def _entries_before(journal: Path, bad: int | None) -> Iterator["AuditEntry"]:
    from midcourse.session.audit import audit_log  # Slow to import, and --verify decodes no event.

    try:
        for entry in audit_log(journal):
            if bad is not None and entry.seq >= bad:
                return
            yield entry
    except (Refused, LookupError, TypeError):
        if bad is None:
            raise


def _line(entry: "AuditEntry") -> Line:
    when = datetime.fromtimestamp(entry.at).isoformat(" ", "seconds")
    text = one_line(f"{entry.actor}: {entry.action} {entry.detail}")
    return Line(text, "bad" if entry.action in ("refused", "deny") else "plain", f"{entry.seq:>5}  {when}  ", "dim")
