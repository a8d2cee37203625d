"""Keeps a sandboxed command from the host's Unix sockets, while its own still work.

Neither a read-only mount nor a network namespace stops a connection to a socket file, and one can appear anywhere
at any time. So a seccomp filter hands every `connect` to the keeper, which looks at the address and then makes the
connection itself, on the command's socket. Letting the command's own call go on would let another of its threads
change the address after the check.
"""

import _socket
import _thread
import ctypes
import errno
import os
import stat
import struct
from contextlib import suppress
from functools import cache

from midcourse.workspace.sandbox import kernel

# The audit architecture, then the numbers of seccomp, socket, socketpair, connect and the three keyring calls.
_MACHINES = {
    "x86_64": (0xC000003E, 317, 41, 53, 42, 248, 249, 250),
    "aarch64": (0xC00000B7, 277, 198, 199, 203, 217, 218, 219),
    "riscv64": (0xC00000F3, 277, 198, 199, 203, 217, 218, 219),
}
_IO_URING_SETUP, _FIRST_X32_CALL = 425, 0x40000000
_AF_VSOCK = 40

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _NOTIFY, _FAIL, _KILL = 0x7FFF0000, 0x7FC00000, 0x50000, 0x80000000

_SET_FILTER = 1
_KEEP_SPECULATION, _NEW_LISTENER, _WAIT_THROUGH_SIGNALS = 4, 8, 32
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_NOTICE = struct.Struct("=QI4x16x6Q")
_LONGEST_ADDRESS = 128


@cache
def _filter(*, brokered: bool) -> bytes:
    """Without a broker, no Unix socket can be made but a connected pair."""
    architecture, seccomp, socket, socketpair, connect, *keyring = _machine()
    # Each instruction is (operation, value, label if true, label if false); "" is the next one.
    program: list[str | tuple[int, int, str, str]] = [
        (_LOAD, _ARCHITECTURE, "", ""),
        (_IF_EQUAL, architecture, "", "kill"),
        (_LOAD, _NUMBER, "", ""),
        (_IF_AT_LEAST, _FIRST_X32_CALL, "missing", ""),
        # io_uring makes calls that no filter sees, and the kernel's keyring holds credentials.
        *((_IF_EQUAL, number, "missing", "") for number in (_IO_URING_SETUP, *keyring)),
        (_IF_EQUAL, connect, "notify" if brokered else "allow", ""),
        (_IF_EQUAL, socketpair, "type", ""),
        (_IF_EQUAL, socket, "family", ""),
        (_IF_EQUAL, seccomp, "", "allow"),
        (_LOAD, _SECOND_ARGUMENT, "", ""),
        (_IF_ANY_BIT, _NEW_LISTENER, "busy", "allow"),  # A listener of its own could answer in our place.
        "family",
        (_LOAD, _FIRST_ARGUMENT, "", ""),
        (_IF_EQUAL, _AF_VSOCK, "deny", ""),  # Reaches a virtual machine's host from any network namespace.
        (_IF_EQUAL, _socket.AF_UNIX, "type" if brokered else "deny", "allow"),
        "type",  # A datagram socket can send to any address without connecting.
        (_LOAD, _SECOND_ARGUMENT, "", ""),
        (_AND, 0xF, "", ""),
        (_IF_EQUAL, _socket.SOCK_STREAM, "allow", ""),
        (_IF_EQUAL, _socket.SOCK_SEQPACKET, "allow", "deny"),
    ]
    verdicts = {"allow": _ALLOW, "notify": _NOTIFY, "kill": _KILL}
    verdicts |= {"deny": _FAIL | errno.EPERM, "missing": _FAIL | errno.ENOSYS, "busy": _FAIL | errno.EBUSY}
    for label, verdict in verdicts.items():
        program += [label, (_RETURN, verdict, "", "")]
    instructions: list[tuple[int, int, str, str]] = []
    places = {}
    for item in program:
        if isinstance(item, str):
            places[item] = len(instructions)
        else:
            instructions.append(item)
    return b"".join(
        struct.pack("HBBI", operation, *(places.get(label, after) - after for label in labels), value)
        for after, (operation, value, *labels) in enumerate(instructions, 1)
    )


def compile_filter() -> None:
    """Once in the guardian, rather than in every shell that it forks."""
    _filter(brokered=True)


def _machine() -> tuple[int, ...]:
    if (name := os.uname().machine) not in _MACHINES:
        raise OSError(f"the sandbox does not support {name} processors")
    return _MACHINES[name]


def _install(program: bytes, flags: int) -> int:
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    return kernel.call("syscall", _machine()[1], _SET_FILTER, flags | _KEEP_SPECULATION, header, about="seccomp")


class Broker:
    """`temporary` is a descriptor of /tmp. After the fork, the shell restricts and the keeper listens."""

    def __init__(self, temporary: int) -> None:
        self.listeners: list[int] = []
        self._temporary = temporary
        self._keeper_end, self._shell_end = _socket.socketpair()

    def restrict(self) -> None:
        program = _filter(brokered=True)
        for flags in _NEW_LISTENER | _WAIT_THROUGH_SIGNALS, _NEW_LISTENER:  # The first needs Linux 5.19.
            try:
                listener = _install(program, flags)
            except OSError:
                continue
            self._shell_end.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))])
            return
        _install(_filter(brokered=False), 0)  # A process has one listener at most, and some containers take it.

    def listen(self) -> None:
        self._shell_end.close()
        attached = self._keeper_end.recvmsg(1, _socket.CMSG_SPACE(4))[1]
        self.listeners = [struct.unpack("i", data)[0] for _, _, data in attached]
        self._keeper_end.close()

    def answer(self, listener: int) -> None:
        notice = ctypes.create_string_buffer(_NOTICE.size)
        with suppress(FileNotFoundError, InterruptedError):  # The caller was interrupted or killed meanwhile.
            kernel.call("ioctl", listener, _RECEIVE, notice)
            # On a thread, as a connection may block until another one has been made.
            _thread.start_new_thread(self._serve, (listener, notice.raw))

    def _serve(self, listener: int, notice: bytes) -> None:
        number, thread, descriptor, pointer, length, *_ = _NOTICE.unpack(notice)
        failure = errno.EINVAL
        opened: list[int] = []
        try:
            self._connect(thread, descriptor & 0xFFFFFFFF, pointer, length & 0xFFFFFFFF, opened)
            failure = 0
        except OSError as error:
            failure = error.errno or failure
        finally:
            for each in opened:
                os.close(each)
            with suppress(OSError):
                kernel.call("ioctl", listener, _SEND, struct.pack("=QqiI", number, 0, -failure, 0))

    def _connect(self, thread: int, descriptor: int, pointer: int, length: int, opened: list[int]) -> None:
        def keep(new: int) -> int:
            opened.append(new)
            return new

        if length > _LONGEST_ADDRESS:
            raise OSError(errno.EINVAL, "address too long")
        process = keep(kernel.open_process(_field(f"/proc/{thread}/status", b"\nTgid:")))
        theirs = keep(kernel.borrow_descriptor(process, descriptor))
        address = os.pread(keep(os.open(f"/proc/{thread}/mem", os.O_RDONLY)), length, pointer)
        family = struct.pack("H", _socket.AF_UNIX)
        # An abstract name begins with NUL, and belongs to the sandbox's own network.
        if address.startswith(family) and (path := address[2:].partition(b"\0")[0]):
            target = keep(os.open(os.path.join(b"/proc/%d/cwd" % thread, path), os.O_PATH))
            if not stat.S_ISSOCK(os.fstat(target).st_mode):
                raise OSError(errno.ECONNREFUSED, "not a socket")
            if _mount_of(target) != _mount_of(self._temporary) and not _is_bound_inside(target):
                raise OSError(errno.EPERM, "a socket of the host")
            address = family + b"/proc/self/fd/%d\0" % target
        kernel.call("connect", theirs, address, len(address))


def _field(path: str, name: bytes) -> int:
    with open(path, "rb") as file:
        return int(file.read().partition(name)[2].split()[0])


def _mount_of(descriptor: int) -> int:
    return _field(f"/proc/self/fdinfo/{descriptor}", b"mnt_id:")


def _is_bound_inside(target: int) -> bool:
    """Whether a socket of the sandbox's network listens on this file, by the kernel's socket diagnostics."""
    netlink_sock_diag, by_family, dump, listening, show_file, file_attribute = 4, 20, 0x301, 1 << 10, 2, 1
    status = os.fstat(target)
    device = os.major(status.st_dev) << 20 | os.minor(status.st_dev)
    wanted = struct.pack("HHII", 12, file_attribute, status.st_ino & 0xFFFFFFFF, device)
    question = struct.pack("IHHIIBxxxIII8x", 40, by_family, dump, 0, 0, _socket.AF_UNIX, listening, 0, show_file)
    link = _socket.socket(_socket.AF_NETLINK, _socket.SOCK_RAW, netlink_sock_diag)
    try:
        link.send(question)
        while True:
            answers = link.recv(65536)
            while answers:
                length, kind = struct.unpack_from("IH", answers)
                if kind != by_family:
                    return False
                if answers[32:length].startswith(wanted):
                    return True
                answers = answers[length:]
    finally:
        link.close()
