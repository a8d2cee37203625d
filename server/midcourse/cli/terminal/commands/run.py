"""Slash commands for the run, its commands and its sub-agents."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from midcourse.cli import describe
from midcourse.cli.lines import Line
from midcourse.cli.terminal.commands.table import Choices, Misused, command, first_word, show_list, the_one
from midcourse.core.errors import Refused
from midcourse.rpc.mirror import Mirror

if TYPE_CHECKING:
    from midcourse.cli.terminal.app import Terminal


def _commands(*states: str) -> Choices:
    def choices(view: Mirror) -> Iterable[tuple[str, str]]:
        steps = [step for step in reversed(view["steps"]) if step["tool"] == "bash"]
        return [(step["id"], step["title"]) for step in steps if not states or step["state"] in states]

    return choices


def _stoppable(view: Mirror) -> Iterable[tuple[str, str]]:
    return [*_commands("running", "frozen")(view), *((job["id"], job["command"]) for job in view["jobs"])]


def _agents(view: Mirror) -> Iterable[tuple[str, str]]:
    return [(each["id"], each["task"]) for each in view["agents"] if each["status"] in ("running", "paused")]


@command("steer TEXT", "Steer the run, as Alt+Enter does")
async def _steer(terminal: "Terminal", rest: str) -> None:
    await terminal.send("steer", rest)


@command("after TEXT", "Steer once the current step has finished")
async def _after(terminal: "Terminal", rest: str) -> None:
    await terminal.send("steer", rest, urgency="step")


@command("tell AGENT TEXT", "Steer one sub-agent", _agents)
async def _tell(terminal: "Terminal", rest: str) -> None:
    agent, text = first_word(rest)
    await terminal.send("steer", text, agentId=agent)


@command("pause [AGENT]", "Stand the run, or one sub-agent, still", _agents)
async def _pause(terminal: "Terminal", rest: str) -> None:
    await terminal.ask("pause", agentId=rest or None)


@command("resume [AGENT]", "Go on after a pause", _agents)
async def _resume(terminal: "Terminal", rest: str) -> None:
    is_queue = not rest and terminal.view["status"] != "paused"
    if is_queue and not terminal.view["queuePaused"]:
        raise Refused("Nothing is paused.")
    await (terminal.ask("queue/resume") if is_queue else terminal.ask("resume", agentId=rest or None))


@command("interrupt [AGENT] [--force]", "End the run, or one sub-agent", _agents)
async def _interrupt(terminal: "Terminal", rest: str) -> None:
    agent = rest.replace("--force", "").strip()
    if (await terminal.ask("interrupt", agentId=agent or None, force="--force" in rest))["waiting"]:
        terminal.say("/interrupt --force kills it now.", "warn")


@command("report", "Show what is done, in flight and remaining")
async def _report(terminal: "Terminal", rest: str) -> None:
    terminal.show(describe.report((await terminal.ask("report"))["text"]))


@command("continue [STEP]", "Let a frozen command go on", _commands("frozen"))
async def _continue(terminal: "Terminal", rest: str) -> None:
    step = rest or the_one(_commands("frozen")(terminal.view), "frozen command")
    await terminal.ask("command/continue", stepId=step)


@command("stop [STEP]", "End a command or a job", _stoppable)
async def _stop(terminal: "Terminal", rest: str) -> None:
    await terminal.ask("command/stop", stepId=rest or the_one(_stoppable(terminal.view), "command or job"))


@command("output [STEP] [OFFSET]", "Show a command's whole output", _commands())
async def _output(terminal: "Terminal", rest: str) -> None:
    step, offset = first_word(rest)
    if not re.fullmatch(r"[0-9]{0,18}", offset):
        raise Misused
    step = step or the_one(list(_commands()(terminal.view))[:1], "command")
    page = await terminal.ask("output", stepId=step, offset=int(offset or 0))
    more = [Line(f"/output {step} {page['next']} shows more.", "dim")] if page["next"] else []
    terminal.show([Line(page["text"].rstrip() or "(no output)"), *more])


@command("jobs", "List the background jobs")
async def _jobs(terminal: "Terminal", rest: str) -> None:
    show_list(terminal, map(describe.job_line, terminal.view["jobs"]), "No job is running.")


@command("agents", "List the sub-agents")
async def _list_agents(terminal: "Terminal", rest: str) -> None:
    show_list(terminal, map(describe.agent_line, terminal.view["agents"]), "There has been no sub-agent.")
