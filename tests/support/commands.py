"""Shell commands that wait for the test, so that no test needs to sleep."""

import subprocess

import psutil

AWKWARD = """\
(trap '' TERM; exec sleep 7001) &
setsid sleep 7002 &
(setsid sleep 7003 &) &
env -i nohup /bin/sleep 7004 >/dev/null 2>&1 &
bash -c 'trap "" TERM HUP INT; sleep 7005; :' &
until [ "$(grep -las '^700[1-5]$' -z /proc/[0-9]*/cmdline | wc -l)" -ge 5 ]; do sleep 0.01; done
echo started; wait"""


def waiting_command(then="true"):
    """Prints "waiting", then goes on to `then` once the test has called `let_go`."""
    return f"echo waiting; until [ -e .go ]; do sleep 0.01; done; {then}"


def leaving_a_sleeper(seconds):
    """Ends once its child is `sleep`, which a forked shell is not at first."""
    return f'sleep {seconds} & until [ "$(cat /proc/$!/comm)" = sleep ]; do :; done'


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


def sleepers(server):
    return [each for each in descendants(server.process.pid) if each.name() == "sleep"]


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True, text=True).stdout
