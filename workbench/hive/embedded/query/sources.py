"""The `FROM` clause: tables, subqueries, joins and lateral views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.errors import QueryError
from workbench.hive.embedded.query.expressions import Translator
from workbench.hive.embedded.query.functions.catalog import look_up
from workbench.hive.embedded.query.functions.encodings import bucket_hash
from workbench.hive.embedded.query.functions.logic import compare
from workbench.hive.embedded.query.problems import located, unsupported
from workbench.hive.embedded.query.pruning import need_of
from workbench.hive.embedded.query.scope import Field, Rows, Scope
from workbench.hive.embedded.query.syntax.nodes import Call, Expression, Join, LateralView, NamedQuery, Sample, Source
from workbench.hive.embedded.query.values import Value, fill
from workbench.hive.types import BOOLEAN

if TYPE_CHECKING:
    from workbench.hive.embedded.query.statement import Statement


def source_rows(
    statement: Statement,
    node: Source | None,
    where: Expression | None,
    enough: int | None = None,
    outer: Translator | None = None,
) -> Rows:
    """`where` and `enough` only tell what tables may leave unread."""
    if node is None:
        return Rows("(SELECT 1)", Scope([]))
    with located(node.start):
        if isinstance(node, Join):
            return _join(statement, node, where, outer)
        if isinstance(node, LateralView):
            return _lateral_view(statement, node, where)
        if isinstance(node, NamedQuery):
            return renamed(statement.query(node.query), node.alias, node.names)
        rows = renamed(statement.table(node.database, node.name, need_of(statement, node, where, enough)), node.alias)
        return _sampled(statement, rows, node.sample) if node.sample else rows


def _sampled(statement: Statement, rows: Rows, sample: Sample) -> Rows:
    if not sample.keys:
        return Rows(f"(SELECT * FROM {rows.sql} LIMIT {sample.size})", rows.scope)
    bucket, buckets = sample.bucket, sample.size
    if not 1 <= bucket <= buckets:
        raise QueryError(f"TABLESAMPLE: there is no bucket {bucket} out of {buckets}.")
    keys = list(map(Translator(statement, rows.scope, allows_subqueries=False).value, sample.keys))
    code = "CAST(random() * 2147483647 AS INT)" if keys[0].sql == "random()" else bucket_hash(keys)
    return Rows(rows.with_columns([], where=f"({code} & 2147483647) % {buckets} = {bucket - 1}"), rows.scope)


def renamed(rows: Rows, table: str, names: Sequence[str] = ()) -> Rows:
    fields = rows.scope.fields
    if len(names) > len(fields):
        raise QueryError(f"{table} is given {len(names)} column names, but has {len(fields)} columns.")
    names = [*names, *(field.name for field in fields[len(names) :])]
    return replace(rows, scope=Scope(Field(table, name, f.value) for name, f in zip(names, fields, strict=True)))


def _side_by_side(left: Scope, right: Scope) -> Scope:
    if shared := left.tables & right.tables:
        raise QueryError(f"Ambiguous table alias '{min(shared)}': give each table its own name.")
    return Scope([*left.fields, *right.fields])


def _join(statement: Statement, join: Join, where: Expression | None, outer: Translator | None) -> Rows:
    if isinstance(join.left, LateralView) or isinstance(join.right, LateralView):
        raise QueryError("JOIN with a LATERAL VIEW is not supported. Put the LATERAL VIEW in a subquery.")
    # Where a join makes up NULLs for missing rows, leaving a row out could add one that passes the test.
    left = source_rows(statement, join.left, None if join.kind in ("RIGHT", "FULL") else where, outer=outer)
    right = source_rows(statement, join.right, where if join.kind in ("INNER", "RIGHT") else None)
    kind, scope, on = join.kind, _side_by_side(left.scope, right.scope), "TRUE"
    if join.using:
        on, scope = _using(join.using, left.scope, right.scope, kind)
    elif join.on:
        value = Translator(statement, scope, outer, allows_subqueries=False, is_join=True).value(join.on)
        if value.type != BOOLEAN:
            raise unsupported(f"a join condition of type {value.type}")
        on = value.sql
    return Rows(f"({left.sql} {kind} JOIN {right.sql} ON {on})", left.scope if kind == "SEMI" else scope)


def _using(names: Sequence[str], left: Scope, right: Scope, kind: str) -> tuple[str, Scope]:
    """Hive merges no columns: `*` shows one side's, first, and the bare name stays ambiguous."""
    tests, first, shown = [], [], Scope(left.star(""))
    for name in names:
        ours, theirs = shown.find("", name), right.find("", name)
        if not ours or not theirs:
            raise QueryError(f"Invalid column reference '{name}': USING needs it on both sides.")
        tests.append(compare("=", ours, theirs).sql)
        first.append(theirs if kind == "RIGHT" else ours)
    fields = [replace(f, is_hidden=f.name in names and f.value not in first) for f in left.fields + right.fields]
    fields.sort(key=lambda field: first.index(field.value) if field.value in first else len(first))
    return " AND ".join(tests), Scope(fields)


def _lateral_view(statement: Statement, view: LateralView, where: Expression | None) -> Rows:
    base = source_rows(statement, view.base, where)
    translator = Translator(statement, base.scope, allows_subqueries=False)
    columns, fields = generate(translator, view.call, view.names, keeps_empty=view.is_outer)
    added = Scope(replace(field, table=view.alias) for field in fields)
    return Rows(base.with_columns(columns), _side_by_side(base.scope, added))


def generate(
    translator: Translator, call: Expression, names: Sequence[str], keeps_empty: bool = False
) -> tuple[list[str], list[Field]]:
    """The select items that turn each row into the rows of a table-generating function, and their fields."""
    if not isinstance(call, Call) or (function := look_up(call.name)).kind != "generator":
        raise QueryError("LATERAL VIEW needs a table-generating function, such as explode.")
    arrays: dict[str, Value] = function.build(*translator.arguments(function, call))
    if names and len(names) != len(arrays):
        raise QueryError(f"The number of aliases does not match: {call.name} gives {len(arrays)} columns here.")
    if len(set(names)) < len(names):
        raise QueryError(f"Column alias already exists in {', '.join(names)}.")
    columns, fields = [], []
    for name, array in zip(names or arrays, arrays.values(), strict=True):
        column = Value(translator.statement.new_name(), array.type.children[0])
        items = fill("CASE WHEN len($0) > 0 THEN $0 ELSE [NULL] END", array) if keeps_empty else array.sql
        columns.append(f"unnest({items}) AS {column}")
        fields.append(Field("", name, column))
    return columns, fields
