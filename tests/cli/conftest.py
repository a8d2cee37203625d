import subprocess

import pytest

from tests.support.product import MIDCOURSE, PATIENCE, clean_environment


class Shell:
    """Runs `midcourse` in a scratch workspace, with no terminal."""

    def __init__(self, folder, environment):
        self.folder, self.environment = folder, environment
        self.started = []

    def __call__(self, *arguments, status=0, input="", cwd=None, **variables):
        process = self.start(*arguments, cwd=cwd, **variables)
        out, err = process.communicate(input, PATIENCE)
        assert process.returncode == status, out + err
        assert "Traceback" not in err
        assert "\x1b" not in out + err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def start(self, *arguments, cwd=None, **variables):
        environment = {key: str(value) for key, value in (self.environment | variables).items() if value is not None}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([MIDCOURSE, *arguments], cwd=cwd or self.folder, env=environment, text=True, **pipes)
        self.started.append(process)
        return process


@pytest.fixture
def environment(tmp_path, model):
    return clean_environment(tmp_path / "home", ANTHROPIC_BASE_URL=model.url, MIDCOURSE_SUPERVISOR="off")


@pytest.fixture
def midcourse(workspace, environment):
    shell = Shell(workspace, environment)
    yield shell
    for process in shell.started:
        with process:
            process.kill()
