"""Mathematical functions. Outside its domain a function gives NULL or NaN, whichever Hive's does."""

import math
import re
import string
from decimal import ROUND_DOWN, Context, Decimal
from functools import partial

from workbench.hive.embedded.query.casts import cast, wrap
from workbench.hive.embedded.query.functions.arithmetic import as_number
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.runtime import in_python
from workbench.hive.embedded.query.values import Value, constant, duckdb_type, fill, reject_at_run_time
from workbench.hive.types import BIGINT, DOUBLE, FLOAT, INT, MAX_PRECISION, STRING, decimal

section = Section("Mathematics")

_EXACT_POWERS_OF_TEN = 22
_ALL_DIGITS = Context(prec=1000)

for _name in ("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "exp", "cbrt", "degrees", "radians"):
    section.sql(_name, "double", DOUBLE, f"{_name}($0)")
for _name in ("asin", "acos"):
    section.sql(_name, "double", DOUBLE, f"CASE WHEN abs($0) <= 1 THEN {_name}($0) END")
section.sql("ln", "double", DOUBLE, "CASE WHEN $0 > 0 THEN ln($0) END")
section.sql("log10", "double", DOUBLE, "CASE WHEN $0 > 0 THEN log10($0) END")
section.sql("log2", "double", DOUBLE, "CASE WHEN $0 > 0 THEN ln($0) / ln(2) END")
section.sql("sqrt", "double", DOUBLE, "CASE WHEN $0 >= 0 THEN sqrt($0) END")
section.sql("pow, power", "double double", DOUBLE, "pow($0, $1)")
section.sql("pi", "", DOUBLE, "pi()")
section.sql("e", "", DOUBLE, f"{math.e}::DOUBLE")
section.sql("factorial", "int", BIGINT, "CASE WHEN $0 BETWEEN 0 AND 20 THEN CAST(factorial($0) AS BIGINT) END")
section.sql("bin", "bigint", STRING, "bin($0)")


@section.function("log", "double double?")
def _log(*values: Value) -> Value:
    template = "CASE WHEN $0 > 1 AND $1 > 0 THEN ln($1) / ln($0) END" if values[1:] else "if($0 > 0, ln($0), NULL)"
    return Value(fill(template, *values), DOUBLE)


@section.function("rand", "bigint?")
def _rand(seed: Value | None = None) -> Value:
    if seed:
        raise unsupported("rand with a seed, whose numbers depend on how the cluster splits the rows")
    return Value("random()", DOUBLE)


@section.function("abs", "number")
def _abs(value: Value) -> Value:
    value = as_number(value)
    if value.type.kind != "DECIMAL":
        value = cast(value, DOUBLE if value.type.is_floating else BIGINT if value.type == BIGINT else INT)
    return Value(f"abs({value})", value.type)


@section.function("sign", "number")
def _sign(value: Value) -> Value:
    if value.type.kind == "DECIMAL":
        return Value(f"CAST(sign({value}) AS INT)", INT)
    return Value(f"CAST(sign({cast(value, DOUBLE)}) AS DOUBLE)", DOUBLE)


def _whole(function: str, value: Value) -> Value:
    if value.type.kind != "DECIMAL":
        return cast(Value(f"{function}({cast(value, DOUBLE)})", DOUBLE), BIGINT)
    result = decimal(min(value.type.precision - value.type.scale + 1, MAX_PRECISION))
    return Value(f"TRY_CAST({function}({value}) AS {duckdb_type(result)})", result)


section.function("floor", "number")(partial(_whole, "floor"))
section.function("ceil, ceiling", "number")(partial(_whole, "ceil"))


def _round(half_even: bool, value: Value, digits: Value | None = None) -> Value:
    value, places = as_number(value), digits.literal if digits else 0
    source = value.type
    if abs(places) > _EXACT_POWERS_OF_TEN:
        raise unsupported(f"rounding to more than {_EXACT_POWERS_OF_TEN} places")
    if source.is_floating:
        return cast(Value(round_double(cast(value, DOUBLE), places, half_even), DOUBLE), source)
    if source.is_integer:
        if places >= 0:
            return value
        return Value(wrap(_round_exact(cast(value, decimal(MAX_PRECISION)), places, half_even), source), source)
    scale = max(places, 0)
    whole = source.precision - source.scale + (places < source.scale)
    result = decimal(min(max(whole + scale, 1), MAX_PRECISION), scale)
    if places >= 0 and not half_even:
        return cast(value, result)
    rounded = _round_exact(cast(value, decimal(MAX_PRECISION, source.scale)), places, half_even)
    return Value(f"TRY_CAST({rounded} AS {duckdb_type(result)})", result)


def _round_exact(value: Value, places: int, half_even: bool) -> str:
    if not half_even or places >= value.type.scale:
        return f"round({value}, {places})"
    unit = constant(Decimal(1).scaleb(-places), value.type)
    return fill(f"round($0 - if(abs($0) % ({unit} * 2) * 2 = {unit}, $0 % {unit}, 0), {places})", value)


def round_double(value: Value, places: int, half_even: bool = False) -> str:
    """Java rounds the digits that a double prints: 2.675 goes up, though the double is a little less.

    Those digits are a tie exactly when the double equals the one nearest to the tie, which one division gives.
    """
    up, down = (f"{operator} 1e{abs(places)}::DOUBLE" for operator in ("*/" if places >= 0 else "/*"))
    tie = f"(below + 0.5) {down}"
    goes_up = f"abs($0) > {tie} OR (abs($0) = {tie} AND below % 2 = 1)" if half_even else f"abs($0) >= {tie}"
    long = f"TRY_CAST(CAST($0 AS VARCHAR) AS DECIMAL(38,{max(places, 0)}))"
    return fill(
        f"invoke(lambda below: CASE WHEN below < 1e14 THEN sign($0) * (below + CAST({goes_up} AS INT)) {down} + 0 "
        f"ELSE coalesce(CAST(CAST(round({long}, {places}) AS VARCHAR) AS DOUBLE), $0) END, floor(abs($0) {up}))",
        value,
    )


section.function("round", "number integer!?")(partial(_round, False))
section.function("bround", "number integer!?")(partial(_round, True))


def truncate(value: Value, places: int) -> Value:
    source = value.type
    if abs(places) > _EXACT_POWERS_OF_TEN or source == FLOAT:
        raise unsupported(f"trunc of {source} to {places} places")
    if source == DOUBLE:
        return _truncated(value, places)
    exact = cast(value, decimal(MAX_PRECISION, source.scale))
    if places < source.scale:
        exact = Value(fill("$0 - $0 % $1", exact, constant(Decimal(1).scaleb(-places), exact.type)), exact.type)
    scale = max(places, 0)
    return cast(exact, source if source.is_integer else decimal(max(source.precision - source.scale + scale, 1), scale))


@in_python(DOUBLE, DOUBLE, INT)
def _truncated(number: float, places: int) -> float:
    if not abs(number) * 10**places < 2**63:
        raise unsupported("trunc of a number this large")
    return float(Decimal(number).quantize(Decimal(1).scaleb(-places), ROUND_DOWN, _ALL_DIGITS)) + 0.0


@section.function("width_bucket", "numeric numeric numeric numeric")
def _width_bucket(value: Value, low: Value, high: Value, buckets: Value) -> Value:
    invalid = reject_at_run_time("width_bucket needs different bounds and at least one bucket.")
    bucket = "least(greatest(floor($3 * ($0 - $1) / ($2 - $1)) + 1, 0), $3 + 1)"
    known = "$0 + $1 + $2 + $3 IS NOT NULL"
    template = f"CASE WHEN {known} THEN CAST(if($3 <= 0 OR $1 = $2, {invalid}, {bucket}) AS INT) END"
    return Value(fill(template, value, low, high, cast(buckets, INT)), INT)


@section.function("conv", "printable int int")
@in_python(STRING, STRING, INT, INT)
def _conv(text: str, from_base: int, to_base: int) -> str | None:
    if not (2 <= from_base <= 36 and 2 <= abs(to_base) <= 36):
        return None
    alphabet = string.digits + string.ascii_uppercase
    digits = re.match(f"-?([{alphabet[:from_base]}]*)", text.upper())
    number = min(int(digits[1] or "0", from_base), 2**64 - 1) if digits else 0
    is_negative = text.startswith("-")
    if to_base < 0 and number >= 2**63:
        number, is_negative = 2**64 - number, True
    elif to_base > 0 and is_negative:
        number, is_negative = -number % 2**64 if number < 2**63 else 2**64 - 1, False
    spelled = ""
    while number or not spelled:
        number, digit = divmod(number, abs(to_base))
        spelled = alphabet[digit] + spelled
    return "-" * is_negative + spelled
