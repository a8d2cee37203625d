"""Scripting several agents on one model."""

import threading
from collections import deque

from midcourse.model.scripted.script import call, say
from tests.support.replies import user_texts


class Agents:
    """Gives each agent, known by its task, its own replies."""

    def __init__(self, model, **replies):
        self._replies, self._lock = {task: deque(each) for task, each in replies.items()}, threading.Lock()
        self._model = model
        model.respond = self._respond

    def requests(self, task):
        return [each for each in self._model.requests if user_texts(each)[0] == task]

    def _respond(self, request):
        task = user_texts(request)[0]
        with self._lock:
            return self._replies[task].popleft() if self._replies.get(task) else [say(f"{task} is done.")]


def delegate(task, **more):
    return call("delegate", task=task, **more)
