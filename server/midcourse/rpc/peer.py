"""One client as the sessions know it: who it is, what it may do and what it follows."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pygls.exceptions import JsonRpcException

from midcourse.agent.diagnostics import Problem
from midcourse.core.errors import Refused
from midcourse.core.events import Audited
from midcourse.core.roles import Role, includes
from midcourse.core.view import Change, SetField
from midcourse.rpc import wire
from midcourse.rpc.connection import INVALID_PARAMS, PREFIX, UNKNOWN_METHOD, Connection
from midcourse.rpc.documents import path_of
from midcourse.rpc.progress import Progress
from midcourse.rpc.requests import perform, perform_on_host
from midcourse.session.actors import actor_name
from midcourse.session.host import Host
from midcourse.session.publisher import Follower
from midcourse.session.session import Session

BURST, PER_SECOND = 200, 50
NEVER_LIMITED = ("pause", "interrupt")


def client_name(initialization: dict[str, Any]) -> object:
    return (initialization.get("clientInfo") or {}).get("name")


class Peer:
    """An attached peer has `only`, the one session that its token is for."""

    def __init__(self, connection: Connection, host: Host, role: Role = "owner", only: Session | None = None) -> None:
        self._connection, self._host, self._role, self._only = connection, host, role, only
        self._actor = actor_name(client_name(connection.initialization or {}), role)
        self._followed: dict[Session, Follower] = {}
        self._behind: set[Session] = set()
        self._progress: dict[Session, Progress] = {}
        self._allowance, self._allowed_at = float(BURST), time.monotonic()

    async def handle(self, method: str, given: Any) -> object:
        name = method.removeprefix(PREFIX)
        if method == "shutdown":
            if self._only is None:
                await self._host.close()
            return None
        if name == "diagnostics":
            self._take_diagnostics(_checked(wire.DiagnosticsParams, method, given))
            return None
        if name not in wire.REQUESTS:
            raise JsonRpcException(f"There is no method {method!r:.100}. protocol.md lists them.", UNKNOWN_METHOD)
        params = _checked(wire.REQUESTS[name].params, method, given)
        self._authorise(name, params)
        if isinstance(params, wire.OpenParams):
            session = self._only or await self._host.open(params.session_id, self._actor)
            self._follow(session)
            return wire.Opened(session.id, self._role)
        if name.startswith("session") or not isinstance(params, wire.SessionParams):
            return await perform_on_host(self._host, name, params)
        session = self._host.get(params.session_id)
        try:
            return await perform(session, name, params, self._actor, self) or wire.Done()
        finally:
            session.publisher.flush()

    def leave(self) -> None:
        for session, follower in self._followed.items():
            session.publisher.followers.remove(follower)
        self._followed.clear()
        for session in list(self._host.sessions.values()):
            session.messages.release_holds(self)

    def _authorise(self, name: str, params: wire.Wire) -> None:
        if self._only is None:
            return
        needed = "owner" if getattr(params, "force", False) else wire.REQUESTS[name].role
        if needed != "observer" and (name not in NEVER_LIMITED or not includes(self._role, needed)):
            self._spend_allowance()
        if getattr(params, "session_id", None) not in (None, self._only.id):
            raise Refused(f"This token is for session {self._only.id} alone. Attach to the other session instead.")
        # The server would read the file with the owner's rights.
        paths = [each.path for each in getattr(params, "attachments", ()) if each.path and each.text is None]
        files = self._only.services.workspace.files
        if any(not files.contains(files.resolve(path)) for path in paths):
            name, needed = f"{name} with a file from outside the workspace", "owner"
        if not includes(self._role, needed):
            self._only.recorder.note(Audited(f"{name} needs the role {needed}", refused=True), actor=self._actor)
            raise Refused(f"{name} needs the role {needed}, and you are attached as {self._role}. Ask the owner.")

    def _spend_allowance(self) -> None:
        now = time.monotonic()
        self._allowance, self._allowed_at = min(BURST, self._allowance + (now - self._allowed_at) * PER_SECOND), now
        if self._allowance < 1:
            raise Refused(
                f"Too many requests: the limit is {PER_SECOND} a second. This one was not accepted; send it again."
            )
        self._allowance -= 1

    def _take_diagnostics(self, params: wire.DiagnosticsParams) -> None:
        if self._only is None and (path := path_of(params.uri)):
            for session in self._host.sessions.values():
                problems = [Problem(each.line, each.message) for each in params.errors]
                session.services.diagnostics.update(session.services.workspace.files.name(path), problems)

    def _follow(self, session: Session) -> None:
        def send(seq: int, changes: Sequence[Change]) -> None:
            if session in self._behind:
                return
            if self._connection.is_behind:
                self._behind.add(session)
                self._host.tasks.start_soon(self._catch_up, session)
                return
            self._connection.notify(f"{PREFIX}update", wire.Update(session.id, seq, tuple(changes)))
            if any(isinstance(each, SetField) and each.field in ("status", "activity") for each in changes):
                self._show_progress(session)

        if session not in self._followed:
            self._followed[session] = send
            session.publisher.followers.append(send)

    async def _catch_up(self, session: Session) -> None:
        with suppress(ConnectionError):
            await self._connection.catch_up()
            self._connection.notify(f"{PREFIX}update", wire.Update(session.id, session.state.board.seq, ()))
            self._behind.discard(session)

    def _show_progress(self, session: Session) -> None:
        if not self._connection.supports("window", "workDoneProgress"):
            return
        board = session.state.board
        message = "Paused" if board.get("status") == "paused" else board.get("activity") or "Working"
        if board.get("status") == "idle":
            if session in self._progress:
                self._progress.pop(session).end()
        elif session in self._progress:
            self._progress[session].report(message)
        else:
            self._progress[session] = Progress(self._connection, f"midcourse-{session.id}-{board.seq}", message)


def _checked(model: type[wire.Wire], method: str, given: Any) -> Any:
    try:
        return model.model_validate(given or {})  # An empty Lua table comes as [].
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, each['loc'])) or 'params'!s:.80}: {each['msg'].removeprefix('Value error, ')}"
            for each in error.errors(include_input=False)[:5]
        ]
        raise JsonRpcException(f"Wrong params for {method}. {'; '.join(problems)}.", INVALID_PARAMS) from None
