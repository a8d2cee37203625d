"""The four ways in which a message comes in, and arranging the queue.

Each method journals its event before it first awaits, so messages take effect in the order in which they came.
"""

import secrets
from collections.abc import Callable, Sequence

from midcourse.agent.services import Services
from midcourse.agent.worker import Worker
from midcourse.core import events as ev
from midcourse.core.content import Attachment
from midcourse.core.errors import Refused
from midcourse.core.limits import MAX_QUEUE_ITEMS, headline
from midcourse.core.results import Accepted
from midcourse.core.view import MAIN, Finding, Urgency, entry_id


def new_message(text: str, attachments: Sequence[Attachment] = (), message_id: str | None = None) -> ev.Message:
    return ev.Message(message_id or f"m-{secrets.token_hex(6)}", text, tuple(attachments))


class Messages:
    def __init__(self, services: Services, check_endpoint: Callable[[], None], on_steer: Callable[[], None]) -> None:
        self._services, self._recorder, self._state = services, services.recorder, services.recorder.state
        self._inbox = self._state.inbox
        self._check_endpoint, self._on_steer = check_endpoint, on_steer

    async def start(self, message: ev.Message, actor: str) -> Accepted:
        if message.id in self._inbox.places:
            return await self._again(message)
        if self._state.main.running:
            raise Refused("A run is active. Steer it, queue this task, or interrupt the run first.")
        self._check_endpoint()
        await self._keep(actor, ev.RunStarted(message))
        return Accepted(message.id, "started")

    async def send(self, message: ev.Message, actor: str) -> Accepted:
        return await (self.queue if self._state.main.running else self.start)(message, actor)

    async def queue(self, message: ev.Message, actor: str, *, late: bool = False) -> Accepted:
        if message.id in self._inbox.places:
            return await self._again(message)
        if len(self._inbox) >= MAX_QUEUE_ITEMS:
            raise Refused(f"The queue holds its limit of {MAX_QUEUE_ITEMS} items. Remove some, or let them run.")
        self._recorder.record(ev.Queued(message, late), actor=actor)
        return await self._again(message)

    async def steer(
        self, message: ev.Message, actor: str, urgency: Urgency = "now", agent_id: str | None = None
    ) -> Accepted:
        if message.id in self._inbox.places:
            return await self._again(message)
        agent = self._state.agent(agent_id)
        if agent.running:
            return await self._steer(actor, ev.Steered(message, agent.id, urgency))
        if agent.id != MAIN:
            raise Refused(f"Agent {agent.id} has ended, so this was not sent. Steer the main agent instead.")
        return await self.queue(message, actor, late=True)

    async def send_now(self, message_id: str, actor: str) -> Accepted:
        message = self._inbox.queued(message_id)
        if self._state.main.running:
            return await self._steer(actor, ev.Steered(message))
        self._check_endpoint()
        await self._keep(actor, ev.RunStarted(message))
        return Accepted(message.id, "started")

    async def edit(self, message_id: str, text: str, actor: str) -> None:
        await self._keep(actor, ev.QueueEdited(self._inbox.queued(message_id).id, text))

    async def move(self, message_id: str, index: int, actor: str) -> None:
        await self._keep(actor, ev.QueueMoved(self._inbox.queued(message_id).id, index))

    async def remove(self, message_id: str, actor: str) -> None:
        await self._keep(actor, ev.Withdrawn(self._inbox.queued(message_id).id))

    async def pop(self, actor: str) -> ev.Message:
        message = self._inbox.newest()
        await self._keep(actor, ev.Withdrawn(message.id, popped=True))
        return message

    def hold(self, message_id: str, holder: object | None) -> None:
        self._inbox.hold(self._inbox.queued(message_id).id, holder)
        self._recorder.changed()

    def release_holds(self, holder: object) -> None:
        self._inbox.release(holder)
        self._recorder.changed()

    def pause_queue(self, actor: str) -> None:
        self._recorder.note(ev.QueuePaused("You paused it."), actor=actor)

    async def resume_queue(self, actor: str) -> None:
        await self._keep(actor, ev.QueueResumed())

    async def retract(self, message_id: str, actor: str) -> None:
        directive = self._state.directives.get(message_id)
        if directive.state != "retracted":
            notice = f"The user takes back this message, so it no longer applies: {directive.message.text}"
            await self._keep(
                actor, ev.DirectiveChanged(message_id, "retracted"), ev.Noticed(directive.agent, notice, "gate")
            )

    async def mark_ignored(self, message_id: str, actor: str) -> None:
        directive = self._state.directives.get(message_id)
        notice = f"The user says that you have not followed this message. Follow it now: {directive.message.text}"
        await self._keep(
            actor,
            ev.MarkedIgnored(message_id),
            ev.DirectiveChanged(message_id, "active"),
            ev.Noticed(directive.agent, notice, "gate"),
        )

    async def answer_finding(self, finding_id: str, actor: str, *, accept: bool, text: str | None) -> None:
        """An accepted finding becomes the user's own steer."""
        finding: Finding | None = self._state.board.items("findings").get(finding_id)
        if finding is None or finding.state != "flagged":
            raise Refused(f"No finding {finding_id!r} waits for an answer. Someone may have answered it already.")
        self._recorder.record(ev.FindingAnswered(finding_id, "accepted" if accept else "dismissed"), actor=actor)
        if accept:
            agent = finding.agent_id if self._state.agents[finding.agent_id].running else MAIN
            await self.steer(new_message(text or finding.text), actor, agent_id=agent)

    async def deny_with_reason(self, decided: ev.Decided, agent_id: str, reason: str, actor: str) -> None:
        await self._steer(actor, ev.Steered(new_message(reason), agent_id), decided)

    async def _steer(self, actor: str, steered: ev.Steered, *before: ev.Event) -> Accepted:
        agent, message, workers = self._state.agents[steered.agent], steered.message, self._services.workers
        events = [*before, steered]
        if agent.parent is not None:
            # The parent is asked at once only if there is a sibling to which it could pass the correction.
            notice = f"The user steered agent {agent.id}. Pass it on with acknowledge's `tell` if others depend on it: "
            events.append(ev.Noticed(agent.parent.id, notice + message.text, "wake" if len(workers) > 2 else "ride"))
        self._recorder.record(*events, actor=actor)
        if (worker := workers.get(agent.id)) and (note := _why_it_waits(worker)):
            self._state.board.amend("thread", entry_id(message.id), note=note)
        self._on_steer()
        await self._settle()
        return Accepted(message.id, "steered")

    async def _again(self, message: ev.Message) -> Accepted:
        """How a message that is already journaled is being delivered."""
        if self._inbox.places[message.id] == "queued":
            accepted = Accepted(message.id, "queued")
        else:
            accepted = Accepted(message.id, "steered" if message.id in self._state.directives.records else "started")
        await self._settle()
        return accepted

    async def _keep(self, actor: str, *events: ev.Event) -> None:
        self._recorder.record(*events, actor=actor)
        await self._settle()

    async def _settle(self) -> None:
        await self._recorder.sync()
        await self._recorder.until(lambda: not self._services.is_landing)


def _why_it_waits(worker: Worker) -> str | None:
    """What stands between a steer that was just accepted and the model."""
    unfinished = [work for work in worker.foreground if work.result is None]
    if worker.committed:
        step = next(work.step_id for work in unfinished if work.irreversible)
        title = headline(worker.state.ledger.steps[step].started.title, 60)
        return f"Waits for {step} ({title}): an irreversible step is not cut in half. A forced interrupt kills it."
    if not worker.agent.gate.halting:
        return f"Waits for {', '.join(work.step_id for work in unfinished) or 'the reply'} to finish."
    return None
