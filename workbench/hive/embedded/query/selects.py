"""One `SELECT`, as layers of subqueries in the order in which Hive applies its clauses."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from sqlglot import exp

from workbench.errors import QueryError
from workbench.hive.embedded.query.context import Transform
from workbench.hive.embedded.query.expressions import Translator, has_aggregate, is_aggregate, outside_subqueries
from workbench.hive.embedded.query.functions.catalog import FUNCTIONS
from workbench.hive.embedded.query.functions.logic import CASTS, condition
from workbench.hive.embedded.query.grouping import GroupBy
from workbench.hive.embedded.query.ordering import Ordering
from workbench.hive.embedded.query.problems import located
from workbench.hive.embedded.query.scope import Field, Rows, Scope
from workbench.hive.embedded.query.sources import generate, source_rows
from workbench.hive.embedded.query.syntax.nodes import Call, Script, start_of
from workbench.hive.embedded.query.values import Value
from workbench.hive.embedded.query.window_clauses import window_keys
from workbench.hive.types import STRING, Column

if TYPE_CHECKING:
    from workbench.hive.embedded.query.statement import Statement


_WINDOW_NAMES = {"std": "stddev_pop", "stddev": "stddev_pop", "variance": "var_pop"}


class Select:
    def __init__(self, statement: Statement, node: exp.Select, outer: Translator | None) -> None:
        self._statement, self._node = statement, node
        self._source = source_rows(statement, node.args.get("from_"))
        per_row = Translator(statement, self._source.scope)
        self._where = self._condition("where", replace(per_row, outer=outer))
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
        self._aliases = {item.alias: item.this for item in node.expressions if isinstance(item, exp.Alias)}
        for_having = replace(self._translator, outer=outer, windows=None, aliases=self._aliases_in_having())
        self._having = self._condition("having", for_having)
        self._qualify = self._condition("qualify", replace(self._translator, aliases=self._aliases))

    def _aliases_in_having(self) -> dict[str, exp.Expr]:
        """Only those of a bare aggregate or key: not that of `round(avg(x), 2)`."""
        if not (self._group_by and self._node.args.get("group") and self._node.args.get("having")):
            return {}
        keys, signature = self._group_by.grouping.keys, self._translator.signature
        return {name: node for name, node in self._aliases.items() if is_aggregate(node) or signature(node) in keys}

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
            return condition(translator.value(node.this))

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
        window_names = self._window_names()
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
                    value = self._translator.value(item.unalias())
                    name = _name(item) or window_names.get(id(item)) or self._cast_name(item, value, fields)
                    fields.append(Field(self._table_of(item), name or f"_c{len(fields)}", value))
        return fields

    def _source_column(self, node: exp.Expr) -> Value | None:
        return self._source.scope.find(node.args.get("table", ""), node.this) if isinstance(node, exp.Column) else None

    def _table_of(self, item: exp.Expr) -> str:
        return self._source.scope.table_of(column) if (column := self._source_column(item)) else ""

    def _cast_name(self, item: exp.Expr, value: Value, earlier: list[Field]) -> str:
        """In a plain select from one source, the `CAST` of a column keeps that column's name, if it is free."""
        if not (isinstance(item, Call) and item.this in ("cast", *CASTS) and self._source_column(item.expressions[0])):
            return ""
        name, source = item.expressions[0].this, self._node.args.get("from_")
        is_plain = not (self._group_by or self._node.args.get("distinct") or self._selected_windows)
        is_free = not value.is_column and all(field.name != name for field in earlier)
        return name if is_plain and is_free and isinstance(source, exp.Table | exp.Subquery) else ""

    @cached_property
    def _selected_windows(self) -> list[exp.Expr]:
        nodes = (node for item in self._node.expressions for node in outside_subqueries(item))
        return [node for node in nodes if isinstance(node, exp.Window)]

    def _window_names(self) -> dict[int, str]:
        """Hive names `rank_window_0` what it selects bare from the last of the query's different windows."""
        windows = self._selected_windows
        if not windows or self._node.args.get("distinct"):
            return {}
        keys = [window_keys(window, self._translator) for window in windows]
        last = list(dict.fromkeys(keys))[-1]
        return {
            id(window): f"{_WINDOW_NAMES.get(window.this.this, window.this.this)}_window_{index}"
            for index, window in enumerate(windows)
            if keys[index] == last
        }

    def _stored(self, fields: list[Field]) -> tuple[list[str], Scope]:
        """Select items for these fields, and the fields as the layer above sees them."""
        stored = [replace(field, value=Value(self._statement.new_name(), field.value.type)) for field in fields]
        return [f"{field.value} AS {column.value}" for field, column in zip(fields, stored, strict=True)], Scope(stored)

    def _projected(self) -> Rows:
        selected, distinct = self._items(self._node.expressions), bool(self._node.args.get("distinct"))
        columns, scope = self._stored(selected)
        stored = {before.value.sql: after.value for before, after in zip(selected, scope.fields, strict=True)}

        def unselected(node: exp.Expr) -> Value:
            value = replace(self._translator, allows_subqueries=False, aliases=self._aliases).value(node)
            if value.sql not in stored:
                if distinct:
                    raise QueryError("Invalid column reference: with DISTINCT, only selected columns can be sorted by.")
                stored[value.sql] = Value(self._statement.new_name(), value.type)
                columns.append(f"{value} AS {stored[value.sql]}")
            return stored[value.sql]

        ordering = Ordering(self._statement, self._node, scope, unselected)
        return ordering.apply(Rows(self._select(columns, distinct), scope))

    def _generated(self, item: exp.Expr, call: exp.Expr) -> Rows:
        if self._node.args.get("group") or self._node.args.get("distinct"):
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
    return item.this if isinstance(item, exp.Column) else item.alias if isinstance(item, exp.Alias) else ""
