"""Questions for the user. An answer is a slash command, so no stray key can give one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from midcourse.cli import describe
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
    subject: str = ""
    """What is asked about. The scrollback has all of it, but may end with another agent's question."""

    @property
    def how_to_answer(self) -> str:
        return f"The answers to this question are {', '.join(f'/{each}' for each in self.answers)}."

    def lines(self) -> list[Line]:
        width = max(map(len, self.answers)) + 2
        rows = [
            Line(answer.meaning, "plain", f"  /{name:<{width}}", "strong", "crop")
            for name, answer in self.answers.items()
        ]
        subject = [Line(one_line(self.subject), "strong", "  ", form="crop")] * bool(self.subject)
        return [Line(one_line(self.title), "warn", "? ", form="crop"), *subject, *rows]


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
    return Question(
        approval["id"], describe.of_agent(approval) + approval["title"], answers, describe.subject(approval)
    )
