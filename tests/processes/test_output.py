import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from midcourse.workspace.processes import output
from midcourse.workspace.processes.output import Masker, Output, Recorder


def recorded(log, data):
    recorder = Recorder(log, ())
    recorder.write(data)
    recorder.close()
    return Output(log)


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from([b"sk-sk-secret", b"sk-", b"sk-sk-se", b"cret", b"s", b" "])), st.integers(1, 15))
def test_a_secret_is_masked_wherever_the_stream_is_cut(pieces, size):
    data, masker = b"".join(pieces), Masker(["sk-sk-secret"])
    masked = b"".join(masker.feed(data[at : at + size]) for at in range(0, len(data), size)) + masker.finish()
    expected = data.replace(b"sk-sk-secret", b"********")
    assert len(masked) == len(expected)
    assert all(byte == wanted or wanted == ord("*") for byte, wanted in zip(masked, expected, strict=True))
    assert masked.count(b"*") >= 5 * data.count(b"sk-sk-secret")


def test_a_placeholder_key_does_not_mangle_output():
    assert Masker(["x", ""]).feed(b"exit") == b"exit"


@pytest.mark.parametrize("limit", [1, 2, 5, 7])
def test_adjoining_reads_fit_together_without_cutting_a_character(tmp_path, limit):
    text = "aé漢🙂" * 5
    log = recorded(tmp_path / "log", text.encode())
    assert "".join(log.read(offset, limit) for offset in range(0, log.size, limit)) == text


def test_an_excerpt_names_the_bytes_that_it_leaves_out(tmp_path):
    log = recorded(tmp_path / "log", b"0123456789" * 10)
    assert log.excerpt(10, 9) == "012\n[... bytes 13 to 94 of 100 left out ...]\n456789"
    assert log.excerpt(95) == "56789"
    assert log.excerpt(500) == log.read(500, 10) == ""


def test_a_long_log_keeps_its_offsets_and_says_what_it_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "SEGMENT_BYTES", 4)
    log = recorded(tmp_path / "step[1].log", b"abcdefghijklmnopqrstuv")
    assert (log.size, log.read(17, 4)) == (22, "rstu")
    assert log.read(0, 100) == "abcd\n[... bytes 4 to 16 were not kept ...]\nqrstuv"
    assert recorded(tmp_path / "step[1].log", b"12345").excerpt() == "12345"


def test_a_missing_log_is_empty(tmp_path):
    assert (Output(tmp_path / "log").size, Output(tmp_path / "log").excerpt()) == (0, "")
