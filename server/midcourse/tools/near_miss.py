"""Why an edit's `old` did not match, said so that the model's next call does.

The file is only ever scanned with `str.find`, a fixed number of times, so a large one costs little more.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

_LINE_NUMBER = re.compile(r"^ {0,8}\d{1,9}(?:\t|[:|→] ?|$)", re.MULTILINE)
_ANCHORS = 10
_PLACES_PER_ANCHOR = 20
_COMPARED_CHARACTERS = 4000
_SHOWN_LINES = 20
_SHOWN_WIDTH = 300


def explain_miss(text: str, old: str, new: str) -> str:
    bare = _LINE_NUMBER.sub("", old)
    if bare != old and bare.strip() and bare in text:
        return "It has line numbers, which are not part of the file. Leave them out of `old` and `new`."
    if "\\" in old and old.replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"') in text:
        return 'It has backslash escapes (\\n, \\t or \\") where the file has the characters themselves. Send those.'
    if old.endswith("\n") and text.endswith(old[:-1]):
        return "The file has no line break at its end. Leave that out of `old`."
    applied = len(new.strip()) > 10 and new not in old and new in text
    hint = "`new` is there already, so this edit may have been made. " if applied else ""
    wanted = old.strip("\n")
    start = _closest(text, wanted[:_COMPARED_CHARACTERS])
    if start is None:
        return f"{hint}Nothing like it is there. Use read_file or search, then copy the text exactly."
    first = text.count("\n", 0, start) + 1
    sent, found = wanted.split("\n"), _window(text, start, wanted).split("\n")
    index = next((at for at, pair in enumerate(zip_longest(found, sent)) if _differs(at, len(sent), *pair)), None)
    top = max(min((index or 0) - _SHOWN_LINES // 2, len(found) - _SHOWN_LINES), 0)
    shown = "\n".join(line[:_SHOWN_WIDTH] for line in found[top : top + _SHOWN_LINES])
    if index is None:
        why = "It differs only in the line breaks at its start or end."
    elif index >= len(found):
        why = "`old` goes on past the end of this text."
    else:
        why = _difference(first + index, found[index], sent[index])
    return f"{hint}The closest text, from line {first + top}:\n{shown}\n\n{why} Copy `old` from the text above."


def _differs(index: int, count: int, found: str | None, sent: str | None) -> bool:
    """`old` may begin and end in the middle of a line."""
    if found is None or sent is None:
        return True
    if index == 0:
        return sent not in found if count == 1 else not found.endswith(sent)
    return not found.startswith(sent) if index == count - 1 else found != sent


def _difference(number: int, found: str, sent: str) -> str:
    if "".join(found.split()) == "".join(sent.split()):
        kind = "only in whitespace"
    elif found.casefold() == sent.casefold():
        kind = "only in upper and lower case"
    else:
        kind = "first"
    same = next((at for at, (has, gave) in enumerate(zip_longest(found, sent)) if has != gave), 0)
    skip = max(same - 60, 0)
    has, gave = (line[skip : skip + 160] for line in (found, sent))
    return f"Line {number} differs {kind}: the file has {has!r} and `old` has {gave!r}."


def _closest(text: str, wanted: str) -> int | None:
    """Where the most similar text starts, among the places that share a line or a word with `wanted`."""
    target = _trigrams(wanted)
    best, best_score = None, 0.4
    for start in dict.fromkeys(_candidates(text, wanted)):
        window = _trigrams(_window(text, start, wanted))
        score = 2 * (window & target).total() / (window.total() + target.total() or 1)
        if "\n" not in wanted:  # it may be a small part of a line
            score = (score + 3 * (window & target).total() / (target.total() or 1)) / 4
        if score > best_score:
            best, best_score = start, score
    return best


def _candidates(text: str, wanted: str) -> Iterator[int]:
    lines, words = (
        sorted(dict.fromkeys(filter(None, pieces)), key=len, reverse=True)[:_ANCHORS]
        for pieces in (map(str.strip, wanted.split("\n")), re.findall(r"\w+", wanted))
    )
    halves = [half for word in words[:1] if len(word) > 5 for half in (word[: len(word) // 2], word[len(word) // 2 :])]
    for anchor in dict.fromkeys([*lines, *words, *halves]):
        offset = wanted.index(anchor)
        at = -1
        for _ in range(_PLACES_PER_ANCHOR):
            if (at := text.find(anchor, at + 1)) < 0:
                break
            # As many lines back as the anchor is in `wanted`, but not far into a very long line.
            before = text[max(at - 2 * offset - 200, 0) : at]
            yield at - len("\n".join(before.split("\n")[-wanted.count("\n", 0, offset) - 1 :]))


def _window(text: str, start: int, wanted: str) -> str:
    count = wanted.count("\n") + 1
    return "\n".join(text[start : start + 2 * len(wanted) + 400].split("\n", count)[:count])


def _trigrams(text: str) -> Counter[str]:
    squeezed = "".join(text.split()).casefold()
    return Counter(squeezed[at : at + 3] for at in range(max(len(squeezed) - 2, 1)))
