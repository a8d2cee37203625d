"""One request to the model, shown as it streams and cut short by a steer or a pause."""

import random
from typing import Literal

import anyio

from midcourse.agent.services import AFTER_A_STEER
from midcourse.agent.shell_steps import prepare_shell
from midcourse.agent.worker import Worker
from midcourse.core.content import Block
from midcourse.core.events import Event, Noticed, Replied, ReplyCut, Shown
from midcourse.core.limits import sendable
from midcourse.core.view import Entry
from midcourse.model.prices import cost
from midcourse.model.types import ModelError, Reply, Request

MOST_RETRIES = {"transient": 8, "unreachable": 3}
LONGEST_WAIT = 60.0
QUOTED_CHARS = 400
WORTH_QUOTING = 40
"""Characters. A small model has taken a shorter scrap for the correction itself."""


async def ask(worker: Worker, tail: list[Block]) -> Reply | None:
    """Journals the reply. None if it was cut, in which case the next request starts from the same tail."""
    services, agent, recorder, board = worker.services, worker.agent, worker.recorder, worker.state.board
    conversation, gate, options = agent.conversation, agent.gate, services.options
    covers, inputs, entry = gate.accepted, len(conversation.inputs), f"r{worker.state.applied}-{agent.id}"
    messages = [*conversation.turns, {"role": "user", "content": tail}]
    request = Request(
        options.model, conversation.system, conversation.tools, messages, options.effort, on_unfinished=worker.count_cut
    )

    def show(kind: Literal["text", "thinking"], text: str) -> None:
        entry_id = entry if kind == "text" else f"{entry}t"
        if entry_id in board.items("thread"):
            board.append(entry_id, text)
        elif text.strip():
            board.put("thread", Entry(entry_id, "reply" if kind == "text" else "thinking", text, agent.id))
        recorder.changed()

    def steered() -> bool:
        return services.policy.cut_stream and gate.urgent > covers

    why = "Cut short."
    try:
        if gate.unread or not services.shell.awake:  # The request goes first.
            worker.tasks.start_soon(prepare_shell, worker, AFTER_A_STEER)
        else:
            await prepare_shell(worker)
        with worker.doing("Thinking"), recorder.unless(lambda: steered() or agent.at_rest):
            reply = await services.model.ask(request, show)
            if reply.stop_reason == "model_context_window_exceeded":
                worker.count_cut(reply.usage)
                raise ModelError("The reply did not fit in the context window.", kind="too_long")
            content = [] if reply.stop_reason == "refusal" else reply.content
            price = cost(options.model, reply.usage)
            recorder.note(
                Replied(agent.id, entry, tail, inputs, covers, content, reply.stop_reason, reply.usage, price)
            )
            why = ""
            return reply
        why = "Cut short by a steer." if steered() else "Cut short by the pause."
        return None
    finally:
        shown = board.items("thread").get(entry)
        if why and (shown or f"{entry}t" in board.items("thread")):
            events: list[Event] = [ReplyCut(agent.id, entry, sendable(shown.text) if shown else "", why)]
            if shown and len(shown.text) >= WORTH_QUOTING and steered():
                quote = (
                    f"Your reply was cut off and none of its calls ran. The user saw: {shown.text[-QUOTED_CHARS:]!r}"
                )
                events.append(Noticed(agent.id, quote))
            recorder.note(*events)


class Retries:
    """Waits between attempts where the user can see it, and a steer or a pause cuts the wait short."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self.count = 0

    async def wait_after(self, error: ModelError) -> None:
        worker, gate, most = self._worker, self._worker.agent.gate, MOST_RETRIES.get(error.kind, 0)
        if self.count >= most:
            raise error
        self.count += 1
        backoff = 0.25 * 2 ** (self.count - 1) * random.uniform(1, 1.25)
        seconds = min(backoff if error.retry_after is None else error.retry_after, LONGEST_WAIT)
        said = f"Retrying in {seconds:.1f} s ({self.count} of {most})"
        worker.recorder.note(Shown("notice", f"{error} {said}.", worker.agent.id))
        steers = gate.accepted
        with worker.doing(said), worker.recorder.unless(lambda: gate.accepted > steers or worker.agent.at_rest):
            await anyio.sleep(seconds)
