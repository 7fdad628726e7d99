"""Comparisons, logic, conditionals and `CAST`."""

from dataclasses import replace
from functools import partial, reduce

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast
from workbench.hive.embedded.query.coercion import common_type, comparison_type
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import NULL, Value, fill, reject_at_run_time
from workbench.hive.types import BOOLEAN, VOID, HiveType

comparisons = Section("Comparisons and logic")
conditionals = Section("Conditionals and conversions")


def comparable(*values: Value) -> list[Value]:
    shared = reduce(comparison_type, (value.type for value in values))
    return [cast(value, shared) for value in values]


def compare(operator: str, left: Value, right: Value) -> Value:
    left, right = comparable(left, right)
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
        tests = [_rows_equal(subject, choice) for choice in choices]
    else:
        by_subject: dict[str, list[str]] = {}
        for choice in choices:
            left, right = comparable(subject, choice)
            by_subject.setdefault(left.sql, []).append(right.sql)
        tests = [f"{left} IN ({', '.join(rights)})" for left, rights in by_subject.items()]
    return Value(fill(" OR ".join(tests), value), BOOLEAN)


def _rows_equal(left: Value, right: Value) -> str:
    if len(left.type.names) != len(right.type.names):
        raise QueryError("The arguments for IN should be the same type.")

    def parts(row: Value) -> list[Value]:
        return [Value(f'({row})."{name}"', part) for name, part in row.type.fields]

    return " AND ".join(compare("=", *pair).sql for pair in zip(parts(left), parts(right), strict=True))


def _connect(operator: str, *values: Value) -> Value:
    return Value(f"({operator.join(map(str, values))})", BOOLEAN)


comparisons.function("and", "boolean boolean boolean*")(partial(_connect, " AND "))
comparisons.function("or", "boolean boolean boolean*")(partial(_connect, " OR "))
comparisons.sql("not", "boolean", BOOLEAN, "NOT $0")
comparisons.sql("isnull", "any", BOOLEAN, "$0 IS NULL")
comparisons.sql("isnotnull", "any", BOOLEAN, "$0 IS NOT NULL")
comparisons.sql("istrue", "boolean", BOOLEAN, "$0 IS TRUE")
comparisons.sql("isnottrue", "boolean", BOOLEAN, "$0 IS NOT TRUE")
comparisons.sql("isfalse", "boolean", BOOLEAN, "$0 IS FALSE")
comparisons.sql("isnotfalse", "boolean", BOOLEAN, "$0 IS NOT FALSE")


def unify(*values: Value) -> list[Value]:
    shared = common_type(value.type for value in values)
    return [cast(value, shared) for value in values]


def condition(value: Value, clause: str) -> str:
    if value.type not in (BOOLEAN, VOID):
        raise QueryError(f"Argument type mismatch: {clause} needs a BOOLEAN, not {value.type}.")
    return cast(value, BOOLEAN).sql


@conditionals.function("case", "any any any any*")
@conditionals.function("if", "boolean any any")
def _case(*values: Value) -> Value:
    """Conditions and results in turn, then the result for `ELSE`."""
    *results, otherwise = unify(*values[1::2], values[-1])
    branches = (
        f"WHEN {condition(test, 'WHEN')} THEN {result}" for test, result in zip(values[::2], results, strict=False)
    )
    return Value(f"(CASE {' '.join(branches)} ELSE {otherwise} END)", otherwise.type)


@conditionals.function("case value", "any any any any any*")
def _case_value(value: Value, *branches: Value) -> Value:
    slots = [Value(f"${index + 1}", branch.type) for index, branch in enumerate(branches)]
    slots[:-1:2] = [compare("=", Value("$0", value.type), choice) for choice in slots[:-1:2]]
    case = _case(*slots)
    return Value(fill(case.sql, value, *branches), case.type)


@conditionals.function("coalesce, nvl", "any any*")
def _coalesce(*values: Value) -> Value:
    unified = unify(*values)
    return Value(f"coalesce({', '.join(map(str, unified))})", unified[0].type)


@conditionals.function("nullif", "primitive primitive")
def _nullif(left: Value, right: Value) -> Value:
    if VOID not in (left.type, right.type) and _family(left.type) != _family(right.type):
        raise QueryError(f"Argument type mismatch: nullif cannot compare {left.type} with {right.type}.")
    equal = compare("=", Value("$0", left.type), Value("$1", right.type))
    return Value(fill(f"CASE WHEN {equal} THEN NULL ELSE $0 END", left, right), left.type)


def _family(primitive: HiveType) -> tuple[bool, ...]:
    return primitive.is_numeric, primitive.is_text, primitive.is_temporal, primitive == BOOLEAN


def _extreme(function: str, *values: Value) -> Value:
    compared = comparable(*values)
    slots = [f"${index}" for index in range(len(values))]
    known = " AND ".join(f"{slot} IS NOT NULL" for slot in slots)
    return Value(fill(f"CASE WHEN {known} THEN {function}({', '.join(slots)}) END", *compared), compared[0].type)


conditionals.function("greatest", "primitive primitive primitive*")(partial(_extreme, "greatest"))
conditionals.function("least", "primitive primitive primitive*")(partial(_extreme, "least"))


@conditionals.function("assert_true", "boolean")
def _assert_true(test: Value) -> Value:
    failure = reject_at_run_time("ASSERT_TRUE(): assertion failed.")
    return replace(NULL, sql=f"(CASE WHEN {test} THEN NULL ELSE {failure} END)")


def _convert(target: HiveType, value: Value) -> Value:
    if value.type.is_nested or (target.is_nested and value.type != VOID):
        raise QueryError(f"Argument type mismatch: CAST does not turn {value.type} into {target}.")
    return cast(value, target)


@conditionals.function("cast", "any any")
def _cast(value: Value, example: Value) -> Value:
    return _convert(example.type, value)


for _name in ("bigint", "binary", "boolean", "date", "double", "float", "int", "smallint", "string", "timestamp"):
    conditionals.function(_name, "primitive")(partial(_convert, HiveType.parse(_name)))
