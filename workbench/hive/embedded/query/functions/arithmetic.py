"""Arithmetic and bit operators. Integers overflow as in Java, and `/` and `%` by zero give NULL."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import BITS, INT64_DIGITS, cast, wrap
from workbench.hive.embedded.query.coercion import as_decimal, common_type, fitted_decimal, wider_number
from workbench.hive.embedded.query.functions.intervals import add_times
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import (
    Value,
    constant,
    decimal_constant,
    duckdb_type,
    fill,
    reject_at_run_time,
)
from workbench.hive.types import BIGINT, DOUBLE, INT, MAX_PRECISION, TINYINT, VOID, HiveType, decimal

section = Section("Arithmetic operators")

_BY_ZERO = reject_at_run_time("DIV by zero.")


def as_number(value: Value) -> Value:
    """Strings and a bare NULL count as DOUBLE."""
    if not (value.type.is_numeric or value.type.is_text or value.type == VOID):
        raise QueryError(f"Argument type mismatch: arithmetic takes numbers, not {value.type}.")
    return value if value.type.is_numeric else cast(value, DOUBLE)


def _operands(left: Value, right: Value) -> tuple[Value, Value, HiveType]:
    if left.type == right.type == VOID:
        raise unsupported("arithmetic on two bare NULLs")
    if VOID in (left.type, right.type) and (known := common_type([left.type, right.type])).kind in (*BITS, "FLOAT"):
        left, right = cast(left, known), cast(right, known)
    left, right = as_number(left), as_number(right)
    result = wider_number(left.type, right.type)
    if result.kind == "DECIMAL":
        return _exact(left), _exact(right), result
    return cast(left, result), cast(right, result), result


def _exact(value: Value) -> Value:
    """Next to a DECIMAL, an integer literal has only the digits that it shows."""
    if value.type.is_integer and value.literal is not None:
        return decimal_constant(Decimal(value.literal))
    return cast(value, as_decimal(value.type))


def _compute(operator: str, left: Value, right: Value) -> Value:
    if operator != "*" and any(v.type.is_temporal or v.type.kind.startswith("INTERVAL") for v in (left, right)):
        return add_times(operator, left, right)
    left, right, result = _operands(left, right)
    if result.kind == "DECIMAL":
        if operator != "*" and not (left.is_constant and right.is_constant):  # a sum ignores what a literal was cast to
            left, right = (
                side if side.literal is None else decimal_constant(Decimal(side.literal)) for side in (left, right)
            )
        return _compute_decimal(operator, left, right)
    if result.is_integer and result != BIGINT:
        if operator == "*":
            return Value(wrap(f"CAST({left} AS BIGINT) * {right}", result), result)
        total = f"{left.unwrapped or f'CAST({left} AS BIGINT)'} {operator} {right}"
        return Value(wrap(total, result), result, unwrapped=total)
    if result == BIGINT and operator == "*":
        return Value(wrap(f"CAST({left} AS HUGEINT) * {right}", result), result)
    return Value(f"({left} {operator} {right})", result)


for _operator in "+-*":
    section.function(_operator, "primitive primitive")(partial(_compute, _operator))


def _compute_decimal(operator: str, left: Value, right: Value) -> Value:
    a, b = left.type, right.type
    if operator == "*":
        precision, scale = a.precision + b.precision + 1, a.scale + b.scale
    else:
        scale = max(a.scale, b.scale)
        precision = max(a.precision - a.scale, b.precision - b.scale) + scale + 1
    if scale > MAX_PRECISION:
        raise unsupported(f"a product with more than {MAX_PRECISION} decimals")
    if precision > INT64_DIGITS:  # DuckDB would keep to 64 bits, and overflow
        left = cast(left, decimal(MAX_PRECISION, a.scale))
    result = fitted_decimal(precision, scale)
    return Value(f"TRY_CAST({left} {operator} {right} AS {duckdb_type(result)})", result)


@section.function("/", "number number")
def _divide(left: Value, right: Value) -> Value:
    left, right = as_number(left), as_number(right)
    if wider_number(left.type, right.type).kind != "DECIMAL":
        return Value(fill("CASE WHEN $1 <> 0 THEN $0 / $1 END", cast(left, DOUBLE), cast(right, DOUBLE)), DOUBLE)
    return divide_decimals(_exact(left), _exact(right))


def as_folded(name: str, build: Callable[[Sequence[Value]], Value], operands: Sequence[Value]) -> Value:
    """A function's result as Hive's optimizer leaves it, where DECIMAL constants take part.

    It types `1.0 / 3` by the digits shown, but works the value out with an INT's ten digits for the 3.
    """
    finer = [operand.unrounded or operand for operand in operands]
    result, is_constant = build(finer), all(operand.is_constant for operand in operands)
    if result.type.kind != "DECIMAL" or not (is_constant or name in ("*", "/")):
        return result
    if is_constant and name in ("+", "-", "*", "/"):
        result = build([replace(operand, literal=None) for operand in finer])
    elif not any(operand.unrounded for operand in operands):
        return result
    unrounded = replace(result, is_constant=True) if is_constant else None
    return replace(cast(result, build(operands).type), unrounded=unrounded)


def divide_decimals(left: Value, right: Value) -> Value:
    """Long division in whole numbers, rounded half up. DuckDB's `/` would go through DOUBLE."""
    scale = max(6, left.type.scale + right.type.precision + 1)
    result = fitted_decimal(left.type.precision - left.type.scale + right.type.scale + scale, scale)
    shift = result.scale - left.type.scale + right.type.scale
    operands = [(left.type, "$0", max(shift, 0)), (right.type, "$1", max(-shift, 0))]
    quotients = [_quotient(*(unscale(*operand) for operand in operands)) for unscale in (_in_64_bits, _in_128_bits)]
    quotient = fill(f"CASE WHEN $1 <> 0 THEN coalesce({', '.join(quotients)}) END", left, right)
    unit = constant(Decimal(1).scaleb(-result.scale), decimal(MAX_PRECISION, result.scale))
    return Value(f"TRY_CAST({quotient} * {unit} AS {duckdb_type(result)})", result)


def _quotient(dividend: str, divisor: str) -> str:
    rounded = "(dividend + sign(dividend) * (abs(divisor) // 2)) // divisor"
    return f"CAST(invoke(lambda dividend, divisor: {rounded}, {dividend}, {divisor}) AS DECIMAL(38,0))"


def _in_64_bits(exact: HiveType, sql: str, zeros: int) -> str:
    """A DECIMAL's digits and then `zeros`, as a whole number; NULL if there are too many."""
    room, scale = INT64_DIGITS - max(exact.scale + 1, zeros), exact.scale
    if room <= scale:
        return "NULL::BIGINT"
    digits = f"TRY_CAST({sql} AS DECIMAL({room},{scale})) * {10**scale}::DECIMAL({scale + 1},0)"
    return f"CAST({digits} AS BIGINT) * {10**zeros}"


def _in_128_bits(exact: HiveType, sql: str, zeros: int) -> str:
    digits = f"replace(CAST({sql} AS VARCHAR), '.', '')" if exact.scale else sql
    return f"CAST({digits} AS HUGEINT) * {10**zeros}::HUGEINT"


def _remainder(is_positive: bool, left: Value, right: Value) -> Value:
    left, right, result = _operands(left, right)
    if result.kind == "DECIMAL":
        a, b = left.type, right.type
        result = wider_number(a, b)
        if not is_positive:
            result = decimal(min(a.precision - a.scale, b.precision - b.scale) + result.scale, result.scale)
        left, right = (cast(side, decimal(MAX_PRECISION, result.scale)) for side in (left, right))
    remainder = "$0 % $1"
    if is_positive:
        shifted = wrap("CAST($0 % $1 AS HUGEINT) + $1", result) if result in (INT, BIGINT) else "($0 % $1 + $1)"
        left, remainder = cast(left, INT) if result.kind in ("TINYINT", "SMALLINT") else left, f"{shifted} % $1"
    return Value(fill(f"CASE WHEN $1 <> 0 THEN CAST({remainder} AS {duckdb_type(result)}) END", left, right), result)


section.function("%, mod", "number number")(partial(_remainder, False))
section.function("pmod", "number number")(partial(_remainder, True))
section.sql(
    "div", "bigint bigint", BIGINT, f"CASE WHEN $1 = 0 AND $0 IS NOT NULL THEN {_BY_ZERO} ELSE $0 // nullif($1, 0) END"
)


@section.function("negative", "primitive")
def _negative(value: Value) -> Value:
    if not value.type.kind.startswith("INTERVAL"):
        value = as_number(value)
    if value.literal is not None:
        number = value.literal
        return constant(number.copy_negate() if isinstance(number, Decimal) else -number, value.type)
    if value.type.is_integer and value.type != BIGINT:
        return Value(wrap(f"-CAST({value} AS BIGINT)", value.type), value.type)
    return Value(f"(- {value})", value.type)


section.function("positive", "number")(lambda value: value)


def _bitwise(template: str, *values: Value) -> Value:
    result = max((TINYINT if v.type == VOID else v.type for v in values), key=lambda integer: BITS[integer.kind])
    return Value(f"CAST({fill(template, *(cast(value, result) for value in values))} AS {result.kind})", result)


section.function("&", "integer integer")(partial(_bitwise, "$0 & $1"))
section.function("|", "integer integer")(partial(_bitwise, "$0 | $1"))
section.function("^", "integer integer")(partial(_bitwise, "xor($0, $1)"))
section.function("~", "integer")(partial(_bitwise, "~ $0"))


def _shift(template: str, value: Value, distance: Value) -> Value:
    result = BIGINT if value.type == BIGINT else INT
    bits = BITS[result.kind]
    shifted = template.format(f"CAST({value} AS HUGEINT)", f"({distance} & {bits - 1})", (1 << bits) - 1)
    return Value(wrap(f"({shifted}) & {(1 << bits) - 1}", result), result)


section.function("shiftleft", "integer int")(partial(_shift, "{0} * (1::HUGEINT << {1})"))
section.function("shiftright", "integer int")(partial(_shift, "{0} >> {1}"))
section.function("shiftrightunsigned", "integer int")(partial(_shift, "({0} & {2}) >> {1}"))
