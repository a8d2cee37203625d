"""Short ways to script the model."""

from midcourse.model.scripted.script import Hold, call


def acknowledge(understanding="As you say."):
    return call("acknowledge", understanding=understanding)


def start_and_hold(editor, model):
    model.reply(hold := Hold())
    editor.run("start Do the task.")
    editor.reach(hold)
    return hold
