"""A query's tokens, and the steps of which the grammar's rules are made."""

import re
from typing import NoReturn

from workbench.errors import LimitError, QueryError, UsageError
from workbench.hive.embedded.query.problems import located, unsupported
from workbench.hive.embedded.query.syntax.lists import ListReader
from workbench.hive.embedded.query.syntax.words import NUMBER, RESERVED
from workbench.hive.lexer import COMMENT, HINT, QUOTED_NAME, STRING, unescape
from workbench.hive.types import HiveType
from workbench.limits import SQL_NESTING

BRACKETS = {"(": 1, "[": 1, ")": -1, "]": -1}

_TOKEN = re.compile(
    rf"""(?P<skipped>{COMMENT})|{HINT}|{STRING}|{QUOTED_NAME}|(?P<unclosed>['"`]|/\*)
    |(?:\d+\.\d*|\d+(?=E[+-]\d))(?:E[+-]?\d+)?(?:B?D)?|\w+|<=>|[<>=!]=|<>|\|\||\S""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_PHRASES = {(word, "BY") for word in ("CLUSTER", "DISTRIBUTE", "GROUP", "ORDER", "PARTITION", "SORT")}
_PHRASES.add(("GROUPING", "SETS"))
_NAME = re.compile("[A-Z0-9][A-Z0-9_]*")
_LOOK_AHEAD = 6


class Reader(ListReader):
    """A word is a token in upper case. Strings and quoted names keep their quotes, so they never pass for keywords."""

    def __init__(self, text: str) -> None:
        self.text, self.index = text, 0
        self._words: list[str] = []
        self._spans: list[tuple[int, int]] = []
        depth = 0
        for token in _TOKEN.finditer(text):
            if token.lastgroup == "unclosed":
                with located(token.start()):
                    raise QueryError("A quote or a comment is never closed.")
            if token.lastgroup == "skipped":
                continue
            word, start = token[0].upper() if token[0].isascii() else token[0], token.start()
            if self._words and (self._words[-1], word) in _PHRASES:
                word, start = f"{self._words.pop()} {word}", self._spans.pop()[0]
            self._words.append(word)
            self._spans.append((start, token.end()))
            if (depth := depth + BRACKETS.get(word, 0)) > SQL_NESTING:
                raise LimitError(f"The query is nested more than {SQL_NESTING} levels deep. Split it up with WITH.")
        self._words += [""] * _LOOK_AHEAD
        self._spans += [(len(text.rstrip()),) * 2] * _LOOK_AHEAD

    @property
    def start(self) -> int:
        return self._spans[self.index][0]

    def word(self, ahead: int = 0) -> str:
        return self._words[self.index + ahead]

    def since(self, start: int) -> str:
        return self.text[start : self._spans[self.index - 1][1]]

    def next(self) -> str:
        """Pass a token, and give it as typed."""
        self.index += 1
        return self.since(self._spans[self.index - 1][0])

    def take(self, *words: str) -> str:
        """Pass the next token if it is one of these."""
        if (word := self._words[self.index]) not in words:
            return ""
        self.index += 1
        return word

    def take_all(self, *words: str) -> bool:
        found = tuple(self._words[self.index : self.index + len(words)]) == words
        self.index += len(words) * found
        return found

    def expect(self, *words: str) -> str:
        return self.take(*words) or self.fail(f"Expected {' or '.join(words)}.")

    def fail(self, advice: str = "") -> NoReturn:
        with located(self.start):
            found = repr(self.next()[:40]) if self.word() else "the end of the query"
            raise QueryError(f"cannot recognize input near {found}. {advice}".strip())

    def refuse(self, what: str) -> NoReturn:
        with located(self.start):
            raise unsupported(what)

    def sees_name(self) -> bool:
        word = self.word()
        return word[:1] == "`" or bool(_NAME.fullmatch(word) and word not in RESERVED and not NUMBER.fullmatch(word))

    def name(self) -> str:
        if not self.sees_name():
            self.fail("It is a reserved word: as a name it needs backticks." if self.word() in RESERVED else "")
        name = self.next().lower()
        return name[1:-1].replace("``", "`") if name[0] == "`" else name

    def sees_string(self, ahead: int = 0) -> bool:
        return self.word(ahead).startswith(("'", '"'))

    def string(self) -> str:
        if not self.sees_string():
            self.fail("Expected a string in quotes.")
        pieces = []
        while self.sees_string():
            pieces.append(unescape(self.next()))
        return "".join(pieces)

    def count(self) -> int:
        if not (re.fullmatch("[0-9]{1,10}", self.word()) and int(self.word()) < 2**31):
            self.fail("Expected a whole number.")
        return int(self.next())

    def type(self) -> HiveType:
        first, start, depth = self.index, self.start, 0
        while self.word() and (depth or self.word() not in (")", ",", "ROW", "FROM", "FORMAT")):
            depth += {"(": 1, "<": 1, ")": -1, ">": -1}.get(self.next(), 0)
            if not depth and self.word() not in ("(", "<", "PRECISION"):
                break
        if self.word() in ("WITH", "FORMAT") or self._words[first] in ("UNIONTYPE", "TIMESTAMPLOCALTZ"):
            self.refuse("time zone and union types, or CAST with FORMAT")
        try:
            return HiveType.parse(self.since(start))
        except UsageError as error:
            self.index = first
            self.fail(f"{error}.")
