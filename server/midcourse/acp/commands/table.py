"""The table of slash commands, and what they share."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from midcourse.acp.chat import Chat, Turn
from midcourse.core.errors import Refused
from midcourse.core.events import Message
from midcourse.core.view import Directive, QueueItem, View
from midcourse.session.session import Session

Item = TypeVar("Item", QueueItem, Directive)


@dataclass(frozen=True)
class Use:
    """One use of a command. `message` has what follows the command's name, and the attachments."""

    chat: Chat
    session: Session
    actor: str
    turn: Turn
    view: View
    message: Message

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def first(self) -> str:
        return "".join(self.text.split(maxsplit=1)[:1])

    @property
    def rest(self) -> str:
        return "".join(self.text.split(maxsplit=1)[1:])


Action = Callable[[Use], Awaitable[str | None]]
"""Returns Markdown for the user, unless the thread will show the outcome anyway."""


@dataclass(frozen=True)
class Command:
    """`takes` is the usage. A word outside square brackets is needed."""

    name: str
    takes: str
    description: str
    action: Action

    def check(self, text: str) -> None:
        needed = re.sub(r"\[.*?]", "", self.takes).split()
        if len(text.split(maxsplit=len(needed))) < len(needed) or (text and not self.takes):
            raise Refused(f"Nothing was done. The usage is: /{self.name} {self.takes}".strip())


COMMANDS: dict[str, Command] = {}


def command(usage: str, description: str) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        name, _, takes = usage.partition(" ")
        COMMANDS[name] = Command(name, takes, description, action)
        return action

    return register


def pick(items: Sequence[Item], number: str, listed_by: str) -> Item:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", number) or int(number) > len(items):
        raise Refused(f"There is no number {number:.40}. /{listed_by} lists them.")
    return items[int(number) - 1]
