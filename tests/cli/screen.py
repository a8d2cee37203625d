"""A real terminal: a private tmux server with one pane."""

import re
import shlex
import shutil
import subprocess
import tempfile
import time

import psutil

from tests.support.product import MIDCOURSE, PATIENCE, skip_except_in_ci

# tmux may be asked while a frame is half drawn. A whole one ends with the input and the footer, or with the exit.
WHOLE = re.compile(r"(?:───\n. ?(?P<input>.*)\n(?:[^─\n]*\n)*?[○●?‖] .*|exit status \d+)\s*\Z")
PLACEHOLDERS = ("Describe a task", "Alt+Enter steers", "Tab chooses", "You are observing")


class Screen:
    """`text` is the scrollback and the screen, and `input` the input's first line, as the last wait left them."""

    def __init__(self, folder, environment, *arguments, columns=80, rows=40):
        if not shutil.which("tmux"):
            skip_except_in_ci("tmux is not installed.")
        self.text = self.input = ""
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

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def type(self, text):
        self._tmux("send-keys", "-l", "--", text)

    def enter(self, text, key="Enter"):
        """Type and send, and wait until it has left the input."""
        self.type(text)
        self.holds(text)
        self.press(key)
        self.until(lambda: text not in self.input)

    def leave(self):
        self.holds("")
        self.press("C-d")
        self.shows("exit status 0")

    def paste(self, text):
        self._tmux("set-buffer", "--", text)
        self._tmux("paste-buffer", "-p")

    def shows(self, *texts):
        """Wait for each text, however its lines were wrapped."""
        self.until(lambda: all(text in " ".join(self.text.split()) for text in texts))

    def holds(self, text):
        """Wait until this is the input. What was sent stays there until the server has answered."""
        self.until(lambda: self.input == text)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (self._look() and condition()):  # tmux has no event for what is on the screen.
            assert time.monotonic() < deadline and "Traceback" not in self.text, self.text
            time.sleep(0.03)

    def _look(self):
        self.text = self._tmux("capture-pane", "-p", "-S", "-2000")
        if whole := WHOLE.search(self.text):
            typed = whole["input"] or ""
            self.input = "" if typed.startswith(PLACEHOLDERS) else typed
        return whole

    def _tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self._scratch.name}/socket", *arguments]
        return subprocess.run(command, env=self._environment, check=True, capture_output=True, text=True).stdout
