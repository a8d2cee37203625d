"""The thread as lines that are printed once and never taken back.

An update costs what it touched and what is unfinished, however long the session is.
"""

from collections.abc import Callable, Iterator

from midcourse.cli import describe
from midcourse.cli.describe import of_agent
from midcourse.cli.lines import Line, count, one_line
from midcourse.rpc.mirror import Json, Mirror

BLANK = Line()
STEER_STATES = ("accepted", "delivered", "understood")
RECENT_ENTRIES = 40
DIFF_LINES = 24
OUTPUT_LINES = {"done": 4, "stopped": 4, "failed": 10, "unknown": 4}


class Transcript:
    """With `settled`, the reader has a live area that shows unfinished work, and gets rendered Markdown.

    `settled` says how much of a reply that is still streaming can be printed. `hint` follows each run's task.
    """

    def __init__(self, hint: str, settled: Callable[[str], int] | None = None) -> None:
        self._hint, self._settled = hint, settled
        self._touched: dict[str, None] = {}
        self._shown: dict[str, object] = {}
        """For each entry, what was last said of it. For a reply, how many of its characters."""
        self._asked: set[str] = set()
        self._in_run = False
        self._last_kind = ""
        self.streams: dict[str, None] = {}
        self.steps: dict[str, None] = {}
        self.steers: dict[str, None] = {}
        """The ids of unfinished replies, steps and steers."""

    def touch(self, view: Mirror, update: Json | None) -> None:
        if update is None:
            self._touched.update(dict.fromkeys(view.lists["thread"]))
            return
        for change in update["changes"]:
            if change["op"] == "append":
                self._touched[change["id"]] = None
            elif change["op"] == "put" and change["list"] in ("thread", "steps", "findings"):
                self._touched[change["item"]["id"]] = None
            elif change["op"] == "remove" and change["list"] == "thread":
                for each in (self._touched, self._shown, self.steers):
                    each.pop(change["id"], None)

    def catch_up(self, view: Mirror, most: int) -> list[Line]:
        """For a session that has a past: only its last `most` entries are printed."""
        entries = list(view.lists["thread"])
        earlier = max(len(entries) - most, 0)
        hint, self._hint = self._hint, ""
        self._touched = dict.fromkeys(entries[:earlier])
        for _ in self._advance_entries(view):
            pass
        self._touched = dict.fromkeys(entries[earlier:])
        lines = [*self._advance_entries(view), *(self._end_streams(view) if view["status"] == "idle" else ())]
        self._hint, self._in_run = hint, False
        if view["status"] != "idle":
            lines.append(Line(hint, "dim", "  "))
        skipped = [Line(f"… {count(earlier, 'earlier item')}: see /timeline or /export", "dim")] if earlier else []
        return skipped + lines if most else []

    def advance(self, view: Mirror) -> list[Line]:
        """What has become final since the last call."""
        lines = list(self._advance_entries(view))
        if view["status"] != "running":
            lines += self._end_streams(view)
        for approval in view["approvals"]:
            if approval["id"] not in self._asked:
                self._asked.add(approval["id"])
                lines += [*self._gap("question"), *describe.question(approval)]
        if view["status"] != "idle":
            self._in_run = True
        elif self._in_run:
            self._in_run = False
            lines += self._end_run(view)
        return lines

    def unprinted(self, entry: Json) -> str:
        printed = self._shown.get(entry["id"], 0)
        return str(entry["text"][printed:]) if isinstance(printed, int) else ""

    def _advance_entries(self, view: Mirror) -> Iterator[Line]:
        touched, self._touched = self._touched, {}
        for entry in filter(None, map(view.lists["thread"].get, touched)):
            kind, entry_id = entry["kind"], entry["id"]
            is_new = entry_id not in self._shown
            if is_new and kind in ("task", "reply", "thinking", "step", "error", "undo"):
                yield from self._end_streams(view, entry["agentId"])
            if kind in ("reply", "thinking"):
                yield from self._stream(entry, ended=bool(entry["note"]) or not (is_new or entry_id in self.streams))
            elif kind == "step":
                yield from self._step(view.lists["steps"][entry_id])
            elif kind == "steer":
                yield from self._steer(view, entry)
            elif kind == "finding":
                yield from self._finding(view.lists["findings"][entry_id])
            elif self._is_news(entry_id, kind):
                yield from (*self._gap(kind), *self._said(entry))

    def _is_news(self, entry_id: str, state: object) -> bool:
        before, self._shown[entry_id] = self._shown.get(entry_id), state
        return before != state

    def _gap(self, kind: str) -> list[Line]:
        """A blank line between entries, except within a row of steps or of notices."""
        before, self._last_kind = self._last_kind, kind
        return [] if kind == before and kind in ("step", "notice", "receipt") else [BLANK]

    def _said(self, entry: Json) -> list[Line]:
        text = of_agent(entry) + entry["text"]
        match entry["kind"]:
            case "task":
                self._in_run = True
                notes = [Line(note, "dim", "  ") for note in (entry["note"], self._hint) if note]
                return [Line(describe.with_attachments(entry), "strong", "❯ ", "user"), *notes]  # noqa: RUF001
            case "report":
                return describe.report(text, 6 if self._settled else None)
            case "error":
                return [Line(text, "bad", "✗ ")]
            case "undo":
                return [Line(text, "plain", "↶ ", "warn")]
        return [Line(text, "warn", "! ")]

    def _stream(self, entry: Json, *, ended: bool) -> Iterator[Line]:
        entry_id, rest = entry["id"], self.unprinted(entry)
        printed = len(entry["text"]) - len(rest)
        length = len(rest) if ended else self._settled(rest) if self._settled else rest.rfind("\n") + 1
        self._shown[entry_id] = printed + length
        # Markdown comes in blocks, which a gap separates. Plain text comes in lines, blank ones included.
        if rest[:length].strip() if self._settled else length:
            if self._settled or not printed:
                yield from self._gap(entry["kind"])
            if not printed and of_agent(entry):
                yield Line(of_agent(entry), "dim")
            yield self.stream_line(entry, rest[:length].removesuffix("\n"))
        if ended:
            self.streams.pop(entry_id, None)
        else:
            self.streams[entry_id] = None
        if entry["note"] and self._is_news(f"note of {entry_id}", entry["note"]):
            yield Line(f"({entry['note']})", "dim", "  " if self._settled else "")

    def stream_line(self, entry: Json, text: str) -> Line:
        thinking = entry["kind"] == "thinking"
        mark = "  " if self._settled or thinking else ""
        return Line(text, "thought" if thinking else "plain", mark, form="markdown")

    def _end_streams(self, view: Mirror, agent: str | None = None) -> Iterator[Line]:
        """The protocol does not mark the end of a reply, but whatever its agent does next does."""
        for entry in [view.lists["thread"].get(each) for each in self.streams]:
            if entry and agent in (None, entry["agentId"]):
                yield from self._stream(entry, ended=True)

    def _step(self, step: Json) -> Iterator[Line]:
        state = step["state"]
        if state in ("running", "frozen"):
            self.steps[step["id"]] = None
            # With no live area, a command is announced, as it may take long.
            if self._is_news(step["id"], state) and not self._settled and step["tool"] in ("bash", "delegate"):
                yield from (*self._gap("step"), describe.step_line(step))
            return
        self.steps.pop(step["id"], None)
        if self._is_news(step["id"], state):
            yield from (*self._gap("step"), describe.step_line(step), *_outcome(step))

    def _steer(self, view: Mirror, entry: Json) -> Iterator[Line]:
        before, state = self._shown.get(entry["id"]), entry["state"]
        if not self._is_news(entry["id"], (state, entry["note"])):
            return
        if before is None:
            yield from self._gap("steer")
            yield Line(of_agent(entry) + describe.with_attachments(entry), "strong", "↪ steer: ", "user")
        elif state != "accepted":
            yield from self._end_streams(view, entry["agentId"])
        if state in ("accepted", "delivered") and view["status"] != "idle":
            self.steers[entry["id"]] = None
            if self._settled:
                return
        else:
            self.steers.pop(entry["id"], None)
        if before is not None:
            yield from self._gap("receipt")
        yield from receipt(entry)

    def _finding(self, finding: Json) -> Iterator[Line]:
        is_new = finding["id"] not in self._shown
        if self._is_news(finding["id"], finding["state"]):
            yield from self._gap("notice")
            about = f" (steps {', '.join(finding['steps'])})" if finding["steps"] else ""
            text = (
                f"{finding['severity']}, {finding['state']}: {finding['text']}{about}" if is_new else finding["state"]
            )
            yield Line(f"Supervisor {finding['id']}, {of_agent(finding)}{text}", "warn", "⚑ ")

    def _end_run(self, view: Mirror) -> Iterator[Line]:
        for entry in filter(None, map(view.lists["thread"].get, self.steers)):
            if self._settled:
                yield from (*self._gap("receipt"), *receipt(entry))
        self.steers.clear()
        if view["lastRun"] and view["lastRun"]["outcome"] == "done":
            yield from self._gap("end")
            yield Line(" · ".join(filter(None, ["Done", describe.usage(view)])), "dim", "● ", "good")


def receipt(steer: Json) -> list[Line]:
    """How far a steer has come."""
    if steer["state"] == "queued":
        note = Line(steer["note"] or "It waits in the queue.", "warn", "  ")
        return [Line(one_line(steer["text"]), "plain", "↪ queued: ", "warn", "crop"), note]
    reached = STEER_STATES.index(steer["state"]) + 1
    track = " → ".join(f"{state} ✓" for state in STEER_STATES[:reached])
    to_come = "".join(f" → {state}" for state in STEER_STATES[reached:])
    lines = [Line(to_come, "dim", f"↪ {track}", "good")]
    if steer["state"] == "understood":
        return lines + [Line(steer["readBack"], "plain", "  ")] * bool(steer["readBack"])
    return lines + [Line(steer["note"], "warn", "  ")] * bool(steer["note"])


def output_tail(step: Json, most: int) -> list[str]:
    """A progress bar redraws its line after each carriage return, so only the last drawing is kept."""
    rows = step["output"].rstrip().split("\n")[-most:] if step["output"].strip() else []
    return [row.rstrip("\r").rpartition("\r")[2] for row in rows]


def _outcome(step: Json) -> Iterator[Line]:
    changed = describe.diff_lines(step["diff"], "    ", headers=False)
    yield from changed[:DIFF_LINES]
    if len(changed) > DIFF_LINES:
        yield Line(f"… `diff {step['id']}` shows the rest", "dim", "    ")
    if step["tool"] == "bash" or step["state"] != "done":
        rows = output_tail(step, OUTPUT_LINES[step["state"]])
        yield from (Line(row, "dim", "  │ ", form="crop" if step["state"] == "done" else "wrap") for row in rows)
    if step["files"] and not changed:
        yield Line(f"changed {describe.some(step['files'])}", "dim", "    ")
