"""The gate: a count of steers accepted against steers acknowledged."""

from dataclasses import dataclass


@dataclass
class Gate:
    """Each count is of steers, and of notices that act like them.

    accepted >= delivered >= acknowledged, and the gate is open when the first equals the last.
    """

    accepted: int = 0
    urgent: int = 0
    """The number of the latest one that stands running work still."""
    delivered: int = 0
    acknowledged: int = 0
    misses: int = 0

    @property
    def shut(self) -> bool:
        return self.accepted > self.acknowledged

    @property
    def unread(self) -> bool:
        """No complete reply has been written with the latest steer in view."""
        return self.accepted > self.delivered

    @property
    def halting(self) -> bool:
        return self.urgent > self.acknowledged

    def accept(self, *, urgent: bool) -> int:
        self.accepted += 1
        if urgent:
            self.urgent = self.accepted
        return self.accepted

    def acknowledge(self, covers: int) -> None:
        self.acknowledged = max(self.acknowledged, min(covers, self.delivered))
        self.misses = 0

    def reset(self) -> None:
        """At the end of a run, when nothing is left that could be stale."""
        self.delivered = self.acknowledged = self.accepted
        self.misses = 0
