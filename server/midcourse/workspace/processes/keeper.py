"""The process that starts one command's shell, reports on it, and kills what is left when the server hangs up.

A keeper is a subreaper, so whatever the command starts stays below it, through setsid and double forks. On its channel
the server sends one request, and gets these lines:

    keeper PID          from the guardian, as the server numbers it
    ready | failed WHY  bash is waiting, or will never be
    exit CODE LEFT      bash has ended; LEFT is 1 if other processes remain
    gone                none remains
"""

import marshal
import os
import select
import signal
import struct
import sys
from contextlib import suppress

from midcourse.workspace.processes import children, tree

if sys.platform == "linux":
    from midcourse.workspace.sandbox.enclosure import Enclosure
    from midcourse.workspace.sandbox.sockets import Broker

COMMAND_DESCRIPTOR = 3
LENGTH = struct.Struct("=I")
# A command's `pkill -f python` must not take its keeper along.
IGNORED_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ)


def keep(channel: int, output: int, command: int, enclosure: "Enclosure | None") -> None:
    signal.set_wakeup_fd(-1)
    _close_all_but(channel, output, command)
    os.setsid()
    children.adopt_orphans()
    deaths = children.watch()
    try:
        with open(channel, "rb", closefd=False) as stream:
            arguments, environment, cwd, mounts = marshal.loads(stream.read(*LENGTH.unpack(stream.read(LENGTH.size))))
        broker = enclosure.arrange(*mounts) if enclosure else None
        os.chdir(cwd)
        shell = _spawn(arguments, environment, output, command, enclosure, broker)
    except (OSError, EOFError, struct.error) as error:
        say(channel, f"failed {error}")
        return
    os.close(output)
    os.close(command)
    say(channel, "ready")
    _follow(shell, channel, deaths, broker)


def _follow(shell: int, channel: int, deaths: int, broker: "Broker | None") -> None:
    """Report until the server hangs up. Staying even after "gone" keeps our id from being reused under the server."""
    events = select.poll()
    for descriptor in (channel, deaths, *(broker.listeners if broker else ())):
        events.register(descriptor, select.POLLIN)
    while True:
        for descriptor, event in events.poll():
            if descriptor == channel:
                children.kill_all()
                return
            if descriptor == deaths:
                os.read(deaths, 4096)
                ended, left = children.reap()
                if sys.platform != "linux":
                    left = bool(tree.descendants(os.getpid()))
                if shell in ended:
                    code = os.waitstatus_to_exitcode(ended[shell])
                    say(channel, f"exit {code if code >= 0 else 128 - code} {left:d}")
                if not left:
                    say(channel, "gone")
            elif broker and event & select.POLLIN:
                broker.answer(descriptor)
            else:
                events.unregister(descriptor)


def _spawn(
    arguments: list[str],
    environment: dict[str, str],
    output: int,
    command: int,
    enclosure: "Enclosure | None",
    broker: "Broker | None",
) -> int:
    failure, report = os.pipe()

    def become_shell() -> None:
        try:
            # Out of the keeper's group, which `kill 0` would hit. Without a subreaper, the session must stay.
            os.setsid() if sys.platform == "linux" else os.setpgid(0, 0)
            for number in IGNORED_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            if enclosure and broker:
                enclosure.drop_privileges()
                broker.restrict()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.dup2(command, COMMAND_DESCRIPTOR)
            os.execve(arguments[0], arguments, environment)
        except Exception as error:
            os.write(report, str(error).encode(errors="replace"))

    shell = children.fork(become_shell)
    os.close(report)
    if problem := os.read(failure, 4096):
        raise OSError(problem.decode(errors="replace"))
    if broker:
        broker.listen()
    return shell


def _close_all_but(*kept: int) -> None:
    """Leaves 0 to 3 taken by /dev/null, so that nothing opened later is in the way of the shell's descriptors."""
    os.dup2(0, COMMAND_DESCRIPTOR)
    first = COMMAND_DESCRIPTOR + 1
    for descriptor in sorted(kept):
        os.set_inheritable(descriptor, False)
        os.closerange(first, descriptor)
        first = descriptor + 1
    os.closerange(first, first + 64)


def say(channel: int, line: str) -> None:
    with suppress(OSError):
        os.write(channel, " ".join(line.split()).encode(errors="replace") + b"\n")
