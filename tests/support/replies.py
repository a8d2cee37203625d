"""Short ways to script the model's calls."""

from midcourse.model.scripted.script import Hold, call


def acknowledge(**more):
    return call("acknowledge", understanding="As you say.", **more)


def write(path, content="text\n"):
    return call("write_file", path=path, content=content)


def edit(path, old, new):
    return call("edit_file", path=path, old=old, new=new)


def bash(command, **more):
    return call("bash", command=command, **more)


def plan(*subtasks, **more):
    """Each subtask is "title:status" or "title:status:phase"."""
    keys = ("title", "status", "phase")
    return call("plan", subtasks=[dict(zip(keys, each.split(":"), strict=False)) for each in subtasks], **more)


async def start_and_hold(session, model, *then, text="Do the task."):
    """Start a run whose next unscripted reply stops halfway. Releasing the returned hold lets it go on with `then`."""
    model.reply(hold := Hold(), *then)
    await session("start", text=text)
    await hold.wait()
    return hold


def user_texts(request):
    """The text blocks of a request's user turns, without the harness's."""
    blocks = [block for turn in request.messages if turn["role"] == "user" for block in turn["content"]]
    return [block["text"] for block in blocks if block["type"] == "text" and not block["text"].startswith("<harness>")]
