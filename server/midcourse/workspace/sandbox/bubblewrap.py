"""Starting bubblewrap. A guardian does so first of all and imports the rest meanwhile, so this imports only `os`."""

import os

_PATH = "/usr/bin:/bin:/run/current-system/sw/bin"


class Bubblewrap:
    """Namespaces with a read-only view of the machine, in which only `folder` is writable.

    Their first process is a `cat` that reads a pipe of ours. When that closes it ends, and the kernel kills the rest.
    """

    def __init__(self, program: str, folder: str) -> None:
        self.folder = folder
        their_input, self._lifeline = os.pipe()
        self._replies, their_output = os.pipe()
        self._information, their_information = os.pipe()
        their_wait, self._mapped = os.pipe()
        for descriptor in their_information, their_wait:
            os.set_inheritable(descriptor, True)
        self._is_root = os.getuid() == 0
        as_root = ("--userns-block-fd", str(their_wait), "--cap-drop", "ALL")
        arguments = [
            *(program, "--unshare-user", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--as-pid-1"),
            *(as_root if self._is_root else ("--uid", "0", "--gid", "0")),
            *("--info-fd", str(their_information)),
            *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", folder, folder, "cat"),
        ]
        streams = [(os.POSIX_SPAWN_DUP2, *pair) for pair in ((their_input, 0), (their_output, 1), (their_output, 2))]
        os.write(self._lifeline, b"\0")  # Comes back once the sandbox stands.
        try:
            os.posix_spawn(program, arguments, {"PATH": _PATH}, file_actions=streams)
        except OSError as error:
            os.write(their_output, str(error).encode(errors="replace"))
        for descriptor in their_input, their_output, their_information, their_wait:
            os.close(descriptor)

    def wait(self) -> int:
        """The id of the first process, once the sandbox stands. Raises OSError with bubblewrap's own words."""
        with (
            open(self._replies, "rb", buffering=0) as reply,
            open(self._information, "rb") as details,
            open(self._mapped, "wb", buffering=0) as go_on,
        ):
            pid = details.read().partition(b'"child-pid":')[2].partition(b",")[0].strip(b"} \n")
            if self._is_root and pid:
                map_everyone(int(pid))
                go_on.write(b"\0")
            said = b""
            while not said.endswith(b"\0"):
                if not (more := reply.read(4096)):
                    raise OSError(said.decode(errors="replace") or "bubblewrap ended without a word")
                said += more
        return int(pid)

    def close(self) -> None:
        os.close(self._lifeline)


def write_maps(process: int | str, users: str, groups: str) -> None:
    for name, text in ("setgroups", "deny"), ("uid_map", users), ("gid_map", groups):
        with open(f"/proc/{process}/{name}", "wb", 0) as file:
            file.write(text.encode())


def map_everyone(process: int) -> None:
    """Give the process's new user namespace all the ids that ours has."""
    maps = []
    for name in "uid_map", "gid_map":
        with open(f"/proc/self/{name}") as ours:
            maps.append("".join(f"{first} {first} {count}\n" for first, _, count in map(str.split, ours)))
    write_maps(process, *maps)
