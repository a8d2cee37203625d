"""Steps as the editor's tool calls."""

import re
from pathlib import Path
from typing import Any

from acp import schema

from midcourse.acp.markup import fenced, quoted, shown
from midcourse.core.errors import Refused
from midcourse.core.limits import MAX_TEXT_BYTES, sendable
from midcourse.core.view import MAIN, Step, StepState
from midcourse.session import history
from midcourse.session.session import Session

MOST_DIFFS = 20

KINDS = {
    "read_file": "read",
    "list_files": "search",
    "search": "search",
    "write_file": "edit",
    "edit_file": "edit",
    "bash": "execute",
    "job": "execute",
    "delegate": "think",
}
STATES: dict[StepState, tuple[str, str | None]] = {
    "running": ("in_progress", None),
    "frozen": ("in_progress", "frozen"),
    "done": ("completed", None),
    "failed": ("failed", None),
    "stopped": ("failed", "stopped"),
    "unknown": ("failed", "outcome unknown"),
}
"""The protocol's status, and a word for the title where that status says too little."""


def step_title(step: Step) -> str:
    """With the id that `/undo` takes."""
    agent = None if step.agent_id == MAIN else f"agent {step.agent_id}"
    marks = [step.id, agent, STATES[step.state][1], "undone" if step.undone else None, "stale" if step.stale else None]
    return sendable(f"{step.title} ({', '.join(filter(None, marks))})")


async def tool_call(session: Session, step: Step, sent: Step | None) -> schema.ToolCallStart | schema.ToolCallProgress:
    """`sent` is the step as the editor last saw it. Diffs are large, so they go once, when the step has ended."""
    status = STATES[step.state][0]
    fields: dict[str, Any] = {"tool_call_id": step.id, "title": step_title(step), "status": status}
    if sent is None or _body(sent) != _body(step):
        fields |= await _contents(session, step, with_diffs=status != "in_progress")
    if sent:
        return schema.ToolCallProgress(**fields)
    fields |= {"name": step.tool, "kind": KINDS.get(step.tool, "other")}
    if fields["kind"] != "edit":
        fields["raw_input"] = session.state.ledger.steps[step.id].call.input
    return schema.ToolCallStart(**fields)


def _body(step: Step) -> object:
    return STATES[step.state][0], step.output, step.files, step.beyond_undo


async def _contents(session: Session, step: Step, *, with_diffs: bool) -> dict[str, Any]:
    started = session.state.ledger.steps[step.id].started
    agent = session.state.board.items("agents").get(step.agent_id)
    root = Path(agent.worktree) if agent and agent.worktree else session.workspace
    names = step.files[:MOST_DIFFS] or tuple(filter(None, [started.intends.path if started.intends else started.reads]))
    hunk = re.search(r"^@@ \S+ \+([1-9]\d*)", step.diff, re.MULTILINE)
    line = int(hunk[1]) if hunk else None

    content: list[object] = [shown(fenced(step.output))] if step.output.strip() else []
    if with_diffs:
        for name in step.files[:MOST_DIFFS]:
            content += await _diff(session, step, root, name)
        if (more := len(step.files) - MOST_DIFFS) > 0:
            content.append(shown(f"And {more:,} more. `midcourse diff {step.id}` shows them all."))
        if step.diff and not step.files:
            content.append(shown(fenced(step.diff)))
    if step.beyond_undo:
        content.append(shown(quoted(f"Undo does not reach: {step.beyond_undo}")))
    locations = [schema.ToolCallLocation(path=sendable(str(root / name)), line=line) for name in names]
    return {"content": content, "locations": locations}


async def _diff(session: Session, step: Step, root: Path, name: str) -> list[object]:
    masked = session.services.masked
    try:
        (found,) = await history.diff(session.services, step.id, name, contents=True)
    except (Refused, ValueError):
        return [shown(quoted(f"The change to {name} cannot be shown."))]
    before, after = "" if found.change == "added" else found.before, "" if found.change == "deleted" else found.after
    if before is None or after is None or len(before) + len(after) > MAX_TEXT_BYTES:
        return [shown(fenced(masked(found.diff) or name))]
    old = None if found.change == "added" else masked(before)
    return [schema.FileEditToolCallContent(path=sendable(str(root / name)), old_text=old, new_text=masked(after))]
