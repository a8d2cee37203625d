"""The scripted model, driven by lines of JSON: `{"id", "op", ...}` in, `{"id", "result"}` or `{"id", "error"}` out."""

import json
import sys
import threading
import time
from collections import defaultdict

from midcourse.model.scripted.script import Failure, Hold, Script, call, say, think
from midcourse.model.scripted.server import ScriptedModel

EPOCH = time.time() - time.perf_counter()


class Driver:
    def __init__(self, model):
        self.model, self.replies, self.holds = model, [], defaultdict(Hold)
        self.arrival = threading.Condition()
        self.seen = []
        model.respond = self.respond

    def respond(self, request):
        opening = json.dumps(request.messages[0])
        with self.arrival:
            self.seen.append(request)
            self.arrival.notify_all()
            for at, (task, _) in enumerate(self.replies):
                if task in opening:
                    return self.replies.pop(at)[1]
        return [say("Done.")]

    def part(self, part):
        match part:
            case {"hold": name}:
                return self.holds[name]
            case {"think": text}:
                return think(text)
            case {"call": name, "input": arguments}:
                return call(name, **arguments)
        return say(part)

    def reply(self, parts, task="", delay=0):
        with self.arrival:
            self.replies.append((task, Script([self.part(each) for each in parts], delay=delay)))

    def fail(self, status):
        with self.arrival:
            self.replies.append(("", Failure(status)))

    def release(self, name):
        self.holds[name].release()

    def reached(self, name, seconds):
        if not self.holds[name].reached.wait(seconds):
            raise TimeoutError(f"No stream reached the hold {name}.")

    def heard(self, text, seconds):
        def find():
            return next((each for each in self.seen if text in each.tail_text), None)

        with self.arrival:
            if not (request := self.arrival.wait_for(find, seconds)):
                raise TimeoutError(f"The model never heard {text!r}, only: {self.tails()}")
        return {
            "text": request.tail_text,
            "conversation": json.dumps(request.messages),
            "at": (EPOCH + request.at) * 1000,
            "model": request.body["model"],
            "key": request.headers.get("x-api-key") or request.headers["authorization"].removeprefix("Bearer "),
            "images": sum(block["type"] == "image" for block in request.tail),
        }

    def tails(self):
        return [each.tail_text for each in self.seen]

    def reset(self):
        """Returns the requests that the real API would have rejected."""
        with self.arrival:
            rejections, self.model.rejections = self.model.rejections, []
            self.replies, self.seen, self.holds = [], [], defaultdict(Hold)
        return rejections


def main():
    printing = threading.Lock()

    def answer(id, op, **arguments):
        try:
            line = {"id": id, "result": model.url if op == "url" else getattr(driver, op)(**arguments)}
        except Exception as error:
            line = {"id": id, "error": repr(error)}
        with printing:
            print(json.dumps(line), flush=True)

    with ScriptedModel() as model:
        driver = Driver(model)
        for line in sys.stdin:
            threading.Thread(target=answer, kwargs=json.loads(line), daemon=True).start()


main()
