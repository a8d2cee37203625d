import codecs
import itertools
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from midcourse.core.errors import Refused
from midcourse.tools.editing import EDIT_FILE, WRITE_FILE
from midcourse.tools.reading import READ_FILE
from midcourse.tools.searching import LIST_FILES, SEARCH
from midcourse.workspace.text import decode
from tests.files.fuzzing import seeded

ENCODINGS = [
    (b"", "utf-8"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"", "latin-1"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
]


@pytest.mark.parametrize(("bom", "encoding"), ENCODINGS)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
async def test_plain_text_matches_and_lands_in_the_files_own_convention(agent, put, bom, encoding, end):
    def saved(text):
        return bom + text.replace("\n", end).encode(encoding)

    path = put("a.txt", saved("café\nthé\nfin"))
    assert agent.read("a.txt") == "1\tcafé\n2\tthé\n3\tfin"
    await agent.edit("a.txt", "café\nthé", "crème\nbrûlée\nthé")
    assert path.read_bytes() == saved("crème\nbrûlée\nthé\nfin")
    await agent.write("a.txt", "déjà\nvu\n")
    assert path.read_bytes() == saved("déjà\nvu\n")


def test_an_edit_keeps_every_byte_outside_the_match(agent, put):
    chance = random.Random(7)

    def noise():
        return "".join(chance.choices(["a", " ", "\t", "é ", "\n", "\r\n", "\x0c", "\r "], k=chance.randrange(30)))

    for _ in range(400):
        bom, encoding = chance.choice(ENCODINGS)
        head, tail, target = "é " + noise(), noise(), f"<{noise()}>"
        before, after = bom + head.encode(encoding), tail.encode(encoding)
        put("a", before + target.encode(encoding) + after + "\n".encode(encoding))
        new = "[" + noise().replace("\r", "") + "]"
        data = agent.plan_edit("a", target.replace("\r\n", "\n"), new).data
        after += "\n".encode(encoding)
        assert data.startswith(before) and data.endswith(after)
        assert data[len(before) : -len(after)].decode(encoding).replace("\r\n", "\n") == new


@seeded
@given(st.sampled_from([bom for bom, _ in ENCODINGS]), st.lists(st.binary(max_size=3) | st.text().map(str.encode)))
def test_any_bytes_become_sendable_text_and_come_back(bom, parts):
    data = bom + b"".join(parts)
    decoded = decode(data)
    assert decoded.encode(decoded.text.encode().decode()) == data


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc", "a\nB\nc", b"a\r\nB\nc\r\nd\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nx\nb\nc\n", b"a\r\nx\r\nb\nc\r\nd\n"),
        (b"a\nb\r\nc\n", "b", "b\nx", b"a\nb\r\nx\r\nc\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "a\r\nc", b"a\r\nc\r\n"),
        (b"\x93a\x94 \x80\n", "“a”", "“€”", b"\x93\x80\x94 \x80\n"),
        ("é é ".encode() + b"\xff x\n", "x", "ü", "é é ".encode() + b"\xff " + "ü\n".encode()),
        ("cafe\u0301\n".encode(), "café", "thé", "the\u0301\n".encode()),
        (b"", "", "x", b"x"),
    ],
)
def test_awkward_files_are_edited_exactly(agent, put, before, old, new, after):
    put("a", before)
    assert agent.plan_edit("a", old, new).data == after


def test_a_character_that_the_encoding_lacks_is_refused(agent, put):
    put("a", b"caf\xe9\n")
    with pytest.raises(Refused, match=r"latin-1, has no character U\+2192"):
        agent.plan_edit("a", "café", "→")


def test_several_matches_are_named_unless_all_are_meant(agent, put):
    put("a", "x\r\ny\r\nx\r\n")
    with pytest.raises(Refused, match="2 times, at lines 1, 3"):
        agent.plan_edit("a", "x", "z")
    assert agent.plan_edit("a", "x", "z\nz", all=True).data == b"z\r\nz\r\ny\r\nz\r\nz\r\n"


def test_overlapping_matches_are_ambiguous(agent, put):
    put("a", "x\nx\nx\n")
    with pytest.raises(Refused, match="2 times"):
        agent.plan_edit("a", "x\nx\n", "y\n")


@pytest.mark.parametrize(
    ("old", "says"),
    [
        ("def total(items):\n    return sum(items)", "Line 4 differs only in whitespace: the file has '\\treturn"),
        ("3\tdef total(items):\n4\t\treturn sum(items)", "line numbers"),
        ("def total(items):\\n\\treturn", "backslash escapes"),
        ("def total(things):\n\treturn sum(items)", "from line 3:\ndef total(items):\n\treturn sum(items)\n"),
        ("Import os", "only in upper and lower case"),
        ("return sum(items)\n", "no line break at its end"),
        ("class Zebra: pass", "Nothing like it"),
    ],
)
def test_a_miss_says_why(agent, put, old, says):
    put("a.py", "import os\n\ndef total(items):\n\treturn sum(items)")
    with pytest.raises(Refused) as refusal:
        agent.plan_edit("a.py", old, "x")
    assert says in str(refusal.value)


def test_a_miss_in_a_large_file_finds_the_place_and_stays_short(agent, put):
    put("a.py", "".join(f"value_{n} = compute({n})\n" for n in range(350_000)))
    with pytest.raises(Refused, match="from line 300001:") as refusal:
        agent.plan_edit("a.py", "value_300000 = compute(300000)\nvalue_300001  = compute(300001)", "x")
    assert len(str(refusal.value)) < 600


async def test_write_replaces_only_what_was_seen_whole(agent, put):
    path = put("a", "one\ntwo\n")
    with pytest.raises(Refused, match="have not read it"):
        await agent.write("a", "x")
    agent.read("a", end=1)
    await agent.edit("a", "one", "1")
    with pytest.raises(Refused, match="parts that you have not seen"):
        await agent.write("a", "x")
    agent.read("a")
    agent.read("a", start=2)
    await agent.edit("a", "two", "2")
    await agent.write("a", "x")
    assert path.read_text() == "x"


async def test_a_file_read_in_parts_can_be_replaced_once_all_were_seen(agent, put):
    path = put("a", "line\n" * 2500 + "x" * 40_000 + "\n" + "line\n" * 2499)
    agent.read("a", start=4001)
    agent.read("a")
    with pytest.raises(Refused, match="such as lines 2001-4000"):
        await agent.write("a", "x")
    agent.read("a", start=2001)
    with pytest.raises(Refused, match="such as lines 2501-2501"):
        await agent.write("a", "x")
    agent.read("a", start=2501, end=2501)
    await agent.write("a", "x")
    assert path.read_text() == "x"


async def test_parts_of_different_contents_do_not_add_up(agent, put):
    put("a", "one\ntwo\n")
    agent.read("a", end=1)
    put("a", "mine\ntwo\n")
    agent.read("a", start=2)
    with pytest.raises(Refused, match="such as lines 1-1"):
        await agent.write("a", "x")


def test_replacing_all_in_the_plain_text_is_what_an_edit_does(agent, put):
    def text(*pieces, **size):
        return st.lists(st.sampled_from(["a", "b", "é", "\n", *pieces]), **size).map("".join)

    names = itertools.count()

    @seeded
    @given(text("\r\n", "\r\n", "\rb"), text(min_size=1, max_size=3), text(max_size=3))
    def check(content, old, new):
        path = put(str(next(names)), content := f"\n{content}{old}")
        if old != new:
            data = agent.plan_edit(path.name, old, new, all=True).data
            assert decode(data).text.replace("\r\n", "\n") == content.replace("\r\n", "\n").replace(old, new)

    check()


async def test_an_edit_does_not_make_the_users_change_count_as_seen(agent, put):
    put("a", "one\n")
    agent.read("a")
    path = put("a", "one\nmine\n")
    with pytest.raises(Refused, match="changed since you read it"):
        await agent.write("a", "x")
    await agent.edit("a", "one", "1")
    with pytest.raises(Refused, match="not seen"):
        await agent.write("a", "x")
    assert path.read_text() == "1\nmine\n"


def test_an_unknown_argument_is_refused_and_a_null_one_is_unset():
    with pytest.raises(Refused, match="append"):
        WRITE_FILE.parse({"path": "a", "content": "", "append": True})
    assert LIST_FILES.parse({"path": None}).path == "."


def test_the_five_definitions_stay_small():
    assert (
        len(json.dumps([each.definition() for each in (READ_FILE, SEARCH, LIST_FILES, EDIT_FILE, WRITE_FILE)])) < 2000
    )
