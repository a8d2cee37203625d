"""A real terminal: a private tmux server with one pane."""

import shlex
import shutil
import subprocess
import tempfile
import time

import psutil

from tests.support.product import MIDCOURSE, PATIENCE, skip_except_in_ci


class Screen:
    def __init__(self, folder, environment, *arguments, columns=80, rows=40):
        if not shutil.which("tmux"):
            skip_except_in_ci("tmux is not installed.")
        self._scratch = tempfile.TemporaryDirectory(prefix="tmux-", dir="/tmp")  # A socket's path must be short.
        self._environment = environment | {"SHELL": "/bin/sh"}
        command = f'{shlex.join([MIDCOURSE, *arguments])}; echo "exit status $?"; read _'
        self._tmux("new-session", "-d", "-x", str(columns), "-y", str(rows), "-c", str(folder), command)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server")
        self._scratch.cleanup()

    @property
    def client(self):
        return psutil.Process(int(self._tmux("display-message", "-p", "#{pane_pid}"))).children()[0]

    @property
    def text(self):
        """The scrollback and the screen."""
        return self._tmux("capture-pane", "-p", "-S", "-2000")

    @property
    def input(self):
        """The input's first line, or its placeholder."""
        return self.text.rpartition("───\n")[2].partition("\n")[0][2:]

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def type(self, text):
        self._tmux("send-keys", "-l", "--", text)

    def enter(self, text, key="Enter"):
        """Type and send, and wait until it has left the input."""
        self.type(text)
        self.until(lambda: text.startswith(self.input[:20]) and self.input)
        self.press(key)
        self.until(lambda: not self.input.startswith(text[:20]))

    def paste(self, text):
        self._tmux("set-buffer", "--", text)
        self._tmux("paste-buffer", "-p")

    def shows(self, *texts):
        """Wait for each text, however its lines were wrapped."""
        self.until(lambda: all(text in " ".join(self.text.split()) for text in texts))

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE / 2
        while not condition():  # tmux has no event for what is on the screen.
            assert time.monotonic() < deadline and "Traceback" not in self.text, self.text
            time.sleep(0.03)

    def _tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._scratch.name}/socket", *arguments]
        return subprocess.run(command, env=self._environment, check=True, capture_output=True, text=True).stdout
