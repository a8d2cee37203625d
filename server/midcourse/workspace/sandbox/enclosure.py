"""The sandbox on Linux, as the guardian and its keepers build it.

bubblewrap runs once for each guardian. It makes a read-only view of the machine with its own network, processes and
devices, and the guardian joins that. So commands can reach and signal each other's servers, and none pays for
starting bubblewrap. Each keeper then takes its own copy of the mounts and opens up what its policy allows. Last, the
shell moves into a user namespace of its own, from where it has no power over those mounts, the keeper or us.
"""

import os
from contextlib import suppress

from midcourse.workspace.sandbox import kernel
from midcourse.workspace.sandbox.bubblewrap import Bubblewrap, map_everyone, write_maps
from midcourse.workspace.sandbox.sockets import Broker, compile_filter

_SHARED = kernel.CLONE_NEWUSER | kernel.CLONE_NEWNS | kernel.CLONE_NEWNET | kernel.CLONE_NEWPID | kernel.CLONE_NEWIPC
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_ROOT_IS_NOT_SPECIAL = 0b11  # SECBIT_NOROOT, and its lock.
_OVER_FILES = (0, 1, 3)  # CAP_CHOWN, CAP_DAC_OVERRIDE and CAP_FOWNER. None of them gets past a read-only mount.


def _is_below(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip("/") + "/")


class Enclosure:
    """Making one moves this process into it. bubblewrap's folder is private, and holds `tmp` and the file `empty`."""

    def __init__(self, bubblewrap: Bubblewrap, caches: list[str]) -> None:
        self._user, self._group = os.getuid(), os.getgid()
        self._folder = folder = bubblewrap.folder
        compile_filter()
        first_process = kernel.open_process(bubblewrap.wait())
        try:
            kernel.call("setns", first_process, _SHARED)
            kernel.stop_propagation()
            for device in _DEVICES:  # They are the host's, and their owner could change their modes.
                kernel.set_writable(f"/dev/{device}", False, below=False)
        finally:
            os.close(first_process)
        self._layers: dict[str, str] = {}
        for number, cache in enumerate(caches):
            with suppress(OSError):  # Not every file system can be layered; that cache stays read-only.
                self._layers[cache] = _lay_over(cache, f"{folder}/cache{number}")

    def arrange(self, writable: list[str], readable: list[str], read_only: list[str], hidden: list[str]) -> Broker:
        """Give this keeper the mounts of one policy."""
        kernel.call("unshare", kernel.CLONE_NEWNS)
        layers = {}
        for cache, layer in self._layers.items():
            if cache not in (*writable, *hidden) and not any(_is_below(cache, folder) for folder in hidden):
                kernel.forget_lookups(layer)  # A package may have been fetched since a command last missed it.
                layers[cache] = kernel.copy_mounts(layer)
        replacements = {"/tmp": kernel.copy_mounts(f"{self._folder}/tmp")}
        temporary = os.dup(replacements["/tmp"])
        for path in filter(os.path.isfile, hidden):
            replacements[path] = kernel.copy_mounts(f"{self._folder}/empty")
            kernel.set_writable(replacements[path], False, below=False)

        # Outer paths first, so that the rule nearest to a file decides.
        access = dict.fromkeys(readable, False) | dict.fromkeys(writable, True) | dict.fromkeys(read_only, False)
        for path in sorted(access, key=len):
            with suppress(FileNotFoundError, NotADirectoryError):
                _remount(path, writable=access[path], pinned=_holders(read_only, path) if access[path] else [])

        shown = [*writable, *readable]
        for cache, copy in layers.items():
            _cover(cache, copy, shown)
        shown += layers

        # Inner paths first, so that what shows through a cover brings its own covers along.
        for path in sorted({*replacements, *filter(os.path.isdir, hidden)} - {*shown}, key=len, reverse=True):
            if os.path.exists(path):
                _cover(path, replacements.get(path), shown)
        return Broker(temporary)

    def drop_privileges(self) -> None:
        """Called in the process that is about to become the shell."""
        if self._user == 0:
            _stay_root_over_files()
        else:
            kernel.call("unshare", kernel.CLONE_NEWUSER)
            write_maps("self", f"{self._user} 0 1", f"{self._group} 0 1")
            kernel.prctl(kernel.PR_SET_SECUREBITS, _ROOT_IS_NOT_SPECIAL)
        kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)


def _stay_root_over_files() -> None:
    """Root often works on files that another user owns: a container's mounted folder, an unpacked archive."""
    wait, unshared = os.pipe()
    if (mapper := os.fork()) == 0:  # Only a process outside the namespace may map more than one id.
        try:
            os.close(unshared)
            os.read(wait, 1)
            map_everyone(os.getppid())
            os._exit(0)
        finally:
            os._exit(1)
    kernel.call("unshare", kernel.CLONE_NEWUSER)
    os.close(unshared)
    if os.waitpid(mapper, 0)[1]:
        raise OSError("the user namespace could not be set up")
    with open("/proc/sys/kernel/cap_last_cap") as last:
        for capability in set(range(int(last.read()) + 1)).difference(_OVER_FILES):
            kernel.prctl(kernel.PR_CAPBSET_DROP, capability)


def _lay_over(cache: str, folder: str) -> str:
    """A view of `cache` whose changes stay in `folder`, so that no command can poison what later runs unconfined."""
    work = f"work-{os.urandom(8).hex()}"  # The changes pass from one guardian to the next, but this cannot.
    for name in "lower", "upper", work, "view":
        os.makedirs(f"{folder}/{name}", exist_ok=True)
    kernel.attach(kernel.copy_mounts(cache), f"{folder}/lower")
    os.chdir(folder)  # Relative names need no escaping among the options.
    # "volatile" spares a sync of the whole disk at the end. Without an index, the last mount need not be gone yet.
    kernel.mount("overlay", "view", f"lowerdir=lower,upperdir=upper,workdir={work},userxattr,volatile,index=off")
    return f"{folder}/view"


def _holders(paths: list[str], root: str) -> list[str]:
    """The folders between `root` and each of the paths below it, outer ones first."""
    folders: set[str] = set()
    for path in paths:
        while _is_below(path := os.path.dirname(path), root) and path != root and path not in folders:
            folders.add(path)
    return sorted(folders, key=len)


def _remount(path: str, *, writable: bool, pinned: list[str]) -> None:
    """The `pinned` folders below `path` can be written in, but not renamed."""
    copy = kernel.copy_mounts(path)
    # A mount point cannot be renamed, even through another view of it. These lie under the copy, out of sight:
    # in sight, they would make moving a file into or out of the folder fail as a move between devices.
    for folder in pinned:
        with suppress(FileNotFoundError, NotADirectoryError):
            kernel.attach(kernel.copy_mounts(folder), folder)
    try:
        kernel.set_writable(copy, writable, below=True)
    except PermissionError:
        if not writable:
            raise
        with suppress(PermissionError):  # What the host itself mounted read-only stays so.
            kernel.set_writable(copy, True, below=False)
    kernel.attach(copy, path)


def _cover(path: str, replacement: int | None, shown: list[str]) -> None:
    """Put `replacement`, or else an empty read-only folder, over `path`, and let `shown` show through."""
    below = [inner for inner in shown if _is_below(inner, path)]
    outermost = {inner for inner in below if not any(_is_below(inner, other) for other in below)}
    copies = [(inner, os.path.isdir(inner), kernel.copy_mounts(inner)) for inner in outermost if os.path.exists(inner)]
    if replacement is None:
        kernel.mount("tmpfs", path, "mode=700")
    else:
        kernel.attach(replacement, path)
    for inner, is_folder, copy in copies:
        os.makedirs(inner if is_folder else os.path.dirname(inner), exist_ok=True)
        if not os.path.lexists(inner):
            os.mknod(inner)
        kernel.attach(copy, inner)
    if replacement is None:
        kernel.set_writable(path, False, below=False)
