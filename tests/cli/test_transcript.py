"""The transcript and its painting, fed with updates as the server's own fold makes them."""

import json
import re

import pytest

from midcourse.cli.lines import Line, printable
from midcourse.cli.terminal.live import live_area
from midcourse.cli.terminal.paint import paint, settled
from midcourse.cli.terminal.questions import about_approval
from midcourse.cli.transcript import Transcript
from midcourse.core.board import Board
from midcourse.core.view import Approval, Entry, Finding, Step
from midcourse.rpc.encoding import to_json
from midcourse.rpc.mirror import Mirror

REPLY = "# Title\n\nA *b*\nc.\n\n1. one\n\n2. two\n\n```py\nx = 1\n\n\ny = 2\n```\n\n|a|b|\n|-|-|\n|1|2|\n\nEnd."


class Follower:
    def __init__(self, settle):
        self.board = Board("s", "/w")
        self.board.recording = True
        self.view = Mirror(json.loads(to_json(self.board.view())))
        self.transcript, self.lines = Transcript("", settle), []
        self.board.set(status="running")

    def sync(self):
        changes = json.loads(to_json(self.board.drain()))
        update = {"seq": self.board.seq, "changes": changes}
        assert self.view.apply(update)
        self.transcript.touch(self.view, update)
        self.lines += self.transcript.advance(self.view)
        return live_area(self.view, self.transcript)

    def stream(self, text, size):
        self.board.put("thread", Entry("r1", "reply", ""))
        for at in range(0, len(text), size):
            self.board.append("r1", text[at : at + size])
            self.sync()
        self.board.set(status="idle")
        self.sync()


def printed(lines):
    return [row for row in paint(lines, 60, colour=False) if row.strip()]


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_reply_prints_the_same_however_it_was_streamed(size):
    rendered, plain = Follower(settled), Follower(None)
    rendered.stream(REPLY, size)
    plain.stream(REPLY, size)
    assert printed(rendered.lines) == printed([Line(REPLY, mark="  ", form="markdown")])
    assert "\n".join(line.text for line in plain.lines) == f"\n{REPLY}"


def test_an_update_looks_at_no_finished_step():
    class Unlisted(dict):
        def __iter__(self):
            raise AssertionError("A frame went through the whole list.")

        values = items = keys = __iter__

    follower = Follower(settled)
    follower.view.lists |= {"steps": Unlisted(), "thread": Unlisted()}
    for number in range(2000):
        follower.board.put("steps", Step(f"s{number}", "c", "bash", "make", "main", "g1", output="out"))
        follower.board.put("thread", Entry(f"s{number}", "step", ""))
        assert len(follower.sync()) < 6
        follower.board.amend("steps", f"s{number}", state="done")
    follower.sync()
    assert sum(line.text == "make" for line in follower.lines) == 2000


def test_a_flag_stays_in_the_live_area_until_it_is_answered():
    follower = Follower(settled)
    follower.board.put("findings", Finding("f1", "main", "moderate", "loop", "It repeats.", ("s1",), "flagged"))
    follower.board.put("thread", Entry("f1", "finding", "It repeats."))
    assert "/accept" in printed(follower.sync())[0]
    follower.board.amend("findings", "f1", state="dismissed")
    assert printed(follower.sync()) == []
    assert [line.text for line in follower.lines if line.text] == [
        "Supervisor f1, moderate, flagged: It repeats. (steps s1)",
        "Supervisor f1, dismissed",
    ]


@pytest.mark.parametrize("form", ["wrap", "crop", "markdown"])
def test_no_text_reaches_the_terminal_as_a_control_code(form):
    hostile = (
        "a\x1b]52;c;x\x07 \x9b2J\rb \u202e &#x202e; \udc80 [link=http://x]c[/link] [d](http://e) ![f](http://g) <h>"
        " <http://i/%1b[2J%e2%80%ae>"
    )
    shown = "\n".join(paint([Line(hostile, "warn", "\x1b ", form=form)], 200, colour=True))
    shown = re.sub(r"\x1b\[[\d;]+m", "", shown)
    assert shown == printable(shown)
    assert all(each in shown for each in ("\\x1b]52", "\\rb", "[link=http://x]", "http://e", "http://g", "<h>"))


def test_the_question_above_the_answers_names_its_agent_and_its_command():
    approval = json.loads(to_json(Approval("q1", "command", "Run this?", "cd x\nrm y", "a2")))
    assert printed(about_approval(approval, None).lines())[:2] == ["? [agent a2] Run this?", "  cd x ⏎ rm y"]
