"""The editor's unsaved buffers, followed through LSP's document sync and changed through `workspace/applyEdit`."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from midcourse.core.errors import Refused
from midcourse.rpc.connection import Connection
from midcourse.rpc.text_edits import edits_between
from midcourse.workspace.buffers import Buffer
from midcourse.workspace.text import decode

PATIENCE = 10
"""Seconds that an editor has to answer."""


def path_of(uri: str) -> Path | None:
    name = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(name).resolve() if name and "\0" not in name else None


class Documents:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._unsaved: dict[Path, Buffer] = {}
        self._uris: dict[Path, str] = {}
        self.on_edit: Callable[[Path, bool], None] = lambda path, saved: None
        feature = connection.lsp.feature

        @feature(types.TEXT_DOCUMENT_DID_OPEN)
        def opened(params: types.DidOpenTextDocumentParams) -> None:
            self._follow(params.text_document.uri, Buffer(params.text_document.text, params.text_document.version))

        @feature(types.TEXT_DOCUMENT_DID_CHANGE)
        def changed(params: types.DidChangeTextDocumentParams) -> None:
            for change in params.content_changes[-1:]:
                self._follow(params.text_document.uri, Buffer(change.text, params.text_document.version))

        @feature(types.TEXT_DOCUMENT_DID_SAVE)
        def saved(params: types.DidSaveTextDocumentParams) -> None:
            if path := path_of(params.text_document.uri):
                self._unsaved.pop(path, None)
                self.on_edit(path, True)

        @feature(types.TEXT_DOCUMENT_DID_CLOSE)
        def closed(params: types.DidCloseTextDocumentParams) -> None:
            if path := path_of(params.text_document.uri):
                self._unsaved.pop(path, None)
                self._uris.pop(path, None)

    def unsaved(self, path: Path) -> Buffer | None:
        return self._unsaved.get(path)

    def unsaved_paths(self) -> list[Path]:
        return list(self._unsaved)

    async def replace(self, path: Path, buffer: Buffer, text: str) -> bool:
        if self._unsaved.get(path) != buffer:
            raise Refused(f"The user has just typed in {path.name}, so nothing was changed. Read it again.")
        document = types.OptionalVersionedTextDocumentIdentifier(uri=self._uris[path], version=buffer.version)
        edit = types.TextDocumentEdit(text_document=document, edits=edits_between(buffer.text, text))
        params = types.ApplyWorkspaceEditParams(types.WorkspaceEdit(document_changes=[edit]), label="Midcourse")
        answer = await self._ask(types.WORKSPACE_APPLY_EDIT, params)
        if not getattr(answer, "applied", False):
            raise Refused(f"The editor did not apply the change to {path.name}; the user may be typing. Read it again.")
        can_save = self._connection.supports("experimental", "midcourseSave")
        saved = can_save and getattr(await self._ask("midcourse/save", {"uri": document.uri}), "saved", False)
        # Either way the disk is about to hold this text, and a later change by the user makes it unsaved again.
        if (now := self._unsaved.get(path)) and (now == buffer or _same_lines(now.text, text)):
            del self._unsaved[path]
        return bool(saved)

    async def check_saved(self, path: Path) -> None:
        """Document sync shows every change."""

    async def _ask(self, method: str, params: object) -> Any:
        with anyio.move_on_after(PATIENCE):
            try:
                return await asyncio.wrap_future(self._connection.lsp.protocol.send_request(method, params))
            except JsonRpcException:
                return None

    def _follow(self, uri: str, buffer: Buffer) -> None:
        """A buffer that matches the disk, as after a reload, leaves the disk as the truth."""
        if (path := path_of(uri)) is None:
            return
        self._uris[path] = uri
        try:
            on_disk = decode(path.read_bytes()).text if path.is_file() else ""
        except OSError:
            on_disk = ""
        if _same_lines(buffer.text, on_disk):
            self._unsaved.pop(path, None)
        else:
            self._unsaved[path] = buffer
            self.on_edit(path, False)


def _same_lines(one: str, other: str) -> bool:
    """Editors even out line ends on loading, and some add a last one."""
    return one == other or one.replace("\r\n", "\n").removesuffix("\n") == other.replace("\r\n", "\n").removesuffix(
        "\n"
    )
