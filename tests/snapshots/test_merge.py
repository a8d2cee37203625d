import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from midcourse.snapshots.lines import hunks
from midcourse.snapshots.merge import merge_text
from tests.files.fuzzing import seeded


def undo(before, after, now):
    """Each character is a line."""
    texts = ("".join(f"{char.strip()}\n" for char in text).encode() for text in (after, now, before))
    result = merge_text(*texts)
    return result if result is None else "".join(line or " " for line in result.decode().splitlines())


@pytest.mark.parametrize(
    ("before", "after", "now", "result"),
    [
        ("a", "ab", "abc", "ac"),
        ("az", "abz", "aUbVz", "aUVz"),
        ("abc", "aBc", "UBV", "UbV"),
        ("abc", "ac", "Uc", "Ubc"),
        ("abc", "aBc", "B", "b"),
        ("abcd", "aBcd", "abcU", "abcU"),
        ("f}", "f} g}", "f} g} h}", "f} h}"),
        ("f} z}", "f} g} z}", "f} h} g} z}", "f} h} z}"),
        ("xxxxxxxx", "xxxxxxAx", "xUxxxxAx", "xUxxxxxx"),
        ("xxxxxxxx", "xxxxAxxx", "xUxxAxVx", "xUxxxxVx"),
        ("abc-abc-", "aBc-abc-", "aBc-aUc-", "abc-aUc-"),
        ("abcd-abcd", "abd-abcd", "Ubd-abcdV", "Ubcd-abcdV"),
    ],
)
def test_neighbouring_and_repeated_lines_merge(before, after, now, result):
    assert undo(before, after, now) == result


@pytest.mark.parametrize(
    ("before", "after", "now"),
    [
        ("abc", "aBc", "aUc"),
        ("abc", "aBc", "ac"),
        ("az", "abcz", "abUcz"),
        ("abc", "ac", "aUc"),
        ("abxz", "axz", "axxz"),
        ("axz", "axxz", "axUz"),
        ("axz", "axxxz", "axxz"),
        ("f}", "f} g}", "f} gU"),
        ("f}", "f} g}", "f} gU}"),
        ("abcd", "aXbcd", "abcdX"),
    ],
)
def test_overlaps_and_ambiguities_are_not_guessed_at(before, after, now):
    assert undo(before, after, now) is None


@pytest.mark.parametrize(
    ("base", "current", "wanted", "result"),
    [
        (b"a\r\nb\r\n", b"a\r\nb\r\nc\r\n", b"a\r\n", b"a\r\nc\r\n"),
        (b"a\nb\n", b"a\r\nb\r\nc\r\n", b"a\n", b"a\r\nc\r\n"),
        (b"a\r\nb\n", b"a\r\nb\nc\r\n", b"A\r\nb\n", b"A\r\nb\nc\r\n"),
        (b"a\nb", b"a\nb\nc", b"a", b"a\nc"),
        (b"a\r\nb", b"a\r\nb\r\nc", b"a", b"a\r\nc"),
        (b"a\nb\n", b"A\nb\n", b"a\nb", b"A\nb"),
        (b"\xe9\x0c\nb\n", b"\xe9\x0c\nb\n\xff\n", b"\xe9\x0c\n", b"\xe9\x0c\n\xff\n"),
    ],
)
def test_line_ends_and_encodings_are_kept(base, current, wanted, result):
    assert merge_text(base, current, wanted) == result


@seeded
@given(
    st.lists(st.sampled_from(["keep", "keep", "drop", "change", "add"]), max_size=10),
    st.lists(st.booleans(), min_size=10, max_size=10),
    st.sampled_from([(b"\n",), (b"\r\n",), (b"\n", b"\r\n")]),
    st.booleans(),
)
def test_a_merge_of_distinct_lines_is_both_edits_or_a_conflict(edits, is_ours, ends, unended):
    def text(*sides):
        lines = []
        for number, (edit, side) in enumerate(zip(edits, is_ours, strict=False)):
            old, new = (b"%s %d%s" % (word, number, ends[number % len(ends)]) for word in (b"old", b"new"))
            lines += {"drop": [], "change": [new], "add": [old, new]}.get(edit, [old]) if side in sides else [old]
        whole = b"".join(lines)
        return whole.rstrip(b"\r\n") if unended else whole

    assert merge_text(text(), text(True), text(False)) in (text(True, False), None)


@seeded
@given(*[st.lists(st.sampled_from([b"a", b"b", b"\n", b"\n", b"\r\n", b"\r", b"\xff"])).map(b"".join)] * 3)
def test_a_merge_of_any_bytes_invents_no_line(base, current, wanted):
    if (merged := merge_text(base, current, wanted)) is not None:
        lines = [{line.rstrip(b"\r") for line in text.split(b"\n")} for text in (merged, current, wanted)]
        assert lines[0] <= lines[1] | lines[2] | {b""}


@pytest.mark.parametrize(("length", "rounds"), [(12, 2000), (2000, 2)])
def test_hunks_turn_the_old_lines_into_the_new(length, rounds):
    rng = random.Random(length)
    for _ in range(rounds):
        old, new = (rng.choices([b"a", b"b", b"c", b"d"], k=rng.randint(length // 2, length)) for _ in range(2))
        found, patched = hunks(old, new), list(old)
        for hunk in reversed(found):
            patched[hunk.start : hunk.end] = new[hunk.new_start : hunk.new_end]
        assert patched == new
        assert length < 100 or len(found) > 100
