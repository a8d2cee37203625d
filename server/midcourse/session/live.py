"""The records by which other terminals find a live session. Imports little, like `layout`."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from socket import AF_UNIX
from socket import socket as Socket

from midcourse.session.layout import Home


@dataclass(frozen=True)
class LiveSession:
    """`tokens` maps each role to the token that grants it."""

    session_id: str
    workspace: str
    socket: str
    pid: int
    tokens: dict[str, str]

    def publish(self, home: Home) -> None:
        partial = _record(home, self.session_id).with_suffix(".new")
        with open(partial, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            json.dump(asdict(self), file)
        partial.replace(_record(home, self.session_id))

    def withdraw(self, home: Home) -> None:
        _record(home, self.session_id).unlink(missing_ok=True)

    def connect(self) -> Socket:
        connection = Socket(AF_UNIX)
        try:
            connection.connect(self.socket)
        except OSError:
            connection.close()
            raise
        return connection


def live_sessions(home: Home, folder: Path) -> list[LiveSession]:
    """The answering sessions of the nearest workspace that holds `folder`."""
    found = []
    for path in sorted(home.live.glob("*.json")):
        try:
            record = LiveSession(**json.loads(path.read_bytes()))
            if folder.is_relative_to(record.workspace):
                record.connect().close()
                found.append(record)
        except OSError:
            continue  # Its server has gone.
    nearest = max((record.workspace for record in found), key=len, default=None)
    return [record for record in found if record.workspace == nearest]


def _record(home: Home, session_id: str) -> Path:
    return home.live / f"{session_id}.json"
