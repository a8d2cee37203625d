"""Where each of the user's messages is. A message is always in exactly one place.

    from       | by                                   | to
    -----------+--------------------------------------+--------------------------------
    (new)      | queue; a steer with no run           | queued (late ones at the front)
    (new)      | start, steer                         | waiting
    queued     | its run starts; send now             | waiting
    queued     | remove, pop                          | withdrawn
    waiting    | a complete reply to it               | delivered
    waiting    | its run ends first                   | queued, at the front
    waiting    | the user interrupts it, retracts it  | withdrawn

The queue's first item runs when no run is active, the queue is not paused and no item is held.
"""

from dataclasses import replace
from itertools import takewhile
from typing import Literal

from midcourse.core.board import Board
from midcourse.core.errors import Refused
from midcourse.core.events import Message
from midcourse.core.view import QueueItem

Place = Literal["queued", "waiting", "delivered", "withdrawn"]


class Inbox:
    def __init__(self, board: Board) -> None:
        self._board = board
        self.places: dict[str, Place] = {}
        self.pause_reason: str | None = None
        self._paused_by_user = False
        self._queued: dict[str, Message] = {}
        """In order of arrival; the board has the order in which they run."""
        self._holders: dict[str, object] = {}

    def __len__(self) -> int:
        return len(self._queued)

    def queued(self, message_id: str) -> Message:
        if message_id not in self._queued:
            fate = {None: "There is no such item", "withdrawn": "That item was removed"}.get(
                self.places.get(message_id), "That item has already been sent to the agent"
            )
            raise Refused(f"{fate}. Look at the queue again.")
        return self._queued[message_id]

    def newest(self) -> Message:
        if not self._queued:
            raise Refused("The queue is empty, so there is nothing to take back.")
        return next(reversed(self._queued.values()))

    def next_to_run(self) -> Message | None:
        if self.pause_reason or self._holders or not self._queued:
            return None
        return self._queued[next(iter(self._board.items("queue")))]

    def add(self, message: Message, *, late: bool = False) -> None:
        """Late steers go before the ordinary items, in the order in which they were said."""
        ahead = takewhile(lambda item: item.late, self._board.items("queue").values())
        self._insert(message, late, sum(1 for _ in ahead) if late else None)

    def give_back(self, task: Message | None, steers: list[Message]) -> None:
        """Put at the very front what a run ended without reading."""
        for steer in reversed(steers):
            self._insert(steer, True, 0)
        if task:
            self._insert(task, False, 0)

    def edit(self, message_id: str, text: str) -> None:
        self._queued[message_id] = replace(self._queued[message_id], text=text)
        self._holders.pop(message_id, None)
        self._board.amend("queue", message_id, text=text, held=False)

    def move(self, message_id: str, index: int) -> None:
        self._board.put("queue", self._board.items("queue")[message_id], min(index, len(self) - 1))

    def hold(self, message_id: str, holder: object | None) -> None:
        """Holds are not journaled: they end with their client."""
        if holder is None:
            self._holders.pop(message_id, None)
        else:
            self._holders[message_id] = holder
        self._board.amend("queue", message_id, held=holder is not None)

    def release(self, holder: object) -> None:
        for message_id in [key for key, value in self._holders.items() if value is holder]:
            self.hold(message_id, None)

    def take(self, message_id: str, place: Place) -> None:
        self.places[message_id] = place
        self._holders.pop(message_id, None)
        if self._queued.pop(message_id, None):
            self._board.remove("queue", message_id)

    def pause(self, reason: str, *, by_user: bool = False) -> None:
        self._paused_by_user |= by_user
        self._set_pause(reason)

    def resume(self) -> None:
        self._paused_by_user = False
        self._set_pause(None)

    def resume_if_nothing_waits(self) -> None:
        """A pause after a stop guards the items queued before it. With none left it would only catch new ones."""
        if not self._queued and not self._paused_by_user:
            self.resume()

    def _set_pause(self, reason: str | None) -> None:
        self.pause_reason = reason
        self._board.set(queue_paused=reason is not None, queue_pause_reason=reason)

    def _insert(self, message: Message, late: bool, index: int | None) -> None:
        self.places[message.id] = "queued"
        self._queued[message.id] = message
        names = tuple(attachment.name for attachment in message.attachments)
        self._board.put("queue", QueueItem(message.id, message.text, names, late), index)
