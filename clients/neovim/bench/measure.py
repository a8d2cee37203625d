"""The plugin's start-up cost, its delay from a command to the model's request, and its redraws with 2,000 steps.

Run it with `clients/neovim/check bench`. Everything is real but the model, which is scripted.
"""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from editor import PLUGIN, VERSIONS, Editor, environment, neovim
from replies import acknowledge, start_and_hold

from midcourse.model.scripted.script import Hold, call, say
from midcourse.model.scripted.server import ScriptedModel

STEPS, BATCH, REPEATS = 2000, 100, 30
REPLY = "Some **bold** words and `code` in a paragraph.\n\n```lua\nlocal answer = 42\n```\n\n" * 20


def show(name, values):
    print(f"  {name:<46} median {median(values):6.2f} ms   worst {max(values):6.2f} ms   n={len(values)}")


def start_up(version, folder):
    log = folder / "startup.log"
    for _ in range(REPEATS):
        subprocess.run([*neovim(version), "--startuptime", log, "+q"], env=environment(folder / "home"), check=True)
    costs = re.findall(r"([\d.]+) +[\d.]+: sourcing .*plugin/midcourse\.lua", log.read_text())
    show("added to start-up", [float(each) for each in costs])


def delay(editor, model, words):
    """From the Enter key until the model has the whole request."""
    model.reply(hold := Hold())
    number = len(model.requests) + 1
    editor.nvim.input(f":Midcourse {words}")
    editor.until(lambda: editor.get("vim.fn.getcmdline()").endswith(words))
    started = time.perf_counter()
    editor.nvim.input("<CR>")
    elapsed = (model.wait_for_request(number).at - started) * 1000
    editor.reach(hold)
    return elapsed, hold


def delays(editor, model):
    editor.task("Warm up.")
    starts, steers = [], []
    for _ in range(REPEATS):
        starts.append(delay(editor, model, "start Do the task.")[0])
        elapsed, hold = delay(editor, model, "steer Use tabs.")
        steers.append(elapsed)
        model.reply(acknowledge())
        hold.release()
        editor.finish()
    show(":Midcourse start to model request", starts)
    show(":Midcourse steer to model request", steers)


def frames(editor, name):
    editor.lua("vim.g.is_drawn = false; require('midcourse.session').publish({})")
    editor.until(lambda: editor.get("vim.g.is_drawn"))
    taken = editor.get("require('frames').take()")
    show(f"{name}, by the clock", [each[0] for each in taken])
    show(f"{name}, in CPU time", [each[1] for each in taken])


def redraws(editor, model):
    editor.run("new")
    for first in range(0, STEPS, BATCH):
        for number in range(first, first + BATCH):
            (editor.workspace / f"file{number}.txt").write_text(f"line of {number}\n" * 5)
        model.reply(*(call("read_file", path=f"file{number}.txt") for number in range(first, first + BATCH)))
    start_and_hold(editor, model)
    assert len(editor.view["steps"]) == STEPS
    editor.lua((PLUGIN / "bench" / "frames.lua").read_text())
    model.reply(say(REPLY), call("bash", command="for n in $(seq 100); do echo $n; sleep 0.01; done"), delay=0.01)
    model.reply(end := Hold())
    editor.run("interrupt")
    editor.finish()
    editor.run("start Go on.")
    assert end.reached.wait(60)
    frames(editor, "redraw while streaming")
    editor.run("focus")
    editor.command("bdelete")
    editor.run("toggle")
    frames(editor, "redraw while the thread fills")
    editor.run("timeline")
    frames(editor, "redraw while the timeline fills")


def main():
    for version in VERSIONS:
        print(f"Neovim {version}, load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
        with tempfile.TemporaryDirectory() as name, ScriptedModel() as model:
            folder = Path(name).resolve()
            (folder / "work").mkdir()
            start_up(version, folder)
            variables = environment(folder / "home", ANTHROPIC_BASE_URL=model.url, MIDCOURSE_PERMISSIONS="auto")
            with Editor(version, folder / "work", variables | {"MIDCOURSE_CONTEXT_WINDOW": "10000000"}) as editor:
                delays(editor, model)
                redraws(editor, model)


if __name__ == "__main__":
    main()
