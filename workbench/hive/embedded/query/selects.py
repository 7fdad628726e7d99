"""One `SELECT`, as layers of subqueries in the order in which Hive applies its clauses."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.errors import QueryError
from workbench.hive.embedded.query.context import Transform
from workbench.hive.embedded.query.expressions import Translator
from workbench.hive.embedded.query.functions.catalog import calls
from workbench.hive.embedded.query.functions.logic import CASTS, condition
from workbench.hive.embedded.query.grouping import GroupBy
from workbench.hive.embedded.query.mistakes import check_distinct, taken_for_keys
from workbench.hive.embedded.query.ordering import Ordering
from workbench.hive.embedded.query.problems import located
from workbench.hive.embedded.query.pruning import enough_rows
from workbench.hive.embedded.query.scope import Field, Rows, Scope
from workbench.hive.embedded.query.sources import generate, source_rows
from workbench.hive.embedded.query.subqueries import check_places
from workbench.hive.embedded.query.syntax.nodes import (
    Call,
    Constant,
    Expression,
    Item,
    Name,
    NamedQuery,
    Over,
    Query,
    Script,
    Select,
    Star,
    Table,
    spelling,
    walk,
)
from workbench.hive.embedded.query.values import Value
from workbench.hive.embedded.query.window_clauses import as_planned
from workbench.hive.types import STRING, Column

if TYPE_CHECKING:
    from workbench.hive.embedded.query.statement import Statement


class Selection:
    """`query` holds the order and the limit that follow the `SELECT`."""

    def __init__(self, statement: Statement, node: Select, query: Query, outer: Translator | None) -> None:
        self._statement, self._node, self._query = statement, node, query
        self._source = source_rows(statement, node.source, node.where, enough_rows(node, query), outer)
        per_row = Translator(statement, self._source.scope)
        self._where = _condition(node.where, replace(per_row, outer=outer))
        if node.where and outer and outer.grouping:
            taken_for_keys(node.where, outer.grouping.spellings, lambda n: self._source.scope.find(n.table, n.name))
        items = [item for item in node.items if isinstance(item, Item)]
        selected = list(walk(node.shown))
        self._order = [order.key for order in dict(query.sorts).get("ORDER BY", ())]
        parts = [*selected, *walk(filter(None, [node.having, node.qualify, *self._order]))]
        check_places(node, parts)
        is_grouped = node.group or any(calls("aggregate", part) for part in parts)
        if node.having and not is_grouped:
            raise QueryError("HAVING specified without GROUP BY. To filter rows, use WHERE.")
        self._group_by = GroupBy(node.group, per_row, node.items) if is_grouped else None
        self._selected_windows = [part for part in selected if isinstance(part, Over)]
        check_distinct(node)
        if node.distinct and is_grouped and self._selected_windows:
            raise QueryError("SELECT DISTINCT takes no window beside an aggregate. Put it in an outer query.")
        self._windows: dict[str, str] = {}
        self._translator = replace(
            per_row,
            grouping=self._group_by.grouping if self._group_by else None,
            windows=self._windows,
            named_windows=node.windows,
        )
        self._aliases = {item.alias: item.expression for item in items if item.alias}
        for_having = replace(self._translator, outer=outer, windows=None, aliases=self._aliases_in_having())
        self._having = _condition(node.having, for_having)
        self._qualify = _condition(node.qualify, replace(self._translator, aliases=self._aliases))

    def _aliases_in_having(self) -> dict[str, Expression]:
        """Only those of a bare aggregate, or of a key as `GROUP BY` spells it: not that of `round(avg(x), 2)`."""
        if not (self._group_by and self._node.group and self._node.having):
            return {}
        aggregates = {name: node for name, node in self._aliases.items() if calls("aggregate", node)}
        in_order = walk(part for part in walk(self._order) if calls("aggregate", part))
        in_having = (part.name for part in walk([self._node.having]) if isinstance(part, Name) and not part.table)
        if clashes := {part.name for part in in_order if isinstance(part, Name)}.intersection(aggregates, in_having):
            raise QueryError(
                f"Not yet supported place for UDAF: after this HAVING, {min(clashes)} in ORDER BY means the alias. "
                "Sort by the alias, or choose one that no column has."
            )
        keys = self._group_by.grouping.spellings
        return aggregates | {name: node for name, node in self._aliases.items() if spelling(node) in keys}

    def rows(self) -> Rows:
        first, *others = self._node.items
        if self._node.script:
            rows = self._transformed(self._node.script)
        elif isinstance(first, Item) and calls("generator", first.expression) and not others:
            rows = self._generated(first)
        else:
            return self._projected()
        return Ordering(self._statement, self._query, rows.scope).apply(rows)

    def _select(self, columns: list[str], distinct: bool = False) -> str:
        """Call this last: translating an expression may add aggregates and windows to the layers below."""
        if self._group_by:
            below, where = replace(self._source, sql=self._group_by.rows(self._source, self._where)), self._having
        else:
            below, where = self._source, self._where
        windowed = below.with_columns([f"{sql} AS {name}" for sql, name in self._windows.items()], where)
        qualify = self._qualify and f" WHERE {self._qualify}"
        return f"(SELECT {'DISTINCT ' * distinct}{', '.join(columns)} FROM {windowed}{qualify})"

    def _items(self) -> list[Field]:
        """A column that is selected as it is keeps its table's name, for `ORDER BY t.a`."""
        fields: list[Field] = []
        window_names = self._window_names()
        for place, item in enumerate(self._node.items, self._node.has_hint):  # Hive counts a hint as an item
            with located(item.start):
                if isinstance(item, Star):
                    if not self._source.scope.fields:
                        raise QueryError("SELECT * needs a FROM clause.")
                    starred = self._source.scope.star(item.table)
                    fields += [Field(f.table, f.name, self._translator.visible(f.value, f.name)) for f in starred]
                elif item.aliases:
                    raise QueryError("AS (a, b) is only for a table-generating function that is selected alone.")
                else:
                    node, value = item.expression, self._translator.value(item.expression)
                    name = (
                        item.alias or _name(node) or window_names.get(id(node)) or self._cast_name(node, value, fields)
                    )
                    column = None if item.alias else self._source_column(node)
                    table = self._source.scope.table_of(column) if column else ""
                    number = len(fields) if self._statement.context.within_views else place  # a view spells out its *
                    fields.append(Field(table, name or f"_c{number}", value))
        return fields

    def _source_column(self, node: Expression) -> Value | None:
        return self._source.scope.find(node.table, node.name) if isinstance(node, Name) else None

    def _cast_name(self, node: Expression, value: Value, earlier: list[Field]) -> str:
        """In a plain select from one source, the `CAST` of a column keeps that column's name, if it is free."""
        if not (isinstance(node, Call) and node.name in ("cast", *CASTS) and node.arguments):
            return ""
        name = _name(node.arguments[0]) if self._source_column(node.arguments[0]) else ""
        is_plain = not (self._group_by or self._node.distinct or self._selected_windows)
        is_free = not value.is_column and all(field.name != name for field in earlier)
        return name if is_plain and is_free and isinstance(self._node.source, Table | NamedQuery) else ""

    def _window_names(self) -> dict[int, str]:
        """Hive names `rank_window_0` what it selects bare from the last of the query's different windows."""
        windows = self._selected_windows
        if not windows or self._node.distinct or not self._sorts_by_selected():
            return {}
        names, keys = zip(*(as_planned(window, self._translator) for window in windows), strict=True)
        last = list(dict.fromkeys(keys))[-1]
        return {id(window): f"{names[at]}_window_{at}" for at, window in enumerate(windows) if keys[at] == last}

    def _sorts_by_selected(self) -> bool:
        items = [item for item in self._node.items if isinstance(item, Item)]
        shown: set[Hashable] = {("", item.alias or _name(item.expression)) for item in items}
        shown |= {spelling(item.expression) for item in items if isinstance(item.expression, Name) and not item.alias}
        has_star = len(items) < len(self._node.items)
        keys = (key for key in self._order if not isinstance(key, Constant))
        return all(isinstance(key, Name) and (has_star or spelling(key) in shown) for key in keys)

    def _stored(self, fields: list[Field]) -> tuple[list[str], Scope]:
        """Select items for these fields, and the fields as the layer above sees them."""
        stored = [replace(field, value=Value(self._statement.new_name(), field.value.type)) for field in fields]
        return [f"{field.value} AS {column.value}" for field, column in zip(fields, stored, strict=True)], Scope(stored)

    def _projected(self) -> Rows:
        selected, distinct = self._items(), self._node.distinct
        is_plain = not (distinct or self._where or self._qualify or self._query.sorts)
        if is_plain and [field.value for field in selected] == [field.value for field in self._source.scope.fields]:
            rows = replace(self._source, scope=Scope(selected))
            return Ordering(self._statement, self._query, rows.scope).apply(rows)
        columns, scope = self._stored(selected)
        stored = {before.value.sql: after.value for before, after in zip(selected, scope.fields, strict=True)}

        def unselected(node: Expression) -> Value:
            value = replace(self._translator, allows_subqueries=False, aliases=self._aliases).value(node)
            if value.sql not in stored:
                if distinct:
                    raise QueryError("Invalid column reference: with DISTINCT, only selected columns can be sorted by.")
                stored[value.sql] = Value(self._statement.new_name(), value.type)
                columns.append(f"{value} AS {stored[value.sql]}")
            return stored[value.sql]

        ordering = Ordering(self._statement, self._query, scope, unselected)
        select = self._select(columns, distinct)
        return ordering.apply(Rows(select, scope, select[1:-1] if len(columns) == len(selected) else ""))

    def _generated(self, item: Item) -> Rows:
        if self._node.group or self._node.distinct:
            raise QueryError("GROUP BY and DISTINCT are not supported with a UDTF in the SELECT clause.")
        with located(item.start):
            columns, fields = generate(self._translator, item.expression, [item.alias] if item.alias else item.aliases)
        return Rows(self._select(columns), Scope(fields))

    def _transformed(self, script: Script) -> Rows:
        columns, scope = self._stored(self._items())
        transform = Transform(
            self._statement.finish(Rows(self._select(columns), scope)),
            script.command,
            script.columns or [Column("key", STRING), Column("value", STRING)],
            last_takes_rest=not script.columns,
            input_format=script.input_format,
            output_format=script.output_format,
        )
        return self._statement.adopt(self._statement.context.transform(transform))


def _condition(node: Expression | None, translator: Translator) -> str:
    if not node:
        return ""
    with located(node.start):
        return condition(translator.value(node))


def _name(node: Expression) -> str:
    match node:
        case Call(name=".", arguments=[_, Constant(value=field)]):
            return field.literal
    return node.name if isinstance(node, Name) else ""
