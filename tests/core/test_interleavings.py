"""Every order in which users, the model and crashes can act on `core`, checked against a plain model of the rules."""

import itertools

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from midcourse.core import events as ev
from midcourse.core import wording
from midcourse.core.content import TokenUsage
from midcourse.core.policy import Policy
from midcourse.core.state import SessionState
from midcourse.core.view import MAIN
from midcourse.journal.codec import decode, encode
from midcourse.model.scripted.rules import violation
from midcourse.rpc.encoding import to_json
from midcourse.session.recovery import closing_events

positions = st.integers(0, 5)


class Interleavings(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.state, self.journal, self.numbers = SessionState("session", "/work"), [], itertools.count()
        self.request = None
        # What the rules say, kept apart from the code under test.
        self.said, self.queue, self.waiting, self.delivered, self.withdrawn = [], [], [], [], []
        self.late, self.unacknowledged, self.task = set(), [], None

    @property
    def main(self):
        return self.state.main

    def record(self, *events):
        for event in events:
            self.journal.append((type(event).__name__, encode(event)))
            self.state.apply(event)

    def say(self):
        self.said.append(name := f"m{next(self.numbers)}")
        return ev.Message(name, name)

    def pick(self, position):
        return self.queue[position % len(self.queue)]

    def note_steer(self, name):
        self.waiting.append(name)
        self.unacknowledged.append(name)

    def note_end(self, outcome):
        unread_task = [name for name in self.waiting if name == self.task]
        steers = [name for name in self.waiting if name != self.task]
        self.late = (self.late - set(unread_task)) | set(steers)
        self.queue[:0] = (unread_task if outcome == "failed" else []) + steers
        self.withdrawn += [] if outcome == "failed" else unread_task
        self.waiting, self.unacknowledged, self.request = [], [], None

    @rule()
    def enqueue(self):
        self.record(ev.Queued(message := self.say()))
        self.queue.append(message.id)

    @rule(urgency=st.sampled_from(["now", "step"]))
    def steer(self, urgency):
        message = self.say()
        if self.main.running:
            self.record(ev.Steered(message, MAIN, urgency))
            self.note_steer(message.id)
        else:
            self.record(ev.Queued(message, late=True))
            self.queue.insert(len(list(itertools.takewhile(self.late.__contains__, self.queue))), message.id)
            self.late.add(message.id)

    @precondition(lambda self: self.queue)
    @rule(position=positions, index=positions, action=st.sampled_from(["move", "edit", "remove", "pop", "hold", "now"]))
    def arrange(self, position, index, action):
        name = self.state.inbox.newest().id if action == "pop" else self.pick(position)
        if action == "edit":
            self.record(ev.QueueEdited(name, name))
        elif action == "hold":
            self.state.inbox.hold(name, self)
            assert self.state.inbox.next_to_run() is None
            self.state.inbox.release(self)
        elif action == "move":
            self.record(ev.QueueMoved(name, index))
            self.queue.remove(name)
            self.queue.insert(index, name)
        elif action != "now":
            self.record(ev.Withdrawn(name, popped=action == "pop"))
            self.queue.remove(name)
            self.withdrawn.append(name)
        elif self.main.running:
            self.record(ev.Steered(self.state.inbox.queued(name)))
            self.queue.remove(name)
            self.note_steer(name)

    @rule(event=st.sampled_from([ev.QueuePaused("asked"), ev.QueueResumed(), ev.QueueResumed()]))
    def switch_queue(self, event):
        self.record(event)

    @precondition(lambda self: not self.main.running)
    @rule()
    def start(self):
        message = self.state.inbox.next_to_run()
        if message:
            assert message.id == self.queue.pop(0)
        self.record(ev.RunStarted(message := message or self.say()))
        self.task, self.waiting = message.id, [message.id]

    @precondition(lambda self: self.main.running)
    @rule()
    def pause_or_resume(self):
        self.record(ev.Resumed() if self.main.paused else ev.Paused())

    @precondition(lambda self: self.main.running)
    @rule()
    def ask(self):
        tail = wording.next_turn(self.state, self.main, Policy())
        texts = [block.get("text") for block in tail]
        assert [text for text in texts if text in self.waiting] == self.waiting
        self.request = (tail, len(self.main.conversation.inputs), self.main.gate.accepted, list(self.waiting))

    @precondition(lambda self: self.request)
    @rule(calls=st.integers(0, 2), empty=st.booleans())
    def reply(self, calls, empty):
        tail, inputs, covers, read = self.request
        uses = [{"type": "tool_use", "id": f"c{next(self.numbers)}", "name": "bash", "input": {}} for _ in range(calls)]
        content = uses if empty else [{"type": "text", "text": "A reply."}, *uses]
        self.record(ev.Replied(MAIN, f"r{next(self.numbers)}", tail, inputs, covers, content, "end_turn", TokenUsage()))
        self.delivered += read
        self.waiting, self.request = [name for name in self.waiting if name not in read], None

    @precondition(lambda self: self.main.running and not self.request)
    @rule()
    def acknowledge(self):
        self.record(ev.Acknowledged(MAIN, self.main.gate.accepted, "All of it, even what I have not read."))
        self.unacknowledged = [name for name in self.unacknowledged if name not in self.delivered]

    @precondition(lambda self: self.main.running and not self.request and self.main.conversation.calls)
    @rule(position=positions)
    def answer_a_call(self, position):
        calls = list(self.main.conversation.calls)
        self.record(ev.Answered(MAIN, calls[position % len(calls)], ""))

    @precondition(lambda self: self.main.running and not self.request and self.main.conversation.turns)
    @rule(position=positions)
    def compact(self, position):
        keep_from = min(position * 2 + 1, len(self.main.conversation.turns))
        self.record(ev.Compacted(MAIN, wording.opening_after_compaction(self.state, self.main, "Summary."), keep_from))
        opening = str([*self.main.conversation.turns[:1], self.main.conversation.carried])
        assert all(f"'{each.message.text}'" in opening for each in wording.standing_directives(self.state, self.main))

    @precondition(lambda self: self.main.running)
    @rule(outcome=st.sampled_from(["done", "interrupted", "failed"]))
    def end(self, outcome):
        if outcome == "done" and self.task in self.waiting:
            outcome = "failed"
        self.record(ev.RunEnded(MAIN, outcome))
        self.note_end(outcome)
        assert outcome == "done" or self.state.inbox.next_to_run() is None

    @rule()
    def crash(self):
        before, self.state = to_json(self.state.board.view()), SessionState("session", "/work")
        for kind, data in self.journal:
            self.state.apply(decode(kind, data))
        assert to_json(self.state.board.view()) == before
        self.record(*closing_events(self.state), ev.Opened("/work", "0"))
        self.note_end("failed")
        assert (self.state.status, self.state.inbox.next_to_run()) == ("idle", None)

    @invariant()
    def each_message_is_in_exactly_one_place_and_the_queue_keeps_its_order(self):
        places = {
            "queued": self.queue,
            "waiting": self.waiting,
            "delivered": self.delivered,
            "withdrawn": self.withdrawn,
        }
        assert sorted(itertools.chain(*places.values())) == sorted(self.said)
        assert self.state.inbox.places == {name: place for place, names in places.items() for name in names}
        assert list(self.state.board.items("queue")) == self.queue

    @invariant()
    def no_effect_passes_a_shut_gate(self):
        assert self.main.may_act == (self.main.running and not self.main.paused and not self.unacknowledged)

    @invariant()
    def the_next_request_is_valid(self):
        turn = {"role": "user", "content": wording.next_turn(self.state, self.main, Policy())}
        assert violation({"model": "m", "max_tokens": 1, "messages": [*self.main.conversation.turns, turn]}) is None


TestInterleavings = Interleavings.TestCase
TestInterleavings.settings = settings(
    max_examples=120, stateful_step_count=60, derandomize=True, deadline=None, database=None
)
