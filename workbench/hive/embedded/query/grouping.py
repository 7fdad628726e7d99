"""`GROUP BY`, with `ROLLUP`, `CUBE` and `GROUPING SETS`."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from workbench.errors import QueryError
from workbench.hive.embedded.query.expressions import Grouping, Translator
from workbench.hive.embedded.query.scope import Rows
from workbench.hive.embedded.query.syntax.nodes import Constant, Expression, Group, Item, Name, Star, spelling
from workbench.hive.embedded.query.values import Value, null
from workbench.hive.types import INT


def position(node: Expression, count: int, clause: str) -> int | None:
    """The index of the select item that a bare integer stands for."""
    if not (isinstance(node, Constant) and node.value.type == INT):
        return None
    if not 1 <= node.value.literal <= count:
        raise QueryError(f"Invalid position alias in {clause}: the select list has {count} items.")
    return node.value.literal - 1


class GroupBy:
    def __init__(self, group: Group | None, translator: Translator, selected: Sequence[Item | Star]) -> None:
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

    def _read(self, group: Group) -> str:
        keys = list(map(self._key, group.keys))
        self.grouping.has_sets = bool(group.modifier)
        if not group.modifier:
            return self._listed(keys) or "()"
        sets = dict.fromkeys(frozenset(map(self._key, members)) for members in group.sets)
        if not sets:
            return f"{group.modifier} ({self._listed(keys)})"
        if len(self.grouping.keys) > len(set(keys)):
            raise QueryError("Grouping sets expression is not in GROUP BY key.")
        self.grouping.absent = set(keys).difference(*sets)
        return f"GROUPING SETS ({', '.join(f'({self._listed(members)})' for members in sets)})"

    def _listed(self, keys: Iterable[Hashable]) -> str:
        return ", ".join(self.grouping.key_sql[key] for key in dict.fromkeys(keys))

    def _key(self, node: Expression) -> Hashable:
        statement = self._translator.statement
        if statement.flag("hive.groupby.position.alias") or statement.flag("hive.groupby.orderby.position.alias"):
            index = position(node, len(self._selected), "GROUP BY")
            if index is not None:
                if isinstance(item := self._selected[index], Star):
                    raise QueryError("Invalid position alias in GROUP BY: it stands for *.")
                node = item.expression
        self.grouping.spellings.add(spelling(node))
        key = self._translator.signature(node)
        if key not in self.grouping.keys:
            value = self._translator.value(node)
            is_column = isinstance(node, Name) and value.is_column
            self.grouping.key_sql[key] = value.sql if is_column else statement.new_name()
            if not is_column:
                self._computed_keys.append(f"{value} AS {self.grouping.key_sql[key]}")
            self.grouping.keys[key] = Value(statement.new_name(), value.type)
        return key
