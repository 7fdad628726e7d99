"""Java's regular expressions, respelled for RE2 (DuckDB's, fast) and for Python (which has look-around).

What the two lack, or read differently from Java, is refused.
"""

import re
import unicodedata
import warnings
from dataclasses import dataclass
from functools import cache, lru_cache
from re import _parser  # type: ignore[attr-defined]

from workbench.errors import QueryError
from workbench.hive.embedded.query.problems import unsupported

_PIECE = re.compile(
    r"""\\Q(?P<quoted>.*?)(?:\\E|\Z)
    | \\(?P<property>[pP])(?:\{(?P<property_name>\w+)\}|(?P<property_letter>\w))
    | \\(?:u(?P<unit>[0-9a-fA-F]{4})|x(?P<byte>[0-9a-fA-F]{2})|0(?P<octal>[0-3]?[0-7]{1,2}))
    | \\(?P<escaped>.)
    | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_GROUP = re.compile(r"\(\?(?:[:=!>]|<[=!]|<(?P<name>[a-zA-Z][a-zA-Z0-9]*)>|i:)")
_COUNT = re.compile(r"\{\d+(,\d*)?\}")
_ASSIGNED_CODES = 0x32000
_LINE_ENDS = "\n\r\x85\u2028\u2029"
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_CLASSES = {
    "d": "0-9",
    "w": "0-9A-Za-z_",
    "s": r"\t-\r ",
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "A-Za-z",
    "Digit": "0-9",
    "Alnum": "0-9A-Za-z",
    "XDigit": "0-9A-Fa-f",
    "Punct": r"!-/:-@\[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "Blank": r"\t ",
    "Space": r"\t-\r ",
    "Cntrl": r"\x00-\x1f\x7f",
    "ASCII": r"\x00-\x7f",
}


@dataclass(frozen=True)
class Pattern:
    python: re.Pattern[str]
    re2: str | None
    """`None` if RE2 cannot do it."""
    unlike_re2: str
    """An RE2 pattern for the texts on which `re2` might not match as Java does; empty if there are none."""
    plain: str | None
    """The one text that it matches, if it is that simple."""
    may_be_empty: bool


@lru_cache(maxsize=256)
def translate(java: str) -> Pattern:
    return _Translation(java).finish()


class _Translation:
    def __init__(self, java: str) -> None:
        self.java = java
        flags = re.match(r"\(\?([is]+)\)", java)
        self.flags, self.position = (flags[1], flags.end()) if flags else ("", 0)
        self.fits_re2 = True
        self.hazards = {r"[^\x00-\x7f]"} if "i" in self.flags or "(?i:" in java else set()
        self.characters: list[str] = []

    def finish(self) -> Pattern:
        pieces = []
        while self.position < len(self.java):
            pieces.append(self._next())
        prefix = "(?i)" * ("i" in self.flags)
        for_python, for_re2 = (prefix + "".join(piece[side] for piece in pieces) for side in (0, 1))
        try:
            with warnings.catch_warnings(action="ignore"):
                compiled = re.compile(for_python, re.ASCII)
                shortest = _parser.parse(for_python, re.ASCII).getwidth()[0]
        except (re.error, OverflowError) as error:
            if "look-behind" in str(error) or ("nothing to repeat" in str(error) and self.java[:1] not in "*+?"):
                raise self._refusal() from None
            raise QueryError(f"Invalid regular expression {self.java!r}: {str(error).partition(' at ')[0]}.") from None
        is_plain = pieces and not self.flags and "".join(map(_literal, self.characters)) == for_re2
        return Pattern(
            compiled,
            for_re2 if self.fits_re2 else None,
            "|".join(sorted(self.hazards)),
            "".join(self.characters) if is_plain else None,
            may_be_empty=shortest == 0,
        )

    def _refusal(self) -> Exception:
        return unsupported(f"the regular expression {self.java!r}")

    def _piece(self) -> re.Match[str]:
        piece = _PIECE.match(self.java, self.position)
        if not piece or piece[0] == "\\":
            raise QueryError(f"Invalid regular expression {self.java!r}: it ends too soon.")
        self.position = piece.end()
        return piece

    def _next(self) -> tuple[str, str]:
        """The next piece for Python and for RE2."""
        start, piece = self.position, self._piece()
        if piece[0] == "$":
            self.hazards.add(f"[{_LINE_ENDS}]$")
            return f"(?=\\r\\n\\Z|(?<!\\r)\\n\\Z|[{_LINE_ENDS[1:]}]?\\Z)", "$"
        if piece[0] in (r"\b", r"\B"):
            self.hazards.add(r"[^\x00-\x7f]")
            return (r"(?u:\b)", r"\b") if piece[0] == r"\b" else (r"(?!(?u:\b))", r"\B")
        if piece[0] == r"\z":
            return r"\Z", "$"
        same = self._same_in_both(piece, start)
        return same, same

    def _same_in_both(self, piece: re.Match[str], start: int) -> str:
        text = piece[0]
        if text == "[":
            return self._character_class()
        if text == ".":
            return "(?s:.)" if "s" in self.flags else f"[^{_LINE_ENDS}]"
        if self.java.startswith("(?", start):
            if not (group := _GROUP.match(self.java, start)):
                raise self._refusal()
            self.position = group.end()
            self.fits_re2 &= group[0][-1] == ":" or bool(group["name"])
            return f"(?P<{group['name']}>" if group["name"] else group[0]
        if text == "{":
            if not (count := _COUNT.match(self.java, start)):
                raise QueryError(
                    f"Invalid regular expression {self.java!r}: illegal repetition. Write \\\\{{ for a brace."
                )
            self.position, text = count.end(), count[0]
            self.fits_re2 &= not re.search(r"\d{4}", text)
        if text[0] in "*+?{":
            self.fits_re2 &= not self.java.startswith("+", self.position)
            return text
        if text in ("(", ")", "|", "^", r"\A"):
            return text
        if re.fullmatch(r"\\[1-9]", text):
            self.fits_re2 = False
            return f"(?:{text})"
        if members := self._members(piece):
            return f"[{'^' * text[1].isupper()}{members}]"
        self.characters.append(self._characters(piece))
        return _literal(self.characters[-1])

    def _members(self, piece: re.Match[str]) -> str | None:
        """The inside of the class that `\\d` or `\\p{Alpha}` stands for."""
        if not piece["property"]:
            return _CLASSES.get((piece["escaped"] or "").lower())
        name = piece["property_name"] or piece["property_letter"]
        if name in _CLASSES:
            return _CLASSES[name]
        if not re.fullmatch("[LMNPSZ][a-z]?", name) or not _category(name) or "i" in self.flags:
            raise self._refusal()
        return _category(name)

    def _characters(self, piece: re.Match[str]) -> str:
        if code := piece["unit"] or piece["byte"] or piece["octal"]:
            character = chr(int(code, 8 if piece["octal"] else 16))
            if "\ud800" <= character <= "\udfff":
                raise self._refusal()
            return character
        if escaped := piece["escaped"]:
            if escaped.isascii() and escaped.isalnum() and escaped not in _CONTROLS:
                raise self._refusal()
            return _CONTROLS.get(escaped, escaped)
        return piece["other"] or piece["quoted"]

    def _character_class(self) -> str:
        negated = self.java.startswith("^", self.position)
        self.position += negated
        inside, can_start_range = "", False
        while (piece := self._piece())[0] != "]" or not inside:
            following = self.java[self.position : self.position + 1]
            if piece[0] == "[" or piece[0] + following == "&&" or piece["property"] == "P":
                raise self._refusal()
            if piece[0] in (r"\D", r"\W"):
                inside, can_start_range = inside + piece[0], False
            elif piece[0] == r"\S":
                inside, can_start_range = inside + "\\x00-\\x08\\x0e-\\x1f!-\U0010ffff", False
            elif members := self._members(piece):
                inside, can_start_range = inside + members, False
            elif piece[0] == "-" and can_start_range and following not in "[]":
                inside, can_start_range = f"{inside}-{_literal(self._characters(self._piece()))}", False
            else:
                inside, can_start_range = inside + _literal(self._characters(piece)), True
        if not negated and (only := re.fullmatch(r"\\x(..)", inside)):  # people write [|] to avoid backslashes
            self.characters.append(chr(int(only[1], 16)))
            return inside
        return f"[{'^' * negated}{inside}]"


@cache
def _category(name: str) -> str:
    """The ranges of a Unicode category, such as `L`. Python's patterns have no such classes."""
    flags = "".join("01"[unicodedata.category(chr(code)).startswith(name)] for code in range(_ASSIGNED_CODES))
    return "".join(f"{_literal(chr(run.start()))}-{_literal(chr(run.end() - 1))}" for run in re.finditer("1+", flags))


def _literal(text: str) -> str:
    return "".join(f"\\x{ord(letter):02x}" if letter.isascii() and not letter.isalnum() else letter for letter in text)


@lru_cache(maxsize=256)
def replacement_parts(java: str, groups: int) -> list[str | int]:
    """A replacement as texts and group numbers. Java takes as many digits after `$` as still name a group."""
    parts: list[str | int] = []
    for escaped, digits, other in re.findall(r"\\(.)|\$([0-9]+)|(.)", java, re.DOTALL):
        if other in ("$", "\\") or (digits and int(digits[0]) > groups):
            if "${" in java:
                raise unsupported("named groups in a replacement")
            raise QueryError(f"Illegal group reference in the replacement {java!r}. Write \\\\$ for a dollar sign.")
        if digits:
            size = max(size for size in range(1, len(digits) + 1) if int(digits[:size]) <= groups)
            parts += [int(digits[:size]), digits[size:]]
        else:
            parts.append(escaped or other)
    return parts
