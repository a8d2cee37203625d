"""A real headless Neovim with the plugin on its runtimepath, a screen, and nothing of this machine's environment."""

import os
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pynvim

from tests.support.product import MIDCOURSE, PATIENCE, clean_environment

PLUGIN = Path(__file__).resolve().parents[1]
VERSIONS = ("0.11", "0.12")


def neovim(version):
    program = PLUGIN.parents[1] / ".tools" / f"nvim-{version}" / "bin" / "nvim"
    return [str(program), "--clean", "--headless", "-n", "--cmd", f"lua vim.opt.rtp:prepend([[{PLUGIN}]])"]


def environment(home, **more):
    return clean_environment(home, PATH=f"{Path(MIDCOURSE).parent}{os.pathsep}{os.environ['PATH']}", **more)


class Editor:
    def __init__(self, version, workspace, variables):
        self.workspace = workspace
        assignments = [f"{key}={value}" for key, value in variables.items()]
        self.nvim = pynvim.attach("child", argv=["env", "-i", *assignments, *neovim(version), "--embed"])
        self.nvim.ui_attach(130, 50, ext_linegrid=True)
        self.nvim.api.set_current_dir(str(workspace))
        self.process = psutil.Process(self.nvim.call("getpid"))
        self.lua((PLUGIN / "tests" / "probe.lua").read_text())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(EOFError, OSError):
            self.nvim.input("<C-\\><C-n>:qall!<CR>")
            while self.nvim.next_message():
                pass
        self.nvim.close()

    @property
    def is_asking(self):
        """Whether a prompt, such as hit-enter, would take the next key."""
        return self.nvim.api.get_mode()["mode"].startswith("r")

    def lua(self, code, *arguments):
        assert not self.is_asking, "Neovim waits at a prompt."
        return self.nvim.exec_lua(code, *arguments)

    def get(self, expression):
        return self.lua(f"return {expression}")

    def command(self, line):
        self.lua("vim.cmd(...)", line)

    def run(self, words):
        self.command(f"Midcourse {words}")

    def type(self, keys):
        self.lua("Probe.typed = false")
        self.nvim.input(keys + "<Cmd>lua Probe.typed = true<CR>")
        self.until(lambda: self.get("Probe.typed"))

    def until(self, condition):
        """Neovim has no event for an arbitrary condition, so it is asked again and again."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, "\n".join([self.screen(), *self.get("Probe.notices")])
            time.sleep(0.01)
        return value

    @property
    def view(self):
        return self.get("require('midcourse').view()") or {}

    def until_view(self, condition):
        return self.until(lambda: (view := self.view) and condition(view))

    def settle(self):
        """Wait until the server has answered everything sent so far, which it may do in any order."""
        self.until(lambda: not self.get("Probe.awaits_answers()"))
        self.lua("Probe.round_trip()")
        self.until(lambda: self.get("Probe.answered"))

    def finish(self):
        self.settle()
        self.until_view(lambda view: view["status"] == "idle" and view.get("lastRun"))

    def task(self, text="Do the task."):
        self.run(f"start {text}")
        self.finish()

    def reach(self, hold):
        """The model may get there before Neovim has heard what led to it."""
        self.until(hold.reached.is_set)
        self.settle()

    def lines(self, name=None):
        return self.lua("return Probe.lines(...)", *([name] if name else []))

    def shows(self, text, name="thread"):
        self.until(lambda: self.lua("return Probe.find(...)", name, text))

    def go_to(self, text, name="thread"):
        self.until(lambda: self.lua("return Probe.go_to(...)", name, text))

    def notices(self, text):
        self.until(lambda: text in "\n".join([*self.get("Probe.notices"), self.screen()]))

    def screen(self):
        return self.get("Probe.screen()")

    def queued(self):
        return [item["text"] for item in self.view["queue"]]

    def open(self, name, content):
        path = self.workspace / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.command(f"edit {name}")
        return path

    def server(self):
        return self.until(lambda: next((each for each in self.process.children() if "serve" in each.cmdline()), None))
