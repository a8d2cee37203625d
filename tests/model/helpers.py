import pytest

from midcourse.model.types import ModelError, Request

KEY = "sk-dummy-0123456789"
MODEL = "claude-sonnet-5-6"
TOOLS = [{"name": "bash", "description": "Run a command.", "input_schema": {"type": "object"}}]


def text(words):
    return {"type": "text", "text": words}


def use(id):
    return {"type": "tool_use", "id": id, "name": "bash", "input": {}}


def result(id, content="ok"):
    return {"type": "tool_result", "tool_use_id": id, "content": content}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def answered(history, reply):
    """The history after a reply, with a result for each of its calls."""
    results = [result(block["id"]) for block in reply.content if block["type"] == "tool_use"]
    return [*history, assistant(*reply.content), user(*(results or [text("Go on.")]))]


TASK = [user(text("Fix the bug."))]


async def ask(client, messages=TASK, on_text=lambda kind, words: None, name=MODEL, **options):
    return await client.ask(Request(name, "Be brief.", TOOLS, messages, **options), on_text)


async def failure(client, **options):
    with pytest.raises(ModelError) as raised:
        await ask(client, **options)
    return raised.value
