"""What a command costs, with and without the sandbox: `python -m bench.sandbox`. Times are medians."""

import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio
import psutil

from midcourse.workspace.commands.reading import read_command
from midcourse.workspace.processes.shell import Command, Shell
from midcourse.workspace.sandbox.policy import SandboxPolicy
from midcourse.workspace.sandbox.support import sandbox_problem

MIB = 1 << 20
ROUNDS = 20
SETTLE_SECONDS = 0.05


async def median_ms(measure: Callable[[], Awaitable[float]]) -> str:
    return f"{statistics.median([await measure() for _ in range(ROUNDS)]) * 1000:.2f} ms"


async def measure_all(folder: Path, policy: SandboxPolicy | None) -> dict[str, str]:
    root = folder / "work"

    async def start(shell: Shell, text: str) -> Command:
        command = await shell.start(
            text, cwd=root, log=folder / "log", sandbox=policy, on_output=lambda _: None, may_start=lambda: True
        )
        assert command
        return command

    async def run(shell: Shell) -> float:
        began = time.perf_counter()
        assert await (await start(shell, "echo x > f")).wait() == 0
        return time.perf_counter() - began

    async def first() -> float:
        async with Shell(folder / "scratch", ()) as fresh:
            return await run(fresh)

    async def rested() -> float:
        shell.rest()
        await anyio.sleep(SETTLE_SECONDS)
        return await run(shell)

    async def prepared() -> float:
        shell.prepare(root, policy)
        await anyio.sleep(SETTLE_SECONDS)
        return await run(shell)

    async def freeze() -> float:
        command = await start(shell, "while :; do sleep 0.01 | cat; done")
        await anyio.sleep(SETTLE_SECONDS)
        began = time.perf_counter()
        command.freeze()
        took = time.perf_counter() - began
        await command.stop()
        return took

    async with Shell(folder / "scratch", ()) as shell:
        results = {
            "first command of a session": await median_ms(first),
            "first command after a rest": await median_ms(rested),
            "command after prepare": await median_ms(prepared),
            "commands back to back": await median_ms(lambda: run(shell)),
            "freezing a shell loop": await median_ms(freeze),
        }
        shell.prepare(root, policy)
        await anyio.sleep(SETTLE_SECONDS)
        memory = [helper.memory_full_info() for helper in psutil.Process().children(recursive=True)]
        results["helpers, with a shell ready (RSS)"] = f"{sum(each.rss for each in memory) / MIB:.1f} MiB"
        results["the same, shared pages once (PSS)"] = (
            f"{sum(getattr(each, 'pss', 0) for each in memory) / MIB:.1f} MiB"
        )
        shell.rest()
        await anyio.sleep(SETTLE_SECONDS)
        results["helper processes at rest"] = str(len(psutil.Process().children(recursive=True)))
    return results


async def main() -> None:
    if problem := await sandbox_problem():
        raise SystemExit(problem)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        root = folder / "work"
        (root / ".git").mkdir(parents=True)
        policy = SandboxPolicy((root,), (root / ".git",), (root / ".midcourse.toml",), (folder / "scratch",))
        plain, sandboxed = await measure_all(folder, None), await measure_all(folder, policy)
        print(f"{'':36}{'plain':>12}{'sandboxed':>12}")
        for label in plain:
            print(f"{label:36}{plain[label]:>12}{sandboxed[label]:>12}")

        async def read() -> float:
            began = time.perf_counter()
            read_command("cd src && npm test -- --runInBand 2>&1 | tail -20", root)
            return time.perf_counter() - began

        print(f"{'reading a command':36}{await median_ms(read):>12}")


if __name__ == "__main__":
    anyio.run(main)
