"""Where trials run: real sessions in throwaway folders, with a scratch state folder and nobody to answer questions."""

import os
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import anyio

from midcourse.agent.services import Folders
from midcourse.core import events as ev
from midcourse.core.content import TokenUsage
from midcourse.core.conversation import text_block, text_of
from midcourse.core.errors import Refused, first_cause
from midcourse.core.policy import Policy
from midcourse.model.client import Model
from midcourse.model.prices import cost
from midcourse.model.types import Endpoint, ModelError, OnText, Reply, Request
from midcourse.session.host import Host
from midcourse.session.layout import Home
from midcourse.session.session import Session
from midcourse.session.settings import LoadedSettings, load_settings
from midcourse.session.trust import Trust
from midcourse.tuning.bundles import as_lines
from midcourse.workspace.removal import remove_tree
from midcourse.workspace.sandbox.support import sandbox_problem

ACTOR = "evaluation"
CARRIED_OVER = {
    "model", "base_url", "provider", "effort", "context_window", "supervisor", "supervisor_model",
    "supervisor_max_tokens", "max_steps", "max_agents",
}  # fmt: skip
Ending = Literal["done", "paused", "failed", "out of replies", "out of time"]


@dataclass(frozen=True)
class Limits:
    """`replies` holds for each run, and afresh after a steer. `seconds` holds for a whole trial."""

    replies: int = 15
    reply_tokens: int = 8192
    seconds: float = 900


@dataclass(frozen=True)
class Trial:
    """`moves` are the names of the model's calls once it had the correction."""

    success: bool
    ending: Ending
    why: str = ""
    steps: int = 0
    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    stale_effects: int = 0
    misses: int = 0
    findings: int = 0
    seconds: float = 0
    moves: tuple[str, ...] = ()


class Meter(Model):
    """The rig's model as one trial sees it: bounded, and counted."""

    def __init__(self, model: Model, limits: Limits) -> None:
        self._model, self._limits = model, limits
        self.usage: list[TokenUsage] = []
        self.cost = 0.0
        self.allowed = limits.replies
        self.error: ModelError | None = None
        """The endpoint's, if the latest request failed."""
        self.on_text: Callable[[], None] = lambda: None

    def allow_more(self) -> None:
        self.allowed = self._limits.replies

    async def warm(self, model: str) -> None:
        """The rig has done that."""

    def context_window(self, model: str) -> int:
        return self._model.context_window(model)

    async def ask(self, request: Request, on_text: OnText) -> Reply:
        if request.tools and self.allowed <= 0:
            raise ModelError("The trial reached its limit of replies.", "fatal")

        def show(kind: Literal["text", "thinking"], text: str) -> None:
            on_text(kind, text)
            if request.tools:
                self.on_text()

        def count(usage: TokenUsage) -> None:
            self.usage.append(usage)
            self.cost += cost(request.model, usage) or 0

        try:
            limited = replace(request, max_tokens=self._limits.reply_tokens, on_unfinished=count)
            reply = await self._model.ask(limited, show)
        except ModelError as error:
            self.error = None if error.kind == "too_long" else error
            raise
        self.error = None
        self.allowed -= bool(request.tools)
        count(reply.usage)
        return reply


@dataclass(frozen=True)
class _Hiding(Folders):
    others: tuple[Path, ...] = ()

    @property
    def private(self) -> tuple[Path, ...]:
        return (*super().private, *self.others)


@dataclass
class Bench:
    """One trial's folders, and what it has used in all its sessions."""

    rig: "Rig"
    folder: Path
    hidden: tuple[Path, ...]
    meter: Meter
    started: float = field(default_factory=anyio.current_time)
    events: list[ev.Event] = field(default_factory=list)

    @property
    def workspace(self) -> Path:
        return self.folder / "work"

    @property
    def home(self) -> Home:
        return Home(self.folder / "state", self.folder / "state")

    @asynccontextmanager
    async def session(self, policy: Policy) -> AsyncIterator[Session]:
        async with anyio.create_task_group() as tasks:
            host = Host(self.home, self.workspace, self.rig.overrides, tasks, policy=policy)
            try:
                session = await host.open(None, ACTOR)
                services = session.services
                services.model = self.meter
                services.folders = _Hiding(services.folders.session, self.home.state, self.home.config, self.hidden)
                await session.recorder.until(lambda: services.workspace.ready)
                session.recorder.listeners.append(self._hear)
                yield session
            finally:
                with anyio.CancelScope(shield=True):
                    await host.close()

    async def finish_run(self, session: Session) -> Ending:
        """Wait until the session is idle. Questions are denied, and a run that pauses is over."""
        state = session.state
        with anyio.CancelScope(deadline=self.started + self.rig.limits.seconds) as patience:
            while True:
                await session.recorder.until(lambda: state.status != "running")
                if state.status != "waiting":
                    break
                await session.answer(next(iter(state.board.items("approvals"))), ACTOR, allow=False)
        ending: Ending = "out of time" if patience.cancelled_caught else "paused" if state.main.paused else "done"
        if state.main.running:
            await session.interrupt(ACTOR, force=True)
        elif state.board.get("last_run").outcome == "failed":
            ending = "out of replies" if self.meter.allowed <= 0 else "failed"
        if self.meter.error and ending in ("failed", "out of time"):
            raise Refused(str(self.meter.error))  # It says nothing about steering, so it must not be scored.
        return ending

    async def consult(self, system: str, question: str) -> str:
        request = Request(self.rig.model_name, system, [], [{"role": "user", "content": [text_block(question)]}])
        try:
            return text_of((await self.meter.ask(request, lambda kind, text: None)).content)
        except ModelError as error:
            raise Refused(str(error)) from None

    def result(self, ending: Ending, failure: str | None, *, since: int = 0, stale_effects: int = 0) -> Trial:
        """`since` is how many events there had been when the correction came."""
        usage, replies = self.meter.usage, [each for each in self.events[since:] if isinstance(each, ev.Replied)]
        calls = [[block["name"] for block in each.content if block["type"] == "tool_use"] for each in replies]
        return Trial(
            success=failure is None,
            ending=ending,
            why=failure or "",
            steps=self._count(ev.StepStarted),
            replies=self._count(ev.Replied),
            input_tokens=sum(each.total - each.output for each in usage),
            output_tokens=sum(each.output for each in usage),
            cost=self.meter.cost,
            stale_effects=stale_effects,
            misses=self._count(ev.Missed),
            findings=self._count(ev.Found),
            seconds=round(anyio.current_time() - self.started, 2),
            moves=tuple(name for names in calls for name in names or ["(text only)"]),
        )

    def _count(self, kind: type[ev.Event]) -> int:
        return sum(isinstance(each, kind) for each in self.events)

    def _hear(self, event: ev.Event) -> None:
        self.events.append(event)
        if isinstance(event, ev.RunStarted | ev.Steered):
            self.meter.allow_more()


class Rig:
    def __init__(self, loaded: LoadedSettings, model: Model, limits: Limits, folder: Path, home: Home) -> None:
        self.settings, self.model_name = loaded.settings, loaded.settings.model
        self.limits, self.folder = limits, folder
        self.overrides = self.settings.model_dump(by_alias=True, include=CARRIED_OVER) | {
            "permissions": "reversible",
            "apiKey": loaded.api_key,
        }
        self._model, self._home = model, home
        self.transcripts: Path | None = None
        """A folder in which to keep each trial's events."""

    @property
    def identity(self) -> dict[str, Any]:
        """What a trial's result depends on, besides its task and policy. A local server's port does not count."""
        endpoint = Endpoint(self.settings.provider, self.settings.base_url)
        chosen = self.settings.model_dump(include=CARRIED_OVER - {"base_url"})
        return chosen | vars(self.limits) | {"server": "local" if endpoint.loopback else endpoint.label}

    @contextmanager
    def bench(self, name: str, hidden: Sequence[Path] = ()) -> Iterator[Bench]:
        """`hidden` are kept from the trial's commands, as the user's state and settings are."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        private = [each for each in (self._home.state, self._home.config, *hidden) if not folder.is_relative_to(each)]
        try:
            yield (bench := Bench(self, folder, tuple(private), Meter(self._model, self.limits)))
            if self.transcripts and bench.events:
                _keep(self.transcripts, name, bench.events)
        finally:
            remove_tree(folder)


def _keep(folder: Path, name: str, events: Sequence[ev.Event]) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / f"{time.time_ns() // 1_000_000}-{name}.jsonl").write_text(as_lines(events))
    except OSError as error:
        raise Refused(f"{folder} cannot be written ({error.strerror}). Choose another for --transcripts.") from None


def trial_settings(home: Home, workspace: Path, overrides: Mapping[str, Any]) -> LoadedSettings:
    """With the model that a session in `workspace` would use. Nothing else of that folder is read."""
    if overrides.get("permissions", "reversible") != "reversible" or overrides.get("mcpServers"):
        raise Refused("Trials run nothing outside the sandbox. Drop --permissions and --mcp-servers.")
    if os.environ.get("MIDCOURSE_MCP_SERVERS", "").strip():
        raise Refused("MCP servers run outside the sandbox, so trials cannot have them. Unset MIDCOURSE_MCP_SERVERS.")
    loaded = load_settings(workspace, overrides, os.environ, home.config, Trust(home.state))
    if problem := loaded.endpoint.problem():
        raise Refused(problem)
    return loaded


@asynccontextmanager
async def open_rig(home: Home, workspace: Path, overrides: Mapping[str, Any], limits: Limits) -> AsyncIterator[Rig]:
    loaded = trial_settings(home, workspace, overrides)
    if problem := await sandbox_problem():
        raise Refused(f"Trials run code that a model wrote, unwatched, so they need the sandbox. {problem}")
    with tempfile.TemporaryDirectory(prefix="midcourse-", ignore_cleanup_errors=True) as folder:
        async with Model(loaded.endpoint) as model:
            await model.warm(loaded.settings.model)
            try:
                yield Rig(loaded, model, limits, Path(folder).resolve(), home)
            except ExceptionGroup as group:
                raise first_cause(group) from None
