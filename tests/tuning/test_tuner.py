"""`midcourse tune`, with real sessions and a scripted model whose obedience depends on what it is told."""

import random
import re

import pytest

from midcourse.core.errors import Refused
from midcourse.core.policy import Policy
from midcourse.session.policy_store import PolicyStore
from tests.support.replies import acknowledge
from tests.tuning.scripts import agent, steered_run, tiny_tasks

BAD = Policy(notice="Carry on as before.", attach_summary=False)


@pytest.fixture
def store(home):
    return PolicyStore(home.state)


def test_tuner_recovers_from_a_bad_policy_across_a_resume(midcourse, model, store, tmp_path, sandbox):
    store.promote(BAD, "a mistake")
    model.respond = agent(listens=lambda request: "outrank" in request.tail_text)
    command = "tune", "--tasks", tiny_tasks(tmp_path, 5, 5), "--vary", "notice", "--vary", "attach_summary", "--jobs", 2
    assert "Stopped at the budget of 8 trials" in midcourse(*command, "--trials", 8)
    assert store.load() == (BAD, None)
    report = midcourse(*command, "--tokens", 10**9, "--json")
    assert [each["verdict"] for each in report["rounds"]] == ["confirmed", "too few failures"]
    assert report["rounds"][0]["heldOut"] | {"sample": 5, "better": 5, "p": 1 / 32} == report["rounds"][0]["heldOut"]
    assert store.load() == (Policy(attach_summary=False), None)
    assert "5 against 0 of 5 held-out trials" in midcourse("tune", "--show")
    assert "version 1" in midcourse("tune", "--revert")
    assert store.load() == (BAD, None)


def test_model_proposes_a_wording_from_the_searched_failures_only(midcourse, model, store, tmp_path, sandbox):
    wording = "Stop at once, and call acknowledge."
    model.respond = agent(lambda request: wording in request.tail_text, f"Try <notice>{wording}</notice>")
    command = "tune", "--tasks", tiny_tasks(tmp_path, 5, 5), "--vary", "notice", "--jobs", 2, "--yes"
    assert "is confirmed" in midcourse(*command, "--dry-run")
    assert store.load() == (Policy(), None)
    assert "Promoted 1 change" in midcourse(*command)
    assert store.load() == (Policy(notice=wording), None)
    (proposal,) = [request.text for request in model.requests if not request.body.get("tools")]
    assert re.findall(r"c(\d)\.txt", proposal) == list("01234")


def test_tuner_promotes_nothing_when_candidates_differ_only_by_noise(midcourse, model, store, tmp_path, sandbox):
    dice = random.Random(1)
    model.respond = agent(listens=lambda request: dice.random() < 0.4)
    varied = "--vary", "notice_place", "--vary", "undo_reach"
    report = midcourse("tune", "--tasks", tiny_tasks(tmp_path, 10, 5), *varied, "--yes", "--json")
    (round_,) = report["rounds"]
    assert any(each["better"] > each["worse"] for each in round_["candidates"])
    assert round_["verdict"] in ("within noise", "not confirmed")
    assert report["promoted"] == [] and not store.path.exists()


def test_too_few_tasks_are_refused_before_any_is_run(midcourse, model, tmp_path, sandbox):
    assert "at least 5" in midcourse("tune", "--tasks", tiny_tasks(tmp_path, 5, 4), "--yes", status=1)
    assert model.requests == []


async def test_new_session_uses_the_promoted_policy(user_session, model, store):
    store.promote(Policy(notice="Heed this, and acknowledge."), "a test")
    async with user_session() as session:
        await steered_run(session, model, [acknowledge()])
    assert "Heed this" in model.requests[1].tail_text


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("{", "", "Invalid JSON"),
        ('"format": 1', '"format": 2', "format"),
        ('"active": 1', '"active": 7', "no version 7"),
        ("supervisor_flips", "permissions", "'permissions' is not part of the policy"),
        ('flips": 3', 'flips": 0', "out of range"),
        ('flips": 3', 'flips": "many"', "supervisor_flips"),
    ],
)
async def test_damaged_policy_gives_a_message_and_the_default(user_session, store, old, new, why):
    store.promote(Policy(supervisor_flips=3), "a test")
    store.path.write_text(damaged := store.path.read_text().replace(old, new))
    async with user_session() as session:
        (shown,) = session.state.board.items("thread").values()
        assert session.services.policy == Policy() and why in shown.text
    with pytest.raises(Refused):
        store.promote(BAD, "must not overwrite it")
    store.revert()
    assert store.load() == (Policy(), None)
    assert [path.read_text() for path in store.state.glob("policy.damaged-*")] == [damaged]


def test_revert_walks_back_through_the_versions_and_keeps_them(store):
    store.promote(Policy(cut_stream=False), "first")
    store.promote(BAD, "second")
    store.revert()
    store.promote(Policy(compact_first_above=0.5), "third")
    store.path.write_bytes(b"\xef\xbb\xbf" + store.path.read_bytes().replace(b"\n", b"\r\n"))
    store.revert()
    assert store.load() == (Policy(cut_stream=False), None)
    store.revert()
    with pytest.raises(Refused, match="nothing to revert"):
        store.revert()
    assert [each.reason for each in store.history().versions] == ["first", "second", "third"]
