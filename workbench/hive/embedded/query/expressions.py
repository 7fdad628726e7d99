"""Expression trees to typed SQL: names are resolved, and aggregates and windows are moved to columns of their own."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from sqlglot import exp

from workbench.errors import QueryError
from workbench.hive.embedded.query.coercion import loses_digits
from workbench.hive.embedded.query.functions import nested
from workbench.hive.embedded.query.functions.arithmetic import as_folded
from workbench.hive.embedded.query.functions.catalog import FUNCTIONS, look_up
from workbench.hive.embedded.query.functions.logic import comparable
from workbench.hive.embedded.query.functions.table import Function
from workbench.hive.embedded.query.problems import located, unsupported
from workbench.hive.embedded.query.scope import Scope
from workbench.hive.embedded.query.syntax.nodes import Call, Constant, start_of
from workbench.hive.embedded.query.values import Value, constant
from workbench.hive.embedded.query.window_clauses import window_clause
from workbench.hive.types import BIGINT, BOOLEAN

if TYPE_CHECKING:
    from workbench.hive.embedded.query.statement import Statement

_COMPARISONS = ("=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>")
_RANKS = ("rank", "dense_rank", "percent_rank", "cume_dist")
_VIRTUAL_COLUMNS = ("input__file__name", "block__offset__inside__file", "row__id")


@dataclass
class Grouping:
    """What one `GROUP BY` computes. Expressions above it can use nothing else."""

    keys: dict[Hashable, Value] = field(default_factory=dict)
    """By `Translator.signature`, the column that holds each key."""
    key_sql: dict[Hashable, str] = field(default_factory=dict)
    aggregates: dict[str, str] = field(default_factory=dict)
    absent: set[Hashable] = field(default_factory=set)
    """Keys that no grouping set has."""
    has_sets: bool = False


@dataclass(frozen=True)
class Translator:
    statement: Statement
    scope: Scope
    outer: Translator | None = None
    grouping: Grouping | None = None
    windows: dict[str, str] | None = None
    """Where windows are allowed, collects their SQL and column names."""
    named_windows: Sequence[exp.Expr] = ()
    aliases: dict[str, exp.Expr] = field(default_factory=dict)
    allows_subqueries: bool = True
    is_join: bool = False
    lent: list[Value] = field(default_factory=list)
    """As `outer`, the columns that the subquery has used."""

    def value(self, node: exp.Expr) -> Value:
        if isinstance(node, Constant):
            return node.this
        with located(start_of(node)):
            if self.grouping and (key := self.grouping.keys.get(self.signature(node))):
                return key
            if isinstance(node, exp.Column):
                return self._column(node)
            if isinstance(node, Call):
                return self._call(node)
            if isinstance(node, exp.Window):
                return self._window(node)
            if isinstance(node, exp.Subquery | exp.Exists | exp.In):
                return self._subquery(node)
            raise QueryError(f"cannot recognize {node.key.upper()} here.")

    def signature(self, node: exp.Expr) -> Hashable:
        """Equal for two spellings of one expression, such as `t.a + 1` and `A+1`."""
        if isinstance(node, Constant):
            return node.this.sql, node.this.type
        if isinstance(node, Call):
            return node.this, node.args.get("distinct"), *map(self.signature, node.expressions)
        if isinstance(node, exp.Column):
            table, name = node.args.get("table", ""), node.this
            if table and table not in self.scope.tables and (record := self.scope.find("", table)):
                return ".", None, record.sql, self.signature(Constant(this=constant(name)))
            if found := self.scope.find(table, name):
                return found.sql
        return id(node)

    def arguments(self, function: Function, call: exp.Expr) -> list[Value]:
        return function.bind(self._operands(function, call), self.statement.evaluate)

    def _operands(self, function: Function, call: exp.Expr) -> list[Value]:
        if call.args.get("star") and function.name != "count":
            return [self.visible(field.value, field.name) for field in self.scope.star("")]
        return [self.value(argument) for argument in call.expressions]

    def visible(self, column: Value, name: str) -> Value:
        if not self.grouping:
            return column
        if key := self.grouping.keys.get(column.sql):
            return key
        raise QueryError(f"Expression not in GROUP BY key '{name}'")

    def _column(self, node: exp.Expr) -> Value:
        table, name = node.args.get("table", ""), node.this
        if found := self._resolve(table, name):
            return found
        if table and (record := self._resolve("", table)):
            return nested.field(record, constant(name))
        if name == "grouping__id" and self.grouping and self.grouping.has_sets:
            return self._grouping_bits(list(self.grouping.keys))
        if name in _VIRTUAL_COLUMNS:
            raise unsupported(f"the virtual column {name.upper()}")
        names = ", ".join(dict.fromkeys(field.name for field in self.scope.fields[:50]))
        spelled = f"{table}.{name}" if table else name
        raise QueryError(f"Invalid table alias or column reference '{spelled}': (possible column names are: {names})")

    def _resolve(self, table: str, name: str) -> Value | None:
        found = self.scope.find(table, name)
        if not table and name in self.aliases and (self.grouping or not found):
            return replace(self, aliases={}).value(self.aliases[name])
        if found:
            return self.visible(found, name)
        if self.outer and table not in self.scope.tables and (found := self.outer._resolve(table, name)):
            self.outer.lent.append(found)
        return found

    def _call(self, call: Call) -> Value:
        if call.this == "grouping":
            return self._grouping_bits([self.signature(argument) for argument in call.expressions])
        if call.this == "current_database" and not call.expressions:
            return constant(self.statement.context.database)
        function = look_up(call.this)
        if function.kind == "aggregate":
            if not self.grouping:
                raise QueryError(f"Not yet supported place for UDAF '{call.this}'. To filter on it, use HAVING.")
            per_row = replace(self, grouping=None, windows=None, aliases={}, allows_subqueries=False)
            return self._fold(function, call, per_row, self.grouping.aggregates, over="")
        if call.this in _RANKS:  # Hive takes these for aggregates
            raise unsupported(f"{call.this} without an OVER clause")
        if function.kind == "window":
            raise QueryError(f"Missing OVER clause for function {call.this}")
        if function.kind == "generator":
            raise QueryError(
                "UDTF's are not supported outside the SELECT clause, nor nested in expressions, nor beside other "
                f"columns. Use LATERAL VIEW {call.this}(...) t AS name."
            )
        if call.args.get("distinct"):
            raise QueryError(f"DISTINCT is for aggregates, and {call.this} is not one.")
        return self._apply(function, self._operands(function, call))

    def _apply(self, function: Function, operands: list[Value]) -> Value:
        if function.name in _COMPARISONS and not (self.is_join and function.name in ("=", "==", "<=>")):
            self._check_type_safety(*function.bind(operands, self.statement.evaluate))
        result = as_folded(
            function.name, lambda values: function.build(*function.bind(values, self.statement.evaluate)), operands
        )
        is_constant = all(value.is_constant for value in operands) and "random()" not in result.sql
        return replace(result, is_constant=is_constant)

    def _check_type_safety(self, left: Value, right: Value) -> None:
        if loses_digits(left.type, right.type) and self.statement.flag("hive.strict.checks.type.safety", default=True):
            raise QueryError(
                f"Unsafe compares between different types are disabled for safety reasons: {left.type} and "
                f"{right.type}. CAST one of them, or SET hive.strict.checks.type.safety=false."
            )

    def _fold(self, function: Function, call: exp.Expr, inner: Translator, columns: dict[str, str], over: str) -> Value:
        distinct = "DISTINCT " if call.args.get("distinct") else ""
        is_miscounted = not call.expressions or (call.expressions[1:] and not distinct)
        if function.name == "count" and not call.args.get("star") and is_miscounted:
            raise QueryError("count takes *, one expression, or DISTINCT and several.")

        def fold(name: str, *arguments: Value | str) -> str:
            return self._computed(columns, f"{name}({distinct}{', '.join(map(str, arguments))}){over}")

        return function.build(fold, *inner.arguments(function, call))

    def _computed(self, columns: dict[str, str], sql: str) -> str:
        return columns.get(sql) or columns.setdefault(sql, self.statement.new_name())

    def _grouping_bits(self, keys: list[Hashable]) -> Value:
        if not (self.grouping and keys and set(keys) <= self.grouping.keys.keys()):
            raise QueryError("grouping() takes keys of the GROUP BY.")
        bits = ("1" if key in self.grouping.absent else f"grouping({self.grouping.key_sql[key]})" for key in keys)
        sql = " + ".join(f"{bit} * {1 << place}::BIGINT" for place, bit in enumerate(reversed(list(bits))))
        return Value(self._computed(self.grouping.aggregates, sql), BIGINT)

    def _window(self, window: exp.Window) -> Value:
        function = look_up(window.this.this)
        if isinstance(window.find_ancestor(exp.Window, exp.Select), exp.Window):
            raise unsupported("a window function inside another")
        if self.windows is None:
            raise QueryError(
                "Invalid column reference: a window function cannot stand here. Use a subquery or QUALIFY."
            )
        if function.kind not in ("aggregate", "window"):
            raise QueryError(f"Invalid function {function.name}: it does not work over a window.")
        inner = replace(self, windows=None, allows_subqueries=False)
        return self._fold(function, window.this, inner, self.windows, f" OVER ({window_clause(window, inner)})")

    def _subquery(self, node: exp.Expr) -> Value:
        if not self.allows_subqueries:
            raise QueryError("Unsupported SubQuery Expression: a subquery may stand in SELECT, WHERE or HAVING.")
        outer, query = replace(self, outer=None, aliases={}, lent=[]), node.args.get("query") or node.this
        rows = self.statement.query(query, outer)
        if isinstance(node, exp.Exists):
            return Value(f"(EXISTS (SELECT 1 FROM {rows.sql}))", BOOLEAN)
        if outer.lent and query.args.get("limit"):
            raise unsupported("LIMIT in a correlated subquery, which Hive applies to all the outer rows together")
        if len(rows.scope.fields) != 1:
            raise QueryError("Invalid SubQuery expression: it must select exactly one column.")
        column = rows.scope.fields[0].value
        if isinstance(node, exp.Subquery):
            return Value(f"(SELECT {column} FROM {rows.sql})", column.type)
        value, column = comparable(self.value(node.this), column)
        return Value(f"({value} {node.args['test']} (SELECT {column} FROM {rows.sql}))", BOOLEAN)

    def sort_key(self, ordered: exp.Expr, value: Value | None = None) -> str:
        """By default NULL is larger than anything."""
        value = value or self.value(ordered.this)
        if "map<" in str(value.type):
            raise unsupported("sorting by a map")
        descending = bool(ordered.args.get("desc"))
        nulls = ordered.args.get("nulls") or ("FIRST" if descending else "LAST")
        return f"({value}) {'DESC' if descending else 'ASC'} NULLS {nulls}"


def has_aggregate(nodes: Sequence[exp.Expr]) -> bool:
    return any(is_aggregate(node) for root in nodes for node in outside_subqueries(root))


def is_aggregate(node: exp.Expr) -> bool:
    function = FUNCTIONS.get(node.this) if isinstance(node, Call) else None
    is_windowed = isinstance(node.parent, exp.Window) and node.arg_key == "this"
    return function is not None and function.kind == "aggregate" and not is_windowed


def outside_subqueries(root: exp.Expr) -> Iterator[exp.Expr]:
    return root.walk(bfs=False, prune=lambda node: isinstance(node, exp.Select | exp.SetOperation | exp.With))
