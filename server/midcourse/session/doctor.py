"""What `midcourse doctor` checks. It changes nothing, and calls only what a session here would call."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import anyio
from anyio.to_thread import run_sync

from midcourse.core.errors import Refused
from midcourse.core.undo_text import some
from midcourse.journal.rows import first_bad_row
from midcourse.model.client import Model
from midcourse.model.types import ModelError, Request
from midcourse.session.config_files import MCP_FILE, PROJECT_FILE, USER_FILE
from midcourse.session.layout import Home
from midcourse.session.settings import LoadedSettings, McpServer, load_settings
from midcourse.session.trust import Trust
from midcourse.snapshots.gitcmd import Git
from midcourse.snapshots.limits import MIB
from midcourse.workspace.processes.environment import SHORTEST_SECRET
from midcourse.workspace.sandbox.support import sandbox_problem

PATIENCE = 60
"""Seconds for a model or an MCP server to answer. A local model may have to be loaded first."""
LITTLE_SPACE = 500 * MIB


@dataclass(frozen=True)
class Check:
    """`broken` stops something that the user needs or has set up. With a `warning`, Midcourse still works."""

    name: str
    status: Literal["ok", "warning", "broken", "skipped"]
    detail: str
    remedy: str | None = None


async def examine(home: Home, workspace: Path, overrides: Mapping[str, Any]) -> list[Check]:
    """The checks run side by side, and come back in a fixed order."""
    loaded, settings = _settings(home, workspace, overrides)
    keys = {os.environ.get("ANTHROPIC_API_KEY", "").strip(), (loaded and loaded.api_key) or ""}
    secrets = tuple(key for key in keys if len(key) >= SHORTEST_SECRET)
    checks: list[Callable[[], Awaitable[Check]]] = [partial(run_sync, _git), partial(run_sync, _ripgrep), _sandbox]
    checks += [partial(run_sync, check, home, workspace) for check in (_state_folder, _store, _journals)]
    if loaded:
        checks.append(partial(_endpoint, loaded))
        checks += [partial(_server, *each, workspace, secrets) for each in loaded.settings.mcp_servers.items()]
    found: dict[int, Check] = {}

    async def run(at: int) -> None:
        found[at] = await checks[at]()

    async with anyio.create_task_group() as tasks:
        for at in range(len(checks)):
            tasks.start_soon(run, at)
    results = [*settings, *(found[at] for at in sorted(found))]
    if not loaded:
        results += [Check(name, "skipped", "Mend the settings first.") for name in ("endpoint", "mcp")]
    elif not loaded.settings.mcp_servers:
        results.append(Check("mcp", "skipped", "No server is in use."))
    return [_masked(each, secrets) for each in results]


def _masked(check: Check, secrets: Sequence[str]) -> Check:
    for secret in secrets:
        texts = {key: text.replace(secret, "[hidden key]") for key, text in vars(check).items() if text}
        check = replace(check, **texts)
    return check


def _settings(home: Home, workspace: Path, overrides: Mapping[str, Any]) -> tuple[LoadedSettings | None, list[Check]]:
    try:
        loaded = load_settings(workspace, overrides, os.environ, home.config, Trust(home.state))
    except Refused as refusal:
        return None, [Check("settings", "broken", "They cannot be used, so no session opens.", str(refusal))]
    own = home.config / USER_FILE
    files = [str(path) for path in (own, workspace / PROJECT_FILE, workspace / MCP_FILE) if path.exists()]
    checks = [Check("settings", "ok", f"Read {', '.join(files)}." if files else f"No file. Yours would be {own}.")]
    if loaded.untrusted:
        detail = "\n".join(["This folder is not trusted, so it may not:", *loaded.untrusted])
        checks.append(Check("trust", "warning", detail, "If you want all of that, run `midcourse trust`."))
    return loaded, checks


def _git() -> Check:
    try:
        return Check("git", "ok", Git(Path("/")).line("version"))
    except Refused as refusal:
        remedy = "Install git (`sudo apt install git`, `brew install git`), and see that it is on PATH."
        return Check("git", "broken", f"Snapshots and undo need it. {refusal}", remedy)


def _ripgrep() -> Check:
    remedy = "Install it with `sudo apt install ripgrep` or `brew install ripgrep`."
    if not (program := shutil.which("rg")):
        return Check("ripgrep", "warning", "It is not on PATH, so searches use git, which is slower.", remedy)
    try:
        printed = subprocess.run([program, "--version"], capture_output=True, check=True, timeout=PATIENCE, env={})
    except (OSError, subprocess.SubprocessError) as error:
        return Check("ripgrep", "broken", f"{program} does not run, so searches fail: {error}", remedy)
    return Check("ripgrep", "ok", printed.stdout.decode(errors="replace").partition("\n")[0])


async def _sandbox() -> Check:
    if problem := await sandbox_problem():
        return Check("sandbox", "warning", "Without it, every command that is not plainly read-only asks.", problem)
    return Check("sandbox", "ok", "A command ran in it, and could not write to a read-only folder.")


def _state_folder(home: Home, workspace: Path) -> Check:
    nearest = next(folder for folder in (home.state, *home.state.parents) if os.path.exists(folder))
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(b"x")
        free = shutil.disk_usage(nearest).free
    except OSError as error:
        detail = f"{home.state} cannot be written ({error.strerror}), so no session opens."
        return Check("state", "broken", detail, "Mend that, or set MIDCOURSE_HOME to another folder.")
    detail = f"{home.state}, with {free // MIB:,} MB free."
    if free < LITTLE_SPACE:
        return Check("state", "warning", detail, "Make room, or delete old sessions: see `midcourse sessions`.")
    return Check("state", "ok", detail)


def _store(home: Home, workspace: Path) -> Check:
    folder = home.store(workspace)
    if not os.path.exists(catalog := folder / "catalog.db"):
        return Check("store", "ok", "This folder has no snapshots yet.")
    try:
        with closing(sqlite3.connect(f"{catalog.as_uri()}?mode=ro", uri=True)) as database:
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.OperationalError as error:
        return Check("store", "broken", f"It cannot be opened ({error}).", f"Check the permissions of {folder}.")
    except sqlite3.Error as error:
        verdict = error
    if verdict != "ok":
        remedy = f"Close this folder's sessions and delete {folder}. Your files stay, and a new store is made."
        return Check("store", "broken", f"It is damaged ({verdict}), so earlier steps may not be undoable.", remedy)
    return Check("store", "ok", f"Sound, with {catalog.stat().st_size / MIB:,.1f} MB in {catalog}.")


def _journals(home: Home, workspace: Path) -> Check:
    journals, faults = sorted(home.journals(workspace)), []
    for path in journals:
        try:
            if entry := first_bad_row(path):
                faults.append(f"Session {path.parent.name} was changed from outside, from entry {entry} on.")
        except Refused as refusal:
            faults.append(f"Session {path.parent.name}: {refusal}")
    if faults:
        remedy = "New sessions work. Restore these from a backup, or delete them: see `midcourse sessions`."
        return Check("journals", "warning", "\n".join(some(faults)), remedy)
    return Check("journals", "ok", f"Verified: {len(journals)}." if journals else "This folder has no sessions yet.")


async def _endpoint(loaded: LoadedSettings) -> Check:
    settings = loaded.settings
    endpoint = loaded.endpoint
    if problem := endpoint.problem():
        return Check("endpoint", "broken", "No model can be asked.", problem)
    where = f"{settings.model} at {endpoint.label}"
    greeting = [{"role": "user", "content": [{"type": "text", "text": "Say OK."}]}]
    request = Request(settings.model, "Be brief.", (), greeting, max_tokens=16)
    remedy = f"It was silent for {PATIENCE} s. Check the base URL, and that the server is not busy."
    with anyio.move_on_after(PATIENCE):
        async with Model(endpoint) as model:
            while True:
                try:
                    await model.ask(request, lambda kind, text: None)
                    return Check("endpoint", "ok", f"{where} answered.")
                except ModelError as error:
                    if error.status is None and error.retry_after == 0:
                        continue  # It refused an optional setting, which is now left out.
                    remedy = str(error)
                    break
    return Check("endpoint", "broken", f"{where} gave no reply.", remedy)


async def _server(name: str, server: McpServer, workspace: Path, secrets: tuple[str, ...]) -> Check:
    from midcourse.tools.mcp.probe import probe

    remedy = f"It was silent for {PATIENCE} s. Check its entry in mcpServers."
    try:
        with anyio.move_on_after(PATIENCE):
            tools = await probe(name, server, workspace, secrets)
            return Check(f"mcp {name}", "ok", f"Tools: {', '.join(map(str.strip, some(tools, 8))) or 'none'}.")
    except Refused as refusal:
        remedy = str(refusal)
    return Check(f"mcp {name}", "broken", "The agent goes without its tools.", remedy)
