"""Replacing older turns with a summary. The journal keeps them; only the model's context shrinks."""

import json
import re

from midcourse.agent.worker import Worker
from midcourse.core import wording
from midcourse.core.content import Block, Turn
from midcourse.core.conversation import CHARS_PER_TOKEN, clip, size, text_block, text_of
from midcourse.core.events import Compacted, DirectiveChanged, Spent
from midcourse.model.prices import cost
from midcourse.model.types import Request

FULL = 0.8
"""The share of the window at which compaction starts."""
KEPT = 0.2
"""The share that recent turns may keep."""

SYSTEM = "You write a summary of a coding agent's work, so that it can go on from the summary alone."
ASK = """\
Summarise the transcript above: what the user asked for in earlier tasks, what was learned about the code (with \
paths), what was changed, what failed and why, and what is left to do. Leave out the current task's wording and the \
directives, which are kept separately."""
ASK_DONE = """
End with a line "DONE:" followed by the numbers of those directives that were one-off requests and have been fully \
carried out. A rule that applies to future work is never done."""


def is_crowded(worker: Worker, tail: list[Block]) -> bool:
    """A steer is heard first, for as long as the request still fits."""
    conversation, policy = worker.agent.conversation, worker.services.policy
    share = conversation.tokens(tail) / worker.services.context_window
    limit = (policy.compact_first_above or 1.0) if worker.agent.gate.unread else FULL
    return share > (limit if len(conversation.turns) > 2 else 1.0) and bool(conversation.turns)


async def compact(worker: Worker, *, overflows: int) -> bool:
    """Whether it was done. Each of the `overflows` that the endpoint reported in a row halves what is sent and kept."""
    services, agent, recorder, state = worker.services, worker.agent, worker.recorder, worker.state
    conversation, gate = agent.conversation, agent.gate
    tail = conversation.tail()
    room = min(services.context_window, conversation.tokens(tail)) * CHARS_PER_TOKEN >> max(0, overflows - 1)
    keep_from, result_limit = _split(conversation.turns, tail, int(room * KEPT), len(conversation.calls))
    dropped = conversation.turns[:keep_from]
    if keep_from == len(conversation.turns):
        dropped = [*dropped, {"role": "user", "content": [each for each in tail if each["type"] == "tool_result"]}]
    standing = wording.standing_directives(state, agent)
    ask = f"{ASK}\n{wording.directives_reminder(state, agent)}{ASK_DONE}" if standing else ASK
    transcript = _transcript(
        dropped, int(services.context_window * CHARS_PER_TOKEN * 0.5) if not overflows else room // 2
    )
    messages = [
        {"role": "user", "content": [text_block(f"<transcript>\n{transcript}\n</transcript>"), text_block(ask)]}
    ]
    steers = gate.accepted
    with (
        worker.doing("Compacting"),
        recorder.unless(lambda: agent.at_rest or (gate.accepted > steers and not overflows)),
    ):
        request = Request(services.options.model, SYSTEM, [], messages, on_unfinished=worker.count_cut)
        reply = await services.model.ask(request, lambda kind, text: None)
        summary, _, done = text_of(reply.content).partition("\nDONE:")
        labels = {int(number) for number in re.findall(r"\d{1,6}", done.partition("\n")[0])}
        recorder.note(
            Spent("compaction", reply.usage, cost(services.options.model, reply.usage)),
            *(DirectiveChanged(each.message.id, "done") for each in standing if each.label in labels),
        )
        summary = clip(summary.strip() or _transcript(dropped, room // 10), max(room // 4, 4000))
        opening = wording.opening_after_compaction(state, agent, summary)
        recorder.record(Compacted(agent.id, opening, keep_from, result_limit))
        return True
    return False


def _split(turns: list[Turn], tail: list[Block], room: int, open_calls: int) -> tuple[int, int | None]:
    """The first reply to keep, and how far to cut unsent results if they alone are too large."""
    last = len(turns) - 1
    if last < 1 or size(turns[last]) > room:
        return len(turns), None
    keep_from, used = last, size(tail) + size(turns[last])
    if used > room:
        return keep_from, max(room // max(open_calls, 1), 500)
    while keep_from > 3 and (used := used + size(turns[keep_from - 2 : keep_from])) <= room:
        keep_from -= 2
    return keep_from, None


def _transcript(turns: list[Turn], limit: int) -> str:
    """Long calls and results give way first, and then the middle."""
    lines = [(turn["role"], block) for turn in turns for block in turn["content"]]
    each = max(limit // max(len(lines), 1), 300)
    return clip("\n".join(filter(None, (_line(role, block, each) for role, block in lines))), limit)


def _line(role: str, block: Block, limit: int) -> str:
    match block["type"]:
        case "text":
            return f"{role}: {clip(block['text'], max(limit, 20_000))}"
        case "tool_use":
            return f"call: {block['name']} {clip(json.dumps(block['input'], ensure_ascii=False), limit)}"
        case "tool_result":
            content = block["content"]
            return f"result: {clip(content if isinstance(content, str) else text_of(content), limit)}"
    return ""
