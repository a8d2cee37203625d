"""One run of one agent under supervision: what is known of it, and how it and the user are told."""

from collections import deque

from midcourse.agent.services import Services
from midcourse.agent.supervisor.moves import Move
from midcourse.agent.supervisor.rules import Alarm, Finish, Loops
from midcourse.agent.supervisor.trail import Trail
from midcourse.core import events as ev
from midcourse.core.agent_state import AgentState
from midcourse.core.view import Finding

ACTOR = "supervisor"
FROM_RULE = "The supervisor, an automatic check that ranks below anything the user said, notes: "
WHY_PAUSED = "the supervisor found that the agent is off course ({kind}). Accept its finding, steer, or resume."


class Run:
    def __init__(self, services: Services, agent: AgentState) -> None:
        self.agent, self.task = agent, agent.task
        self.trail, self.loops, self.finish = Trail(agent), Loops(services.policy), Finish(services.policy)
        self.recent: deque[Move] = deque(maxlen=services.policy.supervisor_review_window)
        self.moves = self.reviewed = 0
        """How many moves there have been, and how many there had been at the last review."""
        self.in_review = False
        self.failed_reviews = 0
        self.blamed: dict[str, set[str]] = {}
        """For each error, the moves that reviews have cited."""
        self.interventions = 0
        """How often the user has stepped in. A verdict on the time before is out of date."""
        self.ended = False
        self._services = services
        self._flags: dict[str, str] = {}
        """For each kind, its latest flagged finding."""

    def user_stepped_in(self) -> None:
        """What looked like drift may now be what was asked for, so the count starts again."""
        self.interventions += 1
        self.reviewed = self.moves
        self.loops = Loops(self._services.policy)

    def report(self, alarm: Alarm, notice: str | None = None) -> None:
        """Mild goes to the agent, moderate to the user, and severe pauses as well."""
        recorder, agent = self._services.recorder, self.agent
        findings = recorder.state.board.items("findings")
        flag = findings[self._flags[alarm.kind]].state if alarm.kind in self._flags else None
        if flag == "dismissed" or (flag == "flagged" and alarm.severity == "moderate"):
            return
        steps = tuple(each for each in alarm.moves if each in recorder.state.ledger.steps)
        mild = alarm.severity == "mild"
        finding_id = f"f{len(findings) + 1}"
        finding = Finding(
            finding_id, agent.id, alarm.severity, alarm.kind, alarm.text, steps, "sent" if mild else "flagged"
        )
        events: list[ev.Event] = [ev.Found(finding)]
        if mild:
            # Waking an agent that waits for its work would cut the wait short, and a request follows that anyway.
            events.append(ev.Noticed(agent.id, notice or FROM_RULE + alarm.text, "ride" if self.waits else "wake"))
        else:
            self._flags[alarm.kind] = finding_id
        if alarm.severity == "severe" and not agent.paused:
            events.append(ev.Paused(agent.id, WHY_PAUSED.format(kind=alarm.kind)))
        recorder.note(*events, actor=ACTOR)

    @property
    def waits(self) -> bool:
        worker = self._services.workers.get(self.agent.id)
        return bool(worker and worker.foreground)

    @property
    def is_over(self) -> bool:
        worker = self._services.workers.get(self.agent.id)
        return self.ended or bool(worker and worker.stopping)
