"""The private socket through which other terminals reach a live session."""

import asyncio
import os
import secrets
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

import anyio

from midcourse.core.errors import Refused
from midcourse.core.events import Audited
from midcourse.core.roles import ROLES, Role
from midcourse.rpc.connection import Connection
from midcourse.rpc.peer import Peer, client_name
from midcourse.session.actors import actor_name
from midcourse.session.host import Host
from midcourse.session.live import LiveSession
from midcourse.session.session import Session

MOST_CLIENTS = 64
LONGEST_SOCKET_PATH = 100


@asynccontextmanager
async def accepting_clients(host: Host, session: Session) -> AsyncIterator[None]:
    tokens: dict[Role, str] = {role: secrets.token_urlsafe(24) for role in ROLES}
    writers: set[asyncio.StreamWriter] = set()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            await _serve_client(Connection(reader, writer), host, session, tokens)
        finally:
            writers.discard(writer)
            writer.close()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(writers) < MOST_CLIENTS:
            writers.add(writer)
            clients.start_soon(serve, reader, writer)
        else:
            writer.close()

    with _socket_path(host, session) as path:
        record = LiveSession(
            session.id, str(host.workspace), str(path), os.getpid(), {str(k): v for k, v in tokens.items()}
        )
        async with anyio.create_task_group() as clients:
            listener = await asyncio.start_unix_server(accept, path)
            try:
                path.chmod(0o600)
                record.publish(host.home)
                yield
            finally:
                listener.close()
                record.withdraw(host.home)
                session.publisher.flush()
                clients.cancel_scope.cancel()


@contextmanager
def _socket_path(host: Host, session: Session) -> Iterator[Path]:
    host.home.live.mkdir(mode=0o700, exist_ok=True)
    path = host.home.live / f"{session.id}.sock"
    if len(os.fsencode(path)) > LONGEST_SOCKET_PATH:
        with tempfile.TemporaryDirectory(prefix="midcourse-", dir="/tmp") as folder:
            yield Path(folder, path.name)
        return
    try:
        yield path
    finally:
        with suppress(OSError):
            path.unlink()


async def _serve_client(connection: Connection, host: Host, session: Session, tokens: dict[Role, str]) -> None:
    granted: list[Role] = []
    peer: Peer | None = None

    def admit(params: dict[str, Any]) -> None:
        options = params.get("initializationOptions")
        given = str(options.get("token") if isinstance(options, dict) else "").encode(errors="replace")
        granted.extend(role for role, token in tokens.items() if secrets.compare_digest(given, token.encode()))
        if not granted:
            session.recorder.note(
                Audited("attached with a wrong token", refused=True), actor=actor_name(client_name(params), "none")
            )
            raise Refused("That token is not this session's. Ask its owner for one.")

    async def handle(method: str, params: Any) -> object:
        nonlocal peer
        peer = peer or Peer(connection, host, granted[0], session)
        return await peer.handle(method, params)

    connection.admit = admit
    try:
        await connection.serve(host.tasks, handle)
        await connection.answered()
    finally:
        if peer:
            peer.leave()
