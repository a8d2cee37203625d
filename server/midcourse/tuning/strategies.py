"""One task, with its correction given in one of three ways."""

from typing import Literal, get_args

from midcourse.core import events as ev
from midcourse.core.policy import Policy
from midcourse.core.view import MAIN
from midcourse.session.messages import new_message
from midcourse.session.session import Session
from midcourse.tuning.rig import ACTOR, Bench, Rig, Trial
from midcourse.tuning.tasks import BUILT_IN, Task, failed_check, lay_out
from midcourse.workspace.removal import remove_tree

Strategy = Literal["steer", "queue", "restart"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)


class _User:
    """Speaks at the task's point. That is a matter of progress, not of time, so it is the same for any model's speed.

    early: during the first reply. middle: straight after the first change to a file. late: during the reply after
    the last change that the task needs. If the run is about to end before then, the user speaks at once.
    """

    def __init__(self, task: Task, strategy: Strategy, bench: Bench, session: Session) -> None:
        self._task, self._strategy, self._bench, self._session = task, strategy, bench, session
        self._message = new_message(task.correction)
        self._changed: set[str] = set()
        self.spoke_at: int | None = None
        self.stale_effects = 0

    def see_text(self) -> None:
        point = self._task.point
        if point == "early" or (point == "late" and len(self._changed) >= max(len(self._task.uncorrected), 1)):
            self.speak()

    def hear(self, event: ev.Event) -> None:
        state = self._session.state
        match event:
            case ev.Replied() if event.agent == MAIN:
                self.see_text()
                if not state.main.conversation.calls or self._bench.meter.allowed <= 0:
                    self.speak()
            case ev.StepCaptured() if event.changes:
                self._changed.update(change.path for change in event.changes if "__pycache__" not in change.path)
                if self._task.point == "middle" and self._changed:
                    self.speak()
            case ev.StepStarted() if self.spoke_at is not None:
                is_effect = event.intends is not None or state.ledger.steps[event.id].call.name == "bash"
                self.stale_effects += is_effect and state.inbox.places.get(self._message.id) != "delivered"

    def speak(self) -> None:
        """Without a wait, so that the agent cannot get ahead of the point."""
        if self.spoke_at is not None:
            return
        self.spoke_at, session = len(self._bench.events), self._session
        if self._strategy == "restart":
            if worker := session.services.workers.get(MAIN):
                worker.stop()
        elif self._strategy == "steer" and session.state.main.running:
            session.recorder.record(ev.Steered(self._message), actor=ACTOR)
        else:
            session.recorder.record(ev.Queued(self._message), actor=ACTOR)


async def run_task(rig: Rig, task: Task, strategy: Strategy, policy: Policy) -> Trial:
    with rig.bench(f"{task.id}-{strategy}", hidden=[BUILT_IN]) as bench:
        lay_out(bench.workspace, task.files)
        async with bench.session(policy) as session:
            user = _User(task, strategy, bench, session)
            bench.meter.on_text = user.see_text
            session.recorder.listeners.append(user.hear)
            await session.messages.start(new_message(task.task), ACTOR)
            ending = await bench.finish_run(session)
            user.speak()
            if ending != "out of time" and (len(session.state.inbox) or session.state.main.running):
                await session.messages.resume_queue(ACTOR)  # A run that ends badly pauses the queue.
                ending = await bench.finish_run(session)
        if strategy == "restart" and ending != "out of time":
            remove_tree(bench.workspace)
            lay_out(bench.workspace, task.files)
            async with bench.session(policy) as session:
                await session.messages.start(new_message(f"{task.task}\n\n{task.correction}"), ACTOR)
                ending = await bench.finish_run(session)
        failure = await failed_check(task, bench.workspace, bench.folder / "check", bench.hidden)
        return bench.result(ending, failure, since=user.spoke_at or 0, stale_effects=user.stale_effects)
