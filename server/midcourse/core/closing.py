"""The events that end what a dead server left open, apart from its unfinished steps."""

from midcourse.core import events as ev
from midcourse.core import wording
from midcourse.core.state import SessionState

STOPPED = "The server stopped during this run."


def closing_events(state: SessionState) -> list[ev.Event]:
    jobs = list(state.board.items("jobs"))
    events: list[ev.Event] = [ev.Decided(approval, "expired") for approval in state.board.items("approvals")]
    events += map(ev.JobEnded, jobs)
    main = state.main
    for step in (state.board.items("steps")[step_id] for step_id in main.steps if main.running):
        if step.call_id in main.conversation.calls and step.call_id not in main.conversation.results:
            changed = f" It changed {wording.paths(step.files)}." if step.files else ""
            text = f"Step {step.id} ended ({step.state}), but the server stopped before saving its result.{changed}"
            events.append(ev.Answered(main.id, step.call_id, f"{text}\n{step.output}"))
    if jobs:
        events.append(ev.Noticed(state.main.id, f"The jobs {', '.join(jobs)} ended when the server stopped."))
    return events + [
        ev.RunEnded(each.id, "failed", STOPPED) for each in reversed(state.agents.values()) if each.running
    ]
