import base64
import io
import os
import random
import tracemalloc

import PIL.Image
import pytest

from midcourse.core.errors import Refused
from midcourse.tools.attachments import load_attachment
from midcourse.tools.instructions import instructions_for, root_instructions
from midcourse.tools.reading import READ_FILE, read_file
from midcourse.workspace.images import MAX_SENT_BYTES


def saved(picture, kind="PNG", **options):
    picture.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def opened(image):
    return PIL.Image.open(io.BytesIO(base64.b64decode(image.base64)))


def test_a_long_file_says_how_to_read_on(agent, put):
    put("a", "".join(f"line {n}\n" for n in range(1, 2501)))
    assert agent.read("a").endswith("2000\tline 2000\n[Lines 1-2000 of 2500. To read on, give start=2001.]")
    assert agent.read("a", start=2500, end=9000) == "2500\tline 2500\n[Lines 2500-2500 of 2500.]"
    with pytest.raises(Refused, match="only 2500 lines"):
        agent.read("a", start=2501)


def test_a_long_line_is_cut_and_does_not_count_as_seen(agent, put):
    put("a", "x" * 100_000 + "\nend\n")
    assert "[cut: 98,000 more characters]\n2\tend" in agent.read("a")
    assert agent.seen["a"].startswith("~")
    assert "[cut: 50,000 more" in agent.read("a", start=1, end=1)


def test_a_range_of_a_huge_file_is_read_without_loading_it(agent, put):
    put("log", (b"x" * 98 + b"\r\n") * 400_000 + "fiñ\r\n".encode())
    tracemalloc.start()
    text = agent.read("log", start=400_001)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert text.startswith("400001\tfiñ\n[")
    assert peak < 5_000_000


@pytest.mark.parametrize(
    ("path", "says"),
    [
        ("src", "is a folder"),
        ("pipe", "pipe, socket or device"),
        ("blob", "binary"),
        ("sparse", "binary"),
        ("orders.py", "Did you mean src/orders.py"),
        ("src/ordres.py", "Did you mean src/orders.py"),
        ("src/*.py", "`glob`"),
        ("blob/x", "Not a directory"),
        ("x" * 5000, "too long"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_explained(agent, put, root, path, says):
    put("src/orders.py")
    put("blob", b"\x00\x01")
    os.truncate(put("sparse", "x" * 300_000), 1 << 34)
    os.mkfifo(root / "pipe")
    with pytest.raises(Refused, match=says):
        agent.read(path)


def test_an_image_is_shown_scaled_down(files, put):
    put("shot.png", saved(PIL.Image.new("RGB", (4000, 100))))
    assert opened(read_file(files, READ_FILE.parse({"path": "shot.png"})).image).size == (2000, 50)


@pytest.mark.parametrize(
    ("mode", "colour", "shown"),
    [
        ("RGBA", (9, 9, 9, 255), (9, 9, 9, 255)),
        ("RGBA", (0, 0, 0, 0), (0, 0, 0, 0)),
        ("I;16", 0x8000, (128, 128, 128, 255)),
        ("1", 1, (255, 255, 255, 255)),
        ("P", (1, 2, 3), (1, 2, 3, 255)),
    ],
)
def test_a_reduced_image_keeps_its_colours(files, put, mode, colour, shown):
    put("shot.png", saved(PIL.Image.new(mode, (3840, 8), colour)))
    picture = opened(read_file(files, READ_FILE.parse({"path": "shot.png"})).image)
    assert (picture.size, picture.convert("RGBA").getpixel((0, 0))) == ((1920, 4), shown)


def test_a_heavy_image_is_made_to_fit(files):
    noise = PIL.Image.frombytes("RGB", (1000, 1000), random.Random(1).randbytes(3_000_000))
    image = load_attachment(files, kind="image", data=base64.b64encode(saved(noise)).decode()).image
    assert image.media_type == "image/jpeg" and opened(image).format == "JPEG"
    assert len(base64.b64decode(image.base64)) <= MAX_SENT_BYTES


def test_a_photo_is_turned_upright_whatever_its_name(files, put):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    put("photo.png", saved(PIL.Image.new("RGB", (40, 10)), "JPEG", exif=exif))
    attached = load_attachment(files, kind="file", path="photo.png")
    assert (attached.kind, attached.image.media_type, opened(attached.image).size) == ("image", "image/jpeg", (10, 40))


def test_text_is_attached_as_the_user_sees_it(files, editor, put):
    path = put("a.txt", b"caf\xe9\r\ntwo\r\n")
    assert load_attachment(files, kind="file", path=str(path)).text == "café\ntwo\n"
    editor.type(path, "one\r\ntyped\r\n")
    part = load_attachment(files, kind="file", path="a.txt", start_line=2, end_line=9)
    assert (part.name, part.text, part.end_line) == ("a.txt", "typed", 2)
    assert load_attachment(files, kind="selection", path="a.txt", text="x\ud800").text == "x?"


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"kind": "image", "data": "***"}, "not base64"),
        ({"kind": "image", "path": "cut.png"}, "damaged"),
        ({"kind": "image"}, "needs `path` or `data`"),
        ({"kind": "file", "path": "."}, "folder"),
        ({"kind": "file", "path": "gone"}, "does not exist"),
        ({"kind": "file", "name": "big", "text": "x" * 250_001}, "over the limit"),
        ({"kind": "cursor", "path": "a"}, "startLine"),
    ],
)
def test_a_bad_attachment_is_explained(files, put, given, says):
    put("cut.png", saved(PIL.Image.effect_noise((64, 64), 50))[:-500])
    with pytest.raises(Refused, match=says):
        load_attachment(files, **given)


def test_oversized_data_is_refused_undecoded(files):
    with pytest.raises(Refused, match="over the limit"):
        load_attachment(files, kind="image", data="*" * 46_000_000)


def test_the_users_instructions_come_before_the_projects(files, put, root):
    put("../config/CLAUDE.md", "mine")
    put("AGENTS.md", "\ufeffrègle\r\ndeux\r\n")
    put("CLAUDE.md", "not used")
    assert [each.text for each in root_instructions(files, root.parent / "config")] == ["mine", "règle\ndeux"]


def test_a_subfolders_instructions_come_once_and_a_dependencys_never(files, put, root):
    for name in ("AGENTS.md", "a/AGENTS.md", "a/b/CLAUDE.md", "a/b/node_modules/c/AGENTS.md"):
        put(name, "rule")
    path = root / "a/b/node_modules/c/x.js"
    assert [each.name for each in instructions_for(files, path, ())] == ["a/AGENTS.md", "a/b/CLAUDE.md"]
    assert [each.name for each in instructions_for(files, path, {"a/AGENTS.md"})] == ["a/b/CLAUDE.md"]
    assert instructions_for(files, root.parent / "x", ()) == []


def test_instructions_are_bounded_and_never_come_from_outside(files, put, root):
    (root / "AGENTS.md").symlink_to(put("../secret", "secret"))
    put("CLAUDE.md", "rule\n" * 20_000)
    [found] = root_instructions(files, root / "none")
    assert found.text.endswith("The rest is in CLAUDE.md, from line 6401.]")
