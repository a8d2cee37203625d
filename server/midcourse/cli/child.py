"""A server of the command's own."""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from midcourse.cli.client import Client
from midcourse.core.errors import Refused
from midcourse.session.layout import Home

# With -P, no file in the workspace can stand in for one of our modules.
SERVE = (sys.executable, "-P", "-m", "midcourse.cli.main", "serve")
SECONDS_TO_CLOSE = 20
LARGEST_LOG = 1 << 20


def open_session(workspace: Path, overrides: Mapping[str, Any], name: str, session_id: str | None) -> Client:
    """A new session, or the stored one of that id, in a new server."""
    client = start_server(workspace, overrides, name)
    try:
        return client.open(session_id)
    except BaseException:
        client.close()
        raise


def start_server(workspace: Path, overrides: Mapping[str, Any], name: str) -> Client:
    """Closing the client ends the server and its processes, and so does the death of this process."""
    home = Home.locate()
    log = home.state / "server.log"
    try:
        home.create()
        if log.exists() and log.stat().st_size > LARGEST_LOG:
            log.replace(log.with_suffix(".old"))
        with log.open("ab") as errors:
            # In a session of its own, it does not get the terminal's Ctrl+C.
            process = subprocess.Popen(
                SERVE, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, start_new_session=True
            )
    except OSError as error:
        raise Refused(
            f"The server cannot start ({error.strerror}). Check that {home.state} is writable, or set MIDCOURSE_HOME."
        ) from None
    incoming, outgoing = process.stdout, process.stdin
    assert incoming and outgoing

    def release() -> None:
        outgoing.close()
        incoming.close()
        try:
            process.wait(SECONDS_TO_CLOSE)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

    client = Client(incoming.fileno(), outgoing.fileno(), release, f"The server stopped unexpectedly (see {log}).")
    client.greet(name, workspace.as_uri(), overrides)
    return client
