"""The protocol's requests, each turned into calls on a session."""

import asyncio
import functools
import json
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import anyio
from acp import PROTOCOL_VERSION, AgentSideConnection, RequestError, schema
from anyio.abc import TaskGroup, TaskStatus

from midcourse import __version__
from midcourse.acp import options, slash
from midcourse.acp.buffers import EditorBuffers
from midcourse.acp.chat import Chat
from midcourse.acp.markup import fenced, quoted
from midcourse.acp.prompts import Block
from midcourse.core.errors import Refused
from midcourse.core.limits import sendable
from midcourse.journal.rows import read_rows
from midcourse.session import stored
from midcourse.session.actors import actor_name
from midcourse.session.host import Host
from midcourse.session.layout import Home
from midcourse.session.session import Session
from midcourse.workspace.buffers import NoBuffers

REFUSED = -32603
"""The code under which editors show an error's message."""
NOT_FOUND = -32002

Params = ParamSpec("Params")
Result = TypeVar("Result")


Attaching = Callable[[Host, Session], AbstractAsyncContextManager[object]]
"""Lets terminals reach a session while it lasts. Another edge provides it."""


def _request(
    method: Callable[Concatenate["Agent", Params], Awaitable[Result]],
) -> Callable[Concatenate["Agent", Params], Coroutine[Any, Any, Result]]:
    """The library cancels a handler when the editor asks or leaves, which must not cut an undo in half."""

    @functools.wraps(method)
    async def handler(agent: "Agent", /, *args: Params.args, **kwargs: Params.kwargs) -> Result:
        outcome: asyncio.Future[Result] = asyncio.get_running_loop().create_future()

        async def carry_out() -> None:
            try:
                result = await method(agent, *args, **kwargs)
            except Exception as error:
                if not outcome.cancelled():
                    told = RequestError(REFUSED, sendable(str(error))) if isinstance(error, Refused) else error
                    outcome.set_exception(told)
            else:
                if not outcome.cancelled():
                    outcome.set_result(result)

        agent.tasks.start_soon(carry_out)
        return await outcome

    return handler


class Agent:
    """The library finds the handlers by their names. `flags` are settings by their camelCase keys."""

    def __init__(self, home: Home, flags: Mapping[str, Any], attaching: Attaching, tasks: TaskGroup) -> None:
        self.tasks = tasks
        self._home, self._flags, self._attaching = home, flags, attaching
        self._actor = actor_name(None, "owner")
        self._chats: dict[str, Chat] = {}
        self._leaving = self._shows_buffers = False

    def on_connect(self, connection: AgentSideConnection) -> None:
        self._connection = connection

    def on_sent(self, message: Mapping[str, Any]) -> None:
        result = message.get("result")
        if isinstance(result, dict) and (chat := self._chats.get(result.get("sessionId", ""))):
            chat.known.set()

    async def leave(self) -> None:
        self._leaving = True
        async with anyio.create_task_group() as closing:
            for chat in self._chats.values():
                closing.start_soon(chat.session.close)

    async def initialize(
        self, /, client_info: schema.Implementation | None, client_capabilities: Any, **_: Any
    ) -> schema.InitializeResponse:
        self._shows_buffers = bool(
            client_capabilities and client_capabilities.fs and client_capabilities.fs.read_text_file
        )
        self._actor = actor_name(client_info and client_info.name, "owner")
        capabilities = {
            "loadSession": True,
            "promptCapabilities": {"image": True, "embeddedContext": True},
            "mcpCapabilities": {"http": True, "sse": True},
            "sessionCapabilities": {
                name: {} for name in ("list", "resume", "close", "delete", "additionalDirectories")
            },
        }
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities.model_validate(capabilities),
            agent_info=schema.Implementation(name="midcourse", title="Midcourse", version=__version__),
            auth_methods=[],
            field_meta={"steering": {"supported": True}},
        )

    # Sessions

    @_request
    async def new_session(self, /, **params: Any) -> schema.NewSessionResponse:
        chat = await self._open(None, params, replay=False)
        return schema.NewSessionResponse(session_id=chat.session.id, **_choices(chat))

    @_request
    async def load_session(self, /, session_id: str, **params: Any) -> schema.LoadSessionResponse:
        return schema.LoadSessionResponse(**_choices(await self._open(session_id, params, replay=True)))

    @_request
    async def resume_session(self, /, session_id: str, **params: Any) -> schema.ResumeSessionResponse:
        return schema.ResumeSessionResponse(**_choices(await self._open(session_id, params, replay=False)))

    @_request
    async def list_sessions(self, /, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        def listed() -> list[schema.SessionInfo]:
            workspaces = [_folder(cwd)] if cwd else set(_workspaces(self._home).values())
            found = [(each, folder) for folder in workspaces for each in stored.summaries(self._home, folder)]
            return [
                schema.SessionInfo(
                    session_id=each.session_id,
                    cwd=cwd or sendable(str(folder)),
                    title=each.title,
                    updated_at=datetime.fromtimestamp(each.updated, UTC).isoformat(),
                )
                for each, folder in sorted(found, key=lambda pair: pair[0].updated, reverse=True)
            ]

        return schema.ListSessionsResponse(sessions=await anyio.to_thread.run_sync(listed))

    @_request
    async def close_session(self, /, session_id: str, **_: Any) -> None:
        await self._chat(session_id).session.close()

    @_request
    async def delete_session(self, /, session_id: str, **_: Any) -> None:
        if chat := self._chats.get(session_id):
            await chat.session.close()
        if workspace := (await anyio.to_thread.run_sync(_workspaces, self._home)).get(session_id):
            await Host(self._home, workspace, {}, self.tasks).delete(session_id)

    @_request
    async def set_session_mode(self, /, session_id: str, mode_id: str, **_: Any) -> None:
        self._chat(session_id).session.configure(options.choice("permissions", mode_id), self._actor)

    @_request
    async def set_config_option(
        self, /, session_id: str, config_id: str, value: object, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        chat = self._chat(session_id)
        chat.session.configure(options.choice(config_id, value), self._actor)
        return schema.SetSessionConfigOptionResponse(config_options=chat.feed.pickers())

    # Turns

    async def prompt(self, /, session_id: str, prompt: Sequence[Block], **_: Any) -> schema.PromptResponse:
        try:
            return await self._take_turn(session_id, prompt)
        except asyncio.CancelledError:
            if not self._leaving:
                self.tasks.start_soon(self.cancel, session_id)
            raise

    @_request
    async def cancel(self, /, session_id: str, **_: Any) -> None:
        if chat := self._chats.get(session_id):
            await chat.cancel()

    @_request
    async def ext_method(self, /, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method != "session/steering":
            raise RequestError.method_not_found(f"_{method}")
        request = schema.PromptRequest.model_validate(params)
        chat, wishes = self._chat(request.session_id), (request.field_meta or {}).get("steering")
        wants_a_prompt = isinstance(wishes, dict) and wishes.get("idleBehavior") == "promptRequired"
        if wants_a_prompt and chat.at_rest:
            return {"outcome": "promptRequired", "reason": "noRunningTurn"}
        message, was_at_rest = chat.read(request.prompt), chat.at_rest
        # Editors that steer this way send here all that is typed during a turn, commands too.
        with chat.turn() as turn:
            if not await slash.perform(chat, turn, message, request.prompt):
                await chat.tell(message)
                return {"outcome": "startedNewTurn" if was_at_rest else "injected"}
        await chat.feed.sent()
        return {"outcome": "startedNewTurn" if was_at_rest and not chat.at_rest else "injected"}

    @_request
    async def _take_turn(self, /, session_id: str, blocks: Sequence[Block]) -> schema.PromptResponse:
        chat = self._chat(session_id)
        message, was_at_rest = chat.read(blocks), chat.at_rest
        with chat.turn() as turn:
            try:
                if not await slash.perform(chat, turn, message, blocks):
                    await chat.tell(message)
                    await chat.follow(turn)
                elif was_at_rest and not chat.at_rest:
                    await chat.follow(turn)
            except Refused as refusal:
                if not turn.cancelled:
                    raise
                chat.feed.say(quoted(str(refusal)))  # The protocol allows no error after a cancel.
            finally:
                await chat.feed.sent()
        return schema.PromptResponse(stop_reason="cancelled" if turn.cancelled else "end_turn")

    def _chat(self, session_id: str) -> Chat:
        chat = self._chats.get(session_id)
        if chat is None or chat.session.closed.is_set():
            raise RequestError(NOT_FOUND, f"Session {session_id!r:.80} is not open here. Load it first.")
        return chat

    async def _open(self, session_id: str | None, params: Mapping[str, Any], *, replay: bool) -> Chat:
        workspace, chat = _folder(params["cwd"]), self._chats.get(session_id or "")
        overrides = options.with_servers(self._flags, params["mcp_servers"] or ())
        others = [_folder(each) for each in params["additional_directories"] or ()]
        if chat and chat.session.workspace == workspace and chat.set_up != (overrides, others):
            if chat.session.state.status != "idle":
                raise Refused("The session's folders and MCP servers cannot change during a run. Stop it first.")
            await chat.session.close()
        if chat is None or chat.session.closed.is_set() or chat.session.workspace != workspace:
            buffers = EditorBuffers(self._connection)
            host = Host(
                self._home, workspace, overrides, self.tasks, buffers if self._shows_buffers else NoBuffers(), others
            )
            host.around = functools.partial(self._attaching, host)
            chat = Chat(await host.open(session_id, self._actor), self._connection, self._actor, (overrides, others))
            self._chats[chat.session.id], buffers.session_id = chat, chat.session.id
            await self.tasks.start(self._serve, chat)
        chat.feed.catch_up(replay=replay)
        chat.feed.send(slash.available())
        if asked := chat.session.state.board.get("untrusted"):
            wishes = fenced("\n".join(asked))
            chat.feed.say(f"This folder's own settings apply only after `/trust`. It asks to:\n\n{wishes}")
        if session_id:
            chat.known.set()
            await chat.feed.sent()
        return chat

    async def _serve(self, chat: Chat, *, task_status: TaskStatus[None]) -> None:
        await chat.serve(task_status=task_status)
        if self._chats.get(chat.session.id) is chat:
            del self._chats[chat.session.id]


def _choices(chat: Chat) -> dict[str, Any]:
    return {"modes": options.modes(chat.session.settings), "config_options": chat.feed.pickers()}


def _folder(path: str) -> Path:
    with suppress(ValueError, OSError, RuntimeError):  # A null, a lone surrogate, too long a name or a symlink loop.
        if Path(path).is_absolute():
            return Path(path).resolve()
    raise Refused(f"{path!r:.200} is not an absolute path that can be used. Give the folder's whole path.")


def _workspaces(home: Home) -> dict[str, Path]:
    """Each stored session's folder, which its first event names."""
    found = {}
    for journal in home.journals(None):
        with suppress(Refused, ValueError, KeyError, StopIteration):
            found[journal.parent.name] = Path(json.loads(next(read_rows(journal)).data)["workspace"])
    return found
