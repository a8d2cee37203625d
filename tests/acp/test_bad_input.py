"""Lines that no SDK would send, straight into `midcourse acp`."""

import itertools
import json
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from midcourse.model.scripted.server import ScriptedModel
from tests.support.product import MIDCOURSE, clean_environment

DEEP = json.loads("[" * 600 + "]" * 600)
JUNK = [None, True, -1, 1.5, 10**30, "", " ", "x", "\0", "\ud800", "x" * 5000, [], [None], {}, {"self": 1}, DEEP]
COMMANDS = ["undo", "diff", "queue-move", "queue-edit", "stop", "continue", "steer-agent", "model", "accept", "retract"]
WORDS = ["", "s1", "1", "0", "²", "--path", "--since", "'", "\0", "\ud800", "..", "9" * 5000]


class Raw:
    def __init__(self, process, workspace):
        self.process, self.workspace, self._ids = process, workspace, itertools.count(1)

    def send(self, line):
        """The next answer. The agent's own questions are turned down meanwhile."""
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()
        while "method" in (message := json.loads(self.process.stdout.readline())):
            if "id" in message:
                return self.send(json.dumps({"id": message["id"], "error": "No."}).encode())
        return message

    def ask(self, method, params):
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        answer = self.send(json.dumps(request).encode())
        assert answer["id"] == request["id"]
        return answer

    def prompt(self, text):
        return self.ask("session/prompt", {"sessionId": self.session, "prompt": [{"type": "text", "text": text}]})


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    (folder / "work").mkdir()
    with ScriptedModel() as model, open(folder / "log", "wb") as log:
        environment, pipe = clean_environment(folder / "home", ANTHROPIC_BASE_URL=model.url), subprocess.PIPE
        with subprocess.Popen([MIDCOURSE, "acp"], stdin=pipe, stdout=pipe, stderr=log, env=environment) as process:
            raw = Raw(process, folder / "work")
            raw.ask("initialize", {"protocolVersion": 1})
            raw.session = raw.ask("session/new", {"cwd": str(raw.workspace), "mcpServers": []})["result"]["sessionId"]
            yield raw
    assert (process.returncode, (folder / "log").read_text(), model.rejections) == (0, "", [])


@pytest.mark.parametrize(
    ("line", "cause", "request_id"),
    [
        (b"{not json", "not valid JSON", None),
        (b"\xff\xfe{", "not valid JSON", None),
        (b'{"id":4,"method":"x","params":' + b"[" * 50_000, "not valid JSON", 4),
        (b'{"id":4,"method":"x","params":[' + b"{}," * 200_000 + b"{}]}", "100,000 values", 4),
        (b'{"id":4,"method":"x","params":' + b"9" * 5000 + b"}", "not valid JSON", 4),
        (b'[{"id":4,"method":"initialize"}]', "one JSON object", None),
        (b'{"id":[],"method":"initialize"}', "one JSON object", None),
        (b'{"id":4,"method":5}', "needs a method", 4),
        (b'{"id":"big","method":"session/prompt","params":"' + b"x" * (17 << 20) + b'"}', "16 MB", "big"),
    ],
    ids=range(9),
)
def test_a_bad_line_gets_an_error_that_names_the_cause_and_the_agent_goes_on(raw, line, cause, request_id):
    answer = raw.send(line)
    assert (cause in answer["error"]["message"], answer["id"]) == (True, request_id)
    assert raw.ask("session/close", {"sessionId": "absent"})["error"]["code"] == -32002


def test_a_malformed_answer_to_a_question_is_a_no(raw):
    (raw.workspace / ".midcourse.toml").write_text('permissions = "auto"\n')
    session = raw.ask("session/new", {"cwd": str(raw.workspace), "mcpServers": []})["result"]["sessionId"]
    raw.ask("session/prompt", {"sessionId": session, "prompt": [{"type": "text", "text": "/trust"}]})
    again = raw.ask("session/new", {"cwd": str(raw.workspace), "mcpServers": []})["result"]
    assert again["modes"]["currentModeId"] == "reversible"


def requests(raw):
    link, session = (raw.workspace / "a.txt").as_uri(), {"sessionId": raw.session}
    prompt = [
        {"type": "text", "text": "Go."},
        {"type": "resource_link", "name": "a", "uri": link},
        {"type": "resource", "resource": {"uri": f"{link}#L1:2", "text": "a"}},
    ]
    pictures = [
        {"type": "image", "mimeType": "image/png", "data": ""},
        {"type": "resource", "resource": {"uri": link, "blob": ""}},
    ]
    return [
        (
            "initialize",
            {"protocolVersion": 1, "clientInfo": {"name": "a", "version": "1"}, "clientCapabilities": {"fs": {}}},
        ),
        ("session/load", {"sessionId": "0", "cwd": str(raw.workspace), "mcpServers": [], "additionalDirectories": []}),
        ("session/list", {"cwd": str(raw.workspace), "cursor": None}),
        ("session/delete", {"sessionId": "0"}),
        ("session/set_mode", session | {"modeId": "ask"}),
        ("session/set_config_option", session | {"configId": "model", "value": "local"}),
        ("session/prompt", session | {"prompt": prompt}),
        *(("session/prompt", session | {"prompt": [each]}) for each in pictures),
        ("_session/steering", session | {"prompt": [{"type": "text", "text": "/status"}]}),
    ]


def spoiled(value, draw):
    """With one part of it replaced, or a path made longer."""
    if isinstance(value, dict | list) and value and draw(st.integers(0, 9)):
        key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value = value.copy()
        value[key] = spoiled(value[key], draw)
        return value
    junk = JUNK[draw(st.integers(0, len(JUNK) - 1))]
    return value + junk if isinstance(value, str) and isinstance(junk, str) and draw(st.booleans()) else junk


QUICK = settings(
    max_examples=100, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def is_no_fault_of_ours(answer):
    return "result" in answer or answer["error"]["message"] != "Internal error"


@QUICK
@given(data=st.data())
def test_any_params_get_a_result_or_a_reason(raw, data):
    method, params = data.draw(st.sampled_from(requests(raw)))
    assert is_no_fault_of_ours(raw.ask(method, spoiled(params | {"_meta": {"a": 1}}, data.draw)))


@QUICK
@given(name=st.sampled_from(COMMANDS), words=st.lists(st.sampled_from(WORDS), max_size=3))
def test_any_words_after_a_command_get_a_result_or_a_reason(raw, name, words):
    assert is_no_fault_of_ours(raw.prompt(" ".join([f"/{name}", *words])))
