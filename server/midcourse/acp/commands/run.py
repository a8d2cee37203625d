"""Slash commands for the run and its settings."""

from dataclasses import replace

from midcourse.acp import options
from midcourse.acp.commands.messages import queue_list
from midcourse.acp.commands.table import Use, command
from midcourse.acp.markup import fenced, quoted
from midcourse.core.errors import Refused
from midcourse.core.limits import headline


@command("pause", "Stand the run still, and show where it is")
async def _pause(use: Use) -> None:
    await use.session.pause(use.actor)


@command("resume", "Let a paused run go on, or else the queue")
async def _resume(use: Use) -> str | None:
    if paused := [agent for agent in use.session.state.agents.values() if agent.paused]:
        for agent in paused:
            use.session.resume(use.actor, agent.id)
        return "The run goes on."
    if not use.view.queue_paused:
        raise Refused("Nothing is paused.")
    use.chat.feed.say("The queue goes on.")
    await use.session.messages.resume_queue(use.actor)
    return None


@command("interrupt [force]", "End the run. With force, an irreversible step is killed too")
async def _interrupt(use: Use) -> str | None:
    if use.text not in ("", "force"):
        raise Refused("Nothing was done. The usage is: /interrupt [force]")
    await use.session.interrupt(use.actor, force=bool(use.text))
    return "Nothing is running." if use.view.status == "idle" else None


@command("status", "Show where the run stands")
async def _status(use: Use) -> str:
    view = use.view
    lines = [
        f"Session {view.session_id} is {view.status}. Model: {view.model}. Permissions: {view.permissions}.",
        (await use.session.report()).text if view.steps else None,
        *(f"Agent {each.id}, {each.status}: {headline(each.task)}" for each in view.agents),
        *(f"Job {each.id}: {headline(each.command)}" for each in view.jobs),
        *(f"Flagged {each.id}: {each.text}" for each in view.findings if each.state == "flagged"),
        view.uncovered,
    ]
    return f"{fenced(chr(10).join(filter(None, lines)))}\n\n{queue_list(use.session)}"


@command("steer-agent ID TEXT", "Steer one sub-agent")
async def _steer_agent(use: Use) -> str:
    use.chat.feed.typed(use.message.id)
    await use.session.messages.steer(replace(use.message, text=use.rest), use.actor, agent_id=use.first)
    return "Sent."


@command("stop STEP", "Stop a command or a background job")
async def _stop(use: Use) -> str:
    await use.session.stop_command(use.text, use.actor)
    return "Stopped."


@command("continue STEP", "Let a frozen command go on")
async def _continue(use: Use) -> str:
    await use.session.continue_command(use.text, use.actor)
    return "The command goes on."


@command("model ID", "Use a model that the picker does not list")
async def _model(use: Use) -> str:
    use.session.configure(options.choice("model", use.text), use.actor)
    return quoted(f"The model is now {use.session.settings.model}.")


@command("compact", "Summarise the conversation before the next request")
async def _compact(use: Use) -> None:
    use.session.compact()


@command("trust", "Let this folder's own settings apply")
async def _trust(use: Use) -> str | None:
    if not use.view.untrusted:
        return "This folder asks for nothing that needs trust."
    if not await use.chat.confirm(use.turn, "Trust this folder? It asks to:", use.view.untrusted, "Trust"):
        return "The folder is not trusted."
    use.session.trust_folder(use.actor)
    return None
