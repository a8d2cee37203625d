"""The policies that `midcourse tune` has promoted. Each version holds only what differs from the built-in policy."""

import json
import time
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from midcourse.core.errors import Refused
from midcourse.core.policy import Policy
from midcourse.session.saving import save_whole

LONGEST_NOTICE = 2000


class Version(BaseModel):
    """`parent` is the version that a revert goes back to. 0 is the built-in policy."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    number: int
    parent: int
    at: float
    reason: str
    changes: dict[str, Any]


class History(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    active: int = 0
    versions: tuple[Version, ...] = ()

    @property
    def current(self) -> Version | None:
        return next((each for each in self.versions if each.number == self.active), None)

    @property
    def policy(self) -> Policy:
        return policy_from(self.current.changes) if self.current else Policy()


def changes_of(policy: Policy, base: Policy | None = None) -> dict[str, Any]:
    usual = asdict(base or Policy())
    return {name: value for name, value in asdict(policy).items() if value != usual[name]}


def policy_from(changes: dict[str, Any]) -> Policy:
    """Raises ValueError, naming the field."""
    if unknown := changes.keys() - {each.name for each in fields(Policy)}:
        raise ValueError(f"{min(unknown)[:80]!r} is not part of the policy")
    policy = TypeAdapter(Policy).validate_json(json.dumps(changes), strict=True)
    for name, value in asdict(policy).items():
        if type(value) in (int, float) and not 0 < value <= (1 if name == "compact_first_above" else 10_000):
            raise ValueError(f"{name} is out of range")
    if not 0 < len(policy.notice.strip()) <= LONGEST_NOTICE:
        raise ValueError(f"notice must have 1 to {LONGEST_NOTICE} characters")
    return policy


def first_problem(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"] if part != "[key]")
    return ": ".join(filter(None, [place[:80], first["msg"].removeprefix("Value error, ")]))


@dataclass(frozen=True)
class PolicyStore:
    state: Path

    @property
    def path(self) -> Path:
        return self.state / "policy.json"

    def history(self) -> History:
        try:
            history = History.model_validate_json(self.path.read_text(encoding="utf-8-sig"))
            if history.active and not history.current:
                raise ValueError(f"there is no version {history.active}")
            policy_from(history.current.changes if history.current else {})
        except FileNotFoundError:
            return History()
        except (OSError, ValueError) as error:
            raise Refused(
                f"The tuned policy in {self.path} cannot be used ({first_problem(error)}), so the built-in one "
                "applies. Mend the file, or set it aside with `midcourse tune --revert`."
            ) from None
        return history

    def load(self) -> tuple[Policy, str | None]:
        """The policy in force, and what to tell the user if the file is damaged."""
        try:
            return self.history().policy, None
        except Refused as refusal:
            return Policy(), str(refusal)

    def promote(self, policy: Policy, reason: str) -> Version:
        history = self.history()
        number = max((each.number for each in history.versions), default=0) + 1
        version = Version(
            number=number, parent=history.active, at=time.time(), reason=reason, changes=changes_of(policy)
        )
        self._save(History(active=number, versions=(*history.versions, version)))
        return version

    def revert(self) -> str:
        """Go back one version, and say what was done. No version is deleted."""
        try:
            history = self.history()
        except Refused:
            aside = self.path.rename(self.path.with_name(f"policy.damaged-{time.time_ns()}.json"))
            return f"The damaged policy file is now {aside}. The built-in policy applies."
        if history.current is None:
            raise Refused("The built-in policy is in force, so there is nothing to revert.")
        parent = history.current.parent
        self._save(History(active=parent, versions=history.versions))
        return f"Reverted version {history.active}. New sessions use " + (
            f"version {parent}." if parent else "the built-in policy."
        )

    def _save(self, history: History) -> None:
        try:
            self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
            save_whole(self.path, f"{history.model_dump_json(indent=2)}\n".encode())
        except OSError as error:
            raise Refused(f"{self.path} cannot be written ({error.strerror}). Mend that, then try again.") from None
