"""Reads a statement token by token, and words its syntax errors."""

from __future__ import annotations

import re
from typing import NoReturn

from workbench.errors import QueryError, UsageError
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.syntax.lists import ListReader
from workbench.hive.embedded.query.syntax.words import RESERVED
from workbench.hive.embedded.state import Name
from workbench.hive.lexer import Token, tokens, unescape
from workbench.hive.types import HiveType

_NO_COLUMN_TYPE = re.compile(r"\b(void|interval_\w+)\b(?!:)")
_CLUSTER_ONLY_TYPE = re.compile(r"\buniontype\s*<|\btimestamplocaltz\b|\bwith\s+local\s+time\s+zone\b", re.IGNORECASE)


class Cursor(ListReader):
    def __init__(self, text: str, database: str) -> None:
        self.text = text
        self.index = 0
        self._database = database
        self._tokens: list[Token] = []
        self._unread = tokens(text)  # Lazily: the query in a statement is read by the compiler.

    def peek(self, ahead: int = 0) -> Token:
        while len(self._tokens) <= self.index + ahead:
            self._tokens.append(next(self._unread, Token("end", "<EOF>", len(self.text), len(self.text))))
        return self._tokens[self.index + ahead]

    def next(self) -> Token:
        token = self.peek()
        self.index += 1
        return token

    def sees(self, *phrases: str) -> str:
        """The first of these phrases that comes next, or an empty string."""
        for phrase in phrases:
            if all(self.peek(ahead).keyword == word for ahead, word in enumerate(phrase.split())):
                return phrase
        return ""

    def take(self, *phrases: str) -> str:
        phrase = self.sees(*phrases)
        self.index += len(phrase.split())
        return phrase

    def expect(self, *phrases: str) -> str:
        return self.take(*phrases) or self.fail(f"expected {' or '.join(phrases)}")

    def end(self, advice: str = "expected the end of the statement") -> None:
        if self.peek().kind != "end":
            self.fail(advice)

    def fail(self, advice: str) -> NoReturn:
        raise QueryError(f"{self.position()}cannot recognize input near {self.peek().text!r}: {advice}.")

    def position(self, token: Token | None = None) -> str:
        start = (token or self.peek()).start
        line, column = self.text.count("\n", 0, start) + 1, start - self.text.rfind("\n", 0, start) - 1
        return f"line {line}:{column} "

    def rest(self) -> str:
        """The unread text, after blanks that keep its lines and columns."""
        start = self.peek().start
        return blank(self.text[:start]) + self.text[start:]

    def identifier(self, what: str) -> str:
        token = self.peek()
        if token.kind == "quoted" and len(token.text) > 2:
            return self.next().text[1:-1].replace("``", "`").lower()
        if token.keyword in RESERVED:
            self.fail(f"it is a reserved word, so as {what} it needs backticks: `{token.text}`")
        if not re.fullmatch(r"(?!\d+(?:E\d+)?(?:L|S|Y|D|BD)?$)[A-Z0-9]\w*", token.keyword, re.ASCII):
            self.fail(f"expected {what}" + ("; a name like this needs backticks" if token.kind == "word" else ""))
        return self.next().text.lower()

    def database_name(self) -> str:
        position = self.position()
        name = self.identifier("a name")
        if "." in name:
            raise QueryError(f"{position}Table or database name may not contain dot(.) character '{name}'")
        if not re.fullmatch(r"[ -~]{1,256}", name):
            raise QueryError(f"{position}[{name}]: is not a valid table or database name")
        return name

    def table_name(self) -> Name:
        position, first = self.position(), self.database_name()
        return Name(first, self.database_name(), position) if self.take(".") else Name(self._database, first, position)

    def string(self) -> str:
        if self.peek().kind != "string":
            self.fail("expected text in quotes")
        return unescape(self.next().text)

    def integer(self) -> int:
        if not re.fullmatch("[0-9]{1,9}", self.peek().text):
            self.fail("expected a number")
        return int(self.next().text)

    def column_type(self) -> HiveType:
        position, start = self.position(), self.peek().start
        self.next()
        self.take("PRECISION", "WITH LOCAL TIME ZONE")
        if self.sees("(", "<"):
            self.skip_group("(<", ")>")
        spelling = self.since(start)
        for name in re.findall(r"(?<![`\w])(\w+)\s*:", spelling):
            if name.upper() in RESERVED:
                raise QueryError(f"{position}{name} is a reserved word, so as a field's name it needs backticks.")
        if _CLUSTER_ONLY_TYPE.search(spelling):
            raise unsupported(f"the type {spelling}")
        try:
            kind = HiveType.parse(spelling)
        except UsageError as error:
            raise QueryError(f"{position}{error}") from None
        if _NO_COLUMN_TYPE.search(str(kind)):
            raise QueryError(f"{position}{spelling} cannot be a column's type.")
        return kind

    def constant(self) -> str:
        """The text of an expression, up to a comma or closing parenthesis."""
        start = self.peek().start
        while not self.sees(",", ")", "COMMENT", "ENABLE", "DISABLE") and self.peek().kind != "end":
            self.skip_group()
        return self.since(start) or self.fail("expected a value")

    def skip_group(self, openers: str = "(", closers: str = ")") -> None:
        """Pass one token, or a bracket and everything to its partner."""
        depth = 0
        while (token := self.peek()).kind != "end":
            self.next()
            depth += token.kind == "symbol" and (token.text in openers) - (token.text in closers)
            if depth <= 0:
                return
        self.fail("a bracket is not closed")

    def since(self, start: int) -> str:
        return self.text[start : self._tokens[self.index - 1].end]

    def column_names(self) -> list[str]:
        return self.listed(lambda: self.identifier("a column name"))

    def properties(self) -> dict[str, str]:
        def pair() -> tuple[str, str]:
            name = self.string()
            self.expect("=")
            return name, self.string()

        return dict(self.listed(pair))


def blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)
