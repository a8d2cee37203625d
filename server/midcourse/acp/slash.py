"""Telling a slash command from a message, and carrying it out."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import replace

from acp import schema

from midcourse.acp.chat import Chat, Turn
from midcourse.acp.commands import history, messages, run  # noqa: F401  (They fill the table.)
from midcourse.acp.commands.table import COMMANDS, Use
from midcourse.acp.markup import quoted
from midcourse.acp.prompts import Block, typed_text
from midcourse.core.errors import Refused
from midcourse.core.events import Message


def available() -> schema.AvailableCommandsUpdate:
    def hint(takes: str) -> schema.AvailableCommandInput | None:
        return schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=takes)) if takes else None

    listed = [
        schema.AvailableCommand(name=each.name, description=each.description, input=hint(each.takes))
        for each in COMMANDS.values()
    ]
    return schema.AvailableCommandsUpdate(available_commands=listed)


async def perform(chat: Chat, turn: Turn, message: Message, blocks: Sequence[Block]) -> bool:
    """False if the message is for the agent, as "/tmp is full" is."""
    found = re.match(r"\s*/([a-z-]{1,30})(?!\S)", typed := typed_text(blocks))
    close = difflib.get_close_matches(found[1], COMMANDS, 1, 0.85) if found else None
    if not found or not close:
        return False
    # Some editors add the open file to every prompt, so mentions count only in words that are meant for the agent.
    command, rest = COMMANDS[close[0]], typed[found.end() :].strip()
    if rest and re.search("TASK|TEXT", command.takes) and message.text.startswith(found[0]):
        rest = message.text[found.end() :].strip()
    message = replace(message, text=rest)
    try:
        if command.name != found[1]:
            raise Refused(f"There is no /{found[1]}, so nothing was done. Did you mean /{command.name}?")
        command.check(message.text)
        said = await command.action(Use(chat, chat.session, chat.actor, turn, chat.session.publisher.view(), message))
    except Refused as refusal:
        said = quoted(str(refusal))
    if said:
        chat.feed.say(said)
    return True
