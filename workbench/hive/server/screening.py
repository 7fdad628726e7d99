"""Finds the queries that Hive 4.0.1 gets wrong under any settings, and rewords or refuses them.

The rules and the parser are the embedded engine's, so that the two back ends agree. This module only finds the places
to which the rules apply, and asks the server for the columns of a table where a rule depends on them.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise

from workbench.errors import LimitError, QueryError, UnsupportedError
from workbench.hive.embedded.query import mistakes
from workbench.hive.embedded.query.problems import located, positions_in
from workbench.hive.embedded.query.syntax.nodes import (
    Constant,
    Join,
    LateralView,
    Name,
    NamedQuery,
    Over,
    Query,
    Select,
    SetOperation,
    Source,
    Star,
    Subquery,
    Values,
    Window,
    spelling,
    walk,
)
from workbench.hive.embedded.query.syntax.queries import parse
from workbench.hive.lexer import quote_name, tokens
from workbench.hive.server.views import Listed
from workbench.hive.statements import Edit, apply

_QUERY = re.compile(r"\s*(\(|(select|with|from)\b)", re.IGNORECASE)


def screened(statement: str, listed: Listed) -> str:
    """What our parser cannot read stays as it is."""
    edits: set[Edit] = set()
    with positions_in(statement), suppress(RecursionError):
        for text in _queries(statement):
            try:
                query = parse(text)
            except (QueryError, UnsupportedError, LimitError):
                continue
            edits.update(_Screen(text, query, listed).edits())
    return apply(statement, sorted(edits))


def _queries(statement: str) -> Iterator[str]:
    """The query of each `INSERT`, or of a `CREATE ... AS`, with spaces for the rest so that it keeps its offsets."""
    words, depth = [], 0
    for word in tokens(statement):
        words += [] if depth else [word]
        depth += {"(": 1, ")": -1}.get(word.text, 0)
    if words[0].keyword in ("CREATE", "ALTER"):
        start = next((word.end for word in words if word.keyword == "AS" and _QUERY.match(statement, word.end)), 0)
        yield " " * start + statement[start:]
    elif inserts := [word.start for word in words if word.keyword == "INSERT"]:
        for start, end in pairwise([*inserts, len(statement)]):
            select = next((word.start for word in words if word.start > start and word.keyword == "SELECT"), end)
            yield statement[: inserts[0]].ljust(select) + statement[select:end]
    else:
        yield statement


def _nodes(tree: object) -> Iterator[object]:
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        waiting += node.values() if isinstance(node, dict) else node if isinstance(node, tuple | list) else ()


class _Screen:
    def __init__(self, text: str, query: Query, listed: Listed) -> None:
        self._text, self._listed, self._nodes = text, listed, list(_nodes(query))
        queries = (node for node in self._nodes if isinstance(node, Query))
        self._common_tables = {table.alias: table for query in queries for table in query.common_tables}

    def edits(self) -> Iterator[Edit]:
        for node in self._nodes:
            if isinstance(node, Select):
                with located(node.start):
                    mistakes.check_distinct(node)
                yield from self._qualified_keys(node)
            elif isinstance(node, Window) and node.frame:
                mistakes.check_frame(node.frame)
            elif isinstance(node, Over) and mistakes.with_nulls_last(node.window) is not node.window:
                yield self._nulls_last(node)
            elif isinstance(node, Subquery) and (error := mistakes.if_correlated(node)) and self._is_correlated(node):
                with located(node.start):
                    raise error

    def _nulls_last(self, over: Over) -> Edit:
        last = next(word for word, after in pairwise(tokens(self._text[over.start :])) if after.keyword == "RANGE")
        text = "LAST" if last.keyword == "FIRST" else f"{last.text} NULLS LAST"
        return Edit(over.start + last.start, over.start + last.end, text)

    def _qualified_keys(self, select: Select) -> Iterator[Edit]:
        if not select.group:
            return
        by_position = any(isinstance(key, Constant) for key in select.group.keys)
        keys = set(map(spelling, [*select.group.keys, *(select.shown if by_position else ())]))
        for part in walk(filter(None, [*select.shown, select.having, select.qualify])):
            if isinstance(part, Subquery) and isinstance(inner := part.query.body, Select) and inner.where:
                owner = partial(self._owner, inner.source)
                for name in mistakes.taken_for_keys(inner.where, keys, owner):
                    yield Edit(name.start, name.start, f"{quote_name(owner(name))}.")

    def _is_correlated(self, subquery: Subquery) -> bool:
        select = subquery.query.body
        if not isinstance(select, Select):
            return False
        tests = [select.where, *(node.on for node in _joins(select.source))]
        names = (part for part in walk(filter(None, tests)) if isinstance(part, Name))
        return any(not self._owner(select.source, name) for name in names) and bool(self._columns(select.source))

    def _owner(self, source: Source | None, name: Name) -> str:
        """The alias of the table that has this column, or the struct of which it is a field."""
        for table, column in self._columns(source):
            if name.table in (table, column) if name.table else name.name == column:
                return table
        return ""

    def _columns(self, source: Source | None) -> list[tuple[str, str]]:
        if source is None:
            return []
        if isinstance(source, Join):
            return self._columns(source.left) + self._columns(source.right)
        if isinstance(source, LateralView):
            return self._columns(source.base) + [(source.alias, name) for name in source.names]
        if isinstance(source, NamedQuery):
            names = [*source.names, *self._shown(source.query)[len(source.names) :]]
        elif not source.database and source.name in self._common_tables:
            names = [name for _, name in self._columns(self._common_tables[source.name])]
        else:
            table = ".".join(map(quote_name, filter(None, [source.database, source.name])))
            names = self._listed(f"SHOW COLUMNS IN {table}")
        return [(source.alias, name) for name in names]

    def _shown(self, query: Query) -> list[str]:
        body = query.body
        if isinstance(body, Query | SetOperation):
            return self._shown(body if isinstance(body, Query) else body.sides[0])
        if isinstance(body, Values):
            return [item.alias or f"col{place}" for place, item in enumerate(body.rows[0], 1)]
        if body.script:
            return [column.name for column in body.script.columns]
        names: list[str] = []
        for item in body.items:
            if isinstance(item, Star):
                names += [name for table, name in self._columns(body.source) if item.table in ("", table)]
            else:
                names += item.aliases or [item.alias or getattr(item.expression, "name", "")]
        return names


def _joins(source: Source | None) -> Iterator[Join]:
    while isinstance(source, Join):
        yield source
        source = source.left
