"""Taking the main conversation back to an earlier reply, and forward again."""

from dataclasses import dataclass

from midcourse.core.agent_state import AgentState
from midcourse.core.conversation import Conversation
from midcourse.core.directives import Directives


@dataclass(frozen=True)
class _Rewind:
    """What a redo puts back."""

    undo: str
    conversation: Conversation
    retracted: tuple[str, ...]
    reply_turns: dict[str, int]


class Rewinds:
    def __init__(self, agent: AgentState, directives: Directives) -> None:
        self._agent, self._directives = agent, directives
        self._done: list[_Rewind] = []
        self._reply_turns: dict[str, int] = {}
        """For each goal and step that can be rewound to, the place of its first reply in the conversation."""

    def mark(self, node_id: str, reply_turn: int) -> None:
        self._reply_turns[node_id] = reply_turn

    def went_on(self, *, renumbered: bool = False) -> None:
        """The conversation has changed, so no earlier rewind can be taken back."""
        self._done.clear()
        if renumbered:
            self._reply_turns.clear()

    def reaches(self, node_id: str) -> bool:
        return not self._agent.running and node_id in self._reply_turns

    def can_take_back(self, undo_id: str) -> bool:
        return bool(self._done) and self._done[-1].undo == undo_id and not self._agent.running

    def rewind(self, undo_id: str, node_id: str, *, is_goal: bool) -> None:
        agent, old, turn = self._agent, self._agent.conversation, self._reply_turns[node_id]
        agent.conversation = old.rewound(turn, with_its_question=is_goal)
        agent.seen.clear()
        agent.instructed.clear()
        gone = {key for key, at in self._reply_turns.items() if at > turn or (at == turn and is_goal)}
        retracted = tuple(each.message.id for each in self._directives.active(agent.id) if each.goal in gone)
        self._done.append(_Rewind(undo_id, old, retracted, self._reply_turns))
        self._reply_turns = {key: at for key, at in self._reply_turns.items() if at < turn}
        for message_id in retracted:
            self._directives.set_state(message_id, "retracted")

    def take_back(self) -> None:
        rewind = self._done.pop()
        self._agent.conversation, self._reply_turns = rewind.conversation, rewind.reply_turns
        for message_id in rewind.retracted:
            self._directives.set_state(message_id, "active")
