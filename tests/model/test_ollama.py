import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from midcourse.core.errors import Refused
from midcourse.model.ollama import local_model


@pytest.fixture(autouse=True)
def ollama(clean_environment, tmp_path, monkeypatch):
    """The only program on PATH, so that a real Ollama is never started."""
    binary = tmp_path / "my programs" / "ollama"
    binary.parent.mkdir()
    binary.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{Path(__file__).with_name("fake_ollama.py")}" "$@"\n')
    binary.chmod(0o755)
    monkeypatch.setenv("PATH", str(binary.parent))
    return binary


def started():
    return json.loads((Path.home() / "started.json").read_text())


def survivors():
    """Orphans cannot be waited for, and stay as zombies where nothing reaps them."""
    alive = []
    deadline = time.monotonic() + 10
    for pid in started()["pids"]:
        with suppress(psutil.NoSuchProcess):
            while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    alive.append(pid)
                    break
                time.sleep(0.01)
    return alive


def test_ollama_runs_privately_with_the_context_and_without_the_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
    monkeypatch.setenv("OLLAMA_MODELS", "/big/disk")
    with local_model("present", 32768, lambda *_: pytest.fail("An installed model was pulled.")) as url:
        environment = started()["environment"]
    assert url == f"http://{environment['OLLAMA_HOST']}"
    assert url.startswith("http://127.0.0.1:")
    assert (environment["OLLAMA_CONTEXT_LENGTH"], environment["OLLAMA_MODELS"]) == ("32768", "/big/disk")
    assert "ANTHROPIC_API_KEY" not in environment
    assert survivors() == []


def test_a_missing_model_is_pulled_with_progress():
    progress = []
    with local_model("absent", 4096, lambda *update: progress.append(update)):
        assert progress == [("pulling manifest", 0, 0), ("pulling abc", 5, 10), ("success", 0, 0)]


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("unknown", "file does not exist"),
        ("cut", "cut short"),
        ("crash", "stopped answering"),
        ("toolless", "cannot call tools"),
        ("bad name", "invalid model name"),
    ],
)
def test_a_model_that_cannot_be_had_is_refused_and_ollama_is_ended(name, why):
    with pytest.raises(Refused, match=why), local_model(name, 4096, print):
        pass
    assert survivors() == []


def test_a_missing_ollama_is_refused_with_where_to_get_it(ollama):
    ollama.unlink()
    with pytest.raises(Refused, match="Install it from"), local_model("present", 4096, print):
        pass


def test_an_ollama_that_fails_to_start_is_quoted(monkeypatch):
    monkeypatch.setenv("FAKE_FAILURE", "1")
    with pytest.raises(Refused, match=r"\(Error: no space left on device\)"), local_model("present", 4096, print):
        pass


def test_ollama_ends_when_we_are_killed_even_if_it_ignores_term(monkeypatch):
    monkeypatch.setenv("FAKE_STUBBORN", "1")
    code = "from midcourse.model.ollama import local_model\nwith local_model('present', 4096, print): input('up')"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        assert owner.stdout.read(2) == b"up"
        owner.kill()
    assert survivors() == []
