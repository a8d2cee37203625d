"""Where state lives on disk. Commands that must start quickly import this, so it imports little."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    state: Path
    config: Path

    @classmethod
    def locate(cls) -> "Home":
        if chosen := os.environ.get("MIDCOURSE_HOME"):
            folder = Path(chosen).expanduser().resolve()
            return cls(folder, folder)
        import platformdirs

        return cls(platformdirs.user_state_path("midcourse").resolve(), platformdirs.user_config_path("midcourse"))

    def create(self) -> None:
        self.state.mkdir(parents=True, exist_ok=True)
        self.state.chmod(0o700)

    @property
    def live(self) -> Path:
        """A socket and a record for each session that a server holds."""
        return self.state / "live"

    def store(self, workspace: Path) -> Path:
        return self._of(workspace) / "store"

    def sessions(self, workspace: Path) -> Path:
        return self._of(workspace) / "sessions"

    def journal(self, workspace: Path, session_id: str) -> Path:
        return self.sessions(workspace) / session_id / "journal.sqlite"

    def journals(self, workspace: Path | None) -> list[Path]:
        """Those of one workspace, or of all."""
        if workspace is None:
            return list(self.state.glob("workspaces/*/sessions/*/journal.sqlite"))
        return list(self.sessions(workspace).glob("*/journal.sqlite"))

    def _of(self, workspace: Path) -> Path:
        return self.state / "workspaces" / hashlib.sha256(os.fsencode(workspace)).hexdigest()[:16]
