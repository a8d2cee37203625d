"""The sandbox on macOS. It has not been run there yet."""

import os

PROGRAM = "/usr/bin/sandbox-exec"

_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty ipc-posix-sem ipc-posix-shm user-preference-read file-read*)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
(allow system-socket (socket-domain AF_UNIX))"""


def _subpath(path: str) -> str:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"')
    return f'(subpath "{escaped}")'


def profile(writable: list[str], readable: list[str], read_only: list[str], hidden: list[str]) -> str:
    """The last of `writable` is the private temporary folder. Later rules win, so deeper paths come later."""
    rules = [
        *((path, "deny file-read-data file-write*") for path in hidden),
        *((path, "allow file-read-data") for path in readable),
        *((path, "allow file-read-data file-write*") for path in writable),
        *((os.path.realpath(path), "deny file-write*") for path in read_only),
    ]
    rules.sort(key=lambda rule: rule[0].count("/"))
    temporary = _subpath(writable[-1])
    return "\n".join(
        [
            _BASE,
            f"(allow network-bind network-inbound (local unix-socket {temporary}))",
            f"(allow network-outbound (remote unix-socket {temporary}))",
            *(f"({rule} {_subpath(path)})" for path, rule in rules),
        ]
    )


def environment(temporary: str) -> dict[str, str]:
    """Seatbelt cannot lay a private layer over the real caches, so tools that must write one get an empty one."""
    caches = {"XDG_CACHE_HOME": "cache", "GOCACHE": "go-build", "npm_config_cache": "npm"}
    return {"TMPDIR": temporary} | {variable: f"{temporary}/.{name}" for variable, name in caches.items()}
