"""`ORDER BY`, `SORT BY`, `CLUSTER BY`, `DISTRIBUTE BY` and `LIMIT`, as they come out with one reducer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from workbench.errors import QueryError
from workbench.hive.embedded.query.expressions import Translator
from workbench.hive.embedded.query.grouping import position
from workbench.hive.embedded.query.problems import located
from workbench.hive.embedded.query.scope import Rows, Scope
from workbench.hive.embedded.query.syntax.nodes import Call, Expression, Query, walk
from workbench.hive.embedded.query.values import Value
from workbench.hive.embedded.query.window_clauses import sorted_by

if TYPE_CHECKING:
    from workbench.hive.embedded.query.statement import Statement

_DIRECTED = ("ORDER BY", "SORT BY")


class Ordering:
    """A key is read among the selected columns; failing that, `unselected` reads an `ORDER BY` key."""

    def __init__(
        self,
        statement: Statement,
        query: Query,
        selected: Scope,
        unselected: Callable[[Expression], Value] | None = None,
    ) -> None:
        self._translator = Translator(statement, selected, allows_subqueries=False)
        self._unselected = unselected
        self._limit = "" if query.limit is None else f" LIMIT {query.limit} OFFSET {query.offset}"
        clauses = dict(query.sorts)
        if len(clauses) > 1 and clauses.keys() != {"DISTRIBUTE BY", "SORT BY"}:
            raise QueryError(f"Cannot have both {' and '.join(clauses)} clauses.")
        self._keys: list[str] = []
        for clause, orders in query.sorts:
            if clause not in _DIRECTED and any(order.descending for order in orders):
                raise QueryError(f"{clause} takes no direction. Use DISTRIBUTE BY with SORT BY.")
            keys = [sorted_by(order, self._value(order.key, clause)) for order in orders]
            self._keys += keys if clause != "DISTRIBUTE BY" else []

    def _value(self, node: Expression, clause: str) -> Value:
        fields, statement = self._translator.scope.fields, self._translator.statement
        with located(node.start):
            by_position = clause in _DIRECTED and statement.flag("hive.orderby.position.alias", default=True)
            if by_position and (index := position(node, len(fields), "ORDER BY")) is not None:
                return fields[index].value
            if any(isinstance(part, Call) and part.name == "grouping" for part in walk([node])):
                raise QueryError(f"grouping() cannot stand in {clause}. Select it with an alias, and sort by that.")
            try:
                return self._translator.value(node)
            except QueryError:
                if not self._unselected or clause != "ORDER BY":
                    raise
                return self._unselected(node)

    def apply(self, rows: Rows) -> Rows:
        clauses = (f" ORDER BY {', '.join(self._keys)}" if self._keys else "") + self._limit
        select = f"SELECT * FROM {rows.sql}{clauses}"
        return Rows(f"({select})", rows.scope, rows.select and select) if clauses else rows
