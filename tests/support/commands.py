"""Shell commands that wait for the test, so that no test needs to sleep."""

import psutil


def waiting_command(then="true"):
    """Prints "waiting", then goes on to `then` once the test has called `let_go`."""
    return f"echo waiting; until [ -e .go ]; do sleep 0.01; done; {then}"


def let_go(workspace):
    (workspace / ".go").touch()


def descendants(pid):
    return psutil.Process(pid).children(recursive=True)


def running(processes):
    alive = []
    for process in processes:
        try:
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
        except psutil.NoSuchProcess:
            pass
    return alive
