"""A private Ollama server, as the user's own may run with a context too short for an agent."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import IO

from midcourse.core.errors import Refused

OnProgress = Callable[[str, int, int], None]

_HOST = "127.0.0.1"
_START_SECONDS = 60
_SILENCE_SECONDS = 600
_STOP_SECONDS = 3

# Becomes Ollama, beside a watcher that ends their process group when our end of the pipe closes, however we die.
_TETHER = f"""
exec 3<&0
(trap '' TERM; read -r _ <&3; kill -s TERM 0; /bin/sleep {_STOP_SECONDS}; kill -s KILL 0) &
exec "$0" serve </dev/null 3<&-
"""


@contextmanager
def local_model(name: str, context_window: int, on_progress: OnProgress) -> Iterator[str]:
    """Yields the base URL. A missing model is pulled, with `on_progress(status, bytes done, bytes in all)`."""
    with _server(context_window) as port:
        try:
            if not _is_installed(port, name):
                _pull(port, name, on_progress)
                _is_installed(port, name)
        except (OSError, HTTPException, ValueError) as error:
            raise Refused(f"Ollama stopped answering ({error}). Try `ollama pull {name}` to see why.") from None
        yield f"http://{_HOST}:{port}"


@contextmanager
def _server(context_window: int) -> Iterator[int]:
    binary = shutil.which("ollama")
    if binary is None:
        raise Refused("--local needs Ollama, which is not on PATH. Install it from https://ollama.com/download.")
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    environment = {
        # Unloading the model while the user thinks would lose the prompt that it has already read.
        "OLLAMA_KEEP_ALIVE": "1h",
        **{name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")},
        "OLLAMA_HOST": f"{_HOST}:{port}",
        "OLLAMA_CONTEXT_LENGTH": str(context_window),
        # A starting server would delete what the user's own is still downloading.
        "OLLAMA_NOPRUNE": "1",
    }
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, binary],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env=environment,
            start_new_session=True,
        ) as process,
    ):
        try:
            _wait_until_listening(process, port, log)
            yield port
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_STOP_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def _wait_until_listening(process: subprocess.Popen[bytes], port: int, log: IO[bytes]) -> None:
    # Ollama gives no sign that it is ready but its open port.
    deadline = time.monotonic() + _START_SECONDS
    while process.returncode is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((_HOST, port)) == 0:
                return
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.02)
    log.seek(0)
    last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
    raise Refused(f"Ollama did not start ({last_line or 'it gave no reason'}). Run `ollama serve` to see why.")


def _is_installed(port: int, name: str) -> bool:
    """Refuses a model that is installed but of no use to an agent."""
    with _post(port, "/api/show", name) as response:
        if response.status == HTTPStatus.NOT_FOUND:
            return False
        shown = json.load(response)
    if "error" in shown:
        raise Refused(f"Ollama cannot use {name!r} ({shown['error']}). Check the name with `ollama list`.")
    if "tools" not in shown.get("capabilities", ["tools"]):
        raise Refused(f"{name} cannot call tools. Choose a model from https://ollama.com/search?c=tools.")
    return True


def _pull(port: int, name: str, on_progress: OnProgress) -> None:
    update = {}
    with _post(port, "/api/pull", name) as response:
        for line in response:
            update = json.loads(line)
            if "status" in update:
                on_progress(update["status"], update.get("completed", 0), update.get("total", 0))
    if update.get("status") != "success":
        cause = update.get("error", "the download was cut short")
        raise Refused(f"Ollama could not pull {name!r} ({cause}). Check the name and your network, then try again.")


@contextmanager
def _post(port: int, path: str, name: str) -> Iterator[HTTPResponse]:
    with closing(HTTPConnection(_HOST, port, timeout=_SILENCE_SECONDS)) as connection:
        connection.request("POST", path, json.dumps({"model": name}), {"content-type": "application/json"})
        with connection.getresponse() as response:
            yield response
