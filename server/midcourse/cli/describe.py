"""Parts of the view as lines, for the commands and the terminal client alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from midcourse.cli.lines import Line, Tone, count, one_line
from midcourse.rpc.mirror import Json, Mirror

MAIN = "main"
STEP_MARKS: dict[str, tuple[str, Tone]] = {
    "running": ("▸", "warn"),
    "frozen": ("❄", "frozen"),
    "done": ("✓", "good"),
    "failed": ("✗", "bad"),
    "stopped": ("■", "warn"),
    "unknown": ("?", "warn"),
}
NODE_MARKS: dict[str, tuple[str, Tone]] = {"pending": ("○", "dim"), "active": ("◐", "warn"), "done": ("●", "good")}
DELIVERIES = {
    "steered": "Steer accepted.",
    "queued": "Queued.",
    "started": "Nothing was running, so it started as a task.",
}


def of_agent(item: Json) -> str:
    return "" if item["agentId"] == MAIN else f"[agent {item['agentId']}] "


def with_attachments(item: Json) -> str:
    return str(item["text"]) + "".join(f" [+{name}]" for name in item["attachments"])


def some(names: list[str], most: int = 3) -> str:
    return ", ".join(names) if len(names) <= most + 1 else f"{', '.join(names[:most])} and {len(names) - most} more"


def usage(view: Mirror) -> str:
    used = view["usage"]
    read = used["inputTokens"] + used["cacheReadTokens"] + used["cacheWriteTokens"]
    parts = [f"{_short(read)} in, {_short(used['outputTokens'])} out"] if read else []
    if used["contextWindow"] and used["contextTokens"]:
        parts.append(f"{used['contextTokens'] / used['contextWindow']:.0%} context")
    if used["cost"]:
        parts.append(f"${used['cost']:.2f}")
    return " · ".join(parts)


def _short(tokens: int) -> str:
    return f"{tokens / 1e6:.1f}M" if tokens >= 1e6 else f"{tokens / 1e3:.1f}k" if tokens >= 1e3 else str(tokens)


def step_line(step: Json, indent: str = "") -> Line:
    mark, tone = STEP_MARKS[step["state"]]
    state = {"done": "", "running": "", "unknown": "outcome unknown"}.get(step["state"], step["state"])
    flags = [state, "undone" * step["undone"], "stale" * step["stale"], "affected by a steer" * step["affected"]]
    notes = "".join(f"[{flag}] " for flag in flags if flag)
    text_tone: Tone = "dim" if step["undone"] else "frozen" if step["state"] == "frozen" else "plain"
    return Line(f"{of_agent(step)}{notes}{step['title']}", text_tone, f"{indent}{mark} {step['id']} ", tone)


def node_line(node: Json, indent: str = "") -> Line:
    mark, tone = NODE_MARKS[node["state"]]
    text_tone: Tone = "dim" if node["undone"] else "strong" if node["kind"] == "goal" else "plain"
    return Line("[undone] " * node["undone"] + node["title"], text_tone, f"{indent}{mark} {node['id']} ", tone)


def timeline(view: Mirror) -> list[Line]:
    children: dict[str | None, list[Json]] = defaultdict(list)
    for item in (*view["steps"], *view["plan"]):
        children[item["parentId"]].append(item)

    def first_step(item: Json) -> float:
        if "tool" in item:
            return int(item["id"][1:])
        return min(map(first_step, children[item["id"]]), default=float("inf"))

    def branch(items: Iterable[Json], indent: str) -> Iterator[Line]:
        for item in items:
            if "tool" not in item:
                yield node_line(item, indent)
                yield from branch(sorted(children[item["id"]], key=first_step), indent + "  ")
                continue
            yield (line := step_line(item, indent))
            if item["files"] and item["tool"] not in ("edit_file", "write_file"):
                yield Line(f"changed {some(item['files'])}", "dim", " " * len(line.mark))

    return list(branch(children[None], "")) or [Line("Nothing has been done yet.", "dim")]


def queue_lines(view: Mirror, most: int | None = None) -> list[Line]:
    items, lines = view["queue"], []
    if view["queuePaused"]:
        lines.append(Line(f"Queue paused: {one_line(view['queuePauseReason'] or '')}", "warn", "‖ ", form="crop"))
    for number, item in enumerate(items[:most], 1):
        notes = "[late steer] " * item["late"] + "[being edited] " * item["held"]
        lines.append(Line(notes + one_line(with_attachments(item)), "plain", f"  queued {number}  ", "dim", "crop"))
    if most is not None and len(items) > most:
        lines.append(Line(f"and {len(items) - most:,} more", "dim", "  "))
    return lines


def agent_line(agent: Json) -> Line:
    kept = f" (worktree {agent['worktree']})" if agent["worktree"] and agent["status"] != "running" else ""
    text = f"[{agent['status']}] {one_line(agent['task'])}{kept}"
    return Line(text, "plain", f"  agent {agent['id']}  ", "dim", "crop")


def job_line(job: Json) -> Line:
    return Line(one_line(job["command"]), "plain", f"  job {job['id']}  ", "dim", "crop")


def current_plan(view: Mirror) -> list[Json]:
    """The subtasks of the latest goal."""
    subtasks, parents = [], view.lists["plan"]
    goal = next((node["id"] for node in reversed(parents.values()) if node["kind"] == "goal"), None)
    for node in parents.values():
        parent = parents.get(node["parentId"])
        if node["kind"] == "subtask" and parent and goal in (parent["id"], parent["parentId"]):
            subtasks.append(node)
    return subtasks


def status(view: Mirror) -> list[Line]:
    activity = f" ({view['activity']})" if view["activity"] and view["status"] == "running" else ""
    last = view["lastRun"] if view["status"] == "idle" else None
    goal = next((node for node in reversed(view["plan"]) if node["kind"] == "goal"), None)
    mode = view["permissions"] and f"permissions {view['permissions']}"
    facts = {
        "Session": f"{view['sessionId']} in {view['workspace']}",
        "Status": view["status"] + activity,
        "Last run": last and ": ".join(filter(None, [last["outcome"], last["reason"]])),
        "Task": goal and goal["title"],
        "Model": ", ".join(filter(None, [view["model"], view["effort"], mode])),
        "Used": " · ".join(filter(None, [count(len(view["steps"]), "step"), usage(view)])),
        "Note": view["uncovered"],
    }
    lines = [Line(text, "plain", f"{label:<10}", "dim") for label, text in facts.items() if text]
    lines += [node_line(node, "  ") for node in current_plan(view)]
    lines += [step_line(step, "  ") for step in view["steps"] if step["state"] in ("running", "frozen")]
    lines += [agent_line(agent) for agent in view["agents"] if agent["status"] in ("running", "paused")]
    lines += map(job_line, view["jobs"])
    for entry in view["thread"]:
        if entry["kind"] == "steer" and entry["state"] == "accepted":
            lines.append(Line(one_line(entry["text"]), "plain", "  steer on its way  ", "dim"))
    for approval in view["approvals"]:
        lines += question(approval)
    return lines + queue_lines(view, 20)


def question(approval: Json) -> list[Line]:
    """All that an answer would allow."""
    lines = [Line(of_agent(approval) + approval["title"], "warn", "? ")]
    if approval["kind"] == "path":
        path, _, change = approval["detail"].partition("\n")
        lines += [Line(path, "strong", "  "), *diff_lines(change, "  ", headers=False)]
    elif approval["detail"]:
        lines.append(Line(approval["detail"], "strong", "  "))
    return lines + [Line(item, "strong", f"  {number}. ") for number, item in enumerate(approval["items"], 1)]


def subject(approval: Json) -> str:
    """The command, the path or the planned steps that a question is about."""
    detail: str = approval["detail"]
    return (detail.partition("\n")[0] if approval["kind"] == "path" else detail) or "; ".join(approval["items"])


def diff_lines(diff: str, indent: str = "", *, headers: bool = True) -> list[Line]:
    lines, in_hunk = [], False
    tones: dict[str, Tone] = {"+": "good", "-": "bad", "@": "frozen"}
    for text in diff.removesuffix("\n").split("\n") if diff else ():
        in_hunk = in_hunk or text.startswith("@@")
        if in_hunk:
            lines.append(Line(text, tones.get(text[:1], "plain"), indent))
        elif headers or not text.startswith(("diff --git", "index ", "--- ", "+++ ")):
            lines.append(Line(text, "strong", indent))
    return lines


def diffs(files: Iterable[Json]) -> list[Line]:
    return [line for file in files for line in diff_lines(file["diff"])]


def preview(undo: Json, most: int | None = None) -> list[Line]:
    """At `most` lines of diff. The summary comes last, next to the question that follows it."""
    lines = diffs(undo["files"])
    if most is not None and len(lines) > most:
        lines[most:] = [Line(f"… {count(len(lines) - most, 'more line')}; `midcourse undo --dry-run` shows all", "dim")]
    return [*lines, Line(undo["summary"], "bad" if undo["conflicts"] else "plain")]


def report(text: str, most: int | None = None) -> list[Line]:
    """With `most`, each list of a progress report is cut to that many lines."""
    headline, *rows = text.split("\n")
    sections: list[list[str]] = []
    for row in rows:
        if row.startswith(" ") and sections:
            sections[-1].append(row)
        else:
            sections.append([row])
    lines = [Line(headline, "strong", "≡ ")]
    for title, *items in sections:
        cut = items if most is None or len(items) <= most + 1 else [*items[:most], "  … /report lists more"]
        lines += [Line(title, "dim", "  "), *(Line(item.strip(), "plain", "    ") for item in cut)]
    return lines
