"""What the live area and the footer show: all that is unfinished."""

from collections.abc import Iterator

from midcourse.cli import describe
from midcourse.cli.lines import Line, Tone, count, one_line
from midcourse.cli.terminal.paint import ending
from midcourse.cli.transcript import BLANK, Transcript, output_tail, receipt
from midcourse.rpc.mirror import Json, Mirror

STREAM_LINES, OUTPUT_LINES, MOST_LISTED = 12, 5, 5
STATUS_MARKS: dict[str, tuple[str, Tone]] = {
    "idle": ("○ ", "dim"),
    "running": ("● ", "good"),
    "waiting": ("? ", "warn"),
    "paused": ("‖ ", "warn"),
}


def live_area(view: Mirror, transcript: Transcript) -> list[Line]:
    """What matters most comes last, as a small screen loses the top."""
    thread, lines = view.lists["thread"], []
    for entry in filter(None, map(thread.get, transcript.streams)):
        text = transcript.unprinted(entry)
        if text.strip() and describe.of_agent(entry):
            lines.append(Line(one_line(text[-200:]), "dim", f"  {describe.of_agent(entry)}", form="crop"))
        elif text.strip():
            lines += [BLANK, transcript.stream_line(entry, ending(text, STREAM_LINES))]
    steps = [view.lists["steps"][each] for each in transcript.steps]
    work = [line for step in steps for line in _step(step, OUTPUT_LINES if len(steps) < 3 else 1)]
    for entry in filter(None, map(thread.get, transcript.steers)):
        work += [Line(one_line(entry["text"]), "user", "↪ ", form="crop")] * (len(transcript.steers) > 1)
        work += receipt(entry)
    standing = [
        *(_plan(view) if view["status"] != "idle" else ()),
        *(describe.agent_line(each) for each in view["agents"] if each["status"] in ("running", "paused")),
        *map(describe.job_line, view["jobs"]),
        *(_flag(each) for each in view["findings"] if each["state"] == "flagged"),
        *_queue(view),
    ]
    return lines + [line for group in (work, standing) if group for line in (BLANK, *group)] + [BLANK]


def footer(view: Mirror, role: str, seconds: float) -> tuple[Line, str]:
    status = view["status"]
    mark, tone = STATUS_MARKS[status]
    doing = {"idle": "Ready", "waiting": "Waiting for an answer", "paused": "Paused: Ctrl+T resumes"}.get(status)
    doing = doing or f"{one_line(view['activity'])[:30] or 'Working'} · {_clock(seconds)}"
    facts = [view["model"], view["effort"], view["permissions"] if role == "owner" else role]
    return Line(doing, tone, mark, form="crop"), " · ".join(filter(None, [describe.usage(view), *facts]))


def placeholder(view: Mirror, role: str) -> str:
    if role == "observer":
        return "You are observing. /help lists what you can look at."
    if view["status"] == "idle":
        return "Describe a task. @ attaches a file, /help lists the rest."
    toggle = "resumes" if view["status"] == "paused" else "pauses"
    return f"Alt+Enter steers · Enter queues · Ctrl+T {toggle} · Ctrl+C interrupts"


def _clock(seconds: float) -> str:
    return f"{seconds // 60:.0f}m {seconds % 60 // 1:02.0f}s" if seconds >= 60 else f"{seconds // 1:.0f}s"


def _step(step: Json, most: int) -> Iterator[Line]:
    frozen = step["state"] == "frozen"
    yield describe.step_line(step)._replace(form="crop")
    yield from (Line(row, "frozen" if frozen else "dim", "  │ ", form="crop") for row in output_tail(step, most))
    if frozen:
        changed = f", {count(len(step['files']), 'file')} changed" if step["files"] else ""
        yield Line(f"Standing still{changed}. /continue or /stop decides it yourself.", "frozen", "  ❄ ", form="crop")


def _plan(view: Mirror) -> list[Line]:
    subtasks = describe.current_plan(view)
    done = sum(node["state"] == "done" for node in subtasks)
    current = next((at for at, node in enumerate(subtasks) if node["state"] != "done"), len(subtasks))
    first = max(min(current - 1, len(subtasks) - MOST_LISTED), 0)
    rows = [describe.node_line(node, "  ")._replace(form="crop") for node in subtasks[first : first + MOST_LISTED]]
    return [Line(f"Plan: {done} of {len(subtasks)} done", "dim", "  "), *rows] if rows else []


def _flag(finding: Json) -> Line:
    text = f"/accept [your words] or /dismiss: {one_line(finding['text'])}"
    return Line(text, "warn", f"⚑ {finding['id']} ", form="crop")


def _queue(view: Mirror) -> list[Line]:
    if not view.lists["queue"]:
        return []
    keys = "/queue resume runs it · " * view["queuePaused"] + "Esc takes back the newest · /edit /move /now /remove"
    return [*describe.queue_lines(view, MOST_LISTED), Line(keys, "dim", "  ", form="crop")]
