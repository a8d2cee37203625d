"""Short ways to script the model."""

from midcourse.model.scripted.script import Hold, call


def acknowledge(understanding="As you say.", **more):
    return call("acknowledge", understanding=understanding, **more)


def write(path, content="text\n"):
    return call("write_file", path=path, content=content)


def edit(path, old, new):
    return call("edit_file", path=path, old=old, new=new)


def start_and_hold(editor, model):
    model.reply(hold := Hold())
    editor.run("start Do the task.")
    editor.reach(hold)
    editor.settle()
    return hold
