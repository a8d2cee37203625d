"""The small process that starts commands for a server, and ends them when the server is gone.

    server ── guardian ─┬─ keeper ── bash ── ...
                        └─ keeper ── bash ── ...

The guardian forks a keeper for each command. A keeper is a subreaper, so whatever the command starts stays below
it, through setsid and double forks. When the server closes the keeper's channel, or dies, the keeper kills that tree.
If a keeper is killed, the guardian does so instead.

The server sends the guardian three descriptors for each command: the channel, the command's output, and the socket
on which bash waits for its text. On the channel it sends one request, and gets these lines:

    keeper PID          as the server numbers it
    ready | failed WHY  bash is waiting, or will never be
    exit CODE LEFT      bash has ended; LEFT is 1 if other processes remain
    gone                none remains

Every import here is paid for in memory and in the time of each fork.
"""

import _socket
import marshal
import os
import select
import signal
import struct
import sys
from collections.abc import Callable
from contextlib import suppress

from midcourse.workspace.processes import tree

if sys.platform == "linux":
    from midcourse.workspace.sandbox import kernel
    from midcourse.workspace.sandbox.enclosure import Enclosure
    from midcourse.workspace.sandbox.sockets import Broker

COMMAND_DESCRIPTOR = 3
LENGTH = struct.Struct("=I")

_DESCRIPTORS = struct.Struct("=3i")
# A command's `pkill -f python` must not take its keeper along.
_IGNORED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ)


def main() -> None:
    """Standard input is the server's socket. Arguments, if any, describe the sandbox that all commands share."""
    for number in _IGNORED:
        signal.signal(number, signal.SIG_IGN)
    server = _socket.socket(fileno=os.dup(0))
    os.dup2(1, 0)
    _adopt_orphans()
    enclosure, problem = None, None
    if sys.argv[1:]:
        try:
            enclosure = Enclosure(sys.argv[1], sys.argv[2], sys.argv[3:])
        except OSError as error:
            problem = error
    deaths = _watch_children()
    keepers: set[int] = set()
    while True:
        readable = select.select([server.fileno(), deaths], [], [])[0]
        if deaths in readable:
            os.read(deaths, 4096)
            ended = _reap()[0]
            if any(status and pid in keepers for pid, status in ended.items()):
                _kill_strays(keepers, enclosure)
            keepers -= ended.keys()
        if server.fileno() in readable:
            if not (descriptors := _receive(server)):
                break
            if problem:
                _say(descriptors[0], f"failed {problem}")
            else:
                keepers.add(keeper := _fork(lambda: _keep(*descriptors, enclosure)))
                _say(descriptors[0], f"keeper {keeper}")
            for descriptor in descriptors:
                os.close(descriptor)
    if enclosure:
        enclosure.close()
    else:
        _kill_all()
    with suppress(ChildProcessError):
        while True:
            os.wait()
    os._exit(0)


def _receive(server: _socket.socket) -> tuple[int, int, int] | None:
    try:
        attached = server.recvmsg(1, _socket.CMSG_SPACE(_DESCRIPTORS.size))[1]
    except ConnectionError:
        return None
    return _DESCRIPTORS.unpack(attached[0][2]) if attached else None


def _kill_strays(keepers: set[int], enclosure: "Enclosure | None") -> None:
    """A killed keeper leaves its processes to us or, in the sandbox, to the sandbox's first process."""
    if enclosure:
        _fork(lambda: tree.kill(1))
        return
    # One that dies meanwhile, as of writing to the output that the server has just closed, leaves us its own children.
    # So look again until there is nobody new.
    known = set(keepers)
    while strays := set(tree.children(os.getpid())) - known:
        known |= strays
        for stray in strays:
            tree.send([stray], signal.SIGSTOP)
            tree.kill(stray)
            tree.send([stray], signal.SIGKILL)


def _keep(channel: int, output: int, command: int, enclosure: "Enclosure | None") -> None:
    signal.set_wakeup_fd(-1)
    _close_all_but(channel, output, command)
    os.setsid()
    _adopt_orphans()
    deaths = _watch_children()
    try:
        with open(channel, "rb", closefd=False) as stream:
            arguments, environment, cwd, mounts = marshal.loads(stream.read(*LENGTH.unpack(stream.read(LENGTH.size))))
        broker = enclosure.arrange(*mounts) if enclosure else None
        os.chdir(cwd)
        shell = _spawn(arguments, environment, output, command, enclosure, broker)
    except (OSError, EOFError, struct.error) as error:
        _say(channel, f"failed {error}")
        return
    os.close(output)
    os.close(command)
    _say(channel, "ready")
    _follow(shell, channel, deaths, broker)


def _follow(shell: int, channel: int, deaths: int, broker: "Broker | None") -> None:
    """Report until the server hangs up. Staying even after "gone" keeps our id from being reused under the server."""
    events = select.poll()
    for descriptor in (channel, deaths, *(broker.listeners if broker else ())):
        events.register(descriptor, select.POLLIN)
    while True:
        for descriptor, event in events.poll():
            if descriptor == channel:
                _kill_all()
                return
            if descriptor == deaths:
                os.read(deaths, 4096)
                ended, left = _reap()
                if sys.platform != "linux":
                    left = bool(tree.descendants(os.getpid()))
                if shell in ended:
                    code = os.waitstatus_to_exitcode(ended[shell])
                    _say(channel, f"exit {code if code >= 0 else 128 - code} {left:d}")
                if not left:
                    _say(channel, "gone")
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
            for number in _IGNORED:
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

    shell = _fork(become_shell)
    os.close(report)
    if problem := os.read(failure, 4096):
        raise OSError(problem.decode(errors="replace"))
    if broker:
        broker.listen()
    return shell


def _fork(work: Callable[[], None]) -> int:
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)


def _close_all_but(*kept: int) -> None:
    """Leaves 0 to 3 taken by /dev/null, so that nothing opened later is in the way of the shell's descriptors."""
    os.dup2(0, COMMAND_DESCRIPTOR)
    first = COMMAND_DESCRIPTOR + 1
    for descriptor in sorted(kept):
        os.set_inheritable(descriptor, False)
        os.closerange(first, descriptor)
        first = descriptor + 1
    os.closerange(first, first + 64)


def _adopt_orphans() -> None:
    if sys.platform == "linux":
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)


def _watch_children() -> int:
    """A descriptor that becomes readable when a child has ended."""
    deaths, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    return deaths


def _reap() -> tuple[dict[int, int], bool]:
    """The statuses of the children that have ended, and whether any is left."""
    ended = {}
    try:
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = child[1]
    except ChildProcessError:
        return ended, False
    return ended, True


def _kill_all() -> None:
    with suppress(ChildProcessError):
        while True:
            tree.kill(os.getpid())
            os.wait()
            _reap()


def _say(channel: int, line: str) -> None:
    with suppress(OSError):
        os.write(channel, " ".join(line.split()).encode(errors="replace") + b"\n")
