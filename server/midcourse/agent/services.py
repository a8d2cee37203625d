"""What all the agents of a session share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from anyio.abc import TaskGroup

from midcourse.agent.diagnostics import Diagnostics
from midcourse.agent.jobs import Jobs
from midcourse.agent.place import Place
from midcourse.agent.recorder import Recorder
from midcourse.core.policy import Policy
from midcourse.core.view import Permissions
from midcourse.model.client import Model
from midcourse.snapshots.cover import Cover
from midcourse.tools.mcp.servers import McpServers
from midcourse.workspace.processes.shell import Shell

if TYPE_CHECKING:
    from midcourse.agent.worker import Worker

HIDDEN_KEY = "[hidden key]"
AFTER_A_STEER = 0.02
"""Seconds for which other work gives way to the request that carries a steer."""


class Options(Protocol):
    """The settings that a run obeys. They may change between two requests."""

    @property
    def model(self) -> str: ...
    @property
    def effort(self) -> str | None: ...
    @property
    def permissions(self) -> Permissions: ...
    @property
    def context_window(self) -> int | None: ...
    @property
    def max_steps(self) -> int | None: ...
    @property
    def max_cost(self) -> float | None: ...
    @property
    def max_agents(self) -> int: ...


@dataclass(frozen=True)
class Folders:
    session: Path
    state: Path
    config: Path

    @property
    def private(self) -> tuple[Path, ...]:
        return (self.state, self.config)

    @property
    def worktrees(self) -> Path:
        return self.session / "worktrees"

    @property
    def scratch(self) -> Path:
        """Emptied whenever the session is opened."""
        return self.session / "scratch"

    def log(self, step_id: str) -> Path:
        return self.session / "output" / f"{step_id}.log"


@dataclass
class Services:
    recorder: Recorder
    options: Options
    policy: Policy
    folders: Folders
    workspace: Place
    model: Model
    shell: Shell
    jobs: Jobs
    mcp: McpServers
    tasks: TaskGroup
    """For work that outlives a run."""
    secrets: tuple[str, ...]
    new_cover: Callable[[Sequence[Path]], Cover]
    allowed_prefixes: Callable[[], list[str]]
    others_wrote_since: Callable[[float], bool]
    """Whether another session of this workspace has been at work since that time."""
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    workers: dict[str, "Worker"] = field(default_factory=dict)
    report_due: bool = False
    """A steer's report shows how things stood, so its acknowledgement waits for it."""

    @property
    def context_window(self) -> int:
        return self.options.context_window or self.model.context_window(self.options.model)

    @property
    def is_landing(self) -> bool:
        """Whether a write that has passed the gate is still on its way."""
        return bool(self.workspace.landing) or any(each.place.landing for each in self.workers.values())

    def masked(self, text: str) -> str:
        """A file may hold the API key, which must not reach the journal."""
        for secret in self.secrets:
            text = text.replace(secret, HIDDEN_KEY)
        return text
