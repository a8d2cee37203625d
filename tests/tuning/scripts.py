"""Tiny tasks, a scripted agent that can do them, and scripted users."""

import re

from midcourse.model.scripted.script import Hold, say
from midcourse.session.messages import new_message
from midcourse.tuning.reading import read_session
from tests.support.replies import acknowledge, write

TASK = """
[[task]]
id = "t{number}"
kind = "addition"
point = "{point}"
held_out = {held_out}
task = "Make a{number}.txt and make b{number}.txt."
correction = "Also make c{number}.txt."
check = 'assert all(exists(name + "{number}.txt") for name in "abc")'
uncorrected = {{ "a{number}.txt" = "", "b{number}.txt" = "" }}
"""


def tiny_tasks(folder, searched, held_out=0, point="early"):
    path = folder / "tasks.toml"
    numbers = range(searched + held_out)
    path.write_text("".join(TASK.format(number=n, point=point, held_out=str(n >= searched).lower()) for n in numbers))
    return path


def agent(listens=lambda request: True, wordings=""):
    """Makes each file that it was asked for, one a reply. A steer that it does not listen to, it ends the run on."""

    def respond(request):
        if not request.body.get("tools"):
            return [say(wordings or "I have no idea.")]
        steered = "<harness>" in request.tail_text and "Also make" in request.tail_text
        if steered and not listens(request):
            return [say("Done.")]
        asked = re.findall(r"(?i)make (\w+\.txt)", request.text)
        calls = [block for turn in request.messages for block in turn["content"] if block.get("name") == "write_file"]
        made = {each["input"]["path"] for each in calls if "[step" in request.result(each["id"])}
        missing = [name for name in asked if name not in made]
        return [acknowledge(kind="addition")] * steered + [write(missing[0]) if missing else say("Done.")]

    return respond


async def until_idle(session):
    await session.recorder.until(lambda: session.state.status == "idle")


async def steered_run(session, model, *after, before=(), steer="Use tabs, not spaces."):
    """The model makes the calls `before`, is steered in mid-reply, and then gives the replies `after`."""
    for each in before:
        model.reply(each)
    model.reply(hold := Hold())
    for reply in after:
        model.reply(*reply)
    await session.messages.start(new_message("Tidy up."), "user")
    await hold.wait()
    accepted = await session.messages.steer(new_message(steer), "user")
    await until_idle(session)
    return accepted.message_id


def recorded(home, session):
    return read_session(home.journal(session.workspace, session.id))


def failures(home, session):
    return [(case.kind, *case.signs) for case in recorded(home, session).cases]
