"""`GROUP BY`, with `ROLLUP`, `CUBE` and `GROUPING SETS`."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from sqlglot import exp

from workbench.errors import QueryError
from workbench.hive.embedded.query.expressions import Grouping, Translator
from workbench.hive.embedded.query.scope import Rows
from workbench.hive.embedded.query.syntax.nodes import Call, Constant
from workbench.hive.embedded.query.values import Value, null
from workbench.hive.types import INT


def position(node: exp.Expr, count: int, clause: str) -> int | None:
    """The index of the select item that a bare integer stands for."""
    if not (isinstance(node, Constant) and node.this.type == INT):
        return None
    if not 1 <= node.this.literal <= count:
        raise QueryError(f"Invalid position alias in {clause}: the select list has {count} items.")
    return node.this.literal - 1


class GroupBy:
    def __init__(self, group: exp.Expr | None, translator: Translator, selected: Sequence[exp.Expr]) -> None:
        self.grouping = Grouping()
        self._translator = replace(translator, allows_subqueries=False)
        self._selected = selected
        self._computed_keys: list[str] = []
        self._clause = self._read(group) if group else "()"

    def rows(self, source: Rows, where: str) -> str:
        """Call this last: translating the other clauses adds the aggregates."""
        grouping = self.grouping
        columns = [
            f"{null(column.type) if key in grouping.absent else grouping.key_sql[key]} AS {column}"
            for key, column in grouping.keys.items()
        ]
        columns += [f"{sql} AS {name}" for sql, name in grouping.aggregates.items()]
        keyed = source.with_columns(self._computed_keys, where)
        return f"(SELECT {', '.join(columns) or 'count()'} FROM {keyed} GROUP BY {self._clause})"

    def _read(self, group: exp.Expr) -> str:
        listed = list(group.expressions)
        modifiers = [node for kind in ("rollup", "cube", "grouping_sets") for node in group.args.get(kind) or []]
        if len(listed) == 1 and isinstance(listed[0], exp.Rollup | exp.Cube):
            modifiers.append(listed[0])
            listed = listed[0].expressions
        if len(modifiers) > 1 or group.args.get("all") is not None or group.args.get("totals") or not listed:
            raise QueryError("GROUP BY takes expressions, then perhaps WITH ROLLUP, WITH CUBE or GROUPING SETS.")
        is_empty = len(listed) == 1 and not _members(listed[0])
        keys = [] if is_empty else list(map(self._key, listed))
        self.grouping.has_sets = bool(modifiers)
        if not modifiers:
            return self._listed(keys) or "()"
        if not isinstance(modifiers[0], exp.GroupingSets):
            return f"{modifiers[0].key} ({self._listed(keys)})"
        sets = dict.fromkeys(frozenset(map(self._key, _members(members))) for members in modifiers[0].expressions)
        if len(self.grouping.keys) > len(set(keys)):
            raise QueryError("Grouping sets expression is not in GROUP BY key.")
        self.grouping.absent = set(keys).difference(*sets)
        return f"GROUPING SETS ({', '.join(f'({self._listed(members)})' for members in sets)})"

    def _listed(self, keys: Iterable[Hashable]) -> str:
        return ", ".join(self.grouping.key_sql[key] for key in dict.fromkeys(keys))

    def _key(self, node: exp.Expr) -> Hashable:
        statement = self._translator.statement
        if statement.flag("hive.groupby.position.alias") or statement.flag("hive.groupby.orderby.position.alias"):
            index = position(node, len(self._selected), "GROUP BY")
            node = node if index is None else self._selected[index]
        key = self._translator.signature(node)
        if key not in self.grouping.keys:
            value, name = self._translator.value(node), statement.new_name()
            self._computed_keys.append(f"{value} AS {name}")
            self.grouping.key_sql[key] = name
            self.grouping.keys[key] = Value(statement.new_name(), value.type)
        return key


def _members(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, Call) and node.this == "()" else [node]
