"""Two readings of bash: a strict one to allow a command, and a generous one to find trouble in it."""

import glob
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_PIECE = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)|([^'"\\]+)""", re.DOTALL)
_QUOTED_ESCAPE = re.compile(r'\\(?:([$`"\\])|\n)')
# The grammar and bash disagree in corners, so a word must also look, by itself, like one that expands to nothing else.
_LITERAL = re.compile(
    r"""(?![~#])(?:
        (?![=:]~)[\w./:=@%+,^~*?\#-] | @?\{[\w-]*\} | \\[^\n] | '[^']*' | "(?:[^"$`\\]|\\.|\$(?=["|)/ ]))*+"
    )++""",
    re.VERBOSE | re.DOTALL,
)
_HARMLESS_REDIRECTION = re.compile(rb"[12]?>&[12]|[12&]?> ?/dev/null|< ?/dev/null")
_SPACE = re.compile(rb"(?:[ \t]++(?:\\\n)?)++")
_JOINERS = frozenset({"&&", "||", "|", "|&", ";"})
_SEQUENCES = frozenset({"program", "list", "pipeline", "redirected_statement"})

# The grammar's scanner indexes a C table by character, so it is given only ASCII. The offsets stay the same.
_AS_ASCII = bytes(range(128)) + b"_" * 128
# Some nonsense takes the parser quadratic time. The longest real command takes a small part of this.
_PARSING_CPU_SECONDS = 0.5
_SLICE_BYTES = 256
_MOST_NODES = 20_000
# Nested commands are part of their parent's words too, so their words add up to more than the script.
_MOST_NESTED_BYTES = 1_000_000


@dataclass(frozen=True)
class Word:
    text: str
    pattern: str | None
    """For `glob`, if the word has an unquoted wildcard."""


@cache
def _parser() -> "Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def _word(source: str) -> Word:
    text, pattern, wild = [], [], False
    for single, double, escaped, bare in _PIECE.findall(source):
        piece = single or _QUOTED_ESCAPE.sub(r"\1", double) or escaped.strip("\n") or bare
        text.append(piece)
        pattern.append(bare or glob.escape(piece))
        wild = wild or "*" in bare or "?" in bare
    return Word("".join(text), "".join(pattern) if wild else None)


class Script:
    def __init__(self, text: str) -> None:
        self._source = text.encode(errors="replace")
        self.too_intricate = False
        """At most a part of it was read. `all_commands` may find that out, too."""
        parser = _parser()
        plain, deadline = self._source.translate(_AS_ASCII), time.thread_time() + _PARSING_CPU_SECONDS

        def read(offset: int, _: object) -> bytes:
            self.too_intricate = time.thread_time() > deadline
            return b"" if self.too_intricate else plain[offset : offset + _SLICE_BYTES]

        self._root = parser.parse(read).root_node
        if self._root.descendant_count > _MOST_NODES:
            self.too_intricate, self._root = True, parser.parse(b"").root_node

    def plain_commands(self) -> list[list[Word]] | None:
        """The words of each command, if the script is nothing but literal commands in lists and pipelines."""
        if self._root.has_error or self.too_intricate:
            return None
        commands = []
        position = 0
        separated = True
        for node in self._walk(_SEQUENCES):
            if node.type in _SEQUENCES:
                continue
            gap, position = self._source[position : node.start_byte], node.end_byte
            if gap.strip(b" \t\n"):
                return None
            if node.type == "command" and (separated or b"\n" in gap) and (words := self._literal_words(node)):
                commands.append(words)
            elif node.type == "file_redirect" and not separated and _SPACE.fullmatch(gap):
                if not _HARMLESS_REDIRECTION.fullmatch(self._bytes(node)):
                    return None
            elif node.type not in _JOINERS:
                return None
            separated = node.type in _JOINERS
        return None if self._source[position:].strip(b" \t\n") else commands

    def all_commands(self) -> Iterator[list[str]]:
        """The words of every command, however deeply it is nested, without their quotes."""
        room = _MOST_NESTED_BYTES
        late_words: dict[int, list[Node]] = {}
        for node in self._walk():
            if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
                # The grammar counts the words after a redirection as its targets.
                redirections = node.children_by_field_name("redirect")
                late_words[body.id] = [
                    word for each in redirections for word in each.children_by_field_name("destination")[1:]
                ]
            elif node.type == "command" and (name := node.child_by_field_name("name")):
                parts = [name, *node.children_by_field_name("argument"), *late_words.pop(node.id, ())]
                if (room := room - sum(part.end_byte - part.start_byte for part in parts)) < 0:
                    self.too_intricate = True
                    return
                yield [self._unquoted(part) for part in parts]

    def fed_texts(self) -> Iterator[str]:
        """The outermost here-documents and here-strings."""
        position = 0
        for node in self._walk():
            if node.start_byte >= position and node.type in ("heredoc_body", "herestring_redirect"):
                position = node.end_byte
                is_body = node.type == "heredoc_body"
                yield self._bytes(node).decode(errors="replace") if is_body else self._unquoted(node.children[-1])

    def _walk(self, into: frozenset[str] | None = None) -> Iterator["Node"]:
        pending = [self._root]
        while pending:
            yield (node := pending.pop())
            if into is None or node.type in into:
                pending += node.children[::-1]

    def _bytes(self, node: "Node") -> bytes:
        return self._source[node.start_byte : node.end_byte]

    def _unquoted(self, node: "Node") -> str:
        source = self._bytes(node).decode(errors="replace")
        return _word(source[1:] if source.startswith("$'") else source).text

    def _literal_words(self, command: "Node") -> list[Word] | None:
        parts = command.children
        sources = [self._bytes(part).decode(errors="replace") for part in parts]
        plain = (
            parts[0].type == "command_name"
            and "=" not in sources[0]
            and all(map(_LITERAL.fullmatch, sources))
            and all(_SPACE.fullmatch(self._source, one.end_byte, two.start_byte) for one, two in pairwise(parts))
        )
        return [_word(source) for source in sources] if plain else None
