"""Commands that run on after their step has ended."""

from dataclasses import dataclass

from anyio.abc import TaskGroup

from midcourse.agent.recorder import Recorder
from midcourse.core.agent_state import AgentState
from midcourse.core.events import JobEnded, JobStarted, Noticed
from midcourse.workspace.processes.shell import Command


@dataclass
class RunningJob:
    """One that is not `explicit` was left behind with `&`: it stands still for a steer and ends with an interrupt."""

    process: Command
    agent: AgentState
    explicit: bool
    stopped: bool = False


class Jobs:
    def __init__(self, recorder: Recorder, tasks: TaskGroup) -> None:
        self._recorder, self._tasks = recorder, tasks
        self.running: dict[str, RunningJob] = {}

    def adopt(self, step_id: str, command: str, job: RunningJob) -> None:
        self.running[step_id] = job
        self._recorder.note(JobStarted(step_id, command))
        self._tasks.start_soon(self._follow, step_id, job)

    async def stop(self, step_id: str) -> None:
        if job := self.running.get(step_id):
            job.stopped = True
            await job.process.stop()
            await self._recorder.until(lambda: step_id not in self.running)

    async def stop_those_of(self, agent: AgentState, *, explicit_too: bool) -> None:
        for step_id, job in list(self.running.items()):
            if job.agent is agent and (explicit_too or not job.explicit):
                await self.stop(step_id)

    async def _follow(self, step_id: str, job: RunningJob) -> None:
        def obey_the_gate() -> None:
            if job.explicit or job.stopped:
                return
            if job.agent.must_stand_still:
                job.process.freeze()
            elif job.process.frozen and (job.agent.may_act or not job.agent.running):
                job.process.thaw()

        try:
            with self._recorder.watch(obey_the_gate):
                await job.process.wait_all()
            if job.explicit and not job.stopped:
                self._recorder.note(Noticed(job.agent.id, f"Job {step_id} ended with status {job.process.exit_code}."))
        finally:
            del self.running[step_id]
            self._recorder.note(JobEnded(step_id))
