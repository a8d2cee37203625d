"""The small process that starts commands for a server, and ends them when the server is gone.

    server ── guardian ─┬─ keeper ── bash ── ...
                        └─ keeper ── bash ── ...

For each command the server sends three descriptors: a channel, the command's output, and the socket on which bash
waits for its text. The guardian forks a keeper for them. If a keeper is killed, the guardian ends its command.

Every import here is paid for in memory and in the time of each fork.
"""

import _socket
import os
import select
import signal
import struct
import sys
from contextlib import suppress

from midcourse.workspace.processes import children, tree
from midcourse.workspace.processes.keeper import IGNORED_SIGNALS, keep, say

if sys.platform == "linux":
    from midcourse.workspace.sandbox.bubblewrap import Bubblewrap
    from midcourse.workspace.sandbox.enclosure import Enclosure

_DESCRIPTORS = struct.Struct("=3i")


def main(bubblewrap: "Bubblewrap | None", caches: list[str]) -> None:
    """Standard input is the server's socket. With `bubblewrap`, all commands run in its sandbox."""
    for number in IGNORED_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    server = _socket.socket(fileno=os.dup(0))
    os.dup2(1, 0)
    children.adopt_orphans()
    enclosure, problem = None, None
    if bubblewrap:
        try:
            enclosure = Enclosure(bubblewrap, caches)
        except OSError as error:
            problem = error
    deaths = children.watch()
    keepers: set[int] = set()
    while True:
        readable = select.select([server.fileno(), deaths], [], [])[0]
        if deaths in readable:
            os.read(deaths, 4096)
            ended = children.reap()[0]
            if any(status and pid in keepers for pid, status in ended.items()):
                _kill_strays(keepers, enclosure)
            keepers -= ended.keys()
        if server.fileno() in readable:
            if not (descriptors := _receive(server)):
                break
            if problem:
                say(descriptors[0], f"failed {problem}")
            else:
                keepers.add(keeper := children.fork(lambda: keep(*descriptors, enclosure)))
                say(descriptors[0], f"keeper {keeper}")
            for descriptor in descriptors:
                os.close(descriptor)
    if bubblewrap:
        bubblewrap.close()
    else:
        children.kill_all()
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
        children.fork(lambda: tree.kill(1))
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
