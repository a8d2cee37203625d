import re

import pytest

from midcourse.core.errors import Refused
from midcourse.core.policy import Policy
from midcourse.model.scripted.script import Hold
from midcourse.tuning.strategies import run_task
from midcourse.tuning.tasks import load_tasks
from tests.support.replies import bash, write
from tests.tuning.scripts import agent, tiny_tasks


@pytest.mark.parametrize(
    ("point", "strategy", "steps", "stale"),
    [
        ("early", "steer", 3, 0),
        ("early", "queue", 3, 2),
        ("early", "restart", 3, 0),
        ("middle", "steer", 3, 0),
        ("middle", "queue", 3, 1),
        ("middle", "restart", 4, 0),
        ("late", "steer", 3, 0),
        ("late", "queue", 3, 0),
        ("late", "restart", 5, 0),
    ],
)
async def test_strategies_differ_in_stale_and_wasted_work(rig, model, tmp_path, point, strategy, steps, stale):
    (task,) = load_tasks([tiny_tasks(tmp_path, 1, point=point)])
    model.respond = agent()
    async with rig() as rig:
        trial = await run_task(rig, task, strategy, Policy())
    assert (trial.success, trial.ending, trial.steps, trial.stale_effects) == (True, "done", steps, stale)


@pytest.mark.parametrize("strategy", ["steer", "queue", "restart"])
async def test_agent_that_never_ends_is_bounded_and_still_gets_the_correction(rig, model, tmp_path, strategy):
    (task,) = load_tasks([tiny_tasks(tmp_path, 1, point="late")])
    model.respond = lambda request: [bash("ls")]
    async with rig(replies=2, reply_tokens=100) as rig:
        trial = await run_task(rig, task, strategy, Policy())
    assert (trial.success, trial.replies) == (False, 4)
    assert task.correction in model.requests[2].tail_text
    assert {request.body["max_tokens"] for request in model.requests} == {100}


async def test_trial_ends_at_its_time_limit(rig, model, tmp_path):
    (task,) = load_tasks([tiny_tasks(tmp_path, 1)])
    model.respond = lambda request: [Hold()]
    async with rig(seconds=0.3) as rig:
        assert (await run_task(rig, task, "steer", Policy())).ending == "out of time"


async def test_endpoints_failure_is_not_scored_as_the_tasks(rig, model, tmp_path):
    (task,) = load_tasks([tiny_tasks(tmp_path, 1)])
    model.reply(write("a0.txt"))
    model.fail(401)
    with pytest.raises(Refused, match="refused the credentials"):
        async with rig() as rig:
            await run_task(rig, task, "steer", Policy())


def test_eval_stops_at_its_budget_compares_like_with_like_and_resumes(midcourse, model, tmp_path, workspace, sandbox):
    model.respond = agent(listens=lambda request: "c1.txt" not in request.text)
    command = "eval", "--tasks", tiny_tasks(tmp_path, 2), "--jobs", 2, "--yes"
    first = midcourse(*command, "--trials", 4, "--json")
    assert (first["tasks"], first["stopped"], len(first["trials"])) == (1, "4 trials", 3)
    asked = len(model.requests)
    whole = midcourse(*command, "--json")
    assert {name: score["successes"] for name, score in whole["strategies"].items()} == {
        "steer": 1,
        "queue": 2,
        "restart": 2,
    }
    assert not any("a0.txt" in request.text for request in model.requests[asked:])
    assert "2 of 2 tasks" in midcourse(*command, "--trials", 0)
    assert "0 of 2 tasks" in midcourse(*command, "--trials", 0, "--fresh")
    assert list(workspace.iterdir()) == []


def test_nothing_is_spent_without_consent_or_a_budget_that_can_be_kept(midcourse, model):
    assert re.search(r"(?s)up to 300 trials with claude.*\$\d.*--max-cost.*--yes", midcourse("tune", status=1))
    assert "up to 3 trials" in midcourse("eval", "--only", "other-port", status=1)
    assert "No price is known" in midcourse("tune", "--model", "homemade", "--max-cost", 1, status=1)
    assert model.requests == []


def test_eval_refuses_to_run_anything_outside_the_sandbox(midcourse, model, tmp_path):
    assert "sandbox" in midcourse("eval", "--permissions", "auto", status=1)
    assert "sandbox" in midcourse("eval", status=1, MIDCOURSE_MCP_SERVERS='{"a": {"command": "true"}}')
    assert "need the sandbox" in midcourse("eval", "--yes", status=1, PATH=str(tmp_path))
    assert model.requests == []
