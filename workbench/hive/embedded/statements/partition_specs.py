"""`PARTITION (year = 2001, month)`, and the partitions that it means."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from workbench.errors import QueryError
from workbench.hive.embedded.compiling import Scope, project
from workbench.hive.embedded.model import DEFAULT_PARTITION, Field, Partition, Table
from workbench.hive.embedded.query.casts import convert
from workbench.hive.embedded.state import State
from workbench.hive.embedded.statements.cursor import Cursor
from workbench.hive.embedded.writing import partition_text
from workbench.hive.lexer import STRING, quote_name, unescape
from workbench.hive.types import HiveType

_CONSTANT = re.compile(
    rf"(?:(?:DATE|TIMESTAMP)\s*)?(?:{STRING})|[\d.]+\w*|TRUE|FALSE|CURRENT_DATE", re.IGNORECASE | re.DOTALL
)


class Term(NamedTuple):
    column: str
    operator: str
    """Empty for a dynamic partition column, which has no value."""
    value: str
    """In HiveQL."""


Spec = Sequence[Term]


def read_spec(cursor: Cursor, *, comparisons: bool = False) -> Spec:
    """Empty if no `PARTITION` comes next."""

    def term() -> Term:
        column = cursor.identifier("a partition column")
        operator = cursor.take("= =", "=", *(("< >", "! =", "< =", "> =", "<", ">") if comparisons else ()))
        if not operator:
            return Term(column, "", "")
        first, value = cursor.peek(), cursor.constant()
        if not _CONSTANT.fullmatch(value):
            raise QueryError(
                f"{cursor.position(first)}A partition's value is text in quotes or a number with no sign, "
                f"and {value} is neither."
            )
        return Term(column, operator.replace(" ", ""), value)

    return cursor.listed(term) if cursor.take("PARTITION") else []


def static_values(state: State, table: Table, spec: Spec) -> dict[str, str]:
    """The value that each `column = value` gives, spelled as in the partition's name."""
    keys = _keys(table, spec)
    return {term.column: _spelled(state, term, keys[term.column].type) for term in spec if term.operator}


def full_values(state: State, table: Table, spec: Spec) -> tuple[str, ...]:
    values = static_values(state, table, spec)
    if missing := [key.name for key in table.partition_keys if key.name not in values]:
        raise QueryError(
            f"The partition spec doesn't contain all partition columns of {table}: {missing[0]} is missing."
        )
    return tuple(values[key.name] for key in table.partition_keys)


def require_partition(state: State, table: Table, spec: Spec) -> Partition:
    values = full_values(state, table, spec)
    for partition in state.catalog.partitions(table):
        if partition.values == values:
            return partition
    raise QueryError(f"Partition not found: {table} has no {table.partition_name(values)}.")


def matching(state: State, table: Table, spec: Spec) -> list[Partition]:
    """The partitions that fit every term. Call it while the catalog is held."""
    partitions = state.catalog.partitions(table)
    places = {key.name: at for at, key in enumerate(table.partition_keys)}
    equal = [term for term in spec if term.operator in ("=", "==", "")]
    for column, value in static_values(state, table, equal).items():
        partitions = [partition for partition in partitions if partition.values[places[column]] == value]
    _keys(table, spec)
    if others := [f"{quote_name(term.column)} {term.operator} {term.value}" for term in spec if term not in equal]:
        return selected(state, table, partitions, "WHERE " + " AND ".join(others))
    return partitions


def selected(state: State, table: Table, partitions: Sequence[Partition], clauses: str) -> list[Partition]:
    """The partitions that `WHERE`, `ORDER BY` and `LIMIT` clauses over their columns leave."""
    from workbench.hive.embedded.snapshot import partition_rows

    if not partitions:
        return []
    scope = Scope(state, table.database, types_only=True, known={str(table): partition_rows(table, partitions)})
    query = scope.compile(f"SELECT `#` FROM {quote_name(table.name)} {clauses}")
    return [partitions[at] for (at,) in state.duck.run(query.sql)]


def _keys(table: Table, spec: Spec) -> dict[str, Field]:
    keys = {key.name: key for key in table.partition_keys}
    for term in spec:
        if not keys:
            raise QueryError(f"{table} is not partitioned, but the statement has a partition spec.")
        if term.column not in keys:
            raise QueryError(f"{term.column} is not a partition column of {table}, which has {', '.join(keys)}.")
    return keys


def _spelled(state: State, term: Term, kind: HiveType) -> str:
    if kind.kind == "INT" and re.fullmatch("[1-9][0-9]{0,8}", term.value):
        return term.value
    if re.fullmatch(STRING, term.value, re.DOTALL):
        text = unescape(term.value)
        if not text:
            raise QueryError(f"The value of the partition column {term.column} cannot be empty.")
        if kind.kind == "STRING" or text == DEFAULT_PARTITION:
            return text
    constant = Scope(state, state.database, types_only=True).compile(f"SELECT {term.value}")
    source = constant.columns[0].type
    # Hive's converter drops a decimal's trailing zeros on its way to text.
    spelled = (
        partition_text("c0", source) if kind.kind == "STRING" else partition_text(convert("c0", source, kind), kind)
    )
    [(text,)] = state.duck.run(project(constant, [spelled], []).sql)
    if text == DEFAULT_PARTITION:
        raise QueryError(f"Cannot use {term.value} for the partition column {term.column}: it is no {kind}.")
    return str(text)
