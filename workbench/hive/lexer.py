"""HiveQL's smallest parts: tokens, string literals and identifiers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from workbench.errors import UsageError

STRING = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
QUOTED_NAME = r"`(?:[^`]++|``)*+`"
COMMENT = r"--[^\n]*|/\*(?!\+).*?\*/"
HINT = r"/\*\+.*?\*/"

_TOKEN = re.compile(
    rf"(?P<string>{STRING})|(?P<quoted>{QUOTED_NAME})|(?P<comment>{COMMENT}|{HINT})"
    r"|(?P<parameter>%\([^\W\d]\w*\)s)|(?P<word>\w+)|(?P<symbol>\S)",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([01][0-7][0-7])|(.))", re.DOTALL)
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": r"\%", "_": r"\_"}
_SHORT_ESCAPES = {"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
# Hive expands ${...} even inside quotes, and its lexer takes U+FFFF for the end of the text.
_NEEDS_ESCAPE = re.compile(r"[\\'\x00-\x1f\x7f\x85\u2028\u2029\uffff]|\$(?=\{)")


class Token(NamedTuple):
    kind: str
    """`string`, `quoted` (a name in backticks), `parameter`, `word` or `symbol`."""
    text: str
    start: int
    end: int

    @property
    def keyword(self) -> str:
        """Upper case. Strings and quoted names keep their quotes, so they never equal a keyword."""
        return self.text.upper()


def tokens(text: str) -> Iterator[Token]:
    """Everything but white space and comments."""
    for match in _TOKEN.finditer(text):
        if match.lastgroup != "comment":
            yield Token(match.lastgroup or "", match.group(), *match.span())


def unescape(literal: str) -> str:
    """The value of a string literal, given with its quotes, by Hive's rules."""

    def character(match: re.Match[str]) -> str:
        hexadecimal, octal, other = match.groups()
        if other:
            return _ESCAPED.get(other, other)
        return chr(int(hexadecimal, 16) if hexadecimal else int(octal, 8))

    # Two \u escapes may be the halves of one character.
    return _ESCAPE.sub(character, literal[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def quote_string(value: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda match: _SHORT_ESCAPES.get(match[0], rf"\u{ord(match[0]):04x}"), value)
    return f"'{escaped}'"


def quote_name(name: str) -> str:
    if "${" in name:
        raise UsageError(f"The name {name!r} cannot be used: Hive takes ${{...}} for a variable.")
    return "`" + name.replace("`", "``") + "`"
