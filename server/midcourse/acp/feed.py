"""A session's view as a stream of `session/update` notifications.

Only the names of changed things are kept, and each is read when its turn comes. A slow editor therefore gets fewer
updates and never holds the agent up, and replaying a session is marking all of it as changed.
"""

import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import anyio
from acp import AgentSideConnection, schema

from midcourse.acp import options
from midcourse.acp.markup import block, quoted, unsent
from midcourse.acp.tool_calls import tool_call
from midcourse.core.limits import headline, sendable
from midcourse.core.state import SessionState
from midcourse.core.view import MAIN, AppendText, Change, Entry, PutItem, RemoveItem, SetField, Step, entry_id
from midcourse.session.session import Session

PAUSED = "Paused. A message steers the run and lets it go on. `/resume` goes on unchanged, and `/interrupt` ends it."
QUEUED = "`/queue` lists what waits, and `/resume` runs it."
PLAN_STATES: dict[str, Any] = {"pending": "pending", "active": "in_progress", "done": "completed"}
_TOPICS = {"plan": "plan", "usage": "usage", "model": "options", "effort": "options", "permissions": "options"}

log = logging.getLogger(__name__)


def is_paused(state: SessionState) -> bool:
    """The run is, or it waits for sub-agents that all are."""
    working = [state.agents[each.id] for each in state.board.items("agents").values() if state.agents[each.id].running]
    waits = state.status == "running" and not state.main.gate.shut
    return state.status == "paused" or (waits and bool(working) and all(agent.paused for agent in working))


def _hint(state: SessionState) -> str | None:
    """How work that waits for the user goes on."""
    if is_paused(state):
        return PAUSED
    return QUEUED if state.status == "idle" and len(state.inbox) and state.inbox.pause_reason else None


class Feed:
    def __init__(self, session: Session, connection: AgentSideConnection) -> None:
        self._session, self._connection, self._board = session, connection, session.state.board
        self._due: dict[tuple[str, str], object] = {}
        """By kind and name, oldest first. Words and updates of our own carry their content."""
        self._woken = anyio.Event()
        self._ended = self._titled = False
        self._entries: dict[str, Entry] = {}
        self._steps: dict[str, Step] = {}
        self._topics: dict[str, list[Any]] = {"plan": [schema.AgentPlanUpdate(entries=[])]}
        self._typed: set[str] = set()
        self._speaking: str | None = None
        self._hint: str | None = None
        self._models = {session.settings.model: None}
        self._topics["options"] = self._about("options")

    def pickers(self) -> options.Pickers:
        self._models[self._session.settings.model] = None
        return options.pickers(self._session.settings, list(self._models))

    def typed(self, message_id: str) -> None:
        """The editor shows this message itself."""
        self._typed.add(entry_id(message_id))

    def say(self, markdown: str) -> None:
        self._add("words", markdown)

    def send(self, update: object) -> None:
        self._add("update", update)

    def catch_up(self, *, replay: bool) -> None:
        self._session.publisher.flush()
        self._titled = not replay and bool(self._session.state.main.conversation.turns)
        if replay:
            self._entries, self._steps, self._hint = {}, {}, None
            self._topics |= {"plan": [schema.AgentPlanUpdate(entries=[])], "usage": []}
            self._due |= {("entry", name): None for name in self._board.items("thread")}
        else:
            self._entries, self._steps = dict(self._board.items("thread")), dict(self._board.items("steps"))
        self._due |= {("topic", name): None for name in ("plan", "usage")}
        self._take(self._board.seq, ())

    async def sent(self) -> None:
        """Return once the editor has been sent all that has happened so far."""
        if not self._ended:
            self._add("reached", reached := anyio.Event())
            await reached.wait()

    @contextmanager
    def following(self) -> Iterator[None]:
        self._session.publisher.followers.append(self._take)
        try:
            yield
        finally:
            self._session.publisher.followers.remove(self._take)
            self._ended = True
            for each in self._due.values():
                if isinstance(each, anyio.Event):
                    each.set()

    async def run(self) -> None:
        while True:
            await self._woken.wait()
            self._woken = anyio.Event()
            for kind, name in list(self._due):
                try:
                    with suppress(ConnectionError):
                        await self._show(kind, name, self._due.pop((kind, name)))
                except Exception:  # One item that cannot be shown must not silence the rest.
                    log.exception("Could not show %s %s", kind, name)

    def _add(self, kind: str, content: object) -> None:
        self._session.publisher.flush()
        self._due[kind, f"note-{secrets.token_hex(6)}"] = content
        self._woken.set()

    def _take(self, seq: int, changes: Sequence[Change]) -> None:
        for change in changes:
            match change:
                case AppendText(id=name):
                    self._due["entry", name] = None
                case PutItem(list="thread" | "steps", item=item):
                    self._due["entry", item.id] = None
                case RemoveItem(list="thread", id=name):
                    self._entries.pop(name, None)
                    self._typed.discard(name)
                case SetField(field=name) | PutItem(list=name) | RemoveItem(list=name) if name in _TOPICS:
                    self._due["topic", _TOPICS[name]] = None
        hint, shown = _hint(self._session.state), self._hint
        self._hint = hint
        if hint and hint != shown:
            self._due["words", f"hint-{secrets.token_hex(6)}"] = hint
        self._woken.set()

    async def _show(self, kind: str, name: str, content: object) -> None:
        if isinstance(content, anyio.Event):
            content.set()
        elif kind == "update":
            await self._update(content)
        elif kind == "words":
            await self._speak(name, str(content))
        elif kind == "entry":
            await self._show_entry(name)
        elif kind == "topic" and (updates := self._about(name)) != self._topics.get(name):
            self._topics[name] = updates
            for update in updates:
                await self._update(update)

    async def _show_entry(self, name: str) -> None:
        entry: Entry | None = self._board.items("thread").get(name)
        if entry is None:
            return
        if entry.kind == "step":
            step, sent = self._board.items("steps")[name], self._steps.get(name)
            if step != sent:
                self._steps[name] = step
                await self._update(await tool_call(self._session, step, sent))
            return
        is_new = name not in self._entries
        old, self._entries[name] = self._entries.get(name, Entry(name, entry.kind, "")), entry
        if entry.kind in ("reply", "thinking"):
            if entry.agent_id != MAIN:
                return  # Streams that run side by side would be shuffled into one message.
            if text := unsent(old.text, entry.text):
                await self._speak(name, text, as_thought=entry.kind == "thinking")
        elif is_new:
            await self._introduce(entry)
        if entry.read_back and entry.read_back != old.read_back:
            await self._speak(f"{name}-understood", quoted(f"Understood: {entry.read_back}"))
        if entry.note and entry.note != old.note:
            await self._speak(f"{name}-note-{self._board.seq}", quoted(entry.note))

    async def _introduce(self, entry: Entry) -> None:
        if entry.kind == "task" and not self._titled:
            self._titled = True
            await self._update(schema.SessionInfoUpdate(title=headline(entry.text)))
        if entry.kind in ("task", "steer"):
            if entry.id not in self._typed:
                text = "\n".join([entry.text, *(f"Attached: {name}" for name in entry.attachments)])
                await self._update(schema.UserMessageChunk(content=block(text), message_id=entry.id))
            self._typed.discard(entry.id)
            return
        if entry.agent_id != MAIN:
            entry = replace(entry, text=f"Agent {entry.agent_id}: {entry.text}")
        finding = self._board.items("findings").get(entry.id)
        words = quoted(f"Supervisor: {entry.text}" if finding else entry.text)
        if finding and finding.state == "flagged":
            words += f"\n\n`/accept {entry.id}` sends this as your steer, and `/dismiss {entry.id}` drops it."
        await self._speak(entry.id, words)

    async def _speak(self, name: str, text: str, *, as_thought: bool = False) -> None:
        """Not every editor goes by `messageId`, so a new message also starts a new paragraph."""
        chunk = schema.AgentThoughtChunk if as_thought else schema.AgentMessageChunk
        gap = "\n\n" if not as_thought and self._speaking not in (None, name) else ""
        await self._update(chunk(content=block(gap + text), message_id=name))
        self._speaking = None if as_thought else name

    async def _update(self, update: Any) -> None:
        if isinstance(update, schema.ToolCallStart | schema.UserMessageChunk):
            self._speaking = None
        await self._connection.session_update(self._session.id, update)

    def _about(self, topic: str) -> list[Any]:
        session, usage = self._session, self._session.state.usage
        if topic == "options":
            mode = schema.CurrentModeUpdate(current_mode_id=session.settings.permissions)
            return [mode, schema.ConfigOptionUpdate(config_options=self.pickers())]
        if topic == "usage":
            cost = None if usage.cost is None else schema.Cost(amount=usage.cost, currency="USD")
            return [schema.UsageUpdate(used=usage.context_tokens, size=session.services.context_window, cost=cost)]
        plan, entries = session.state.plan, []
        for node in plan.subtasks:
            above = plan.nodes[node.parent_id or plan.goal]
            title = f"{above.title}: {node.title}" if above.kind == "phase" else node.title
            content = sendable(f"{title} ({node.id}{', undone' * node.undone})")
            entries.append(schema.PlanEntry(content=content, priority="medium", status=PLAN_STATES[node.state]))
        return [schema.AgentPlanUpdate(entries=entries)]
