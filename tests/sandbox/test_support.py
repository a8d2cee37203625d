import pytest

from midcourse.workspace.sandbox import seatbelt, support

linux_only = pytest.mark.skipif("sys.platform != 'linux'")


@pytest.fixture
def programs(tmp_path, monkeypatch):
    monkeypatch.setattr(support, "_verdict", [])
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


@linux_only
async def test_a_missing_bubblewrap_is_reported_with_how_to_get_it(programs):
    assert "apt install bubblewrap" in await support.sandbox_problem()


@linux_only
async def test_a_bubblewrap_that_cannot_start_is_reported_in_its_own_words(programs):
    (programs / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
    (programs / "bwrap").chmod(0o755)
    problem = await support.sandbox_problem()
    assert "uid map: Permission denied" in problem
    assert "user namespaces" in problem


@pytest.mark.parametrize(
    "output",
    [
        "npm error code EAI_AGAIN",
        "fatal: unable to access 'https://example.invalid/': Could not resolve host: example.invalid",
        "fatal: Unable to create '/w/.git/index.lock': Read-only file system",
        "Cannot connect to the Docker daemon at unix:///var/run/docker.sock",
    ],
)
def test_a_denial_tells_the_model_how_to_go_on(output):
    assert "unsandboxed: true" in support.denial_hint(f"working\n{output}\n")


def test_an_ordinary_failure_is_not_blamed_on_the_sandbox():
    assert support.denial_hint("FAILED test_a.py::test_b - assert 1 == 2\nbash: x: command not found") is None


def test_the_seatbelt_profile_puts_inner_rules_last_and_quotes_paths():
    lines = seatbelt.profile(['/s/w "1"', "/s/t"], [], ['/s/w "1"/.git'], ["/s"]).splitlines()
    assert lines[-4:] == [
        '(deny file-read-data file-write* (subpath "/s"))',
        r'(allow file-read-data file-write* (subpath "/s/w \"1\""))',
        '(allow file-read-data file-write* (subpath "/s/t"))',
        r'(deny file-write* (subpath "/s/w \"1\"/.git"))',
    ]
