"""Whether the sandbox works here, and whether it is why a command failed."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import anyio

from midcourse.core.errors import Refused
from midcourse.workspace.processes.launch import CANNOT_START
from midcourse.workspace.processes.shell import Shell
from midcourse.workspace.sandbox.policy import SandboxPolicy

_INSTALL = (
    "Install it with `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`."
)
_REQUIREMENTS = (
    "It needs Linux 5.12 or newer, and permission to make user namespaces: on Ubuntu, load AppArmor's "
    "bwrap-userns-restrict profile (package apparmor-profiles); elsewhere, check `sysctl user.max_user_namespaces`. "
    "Most containers forbid them."
)

_DENIALS = {
    "it has no network": re.compile(
        r"network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|temporary failure (in name resolution|resolving)"
        r"|could(n't| not) resolve (host|proxy)|name or service not known|failed to lookup address|dns error"
        r"|UnknownHostException|dial (tcp|udp).*(lookup|unreachable)|nodename nor servname",
        re.IGNORECASE,
    ),
    "only files that undo covers are writable, which leaves out .git, ignored data and all outside the workspace": (
        re.compile(
            r"read-only file ?system|EROFS|readonly database|(remove|move|rename|unlink).*resource busy|EBUSY"
            r"|sandbox does not let",
            re.IGNORECASE,
        )
    ),
    "services that run outside it cannot be reached": re.compile(
        r"connection refused|ECONNREFUSED|(could(n't| not)|cannot|failed to) connect to", re.IGNORECASE
    ),
    "it grants no privileges and blocks the machine's Unix sockets": re.compile(
        r"operation not permitted|\bEPERM\b|no new privileges", re.IGNORECASE
    ),
}

_verdict: list[str | None] = []


async def sandbox_problem() -> str | None:
    """None if a sandboxed command really runs here; otherwise why not, and how to get the sandbox."""
    if not _verdict:
        _verdict.append(await _try_sandbox())
    return _verdict[0]


async def _try_sandbox() -> str | None:
    if sys.platform not in ("linux", "darwin"):
        return "There is no sandbox for this system. Use Linux, macOS or WSL 2."
    if sys.platform == "linux" and not shutil.which("bwrap"):
        return f"The sandbox needs bubblewrap. {_INSTALL}"
    try:
        with tempfile.TemporaryDirectory(prefix="midcourse-") as folder, anyio.fail_after(20):
            root, scratch = Path(folder, "root"), Path(folder, "scratch")
            (root / "kept").mkdir(parents=True)
            async with Shell(scratch, ()) as shell:
                command = await shell.start(
                    ": > made && ! echo 2>&- > kept/made",
                    cwd=root,
                    log=scratch / "log",
                    sandbox=SandboxPolicy((root,), (root / "kept",), (), ()),
                    on_output=lambda _: None,
                    may_start=lambda: True,
                )
                assert command
                if await command.wait() == 0:
                    return None
                cause = command.output.excerpt(limit=500).strip() or "it did not protect a read-only folder"
    except (Refused, OSError) as error:
        cause = str(error).removeprefix(CANNOT_START) or "it did not answer"
    return f"The sandbox cannot start ({cause}). {_REQUIREMENTS if sys.platform == 'linux' else ''}".strip()


def denial_hint(output: str) -> str | None:
    """For the output of a sandboxed command that failed: a sentence for the model, if the sandbox may be the cause."""
    for limit, signs in _DENIALS.items():
        if any(signs.search(line[:500]) for line in output.splitlines()):
            return (
                f"This ran in the sandbox, where {limit}. If that is why it failed, "
                "run it again with `unsandboxed: true`, and the user will be asked."
            )
    return None
