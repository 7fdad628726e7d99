"""`ORDER BY`, `SORT BY`, `CLUSTER BY`, `DISTRIBUTE BY` and `LIMIT`, as they come out with one reducer."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sqlglot import exp

from workbench.errors import QueryError
from workbench.hive.embedded.query.expressions import Translator
from workbench.hive.embedded.query.grouping import position
from workbench.hive.embedded.query.problems import located
from workbench.hive.embedded.query.scope import Rows, Scope
from workbench.hive.embedded.query.syntax.nodes import start_of
from workbench.hive.embedded.query.values import Value

if TYPE_CHECKING:
    from workbench.hive.embedded.query.statement import Statement


class Ordering:
    """A key is read among the selected columns; failing that, `unselected` reads an `ORDER BY` key."""

    def __init__(
        self,
        statement: Statement,
        query: exp.Expr,
        selected: Scope,
        unselected: Callable[[exp.Expr], Value] | None = None,
    ) -> None:
        self._translator = Translator(statement, selected, allows_subqueries=False)
        self._unselected = unselected
        self._limit = query.args.get("limit")
        clauses = {
            name: query.args[name] for name in ("order", "cluster", "distribute", "sort") if query.args.get(name)
        }
        if len(clauses) > 1 and clauses.keys() != {"distribute", "sort"}:
            raise QueryError(f"Cannot have both {' and '.join(f'{name.upper()} BY' for name in clauses)} clauses.")
        self._keys: list[str] = []
        for name, clause in clauses.items():
            if name in ("cluster", "distribute") and any(key.args["desc"] for key in clause.expressions):
                raise QueryError(f"{name.upper()} BY takes no direction. Use DISTRIBUTE BY with SORT BY.")
            keys = [self._translator.sort_key(key, self._value(key.this, name)) for key in clause.expressions]
            self._keys += keys if name != "distribute" else []

    def _value(self, node: exp.Expr, clause: str) -> Value:
        fields, statement = self._translator.scope.fields, self._translator.statement
        with located(start_of(node)):
            by_position = clause in ("order", "sort") and statement.flag("hive.orderby.position.alias", default=True)
            if by_position and (index := position(node, len(fields), "ORDER BY")) is not None:
                return fields[index].value
            try:
                return self._translator.value(node)
            except QueryError:
                if not self._unselected or clause != "order":
                    raise
                return self._unselected(node)

    def apply(self, rows: Rows) -> Rows:
        clauses = f" ORDER BY {', '.join(self._keys)}" if self._keys else ""
        if self._limit:
            clauses += f" LIMIT {self._limit.expression} OFFSET {self._limit.args['offset']}"
        return Rows(f"(SELECT * FROM {rows.sql}{clauses})", rows.scope) if clauses else rows
