"""Comparisons, logic, conditionals and `CAST`."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import partial, reduce

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import BITS, cast
from workbench.hive.embedded.query.coercion import common_type, comparison_type
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import Value, constant, field_name, fill
from workbench.hive.types import BOOLEAN, VOID, HiveType

comparisons = Section("Comparisons and logic")
conditionals = Section("Conditionals and conversions")

CASTS = ("boolean", *map(str.lower, BITS), "float", "double", "string", "binary", "date", "timestamp")
"""The types whose names are functions too."""


def comparable(*values: Value) -> list[Value]:
    shared = reduce(comparison_type, (value.type for value in values))
    return [cast(value, shared) for value in values]


def _read_as(column: Value, other: Value) -> Value | None:
    """Beside a column, Hive reads a literal in that column's type. `None` if the column could hold no such value."""
    if not column.is_column or other.literal is None or not (other.type.is_numeric or other.type.is_text):
        return other
    if column.type.kind == "CHAR" and other.type.is_text:
        return constant(other.literal.rstrip(" "))
    if not column.type.is_numeric:
        return other
    if not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?", str(other.literal), re.ASCII):
        return None
    number = Decimal(str(other.literal))
    if column.type.is_integer:
        limit = 1 << (BITS[column.type.kind] - 1)
        return constant(int(number), column.type) if -limit <= number < limit and not number % 1 else None
    return constant(float(number), column.type) if column.type.is_floating and abs(number) < 1e38 else other


def compare(operator: str, left: Value, right: Value) -> Value:
    left, right = comparable(_read_as(right, left) or left, _read_as(left, right) or right)
    if left.type.is_nested and operator not in ("=", "<>"):
        raise unsupported(f"{operator} on arrays, maps and structs")
    return Value(f"({left} {operator} {right})", BOOLEAN)


for _names, _operator in {"=, ==": "=", "<>, !=": "<>", "<=>": "IS NOT DISTINCT FROM"}.items():
    comparisons.function(_names, "any any")(partial(compare, _operator))
for _operator in ("<", "<=", ">", ">="):
    comparisons.function(_operator, "any any")(partial(compare, _operator))


@comparisons.function("between", "primitive primitive primitive")
def _between(*values: Value) -> Value:
    return Value(fill("$0 >= $1 AND $0 <= $2", *comparable(*values)), BOOLEAN)


@comparisons.function("in", "any any any*")
def _in(value: Value, *choices: Value) -> Value:
    subject = Value("$0", value.type)
    if value.type.kind == "STRUCT":
        found = fill(" OR ".join(_rows_equal(subject, choice) for choice in choices), value)
        return Value(f"coalesce({found}, FALSE)" if choices[1:] else found, BOOLEAN)
    if len({operand.type == BOOLEAN for operand in (value, *choices) if operand.type != VOID}) > 1:
        raise QueryError(f"Type mismatch: IN cannot compare {value.type} with these values.")
    by_subject: dict[str, list[str]] = {}
    for choice in filter(None, (_read_as(value, choice) for choice in choices)):
        left, right = comparable(subject, choice)
        by_subject.setdefault(left.sql, []).append(right.sql)
    tests = [f"{left} IN ({', '.join(rights)})" for left, rights in by_subject.items()]
    if not value.is_column:  # DuckDB would copy the expression for each choice
        tests.append("FALSE AND $0 IS NULL")
    return Value(fill(" OR ".join(tests) or "FALSE", value), BOOLEAN)


def _rows_equal(left: Value, right: Value) -> str:
    if len(left.type.names) != len(right.type.names):
        raise QueryError("The arguments for IN should be the same type.")

    def parts(row: Value) -> list[Value]:
        return [Value(f"({row}).{field_name(name)}", part) for name, part in row.type.fields]

    return " AND ".join(compare("=", *pair).sql for pair in zip(parts(left), parts(right), strict=True))


def condition(value: Value) -> str:
    """Hive takes anything for a condition: zero and empty text are false, and an array, map or struct is true."""
    return f"({value} IS NOT NULL)" if value.type.is_nested else cast(value, BOOLEAN).sql


def _connect(operator: str, *values: Value) -> Value:
    return Value(f"({operator.join(map(condition, values))})", BOOLEAN)


def _test(template: str, value: Value) -> Value:
    return Value(fill(template, condition(value)), BOOLEAN)


comparisons.function("and", "any any any*")(partial(_connect, " AND "))
comparisons.function("or", "any any any*")(partial(_connect, " OR "))
comparisons.function("not", "any")(partial(_test, "NOT $0"))
for _truth in ("TRUE", "NOT TRUE", "FALSE", "NOT FALSE"):
    comparisons.function(f"is{_truth.lower().replace(' ', '')}", "primitive")(partial(_test, f"$0 IS {_truth}"))
comparisons.sql("isnull", "any", BOOLEAN, "$0 IS NULL")
comparisons.sql("isnotnull", "any", BOOLEAN, "$0 IS NOT NULL")


def unify(*values: Value) -> list[Value]:
    shared = common_type(value.type for value in values)
    return [cast(value, shared) for value in values]


def _choose(tests: Sequence[Value], outcomes: Sequence[Value]) -> Value:
    branches = (f"WHEN {test} THEN {outcome}" for test, outcome in zip(tests, outcomes, strict=False))
    return Value(f"(CASE {' '.join(branches)} ELSE {outcomes[-1]} END)", outcomes[-1].type)


@conditionals.function("case", "any any any any*")
@conditionals.function("if", "boolean any any")
def _case(*values: Value) -> Value:
    """Conditions and outcomes in turn, then the outcome of `ELSE`."""
    for test in values[:-1:2]:
        if test.type != BOOLEAN:
            raise QueryError(f"Argument type mismatch: WHEN needs a BOOLEAN, not {test.type}.")
    return _choose(values[:-1:2], unify(*values[1::2], values[-1]))


@conditionals.function("case value", "any any any any any*")
def _case_value(value: Value, *branches: Value) -> Value:
    choices, outcomes = list(branches[:-1:2]), unify(*branches[1::2], branches[-1])
    common_type(choice.type for choice in (value, *choices))
    for index, choice in enumerate(choices):
        if choice.literal is not None and value.type != VOID:
            if value.type.kind in ("CHAR", "VARCHAR", "DECIMAL") or (value.type.is_integer and choice.type.scale):
                continue
            choices[index] = cast(choice, value.type)
    slots = [Value(f"${index}", operand.type) for index, operand in enumerate((value, *choices, *outcomes))]
    case = _choose([compare("=", slots[0], slot) for slot in slots[1 : len(choices) + 1]], slots[len(choices) + 1 :])
    return Value(fill(case.sql, value, *choices, *outcomes), case.type)


@conditionals.function("coalesce, nvl", "any any*")
def _coalesce(*values: Value) -> Value:
    outcomes = unify(*values)
    return Value(f"coalesce({', '.join(map(str, outcomes))})", outcomes[0].type)


@conditionals.function("nullif", "primitive primitive")
def _nullif(left: Value, right: Value) -> Value:
    if right.type != VOID and _family(left.type) != _family(right.type):
        raise QueryError(f"Argument type mismatch: nullif cannot compare {left.type} with {right.type}.")
    equal = compare("=", Value("$0", left.type), Value("$1", right.type))
    return Value(fill(f"CASE WHEN {equal} THEN NULL ELSE $0 END", left, right), left.type)


def _family(primitive: HiveType) -> tuple[bool, ...]:
    return primitive.is_numeric, primitive.is_text, primitive.is_temporal, primitive == BOOLEAN


def _extreme(function: str, *values: Value) -> Value:
    slots = [Value(f"${index}", value.type) for index, value in enumerate(values)]
    compared = comparable(*slots)
    # Text that does not convert makes the answer NULL, unless it comes first.
    known = " AND ".join(f"{value} IS NOT NULL" for value in (slots[0], *compared[1:]))
    template = f"CASE WHEN {known} THEN {function}({', '.join(map(str, compared))}) END"
    return Value(fill(template, *values), compared[0].type)


conditionals.function("greatest", "primitive primitive primitive*")(partial(_extreme, "greatest"))
conditionals.function("least", "primitive primitive primitive*")(partial(_extreme, "least"))


conditionals.function("typeof", "any")(lambda value: constant(str(value.type)))


def _convert(target: HiveType, value: Value) -> Value:
    if value.type.is_nested and target.is_nested and value.type != target:
        raise unsupported(f"CAST to {target}")
    return cast(value, target)


@conditionals.function("cast", "any any")
def _cast(value: Value, example: Value) -> Value:
    return _convert(example.type, value)


for _name in CASTS:
    conditionals.function(_name, "primitive")(partial(_convert, HiveType.parse(_name)))
