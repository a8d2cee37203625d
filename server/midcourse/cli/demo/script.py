"""The demo's model. It goes by the conversation alone, so it copes with a steer, a pause or a stop at any moment."""

import re

from midcourse.cli.demo import orders
from midcourse.model.scripted.prompt import blocks_of
from midcourse.model.scripted.script import Hold, Part, Script, call, say
from midcourse.model.scripted.server import Received

TASK = "Switch the orders in orders/ to express shipping."
STEER = "Not the cancelled orders! Leave those as they were."
UNDERSTOOD = "Only open orders get express shipping. Cancelled ones stay as they were."
SCRIPTED = "I am a **scripted** model, so I take whatever you say to mean *spare the cancelled orders*."
_CHANGED_BY_STEP = re.compile(r"\b(s\d+)\b")


class DemoModel:
    """`delay` is the seconds between a reply's chunks.

    A correction stops at `hold` before it acts, as a real model takes a moment.
    """

    def __init__(self, delay: float, hold: Hold) -> None:
        self._delay, self._hold = delay, hold

    def __call__(self, request: Received) -> Script:
        return Script(self._reply(request), delay=self._delay)

    def _reply(self, request: Received) -> list[Part]:
        if not request.body.get("tools") or request.body.get("tool_choice", {}).get("type") == "none":
            return [say("The orders in orders/ are being switched to express shipping.")]
        said = [block["text"] for block in request.tail if block["type"] == "text"]
        is_spoken_to = any(text != TASK and not text.startswith("<harness>") for text in said)
        must_acknowledge = any("acknowledge" in text for text in said if text.startswith("<harness>"))
        calls = [
            block for turn in request.messages for block in blocks_of(turn["content"]) if block["type"] == "tool_use"
        ]
        loops = [each["id"] for each in calls if each["input"].get("command") == orders.UPGRADE_ALL]
        if is_spoken_to:
            return self._correct(
                [step for each in loops for step in _CHANGED_BY_STEP.findall(request.result(each))[:1]]
            )
        if must_acknowledge:
            return [call("acknowledge", understanding="I will leave the files as you have put them.")]
        if not calls:
            intro = "I am a **scripted** model; all else here is real. First, a look at one order."
            return [say(intro), call("read_file", path="orders/01.json")]
        if len(calls) == 1:
            return [
                say("Each order has a `shipping` field. One loop will do all 41."),
                call("bash", command=orders.UPGRADE_ALL),
            ]
        if any(each["input"].get("command") == orders.UPGRADE_OPEN for each in calls):
            return [say("The open orders now ship express, and the cancelled ones are as they were.")]
        return [say("The loop has ended. It did not look at `status`, so it changed cancelled orders too.")]

    def _correct(self, steps: list[str]) -> list[Part]:
        plan = "I will stop the loop, undo what it changed, and" if steps else "I will"
        return [
            say(f"{SCRIPTED} {plan} change only the open ones."),
            self._hold,
            call("acknowledge", understanding=UNDERSTOOD, running="stop", undo=steps, affects=steps, kind="revision"),
            call("bash", command=orders.UPGRADE_OPEN),
        ]
