"""A session's state: the fold of its journal. Applying an event costs the same however long the session is."""

from dataclasses import replace

from midcourse.core import events as ev
from midcourse.core.agent_state import AgentState
from midcourse.core.board import Board
from midcourse.core.content import TokenUsage
from midcourse.core.conversation import Conversation, Input, Result, text_of
from midcourse.core.directives import Directives
from midcourse.core.errors import Refused
from midcourse.core.inbox import Inbox
from midcourse.core.ledger import Ledger
from midcourse.core.limits import headline
from midcourse.core.plan import Plan
from midcourse.core.rewinds import Rewinds
from midcourse.core.view import MAIN, Entry, EntryKind, Job, RunEnd, Status, SubAgent, Usage, entry_id

LATE_NOTE = "No run was there to read this, so it went to the front of the queue."
STOP_REASONS = {"interrupted": "The run was interrupted.", "failed": "The run failed."}


class SessionState:
    def __init__(self, session_id: str, workspace: str) -> None:
        self.board = Board(session_id, workspace)
        self.inbox = Inbox(self.board)
        self.plan = Plan(self.board)
        self.ledger = Ledger(self.board, self.plan)
        self.directives = Directives(self.board)
        self.main = AgentState(MAIN)
        self.agents = {MAIN: self.main}
        self.configured = ev.Configured()
        self.applied = 0
        self.supervisor_tokens = 0
        self._paused_themselves: set[str] = set()
        self._shown = 0
        self.halts = 0
        """How many times anything has been told to stand still."""
        self.rewinds = Rewinds(self.main, self.directives)
        self.verdicts: dict[str, ev.Verdict] = {}

    @property
    def status(self) -> Status:
        if not self.main.running:
            return "idle"
        return "paused" if self.main.paused else "waiting" if self.board.items("approvals") else "running"

    @property
    def usage(self) -> Usage:
        usage: Usage = self.board.get("usage")
        return usage

    def agent(self, agent_id: str | None) -> AgentState:
        if (agent_id or MAIN) not in self.agents:
            raise Refused(f"There is no agent {agent_id!r}. The agents are: {', '.join(self.agents)}.")
        return self.agents[agent_id or MAIN]

    def apply(self, event: ev.Event) -> None:
        self.applied += 1
        if handler := _HANDLERS.get(type(event)):
            handler(self, event)

    def _show(self, kind: EntryKind, text: str, agent: str = MAIN) -> None:
        self._shown += 1
        self.board.put("thread", Entry(f"e{self._shown}", kind, text, agent))

    def _spend(self, tokens: TokenUsage, cost: float | None, context: int | None = None) -> None:
        old = self.usage
        self.board.set(
            usage=Usage(
                old.input_tokens + tokens.input,
                old.output_tokens + tokens.output,
                old.cache_read_tokens + tokens.cache_read,
                old.cache_write_tokens + tokens.cache_write,
                old.context_tokens if context is None else context,
                old.context_window,
                old.cost if cost is None else (old.cost or 0) + cost,
            )
        )

    def _shut_gate(self, agent: AgentState, *, urgent: bool) -> int:
        self.halts += urgent
        return agent.gate.accept(urgent=urgent)

    def _set_paused(self, agent: AgentState, paused: bool, *, itself: bool = False) -> None:
        agent.paused = paused
        self._paused_themselves = (
            self._paused_themselves | {agent.id} if itself else self._paused_themselves - {agent.id}
        )
        self.board.set(paused_itself=bool(self._paused_themselves))
        self.board.amend("agents", agent.id, status="paused" if paused else "running")

    # The session

    def _on_opened(self, event: ev.Opened) -> None:
        if len(self.inbox):
            self.inbox.pause("The session was restarted.")
        else:
            self.inbox.resume_if_nothing_waits()

    def _on_configured(self, event: ev.Configured) -> None:
        self.configured = replace(self.configured, **{key: value for key, value in vars(event).items() if value})

    def _on_shown(self, event: ev.Shown) -> None:
        self._show(event.kind, event.text, event.agent)

    def _on_spent(self, event: ev.Spent) -> None:
        self._spend(event.usage, event.cost)
        if event.purpose == "supervisor":
            self.supervisor_tokens += event.usage.total

    # Messages

    def _on_queued(self, event: ev.Queued) -> None:
        self.inbox.add(event.message, late=event.late)
        self.board.set(draft=None)
        if event.late:
            self.board.put(
                "thread", Entry(entry_id(event.message.id), "steer", event.message.text, state="queued", note=LATE_NOTE)
            )

    def _on_queue_edited(self, event: ev.QueueEdited) -> None:
        self.inbox.edit(event.id, event.text)

    def _on_queue_moved(self, event: ev.QueueMoved) -> None:
        self.inbox.move(event.id, event.index)

    def _on_withdrawn(self, event: ev.Withdrawn) -> None:
        if event.popped:
            self.board.set(draft=self.inbox.queued(event.id).text)
        self.inbox.take(event.id, "withdrawn")
        self.board.remove("thread", entry_id(event.id))

    def _on_queue_paused(self, event: ev.QueuePaused) -> None:
        self.inbox.pause(event.reason, by_user=True)

    def _on_queue_resumed(self, event: ev.QueueResumed) -> None:
        self.inbox.resume()

    def _on_steered(self, event: ev.Steered) -> None:
        agent = self.agents[event.agent]
        number = self._shut_gate(agent, urgent=event.urgency == "now" or agent.paused)
        self._set_paused(agent, False)
        agent.gate.misses = 0
        agent.conversation.inputs.append(Input(event.message, steer=number))
        self.inbox.take(event.message.id, "waiting")
        self.directives.add(event.message, agent.id, agent.node, number)
        self.board.set(draft=None)

    def _on_noticed(self, event: ev.Noticed) -> None:
        agent = self.agents[event.agent]
        number = self._shut_gate(agent, urgent=True) if event.force == "gate" and agent.running else None
        wakes = event.force == "wake" and agent.running
        agent.conversation.inputs.append(Input(notice=event.text, steer=number, wakes=wakes, report=event.report))

    def _on_directive_changed(self, event: ev.DirectiveChanged) -> None:
        self.directives.set_state(event.id, event.state)

    # Runs

    def _on_run_started(self, event: ev.RunStarted) -> None:
        message = event.message
        was_late = entry_id(message.id) in self.board.items("thread")
        if self.inbox.places.get(message.id) != "queued":
            self.board.set(draft=None)
        self.inbox.take(message.id, "waiting")
        self.inbox.resume_if_nothing_waits()
        self._begin(self.main, message, self.plan.start_goal(headline(message.text)))
        names = tuple(attachment.name for attachment in message.attachments)
        note = "This came too late to steer, so it runs as a task of its own." if was_late else None
        self.board.remove("thread", entry_id(message.id))
        self.board.put("thread", Entry(entry_id(message.id), "task", message.text, MAIN, names, note=note))

    def _on_delegated(self, event: ev.Delegated) -> None:
        parent = self.agents[self.ledger.steps[event.step].started.agent]
        agent = self.agents[event.agent] = AgentState(event.agent, parent, event.writes, event.worktree is not None)
        node = self.plan.add_delegation(event.agent, headline(event.task))
        self.ledger.move(event.step, node)
        self._begin(agent, ev.Message(node, event.task), node)
        self.board.put("agents", SubAgent(event.agent, event.task, "running", event.worktree))

    def _begin(self, agent: AgentState, task: ev.Message, node: str) -> None:
        agent.running, agent.task, agent.node, agent.steps = True, task, node, []
        agent.conversation.inputs.append(Input(task))

    def _on_paused(self, event: ev.Paused) -> None:
        self.halts += 1
        self._set_paused(self.agents[event.agent], True, itself=event.reason is not None)
        if event.reason:
            self._show("notice", f"Paused: {event.reason}", event.agent)

    def _on_resumed(self, event: ev.Resumed) -> None:
        self._set_paused(self.agents[event.agent], False)
        self.agents[event.agent].gate.misses = 0

    def _on_run_ended(self, event: ev.RunEnded) -> None:
        agent = self.agents[event.agent]
        self._give_back_unread(agent, event)
        agent.running, agent.held = False, []
        self._set_paused(agent, False)
        agent.gate.reset()
        finished = event.outcome == "done"
        self.directives.end_run(agent.id, finished=finished, last_run=agent is not self.main)
        self.board.amend("plan", agent.node, state="done" if finished else "pending")
        if not finished:
            reason = event.reason or STOP_REASONS[event.outcome]
            self._show("error" if event.outcome == "failed" else "notice", reason, agent.id)
        if agent is not self.main:
            self.board.amend("agents", agent.id, status=event.outcome)
            agent.conversation = Conversation()
            return
        self.board.set(last_run=RunEnd(agent.node, event.outcome, event.reason))
        if not finished:
            self.inbox.pause(event.reason or STOP_REASONS[event.outcome])
            if len(self.inbox):
                self._show("notice", f"The queue is paused with {len(self.inbox)} waiting. Resume it to go on.")

    def _give_back_unread(self, agent: AgentState, event: ev.RunEnded) -> None:
        task, steers, kept = None, [], []
        for each in agent.conversation.inputs:
            message = each.message
            if message is None:
                kept.append(Input(notice=each.notice, report=each.report))
            elif each.steer and self.directives.records[message.id].state == "retracted":
                self.inbox.take(message.id, "withdrawn")
            elif each.steer:
                steers.append(message)
                self.directives.give_back(message.id, LATE_NOTE)
            elif agent is self.main and message is agent.task and event.outcome == "failed":
                task = message
                self.plan.drop_goal()
                self.board.remove("thread", entry_id(message.id))
            elif agent is self.main:
                kept.append(each)  # The next task may refer to the one that the user called off.
                self.inbox.take(message.id, "withdrawn")
        agent.conversation.inputs = kept
        self.inbox.give_back(task, steers)
        if steers and agent is not self.main:
            self.inbox.pause(f"Agent {agent.id} ended before it read your steer. Send it on, edit it or remove it.")

    # The conversation

    def _on_briefed(self, event: ev.Briefed) -> None:
        self.agents[event.agent].conversation.brief(event.system, event.tools)
        if event.agent == MAIN:
            self.rewinds.went_on()

    def _on_replied(self, event: ev.Replied) -> None:
        agent = self.agents[event.agent]
        conversation = agent.conversation
        delivered = conversation.reply(event.sent, event.inputs, event.content)
        for each in delivered:
            if each.message and self.inbox.places.get(each.message.id) == "waiting":
                self.inbox.take(each.message.id, "delivered")
            if each.message and each.steer:
                self.directives.deliver(each.message.id)
        agent.gate.delivered = event.covers
        agent.just_read.clear()
        conversation.measured_tokens = event.usage.total
        if agent is self.main:
            self.rewinds.went_on()
            if event.content and any(each.message is agent.task for each in delivered):
                self.rewinds.mark(agent.node, len(conversation.turns) - 1)
        self._spend(event.usage, event.cost, event.usage.total if agent is self.main else None)
        self._show_reply(agent.id, f"{event.entry}t", "thinking", text_of(event.content, "thinking"))
        self._show_reply(agent.id, event.entry, "reply", text_of(event.content))

    def _show_reply(self, agent: str, entry: str, kind: EntryKind, text: str) -> None:
        if not text:
            self.board.remove("thread", entry)
        elif entry in self.board.items("thread"):
            self.board.amend("thread", entry, text=text)
        else:
            self.board.put("thread", Entry(entry, kind, text, agent))

    def _on_reply_cut(self, event: ev.ReplyCut) -> None:
        self._show_reply(event.agent, event.entry, "reply", event.text)
        self.board.amend("thread", event.entry, note=event.why)

    def _on_answered(self, event: ev.Answered) -> None:
        self.agents[event.agent].conversation.answer(event.call, Result(event.text, event.is_error, event.image))

    def _on_held(self, event: ev.Held) -> None:
        agent = self.agents[event.agent]
        agent.held = [agent.call(call_id) for call_id in event.calls]

    def _on_acknowledged(self, event: ev.Acknowledged) -> None:
        self.agents[event.agent].gate.acknowledge(event.covers)
        self.directives.acknowledge(event)
        for step_id in event.affects:
            self.board.amend("steps", step_id, affected=True)

    def _on_missed(self, event: ev.Missed) -> None:
        self.agents[event.agent].gate.misses += 1

    def _on_saw(self, event: ev.Saw) -> None:
        self.agents[event.agent].seen.update(event.digests)

    def _on_compacted(self, event: ev.Compacted) -> None:
        agent = self.agents[event.agent]
        agent.conversation.compact(event.opening, event.keep_from, event.result_limit)
        agent.seen.clear()
        agent.instructed.clear()
        agent.compaction_wanted = False
        if agent is self.main:
            self.rewinds.went_on(renumbered=True)
        self._show(
            "notice", "Earlier work was summarised. The goal and your directives are kept word for word.", agent.id
        )

    def _on_planned(self, event: ev.Planned) -> None:
        self.plan.replace(event.nodes)

    # Steps

    def _on_step_started(self, event: ev.StepStarted) -> None:
        agent = self.agents[event.agent]
        call = agent.call(event.call)
        agent.held = [each for each in agent.held if each is not call]
        # Cutting at a reply's later step would erase its earlier ones from the conversation too.
        is_first = not agent.steps or self.ledger.steps[agent.steps[-1]].call.turn != call.turn
        agent.steps.append(event.id)
        self.ledger.start(event, call, self.plan.active if agent is self.main else agent.node, isolated=agent.isolated)
        if agent is self.main and is_first and call.epoch == agent.conversation.epoch:
            self.rewinds.mark(event.id, call.turn)

    def _on_step_captured(self, event: ev.StepCaptured) -> None:
        self.ledger.capture(event)
        self.agents[self.ledger.steps[event.id].started.agent].forget_content([each.path for each in event.changes])

    def _on_step_ended(self, event: ev.StepEnded) -> None:
        self.ledger.end(event)
        started = self.ledger.steps[event.id].started
        agent = self.agents[started.agent]
        if started.reads:
            agent.just_read.update(name for name, mark in event.seen.items() if agent.seen.get(name) != mark)
        agent.seen.update(event.seen)

    def _on_job_started(self, event: ev.JobStarted) -> None:
        self.board.put("jobs", Job(event.id, event.command))
        self.ledger.mark_beyond_undo(event.id, "what it changes as a job")

    def _on_job_ended(self, event: ev.JobEnded) -> None:
        self.board.remove("jobs", event.id)

    def _on_asked(self, event: ev.Asked) -> None:
        self.board.put("approvals", event.approval)

    def _on_decided(self, event: ev.Decided) -> None:
        self.verdicts[event.id] = event.verdict
        self.board.remove("approvals", event.id)

    def _on_undone(self, event: ev.Undone) -> None:
        self.ledger.undo(event)
        self.main.forget_content([change.path for change in event.changes])
        if event.rewind_to and self.rewinds.reaches(event.rewind_to):  # A run may have begun while files were written.
            self.rewinds.rewind(event.id, event.rewind_to, is_goal=event.rewind_to in self.plan.nodes)

    def _on_redone(self, event: ev.Redone) -> None:
        undone = self.ledger.redo(event)
        self.main.forget_content([change.path for change in event.changes])
        if self.rewinds.can_take_back(undone.id):
            self.rewinds.take_back()

    # The supervisor

    def _on_found(self, event: ev.Found) -> None:
        finding = event.finding
        self.board.put("findings", finding)
        self.board.put("thread", Entry(finding.id, "finding", finding.text, finding.agent_id))

    def _on_finding_answered(self, event: ev.FindingAnswered) -> None:
        self.board.amend("findings", event.id, state=event.state)


_HANDLERS = {
    method.__annotations__["event"]: method for name, method in vars(SessionState).items() if name.startswith("_on_")
}
