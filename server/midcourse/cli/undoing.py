"""The options of an undo, which `midcourse undo` and `/undo` share, and the request that they make."""

from collections.abc import Callable
from typing import Any

import click

from midcourse.core.errors import Refused
from midcourse.rpc.mirror import Json

_PARAMETERS = (
    click.argument("target", required=False),
    click.option("--since", is_flag=True, help="Also undo all that the agent did after it."),
    click.option("--path", metavar="FILE", help="Only this file."),
    click.option("--also", metavar="STEP", multiple=True, help="This step too. May be repeated."),
    click.option("--conversation", is_flag=True, help="Take it out of the conversation too."),
    click.option("--keep-files", is_flag=True, help="Take it out of the conversation only."),
)


def undo_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for parameter in reversed(_PARAMETERS):
        command = parameter(command)
    return command


def rollback_params(
    target: str | None, since: bool, path: str | None, also: tuple[str, ...], conversation: bool, keep_files: bool
) -> Json:
    dimensions = ["files"] * (not keep_files) + ["conversation"] * (conversation or keep_files)
    mode = "since" if since else "only"
    return {"target": target, "mode": mode, "dimensions": dimensions, "path": path, "also": list(also)}


def pinned(params: Json, preview: Json) -> Json:
    """The undo that was previewed, even if "the last step" is another by the time it is confirmed."""
    if params["target"] or params["also"] or not preview["reverted"]:
        return params
    return params | {"target": preview["reverted"][0]}


def check_unchanged(preview: Json, again: Json) -> None:
    """A run may go on while the user reads the preview, and `--since` would take its new steps unseen."""
    if again["reverted"] != preview["reverted"]:
        raise Refused("The session went on while you looked, so nothing was changed. Ask again for a new preview.")


def later_steps(preview: Json) -> list[str]:
    """Those with which a conflicting undo would work. Empty if it overlaps the user's own edit."""
    if not all(conflict["later"] for conflict in preview["conflicts"]):
        return []
    return list(dict.fromkeys(step for conflict in preview["conflicts"] for step in conflict["later"]))


def does_something(params: Json, preview: Json) -> bool:
    return bool(preview["reverted"] or "conversation" in params.get("dimensions", ()))
