"""Splits a script into statements that remember where they stand in the user's text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from workbench.errors import QueryError
from workbench.hive.lexer import COMMENT, HINT, QUOTED_NAME, STRING

_GAP = re.compile(rf"(?:[\s;\ufeff]++|{COMMENT})*+", re.DOTALL)
_COMMAND = re.compile(r"(?:set|reset|add|list|dfs|delete\s+(?:file|jar|archive)s?)\b", re.IGNORECASE)
# Text pasted from a web page has no-break spaces, which Hive rejects.
_ODD_SPACE = r"[^\S \t\n]"
_SQL_PART = re.compile(
    rf"(?P<keep>{STRING}|{QUOTED_NAME}|{HINT})|(?P<blank>{COMMENT}|{_ODD_SPACE})|(?P<end>;)|(?P<open>['\"`]|/\*)"
    r"|(?P<curly>[‘’“”–—])",
    re.DOTALL,
)
# A command's arguments are not SQL: `/logs/*` and `a--b` start no comment, and `it's` opens no string.
_COMMAND_PART = re.compile(
    r"""(?P<keep>(?<!\w)(?:'[^'\n]*'|"[^"\n]*"))"""
    rf"|(?P<blank>(?<!\S)(?:--[^\n]*|/\*\s.*?\*/)|{_ODD_SPACE})|(?P<end>;)",
    re.DOTALL,
)
_POSITION = re.compile(r"\b[Ll]ine (\d+):(\d+)")
_EXCERPT_WIDTH = 100


class Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Statement:
    text: str
    script: str
    start: int
    """Where it begins in `script`."""
    history: tuple[tuple[Edit, ...], ...] = ()

    def edited(self, edits: Iterable[Edit]) -> Statement:
        """Apply edits, which are in order and do not overlap."""
        edits = tuple(edits)
        return replace(self, text=apply(self.text, edits), history=(*self.history, edits)) if edits else self

    def pointer(self, offset: int) -> str:
        """The user's line, with a caret under what became `text[offset]`."""
        for edits in reversed(self.history):
            offset = _offset_before(edits, offset)
        return _pointer(self.script, self.start + offset)

    def explain(self, message: str) -> str:
        """Turn an engine's `line L:C` into a place in the user's text, or else say which statement failed."""
        lines = self.text.split("\n")
        found = _POSITION.search(message)
        if found and 1 <= int(found[1]) <= len(lines):
            offset = sum(len(line) + 1 for line in lines[: int(found[1]) - 1]) + int(found[2])
            sentence = message[: found.start()] + message[found.end() :].lstrip(": ")
            return f"{sentence.strip()}\n{self.pointer(min(offset, len(self.text)))}"
        return f"{message}\n{self.pointer(0)}"


def split(script: str) -> list[Statement]:
    """The statements of a script, with comments turned to spaces and no semicolons."""
    statements = []
    start = _skip_gap(script, 0)
    while start < len(script):
        blanks, end = _scan(script, start)
        statements.append(Statement(apply(script[start:end], blanks).rstrip(), script, start))
        start = _skip_gap(script, end)
    return statements


def is_complete(script: str) -> bool:
    """Whether every statement has its closing semicolon, so that a prompt can stop reading."""
    try:
        statements = split(script)
    except QueryError:
        return False
    return not statements or _scan(script, statements[-1].start)[1] < len(script)


def apply(text: str, edits: Iterable[Edit]) -> str:
    pieces, position = [], 0
    for edit in edits:
        pieces += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*pieces, text[position:]])


def _skip_gap(script: str, position: int) -> int:
    gap = _GAP.match(script, position)
    return gap.end() if gap else position


def _scan(script: str, start: int) -> tuple[list[Edit], int]:
    """What to blank in the statement at `start`, and where it ends."""
    blanks: list[Edit] = []
    parts = _COMMAND_PART if _COMMAND.match(script, start) else _SQL_PART
    for part in parts.finditer(script, start):
        if part.lastgroup == "end":
            return blanks, part.start()
        if part.lastgroup == "open":
            raise QueryError(f"This {part[0]} is never closed.\n{_pointer(script, part.start())}")
        if part.lastgroup == "curly":
            advice = "a word processor's quote or dash. HiveQL takes only the plain ones: ' \" -"
            raise QueryError(f"This {part[0]} is {advice}\n{_pointer(script, part.start())}")
        if part.lastgroup == "blank":
            blanks.append(Edit(part.start() - start, part.end() - start, re.sub(r"[^\n]", " ", part[0])))
    return blanks, len(script)


def _offset_before(edits: Iterable[Edit], offset: int) -> int:
    growth = 0
    for edit in edits:
        if offset < edit.start + growth:
            break
        if offset < edit.start + growth + len(edit.text):
            return edit.start
        growth += len(edit.text) - (edit.end - edit.start)
    return offset - growth


def _pointer(script: str, offset: int) -> str:
    line_start = script.rfind("\n", 0, offset) + 1
    shown_from = max(line_start, offset - _EXCERPT_WIDTH // 2) if offset - line_start > _EXCERPT_WIDTH else line_start
    line = script[shown_from : offset + _EXCERPT_WIDTH].partition("\n")[0]
    number = script.count("\n", 0, offset) + 1
    label = f"  line {number}: " + ("..." if shown_from > line_start else "")
    return label + re.sub(r"\s", " ", line).rstrip() + "\n" + " " * (len(label) + offset - shown_from) + "^"
