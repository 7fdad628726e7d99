"""Expression trees to typed SQL: names are resolved, and aggregates and windows are moved to columns of their own."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from workbench.errors import LimitError, QueryError
from workbench.hive.embedded.query.coercion import loses_digits
from workbench.hive.embedded.query.functions import nested
from workbench.hive.embedded.query.functions.arithmetic import as_folded
from workbench.hive.embedded.query.functions.catalog import look_up
from workbench.hive.embedded.query.functions.logic import comparable
from workbench.hive.embedded.query.functions.table import Function
from workbench.hive.embedded.query.problems import located, unsupported
from workbench.hive.embedded.query.scope import Rows, Scope
from workbench.hive.embedded.query.subqueries import check_correlated, guard_nulls
from workbench.hive.embedded.query.syntax.nodes import Call, Constant, Expression, Name, Over, Subquery, Window
from workbench.hive.embedded.query.values import Value, check_depth, constant
from workbench.hive.embedded.query.window_clauses import window_clause
from workbench.hive.types import BIGINT, BOOLEAN
from workbench.limits import SQL_NESTING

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
    spellings: set[Hashable] = field(default_factory=set)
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
    named_windows: Mapping[str, Window] = field(default_factory=dict)
    aliases: dict[str, Expression] = field(default_factory=dict)
    allows_subqueries: bool = True
    is_join: bool = False
    is_in_window: bool = False
    lent: list[Value] = field(default_factory=list)
    """As `outer`, the columns that the subquery has used."""

    def value(self, node: Expression) -> Value:
        if isinstance(node, Constant):
            return node.value
        with located(node.start):
            if self.grouping and self.grouping.keys and (key := self.grouping.keys.get(self.signature(node))):
                return key
            if isinstance(node, Name):
                return self._column(node.table, node.name)
            if isinstance(node, Call):
                return self._call(node)
            return self._window(node) if isinstance(node, Over) else self._subquery(node)

    def signature(self, node: Expression) -> Hashable:
        """Equal for two spellings of one expression, such as `t.a + 1` and `A+1`."""
        if isinstance(node, Constant):
            return node.value.sql, node.value.type
        if isinstance(node, Call):
            return node.name, node.modifier, *[self.signature(argument) for argument in node.arguments]
        if isinstance(node, Name):
            start, table, name = node
            if table and table not in self.scope.tables and (record := self.scope.find("", table)):
                return ".", "", record.sql, self.signature(Constant(start, constant(name)))
            if found := self.scope.find(table, name):
                return found.sql
        return id(node)

    def arguments(self, function: Function, call: Call) -> list[Value]:
        return function.bind(self._operands(function, call), self.statement.evaluate)

    def _operands(self, function: Function, call: Call) -> list[Value]:
        if call.modifier == "*" and function.name != "count":
            return [self.visible(field.value, field.name) for field in self.scope.star("")]
        return [self.value(argument) for argument in call.arguments]

    def visible(self, column: Value, name: str) -> Value:
        if not self.grouping:
            return column
        if key := self.grouping.keys.get(column.sql):
            return key
        raise QueryError(f"Expression not in GROUP BY key '{name}'")

    def _column(self, table: str, name: str) -> Value:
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
        if call.name == "grouping":
            return self._grouping_bits([self.signature(argument) for argument in call.arguments])
        if call.name == "current_database" and not call.arguments:
            return constant(self.statement.context.database)
        function = look_up(call.name)
        if function.kind == "aggregate":
            if not self.grouping:
                raise QueryError(f"Not yet supported place for UDAF '{call.name}'. To filter on it, use HAVING.")
            per_row = replace(self, grouping=None, windows=None, aliases={}, allows_subqueries=False)
            return self._fold(function, call, per_row, self.grouping.aggregates, over="")
        if call.name in _RANKS:  # Hive takes these for aggregates
            raise unsupported(f"{call.name} without an OVER clause")
        if function.kind == "window":
            raise QueryError(f"Missing OVER clause for function {call.name}")
        if function.kind == "generator":
            raise QueryError(
                "UDTF's are not supported outside the SELECT clause, nor nested in expressions, nor beside other "
                f"columns. Use LATERAL VIEW {call.name}(...) t AS name."
            )
        if call.modifier == "DISTINCT":
            raise QueryError(f"DISTINCT is for aggregates, and {call.name} is not one.")
        return self._apply(function, self._operands(function, call))

    def _apply(self, function: Function, operands: list[Value]) -> Value:
        if function.name in _COMPARISONS and not (self.is_join and function.name in ("=", "==", "<=>")):
            self._check_type_safety(*function.bind(operands, self.statement.evaluate))
        result = as_folded(
            function.name, lambda values: function.build(*function.bind(values, self.statement.evaluate)), operands
        )
        check_depth(result.type)
        is_constant = all(value.is_constant for value in operands) and "random()" not in result.sql
        products = max((value.products for value in operands), default=0)
        products += function.name in ("*", "div") and result.type.is_integer
        if products > SQL_NESTING:
            raise LimitError(f"Integer * and DIV are nested more than {SQL_NESTING} deep. Compute a part in a WITH.")
        return replace(result, is_constant=is_constant, products=products)

    def _check_type_safety(self, left: Value, right: Value) -> None:
        if loses_digits(left.type, right.type) and self.statement.flag("hive.strict.checks.type.safety", default=True):
            raise QueryError(
                f"Unsafe compares between different types are disabled for safety reasons: {left.type} and "
                f"{right.type}. CAST one of them, or SET hive.strict.checks.type.safety=false."
            )

    def _fold(self, function: Function, call: Call, inner: Translator, columns: dict[str, str], over: str) -> Value:
        distinct = "DISTINCT " if call.modifier == "DISTINCT" else ""
        is_miscounted = not call.arguments or (call.arguments[1:] and not distinct)
        if function.name == "count" and call.modifier != "*" and is_miscounted:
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

    def _window(self, over: Over) -> Value:
        function = look_up(over.call.name)
        if self.is_in_window:
            raise unsupported("a window function inside another")
        if self.windows is None:
            raise QueryError(
                "Invalid column reference: a window function cannot stand here. Use a subquery or QUALIFY."
            )
        if function.kind not in ("aggregate", "window"):
            raise QueryError(f"Invalid function {function.name}: it does not work over a window.")
        inner = replace(self, windows=None, allows_subqueries=False, is_in_window=True)
        return self._fold(function, over.call, inner, self.windows, f" OVER ({window_clause(over, inner)})")

    def _subquery(self, node: Subquery) -> Value:
        if not self.allows_subqueries:
            raise QueryError("Unsupported SubQuery Expression: a subquery may stand in SELECT, WHERE or HAVING.")
        if node.test.replace("==", "=").replace("!=", "<>").replace("SOME", "ANY") in ("= ALL", "<> ANY"):
            raise QueryError(f"Invalid operator: Hive has no {node.test}.")
        outer = replace(self, outer=None, aliases={}, lent=[])
        rows = self.statement.query(node.query, outer)
        if outer.lent:
            check_correlated(node)
        answer = self._tested(node, rows)
        return Value(guard_nulls(answer.sql, node, self.scope, outer.lent), answer.type)

    def _tested(self, node: Subquery, rows: Rows) -> Value:
        if node.test == "EXISTS":
            return Value(f"(EXISTS (SELECT 1 FROM {rows.sql}))", BOOLEAN)
        if len(rows.scope.fields) != 1:
            raise QueryError("Invalid SubQuery expression: it must select exactly one column.")
        column = rows.scope.fields[0].value
        if not node.subject:
            return Value(f"(SELECT {column} FROM {rows.sql})", column.type)
        value, column = comparable(replace(self, allows_subqueries=False).value(node.subject), column)
        return Value(f"({value} {node.test} (SELECT {column} FROM {rows.sql}))", BOOLEAN)
