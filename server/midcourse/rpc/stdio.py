"""`midcourse serve`: the server on standard input and output. It answers `initialize` before it loads the agent."""

import importlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
from anyio.abc import TaskGroup
from lsprotocol import types

from midcourse.rpc.connection import Connection
from midcourse.rpc.documents import Documents, path_of
from midcourse.session.layout import Home
from midcourse.session.pipes import editor_pipes, on_stop_signal

if TYPE_CHECKING:
    from midcourse.rpc.peer import Peer
    from midcourse.session.host import Host


def serve(flags: Mapping[str, Any]) -> int:
    """`flags` are settings by their camelCase keys. Returns the exit status that LSP asks for."""
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # It logs tracebacks and whole messages for a client's slips.
    return anyio.run(_serve, flags)


class Owner:
    """The client that started the server."""

    def __init__(self, connection: Connection, flags: Mapping[str, Any], tasks: TaskGroup) -> None:
        self._connection, self._flags, self._tasks = connection, flags, tasks
        self._documents = Documents(connection)
        self._loaded = anyio.Event()
        self._peer: Peer | None = None
        self._host: Host | None = None
        self._roots: list[Path] = []
        connection.admit = self._admit

        @connection.lsp.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)
        def folders_changed(params: types.DidChangeWorkspaceFoldersParams) -> None:
            """For sessions opened from now on. The first folder is where they are stored, so it stays."""
            removed = [path_of(folder.uri) for folder in params.event.removed]
            added = [path for folder in params.event.added if (path := path_of(folder.uri))]
            self._roots[1:] = [each for each in self._roots[1:] if each not in removed] + added
            if self._host:
                self._host.other_roots = self._roots[1:]

    async def handle(self, method: str, params: Any) -> object:
        if not self._loaded.is_set():
            await self._loaded.wait()
        assert self._peer
        return await self._peer.handle(method, params)

    async def leave(self) -> None:
        if self._host:
            await self._host.close()

    def _admit(self, params: Mapping[str, Any]) -> None:
        self._roots = _roots(params)
        self._tasks.start_soon(self._load)

    async def _load(self) -> None:
        await anyio.to_thread.run_sync(importlib.import_module, "midcourse.rpc.attaching")
        from midcourse.rpc.attaching import accepting_clients
        from midcourse.rpc.peer import Peer
        from midcourse.session.host import Host

        params = self._connection.initialization or {}
        options = params.get("initializationOptions")
        given = {key: value for key, value in options.items() if value is not None} if isinstance(options, dict) else {}
        workspace, *others = self._roots
        host = self._host = Host(
            Home.locate(), workspace, {**given, **self._flags}, self._tasks, self._documents, others
        )
        host.around = lambda session: accepting_clients(host, session)
        self._documents.on_edit = host.file_edited
        self._peer = Peer(self._connection, host)
        self._loaded.set()


async def _serve(flags: Mapping[str, Any]) -> int:
    async with editor_pipes("serve") as (reader, writer), anyio.create_task_group() as tasks:
        connection = Connection(reader, writer)
        on_stop_signal(connection.close)
        owner = Owner(connection, flags, tasks)
        await connection.serve(tasks, owner.handle)
        with anyio.move_on_after(5):
            await connection.answered()
        await owner.leave()
        tasks.cancel_scope.cancel()
    return 0 if connection.shut_down else 1


def _roots(params: Mapping[str, Any]) -> list[Path]:
    uris = [folder["uri"] for folder in params.get("workspaceFolders") or ()] or [params.get("rootUri") or ""]
    roots = [path for path in map(path_of, uris) if path]
    return roots or [Path(params.get("rootPath") or ".").resolve()]
