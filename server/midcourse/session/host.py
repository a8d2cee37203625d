"""The sessions that one server holds for one workspace. This is where the parts are wired together."""

import logging
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus

from midcourse import __version__
from midcourse.agent.jobs import Jobs
from midcourse.agent.place import Place
from midcourse.agent.recorder import Recorder
from midcourse.agent.services import Folders, Services
from midcourse.agent.supervisor.watch import supervise
from midcourse.agent.undo import landed_tokens
from midcourse.core.errors import Refused, first_cause
from midcourse.core.events import Configured, Opened, Shown
from midcourse.core.policy import Policy
from midcourse.core.undo_text import some
from midcourse.journal.journal import Journal, holding
from midcourse.model.client import Model
from midcourse.session import stored
from midcourse.session.layout import Home
from midcourse.session.policy_store import PolicyStore
from midcourse.session.recovery import recover, sweep_worktrees
from midcourse.session.session import Session
from midcourse.session.settings import LoadedSettings, load_settings
from midcourse.session.trust import Trust
from midcourse.snapshots.cover import Cover, separate
from midcourse.snapshots.store import Coverage, Limits, Store, forget_session
from midcourse.tools.mcp.servers import McpServers
from midcourse.workspace.buffers import Buffers, NoBuffers
from midcourse.workspace.files import Files
from midcourse.workspace.processes.environment import SHORTEST_SECRET
from midcourse.workspace.processes.shell import Shell
from midcourse.workspace.removal import remove_tree

log = logging.getLogger(__name__)


@dataclass
class Host:
    """`overrides` are the flags or `initializationOptions`. A session lives inside `around`, an edge's set-up."""

    home: Home
    workspace: Path
    overrides: Mapping[str, Any]
    tasks: TaskGroup
    buffers: Buffers = field(default_factory=NoBuffers)
    other_roots: Sequence[Path] = ()
    around: Callable[[Session], AbstractAsyncContextManager[object]] | None = None
    policy: Policy | None = None
    """By default, the one that `midcourse tune` has promoted."""
    sessions: dict[str, Session] = field(default_factory=dict)

    async def open(self, session_id: str | None, actor: str) -> Session:
        if session_id in self.sessions:
            return self.sessions[session_id]
        if not self.workspace.is_dir():
            raise Refused(f"The workspace {self.workspace} is not a folder. Open one that exists.")
        try:
            self.home.create()
            loaded = load_settings(self.workspace, self.overrides, os.environ, self.home.config, Trust(self.home.state))
            if session_id is None:
                path = self.home.journal(self.workspace, secrets.token_hex(4))
                path.parent.mkdir(parents=True)
            else:
                path = stored.find_journal(self.home, self.workspace, session_id)
            session: Session = await self.tasks.start(self._hold, path, loaded, actor)
        except OSError as error:
            raise Refused(
                f"The state folder {self.home.state} cannot be used ({error.strerror}). "
                "Mend that, or set MIDCOURSE_HOME."
            ) from None
        return session

    def get(self, session_id: str) -> Session:
        if session_id not in self.sessions:
            raise Refused(f"Session {session_id!r} is not open here. Open it first.")
        return self.sessions[session_id]

    def file_edited(self, path: Path, saved: bool) -> None:
        """What the editor saves while a command runs is the user's change, not the command's."""
        for session in self.sessions.values():
            session.services.workspace.note_editing(path, saved=saved)

    async def close(self) -> None:
        async with anyio.create_task_group() as closing_all:
            for session in self.sessions.values():
                closing_all.start_soon(session.close)

    async def export(self, session_id: str) -> str:
        path = stored.find_journal(self.home, self.workspace, session_id)
        return await anyio.to_thread.run_sync(
            lambda: stored.as_markdown(stored.replay(path, self.workspace).board.view())
        )

    async def delete(self, session_id: str) -> None:
        folder = stored.find_journal(self.home, self.workspace, session_id).parent
        with holding(folder):
            await anyio.to_thread.run_sync(forget_session, self.home.store(self.workspace), session_id)
            await anyio.to_thread.run_sync(remove_tree, folder)

    async def _hold(self, path: Path, loaded: LoadedSettings, actor: str, *, task_status: TaskStatus[Session]) -> None:
        session, is_open = None, False
        try:
            async with AsyncExitStack() as stack:
                session = await self._assemble(stack, path, loaded)
                await self._resume(session, loaded, actor)
                if self.around:
                    await stack.enter_async_context(self.around(session))
                self.sessions[session.id], is_open = session, True
                task_status.started(session)
                await session.serve()
        except Exception as error:
            if not is_open:
                raise first_cause(error) from None
            log.exception("Session %s failed", path.parent.name)
        finally:
            if session:
                self.sessions.pop(session.id, None)
                session.publisher.flush()
                session.closed.set()

    async def _assemble(self, stack: AsyncExitStack, path: Path, loaded: LoadedSettings) -> Session:
        settings, trust, session_id = loaded.settings, Trust(self.home.state), path.parent.name
        folders = Folders(path.parent, self.home.state, self.home.config)
        stack.enter_context(holding(folders.session))
        journal = stack.enter_context(closing(Journal(path)))
        recorder = Recorder(journal, stored.replay(path, self.workspace))
        keys = tuple(key for key in (loaded.api_key,) if key and len(key) >= SHORTEST_SECRET)

        def new_store(root: Path) -> Store:
            limits = Limits(quota=settings.snapshot_quota_mb * 1024 * 1024)
            inside = [folder for folder in folders.private if folder.is_relative_to(root)]
            return Store(root, self.home.store(self.workspace), session_id, limits, inside)

        def new_cover(roots: Sequence[Path]) -> Cover:
            return Cover([new_store(root) for root in separate(roots)])

        files = Files(self.workspace, self.buffers, self.other_roots)
        place = Place(files, new_cover(files.roots), recorder)
        stack.push_async_callback(place.close)
        folders.log("").parent.mkdir(exist_ok=True)
        model = await stack.enter_async_context(Model(loaded.endpoint))
        await anyio.to_thread.run_sync(remove_tree, folders.scratch)  # A killed server's.
        shell = await stack.enter_async_context(Shell(folders.scratch, keys))
        tasks = await stack.enter_async_context(anyio.create_task_group())
        stack.callback(tasks.cancel_scope.cancel)
        policy, problem = (self.policy, None) if self.policy else PolicyStore(self.home.state).load()
        if problem:
            recorder.note(Shown("error", problem))
        services = Services(
            recorder=recorder,
            options=settings,
            policy=policy,
            folders=folders,
            workspace=place,
            model=model,
            shell=shell,
            jobs=Jobs(recorder, tasks),
            mcp=McpServers(settings.mcp_servers),
            tasks=tasks,
            secrets=keys,
            new_cover=new_cover,
            allowed_prefixes=lambda: trust.prefixes(self.workspace),
            others_wrote_since=lambda since: self._others_wrote(session_id, since),
        )
        return Session(session_id, services, loaded, trust)

    async def _resume(self, session: Session, loaded: LoadedSettings, actor: str) -> None:
        services, recorder, place = session.services, session.recorder, session.services.workspace
        if recorder.state.applied:
            await place.in_order(lambda: place.cover.recover(landed_tokens(services)))
        services.tasks.start_soon(_cover, services)
        await anyio.lowlevel.checkpoint()  # The first snapshot goes ahead of recovery, which compares against it.
        await recover(services)
        if (mode := loaded.settings.supervisor) != "off":
            reviewer, cap = loaded.settings.supervisor_model, loaded.settings.supervisor_max_tokens
            services.tasks.start_soon(supervise, services, mode, reviewer, cap)
        recorder.record(Opened(str(self.workspace), __version__), actor=actor)
        # The session's own choice of model outlasts a restart; wider permissions do not.
        chosen = recorder.state.configured
        model, effort = (None if self.overrides.get(key) else getattr(chosen, key) for key in ("model", "effort"))
        session.use(Configured(model, effort))
        services.tasks.start_soon(
            services.mcp.run,
            self.workspace,
            services.secrets,
            recorder.changed,
            lambda problem: recorder.note(Shown("error", services.masked(problem))),
        )
        services.tasks.start_soon(self._delete_unused)
        recorder.state.board.set(untrusted=loaded.untrusted)
        session.publisher.flush()
        recorder.state.board.recording = True

    async def _delete_unused(self) -> None:
        for session_id in await anyio.to_thread.run_sync(stored.long_unused, self.home, self.workspace):
            with suppress(Refused, OSError):
                await self.delete(session_id)

    def _others_wrote(self, session_id: str, since: float) -> bool:
        with suppress(OSError):
            for record in os.listdir(self.home.live):
                other, _, kind = record.partition(".")
                with suppress(FileNotFoundError):
                    wal = f"{self.home.journal(self.workspace, other)}-wal"
                    if kind == "json" and other != session_id and os.stat(wal).st_mtime >= since:
                        return True
        return False


async def _cover(services: Services) -> None:
    """Take the first snapshot, and keep the view's word on what undo does not cover up to date."""
    place, recorder, shown = services.workspace, services.recorder, None
    await place.open(after=lambda: sweep_worktrees(services))
    while True:
        await recorder.until(lambda: place.cover.coverage is not shown)  # noqa: B023
        shown = place.cover.coverage
        recorder.state.board.set(uncovered=_uncovered(shown))
        recorder.changed()


def _uncovered(coverage: Coverage) -> str | None:
    left_out = [*(f"{name}/" for name in coverage.ignored_dirs), *coverage.oversized]
    listed = f"Undo does not cover {', '.join(map(str.strip, some(left_out, 5)))}." if left_out else None
    return " ".join(filter(None, [coverage.problem, listed])) or None
