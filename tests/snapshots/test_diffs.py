import os
import random

import pytest

from midcourse.core.changes import FileChange, Version
from midcourse.snapshots import diffs
from midcourse.snapshots.diffs import first_difference, unified
from tests.snapshots.project import contents


def change(project, before, after):
    store = project.open()
    return store, store.record("file", *(side and (side, 0o100644) for side in (before, after)))


def test_git_applies_our_diffs(project):
    numbers = "".join(f"{n}\n" for n in range(40))
    project.write({"long": numbers, "crlf": "a\r\nb", "gone": "1\n", "mode": "", "type": "1\n", 'é "q"\n': "1\n"})
    project.write({os.fsdecode(b"\xff"): "1\n", "with space": "1\n"})
    project.sh("cp -a . ../copy")
    store = project.open()
    first = project.step({"long": numbers.replace("2\n", "two\n"), "crlf": "a\r\nc", 'é "q"\n': "2\n"})
    second = project.step("rm gone type; chmod 755 mode; ln -s long type; touch empty; echo 2 >> 'with space'")
    third = project.step({os.fsdecode(b"\xff"): "", "new/file": "x"})
    patch = "".join(unified(store, each) for each in first.changes + second.changes + third.changes)
    project.write({"../patch": patch})
    project.sh("cd ../copy; git apply ../patch")
    assert contents(project.root.parent / "copy") == contents(project.root)


@pytest.mark.parametrize("most_lines", [10, 1000])
def test_git_applies_the_diffs_of_random_texts(project, monkeypatch, most_lines):
    monkeypatch.setattr(diffs, "_MOST_LINES", most_lines)
    rng, store = random.Random(most_lines), project.open()

    def noise(most):
        return b"".join(rng.choices([b"a", b"b\n", b"\n", b"\r\n"], k=rng.randrange(most)))

    olds, news = {}, {}
    for name in map(str, range(150)):
        head, tail = noise(12), noise(12)
        olds[name], news[name] = (head + noise(5) + tail for _ in range(2))
    project.write(olds)
    changes = [store.record(name, (olds[name], 0o100644), (news[name], 0o100644)) for name in olds]
    project.write({"../patch": "".join(unified(store, each) for each in changes if each.before != each.after)})
    project.sh("git apply --unidiff-zero ../patch" if most_lines == 10 else "git apply ../patch")
    assert {path: data for path, (data, _) in contents(project.root).items()} == news


def test_binary_and_undecodable_content_becomes_valid_text(project):
    assert "Binary files a/file and b/file differ" in unified(*change(project, b"\0a", b"\0b"))
    assert "+caf\ufffd\n" in unified(*change(project, None, b"caf\xe9\n"))


def test_a_long_diff_is_cut_with_a_note(project):
    text = unified(*change(project, b"old\n" * 5000, b"new\n" * 5000), limit=500)
    assert text.endswith("\n[diff cut at 500 characters]\n")
    assert 500 < len(text) < 550


def test_a_pruned_side_is_said_so(project):
    lost = FileChange("file", Version("0" * 40, 0o100644), None)
    assert "pruned" in unified(project.open(), lost)
    assert first_difference(project.store, lost) == ("(no saved copy)", "(no saved copy)")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (b"a\nport = 1\nb\nc\n", b"a\nport = 2\nb\nC\n", ("port = 1", "port = 2")),
        (b"a\r\nb\r\n", b"a\r\nnew\r\nb\r\n", ("", "new")),
        (b"only\n", None, ("only", "")),
        (None, b"\0\0", ("", "binary, 2 bytes")),
        (b"x" * 500 + b"1", b"x" * 500 + b"2", (f"…{'x' * 30}1", f"…{'x' * 30}2")),
    ],
)
def test_first_difference_shows_the_previous_and_the_new_value(project, before, after, expected):
    assert first_difference(*change(project, before, after)) == expected
