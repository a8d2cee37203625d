import pytest

from midcourse.model.client import Model
from midcourse.model.scripted.prompt import PromptCache, prefixes, signature
from midcourse.model.scripted.rules import violation
from midcourse.model.scripted.script import Failure, Hold, say
from midcourse.model.scripted.server import ScriptedModel
from midcourse.model.types import Endpoint
from tests.model.helpers import MODEL, TASK, TOOLS, ask, assistant, failure, result, text, use, user

GO = user(text("Go."))


def body(*messages, **fields):
    return {"model": MODEL, "max_tokens": 9, "system": "Be brief.", "tools": TOOLS, "messages": messages, **fields}


def marked(block):
    return {**block, "cache_control": {"type": "ephemeral"}}


THOUGHT = {"type": "thinking", "thinking": "Hm.", "signature": signature(prefixes(body(GO))[-1], "Hm.")}
SIGNED = [assistant(THOUGHT, text("Yes.")), GO]


@pytest.mark.parametrize(
    "valid",
    [
        body(GO),
        body(GO, GO),
        body(GO, assistant(use("a"), use("b")), user(result("b"), result("a", ""), text("Steer."))),
        body(GO, assistant(use("a")), user(result("a")), user(text("Steer."))),
        body(user(*[marked(text("Go."))] * 4)),
        body(GO, *SIGNED),
        body({"role": "user", "content": "Go."}, *SIGNED, system=[marked(text("Be brief."))]),
    ],
)
def test_a_valid_request_is_accepted(valid):
    assert violation(valid) is None


@pytest.mark.parametrize(
    ("invalid", "why"),
    [
        (body(), "at least one message"),
        ({"messages": [GO]}, "model: Field required"),
        (body(user("Go.")), "wrong type"),
        (body(GO, tools=TOOLS * 2), "names must be unique"),
        (body(GO, tools=[{**TOOLS[0], "name": "my.tool"}]), "should match pattern"),
        (body(GO, tools=[{**TOOLS[0], "input_schema": {"type": "object", "anyOf": []}}]), "top level"),
        (body(GO, tools=[{**TOOLS[0], "input_schema": {"type": "object", "properties": {"$a": {}}}}]), "Property keys"),
        (body(GO, temperature=1), "temperature"),
        (body(GO, assistant(use("a")), user({**result("a", [{"type": "image"}]), "is_error": True})), "type `text`"),
        (body(GO, assistant(text("I"))), "prefill"),
        (body(user()), "non-empty content"),
        (body(user(text(" \n"))), "non-whitespace"),
        (body(user(text("\ud800"))), "surrogate"),
        (body(user(use("a"))), "not allowed"),
        (body(GO, assistant(use("a")), GO), "without `tool_result`"),
        (body(GO, assistant(use("a"), use("b")), user(result("a"))), "immediately after: b"),
        (body(GO, assistant(use("a")), user(text("Steer."), result("a"))), "Results must come first"),
        (body(user(result("a"))), "unexpected `tool_use_id`"),
        (body(GO, assistant(use("a")), user(result("a"), result("a"))), "unexpected `tool_use_id`"),
        (body(GO, assistant(use("a")), user(result("a"), text("Hi."), result("b"))), "unexpected `tool_use_id`"),
        (body(GO, assistant(use("a")), user(result("a", [text("")]))), "non-whitespace"),
        (body(GO, assistant(use("a")), user({**result("a", ""), "is_error": True})), "cannot be empty"),
        (body(GO, *[assistant(use("a")), user(result("a"))] * 2), "ids must be unique"),
        (body(user(*[marked(text("Go."))] * 5)), "maximum of 4"),
        (body(GO, assistant(THOUGHT), GO), "final block"),
        (body(user(text("Go!")), *SIGNED), "Invalid `signature`"),
        (body(GO, GO, *SIGNED), "Invalid `signature`"),
        (body(GO, *SIGNED, system="Be bold."), "Invalid `signature`"),
        (body(GO, *SIGNED, tools=[]), "Invalid `signature`"),
        (body(GO, assistant({**THOUGHT, "thinking": "Ha."}, text("Yes.")), GO), "Invalid `signature`"),
    ],
)
def test_what_the_real_api_rejects_is_rejected(invalid, why):
    assert why in violation(invalid)


@pytest.mark.parametrize(("blocks_between", "hits"), [(18, True), (19, False)])
def test_the_cache_is_searched_twenty_blocks_back(blocks_between, hits):
    cache = PromptCache()
    cache.usage(prefixes(body(user(marked(text("Go."))))))
    longer = user(text("Go."), *[text("More.")] * blocks_between, marked(text("End.")))
    assert bool(cache.usage(prefixes(body(longer)))["cache_read_input_tokens"]) == hits


def test_an_image_counts_as_an_image_and_not_as_its_bytes():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A" * 1_000_000}}
    assert 3200 < prefixes(body(user(image), assistant(use("a")), user(result("a", [image]))))[-1].tokens < 3500


async def test_a_rejected_request_is_recorded_and_uses_up_no_reply():
    with ScriptedModel() as server:
        server.reply(say("First."))
        async with Model(Endpoint(base_url=server.url)) as model:
            assert "non-whitespace" in str(await failure(model, messages=[user(text(""))]))
            assert (await ask(model)).content == [text("First.")]
    assert (len(server.requests), len(server.rejections)) == (2, 1)


async def test_respond_answers_once_the_queue_is_empty(scripted, model):
    scripted.respond = lambda request: Failure(529) if len(scripted.requests) == 2 else [say(request.tail_text)]
    scripted.reply(say("One two."), delay=0.001)
    assert (await ask(model)).content == [text("One two.")]
    assert (await failure(model)).kind == "transient"
    assert (await ask(model)).content == [text("Fix the bug.")]


async def test_a_fault_in_the_script_is_reported(scripted, model):
    scripted.respond = lambda request: request.result("missing")
    assert (await failure(model)).kind == "fatal"
    assert "no result for missing" in scripted.rejections.pop()


async def test_a_hold_released_early_does_not_hold(scripted, model):
    scripted.reply(hold := Hold(), say("Through."))
    hold.release()
    assert (await ask(model)).content == [text("Through.")]


async def test_a_received_request_shows_its_tail_and_results(scripted, model):
    await ask(model, [*TASK, assistant(text("Looking."), use("a")), user(result("a", [text("out")]), text("Steer."))])
    request = await scripted.request(1)
    assert (request.tail_text, request.result("a"), request.system) == ("out\nSteer.", "out", "Be brief.")
    assert request.text == "Fix the bug.\nLooking.\nout\nSteer."
    with pytest.raises(TimeoutError, match="1 came"):
        scripted.wait_for_request(2, timeout=0)
