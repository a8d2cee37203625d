"""What the session knows of one agent."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from midcourse.core.conversation import Call, Conversation
from midcourse.core.events import Message
from midcourse.core.gate import Gate

UNKNOWN_CONTENT = "?"
"""In `seen`: the agent was told that the file changed, but not what it now holds."""


@dataclass
class AgentState:
    id: str
    parent: "AgentState | None" = None
    writes: bool = True
    isolated: bool = False
    """It works in a worktree, so its steps change nothing in the workspace."""
    conversation: Conversation = field(default_factory=Conversation)
    gate: Gate = field(default_factory=Gate)
    running: bool = False
    paused: bool = False
    task: Message | None = None
    node: str = ""
    """Its goal or, for a sub-agent, its subtask."""
    held: list[Call] = field(default_factory=list)
    seen: dict[str, str] = field(default_factory=dict)
    just_read: set[str] = field(default_factory=set)
    """The files in `seen` that were read for its last reply, so that the reply's other calls were made without them."""
    steps: list[str] = field(default_factory=list)
    """Those of its current or last run."""
    instructed: dict[str, str] = field(default_factory=dict)
    """The instruction files that its context holds. Not journaled: telling it again is harmless."""
    compaction_wanted: bool = False

    def lineage(self) -> Iterator["AgentState"]:
        yield self
        if self.parent:
            yield from self.parent.lineage()

    @property
    def at_rest(self) -> bool:
        return any(agent.paused for agent in self.lineage())

    @property
    def may_act(self) -> bool:
        """Whether an effect may start. An ancestor's gate covers its descendants."""
        return self.running and not any(agent.paused or agent.gate.shut for agent in self.lineage())

    @property
    def must_stand_still(self) -> bool:
        return any(agent.paused or agent.gate.halting for agent in self.lineage())

    @property
    def is_wanted(self) -> bool:
        """Something waits that the model must be asked about."""
        return self.gate.unread or any(each.wakes for each in self.conversation.inputs)

    def call(self, call_id: str) -> Call:
        return self.conversation.calls.get(call_id) or next(call for call in self.held if call.id == call_id)

    def forget_content(self, paths: list[str]) -> None:
        self.seen.update((path, UNKNOWN_CONTENT) for path in paths if path in self.seen)
