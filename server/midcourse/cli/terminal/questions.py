"""Questions for the user. An answer is a slash command, so no stray key can give one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from midcourse.cli.lines import Line, one_line
from midcourse.cli.terminal.remote import Remote
from midcourse.rpc.mirror import Json


@dataclass(frozen=True)
class Answer:
    """`act` gets what was typed after the command's name."""

    meaning: str
    act: Callable[[str], Awaitable[object]]


@dataclass(frozen=True)
class Question:
    id: str
    title: str
    answers: dict[str, Answer]

    def lines(self) -> list[Line]:
        width = max(map(len, self.answers)) + 2
        rows = [
            Line(answer.meaning, "plain", f"  /{name:<{width}}", "strong", "crop")
            for name, answer in self.answers.items()
        ]
        return [Line(one_line(self.title), "warn", "? ", form="crop"), *rows]


def about_approval(approval: Json, remote: Remote) -> Question:
    def answer(*, allow: bool, always: bool = False) -> Callable[[str], Awaitable[object]]:
        return lambda reason: remote.ask(
            "answer", approvalId=approval["id"], allow=allow, always=always, reason=None if allow else reason or None
        )

    answers = {"allow": Answer("Allow this once", answer(allow=True))}
    if approval["prefix"]:
        always = f"Always allow `{one_line(approval['prefix'])}` in this folder"
        answers["always"] = Answer(always, answer(allow=True, always=True))
    answers["deny"] = Answer("Deny. Words after it tell the agent why", answer(allow=False))
    return Question(approval["id"], approval["title"], answers)
