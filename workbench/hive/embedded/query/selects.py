"""One `SELECT`, as layers of subqueries in the order in which Hive applies its clauses."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from sqlglot import exp

from workbench.errors import QueryError
from workbench.hive.embedded.query.context import Transform
from workbench.hive.embedded.query.expressions import Translator, has_aggregate
from workbench.hive.embedded.query.functions.catalog import FUNCTIONS
from workbench.hive.embedded.query.functions.logic import condition
from workbench.hive.embedded.query.grouping import GroupBy
from workbench.hive.embedded.query.ordering import Ordering
from workbench.hive.embedded.query.problems import located
from workbench.hive.embedded.query.scope import Field, Rows, Scope
from workbench.hive.embedded.query.sources import generate, source_rows
from workbench.hive.embedded.query.syntax.nodes import Call, Script, start_of
from workbench.hive.embedded.query.values import Value
from workbench.hive.types import STRING, Column

if TYPE_CHECKING:
    from workbench.hive.embedded.query.statement import Statement


class Select:
    def __init__(self, statement: Statement, node: exp.Select, outer: Translator | None) -> None:
        self._statement, self._node = statement, node
        self._source = source_rows(statement, node.args.get("from_"))
        per_row = Translator(statement, self._source.scope, outer)
        self._where = self._condition("where", per_row)
        self._group_by = None
        later_clauses = [node.args[clause] for clause in ("qualify", "order") if node.args.get(clause)]
        if node.args.get("group") or node.args.get("having") or has_aggregate([*node.expressions, *later_clauses]):
            self._group_by = GroupBy(node.args.get("group"), per_row, [item.unalias() for item in node.expressions])
        self._windows: dict[str, str] = {}
        self._translator = replace(
            per_row,
            grouping=self._group_by.grouping if self._group_by else None,
            windows=self._windows,
            named_windows=node.args.get("windows") or (),
        )
        aliases = {item.alias: item.this for item in node.expressions if isinstance(item, exp.Alias)}
        self._having = self._condition("having", replace(self._translator, windows=None, aliases=aliases))
        self._qualify = self._condition("qualify", replace(self._translator, aliases=aliases))
        if self._qualify and not self._windows and not any(item.find(exp.Window) for item in node.expressions):
            raise QueryError("QUALIFY needs a window function.")

    def rows(self) -> Rows:
        items = self._node.expressions
        first = items[0].this if isinstance(items[0], exp.Alias | exp.Aliases) else items[0]
        function = FUNCTIONS.get(first.this) if isinstance(first, Call) and len(items) == 1 else None
        if isinstance(first, Script):
            rows = self._transformed(first)
        elif function and function.kind == "generator":
            rows = self._generated(items[0], first)
        else:
            return self._projected()
        return Ordering(self._statement, self._node, rows.scope).apply(rows)

    def _condition(self, clause: str, translator: Translator) -> str:
        if not (node := self._node.args.get(clause)):
            return ""
        with located(start_of(node.this)):
            return condition(translator.value(node.this), clause.upper())

    def _select(self, columns: list[str], distinct: bool = False) -> str:
        """Call this last: translating an expression may add aggregates and windows to the layers below."""
        if self._group_by:
            below, where = replace(self._source, sql=self._group_by.rows(self._source, self._where)), self._having
        else:
            below, where = self._source, self._where
        windowed = below.with_columns([f"{sql} AS {name}" for sql, name in self._windows.items()], where)
        qualify = self._qualify and f" WHERE {self._qualify}"
        return f"(SELECT {'DISTINCT ' * distinct}{', '.join(columns)} FROM {windowed}{qualify})"

    def _items(self, items: list[exp.Expr]) -> list[Field]:
        """A column that is selected as it is keeps its table's name, for `ORDER BY t.a`."""
        fields: list[Field] = []
        for item in items:
            with located(start_of(item)):
                if isinstance(item, exp.Star):
                    if not self._source.scope.fields:
                        raise QueryError("SELECT * needs a FROM clause.")
                    starred = self._source.scope.star(item.args.get("table", ""))
                    fields += [Field(f.table, f.name, self._translator.visible(f.value, f.name)) for f in starred]
                elif isinstance(item, exp.Aliases):
                    raise QueryError("AS (a, b) is only for a table-generating function that is selected alone.")
                else:
                    fields.append(Field("", _name(item) or f"_c{len(fields)}", self._translator.value(item.unalias())))
        return fields

    def _stored(self, fields: list[Field]) -> tuple[list[str], Scope]:
        """Select items for these fields, and the fields as the layer above sees them."""
        names: dict[str, str] = {}
        stored = []
        for index, field in enumerate(fields):
            sql = field.value.sql + " " * index * ("random()" in field.value.sql)  # each rand() is its own number
            name = names.get(sql) or names.setdefault(sql, self._statement.new_name())
            stored.append(replace(field, value=Value(name, field.value.type)))
        return [f"{sql} AS {name}" for sql, name in names.items()], Scope(stored)

    def _projected(self) -> Rows:
        selected, distinct = self._items(self._node.expressions), bool(self._node.args.get("distinct"))
        columns, scope = self._stored(selected)
        stored = {before.value.sql: after.value for before, after in zip(selected, scope.fields, strict=True)}

        def unselected(node: exp.Expr) -> Value:
            value = replace(self._translator, allows_subqueries=False).value(node)
            if value.sql not in stored:
                if distinct:
                    raise QueryError("Invalid column reference: with DISTINCT, only selected columns can be sorted by.")
                stored[value.sql] = Value(self._statement.new_name(), value.type)
                columns.append(f"{value} AS {stored[value.sql]}")
            return stored[value.sql]

        ordering = Ordering(self._statement, self._node, scope, unselected)
        return ordering.apply(Rows(self._select(columns, distinct), scope))

    def _generated(self, item: exp.Expr, call: exp.Expr) -> Rows:
        if self._group_by or self._node.args.get("distinct"):
            raise QueryError("GROUP BY and DISTINCT are not supported with a UDTF in the SELECT clause.")
        names = item.expressions if isinstance(item, exp.Aliases) else [item.alias] if item.alias else []
        with located(start_of(call)):
            columns, fields = generate(self._translator, call, names)
        return Rows(self._select(columns), Scope(fields))

    def _transformed(self, script: Script) -> Rows:
        columns, scope = self._stored(self._items(script.expressions))
        rows, declared = self._statement.finish(Rows(self._select(columns), scope)), script.args["columns"]
        transform = Transform(
            rows,
            script.this,
            declared or [Column("key", STRING), Column("value", STRING)],
            last_takes_rest=not declared,
            input_format=script.args["input_format"],
            output_format=script.args["output_format"],
        )
        return self._statement.adopt(self._statement.context.transform(transform))


def _name(item: exp.Expr) -> str:
    if isinstance(item, Call) and item.this == ".":
        return item.expressions[1].this.literal
    return item.this if isinstance(item, exp.Column) else item.alias
