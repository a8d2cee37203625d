"""What the benchmarks share: the real server on stdio with the journal on, a scripted model, and figures."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from midcourse.model.scripted.script import call, say
from midcourse.model.scripted.server import ScriptedModel
from tests.support.product import Server, clean_environment
from tests.support.replies import edit

RUNS = 20


def show(name, values, unit="ms"):
    """Times are given in seconds."""
    values = sorted(value * (1000 if unit == "ms" else 1) for value in values)
    spread = f"  (worst {values[-1]:.1f}, n={len(values)})" if len(values) > 1 else ""
    print(f"{name:<66}{statistics.median(values):>9.1f} {unit}{spread}", flush=True)


async def timed(awaitable):
    began = time.perf_counter()
    await awaitable
    return time.perf_counter() - began


async def rest(seconds=0.1):
    """Users do not act within microseconds of the last thing that happened."""
    await asyncio.sleep(seconds)


def make_repository(folder, files):
    for number in range(files):
        path = folder / f"package{number // 2500}" / f"module{number // 50 % 50}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"value_{number}_{line} = {line}\n" for line in range(30)))
    git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start", "--allow-empty"], ["repack", "-adq"]):
        subprocess.run([*git, *words], cwd=folder, check=True)


async def take_steps(session, model, count):
    """Runs of 50 steps, in which reads and edits alternate."""
    for first in range(0, count // 2, 25):
        for number in range(first, first + 25):
            path, line = f"package0/module0/file{number % 50}.py", f"value_{number % 50}_{number // 50 % 30} = "
            model.reply(say("Next."), call("read_file", path=path), edit(path, line, f"{line}1 + "))
        await session.run()


class Bench:
    def __init__(self, folder, workspace, model):
        self.folder, self.workspace, self.model = folder, workspace, model
        self.environment = clean_environment(folder / "home", ANTHROPIC_BASE_URL=model.url)

    def server(self, **options):
        return Server(self.workspace, self.environment, options)

    @asynccontextmanager
    async def session(self, **options):
        """One that has already done a first run, as in an editor that has been open for a while."""
        async with self.server(**options) as server:
            session = await server.open()
            await session.run("Say hello.")
            await rest(1)
            yield session


@asynccontextmanager
async def bench(files=100, workspace=None):
    with tempfile.TemporaryDirectory() as name, ScriptedModel() as model:
        folder = Path(name).resolve()
        if workspace is None:
            (workspace := folder / "work").mkdir()
            make_repository(workspace, files)
        yield Bench(folder, Path(workspace).resolve(), model)
        assert not model.rejections, model.rejections


def run(main):
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}; medians")
    asyncio.run(main)
