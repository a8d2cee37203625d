"""Every steer, word for word, and how far it has come."""

from dataclasses import dataclass

from midcourse.core.board import Board
from midcourse.core.errors import Refused
from midcourse.core.events import Acknowledged, Message
from midcourse.core.view import Directive, DirectiveState, Entry, entry_id


@dataclass
class DirectiveRecord:
    """`label` is how the model names it, and `steer` its number at its agent's gate."""

    message: Message
    label: int
    agent: str
    goal: str
    steer: int
    state: DirectiveState = "active"
    delivered: bool = False
    once: bool = False


class Directives:
    def __init__(self, board: Board) -> None:
        self._board = board
        self.records: dict[str, DirectiveRecord] = {}
        self._unacknowledged: list[DirectiveRecord] = []
        self._labels = 0

    def get(self, message_id: str) -> DirectiveRecord:
        if message_id not in self.records:
            raise Refused(f"There is no directive {message_id!r}. List the directives to see their ids.")
        return self.records[message_id]

    def active(self, agent: str) -> list[DirectiveRecord]:
        return [each for each in self.records.values() if each.agent == agent and each.state == "active"]

    def unacknowledged(self, agent: str) -> list[DirectiveRecord]:
        return [each for each in self._unacknowledged if each.agent == agent]

    def add(self, message: Message, agent: str, goal: str, steer: int) -> None:
        self._labels += 1
        record = self.records[message.id] = DirectiveRecord(message, self._labels, agent, goal, steer)
        self._unacknowledged.append(record)
        names = tuple(attachment.name for attachment in message.attachments)
        self._board.remove("thread", entry_id(message.id))
        self._board.put("thread", Entry(entry_id(message.id), "steer", message.text, agent, names, "accepted"))
        self._board.put("directives", Directive(message.id, message.text))

    def set_state(self, message_id: str, state: DirectiveState) -> None:
        self.records[message_id].state = state
        self._board.amend("directives", message_id, state=state)

    def deliver(self, message_id: str) -> None:
        self.records[message_id].delivered = True
        self._board.amend("thread", entry_id(message_id), state="delivered", note=None)

    def acknowledge(self, event: Acknowledged) -> None:
        covered = [each for each in self.unacknowledged(event.agent) if each.delivered and each.steer <= event.covers]
        for record in covered:
            self._unacknowledged.remove(record)
            self._board.amend("thread", entry_id(record.message.id), state="understood", read_back=event.understanding)
        # One word on a burst of steers does not say which it meant, and a rule among them must last.
        if len(covered) == 1:
            covered[0].once = event.once
            if event.kind == "question" and covered[0].state == "active":
                self.set_state(covered[0].message.id, "done")

    def give_back(self, message_id: str, why: str) -> None:
        """It missed its run, so it will be a task of its own."""
        del self.records[message_id]
        self._board.remove("directives", message_id)
        self._board.amend("thread", entry_id(message_id), state="queued", note=why)

    def end_run(self, agent: str, *, finished: bool, last_run: bool) -> None:
        for record in self.unacknowledged(agent):
            self._unacknowledged.remove(record)
            if finished and record.delivered:
                note = "The agent finished without acknowledging this. Check that it was followed."
                self._board.amend("thread", entry_id(record.message.id), note=note)
        for record in self.active(agent):
            if last_run or (finished and record.once):
                self.set_state(record.message.id, "done")
