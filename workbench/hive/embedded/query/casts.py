"""Hive's `CAST`. Text that does not parse gives NULL; numbers narrow and print as they do in Java."""

import re
import struct
from collections.abc import Callable
from decimal import Decimal

from workbench.errors import QueryError
from workbench.hive.embedded.query import parsing
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import (
    Value,
    constant,
    decimal_constant,
    duckdb_type,
    field_name,
    fill,
    null,
    variable,
)
from workbench.hive.types import BIGINT, DOUBLE, FLOAT, INT, VOID, HiveType

BITS = {"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64}

_PLAIN_MOMENT = re.compile(r"[1-9]\d{3}-\d\d-\d\d( ([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?)?", re.ASCII)
_EXACT_DOUBLE_DIGITS = 15
INT64_DIGITS = 18
"""DuckDB holds a wider DECIMAL in 128 bits, which it divides ten times more slowly."""


def convert(sql: str, source: HiveType, target: HiveType) -> str:
    """SQL for a value of type `source` as type `target`."""
    return cast(Value(f"({sql})", source), target).sql


def cast(value: Value, target: HiveType) -> Value:
    source = value.type
    if source == target:
        return value
    if source == VOID:
        return null(target)
    if value.literal is not None and (folded := _cast_literal(value, target)):
        return folded
    if source.is_nested or target.is_nested:
        sql = _to_nested(value, target)
    elif target.is_text:
        sql = _to_text(value, target)
    elif source.is_text:
        sql = _from_text(value, target)
    elif source.is_temporal and target.is_temporal:
        sql = f"CAST({value} AS {target.kind})"
    elif all(side.is_numeric or side.kind == "BOOLEAN" for side in (source, target)):
        sql = _between_numbers(value, target)
    elif {source.kind, target.kind} == {"BOOLEAN", "TIMESTAMP"} or target.kind.startswith("INTERVAL"):
        raise unsupported(f"converting {source} to {target}")
    else:
        sql = None
    if sql is None:
        raise QueryError(f"Hive does not convert {source} to {target}.{_advice(source, target)}")
    return Value(sql, target, is_constant=value.is_constant)


def assign(value: Value, target: HiveType) -> Value:
    """The value as `INSERT` stores it in a column. An array, map or struct must have the very type."""
    if target.is_nested and value.type != target:
        raise QueryError(f"Cannot insert into target table: cannot convert a column from {value.type} to {target}.")
    return cast(value, target)


def wrap(sql: str, target: HiveType) -> str:
    """A wider integer cut down to `target`'s bits, as Java overflows."""
    half = 1 << (BITS[target.kind] - 1)
    if target == BIGINT:
        return f"CAST(((CAST({sql} AS HUGEINT) + {half}) & {2 * half - 1}) - {half} AS BIGINT)"
    return f"CAST(xor(CAST({sql} AS BIGINT) & {2 * half - 1}, {half}) - {half} AS {target.kind})"


def _advice(source: HiveType, target: HiveType) -> str:
    if source.is_numeric and target.is_temporal:
        return " Use from_unixtime(seconds)."
    return " Use unix_timestamp(value)." if source.is_temporal and target.is_numeric else ""


def _cast_literal(value: Value, target: HiveType) -> Value | None:
    """Convert a plain literal now, so that the SQL of a long `VALUES` stays short and a number stays a literal."""
    number = value.literal
    if value.type.is_text and target.is_temporal and _PLAIN_MOMENT.fullmatch(number):
        return Value(f"CAST(TRY_CAST('{number}' AS TIMESTAMP) AS {target.kind})", target, is_constant=True)
    if value.type.is_numeric and target.is_integer and abs(number) < 1 << (BITS[target.kind] - 1):
        return constant(int(number), target)
    if target.kind == "DECIMAL" and re.fullmatch(r"-?\d{1,18}(\.\d{1,9})?", str(number), re.ASCII):
        exact = decimal_constant(Decimal(str(number)))
        fits = exact.type.scale <= target.scale and abs(exact.literal) < 10 ** (target.precision - target.scale)
        return constant(exact.literal, target) if fits else None
    if value.type.is_numeric and target == DOUBLE:
        return constant(float(number), target)
    if (value.type.is_integer or isinstance(number, Decimal)) and target == FLOAT:
        return constant(struct.unpack("f", struct.pack("f", float(number)))[0], target)
    return None


def _between_numbers(value: Value, target: HiveType) -> str:
    source, name = value.type, duckdb_type(target)
    if target.kind == "BOOLEAN":
        return f"({value} <> 0)"
    if source.kind == "BOOLEAN":
        return f"TRY_CAST(CAST({value} AS INT) AS {name})"
    if target.is_integer:
        return _to_integer(value, target)
    if target.kind == "DECIMAL":
        return _to_decimal(value, target)
    if source.kind == "DECIMAL" and (target == FLOAT or source.precision > _EXACT_DOUBLE_DIGITS):
        return f"CAST(CAST({value} AS VARCHAR) AS {name})"  # DuckDB's direct cast rounds twice
    if source == DOUBLE:
        return fill("coalesce(TRY_CAST($0 AS FLOAT), CAST($0 * 'inf'::DOUBLE AS FLOAT))", value)
    return f"CAST({value} AS {name})"


def _to_decimal(value: Value, target: HiveType) -> str:
    source, name = value.type, duckdb_type(target)
    if source.is_floating:  # It is taken at the digits that it prints, so 2.675 rounds up.
        clear = rounds_clearly(source, target.scale)
        printed = f"TRY_CAST(CAST($0 AS VARCHAR) AS {name})"
        return fill(f"CASE WHEN {clear} THEN TRY_CAST(CAST($0 AS DOUBLE) AS {name}) ELSE {printed} END", value)
    if target.scale < source.scale < INT64_DIGITS < source.precision:
        narrow = f"TRY_CAST($0 AS DECIMAL({INT64_DIGITS},{source.scale}))"
        return fill(f"coalesce(TRY_CAST({narrow} AS {name}), TRY_CAST($0 AS {name}))", value)
    return f"TRY_CAST({value} AS {name})"


def rounds_clearly(source: HiveType, places: int) -> str:
    """Whether the number in `$0` is so far from a tie that every way of rounding it to `places` gives one result."""
    scaled = f"(CAST($0 AS DOUBLE) * 1e{places})"
    return f"abs({scaled}) < 1e{4 if source == FLOAT else 12} AND abs({scaled} - round({scaled})) < 0.499"


def _to_integer(value: Value, target: HiveType) -> str:
    source = value.type
    if source.is_integer:
        return f"CAST({value} AS {target.kind})" if BITS[source.kind] < BITS[target.kind] else wrap(value.sql, target)
    if source.kind == "DECIMAL":
        return f"TRY_CAST(trunc({value}) AS {target.kind})"
    if BITS[target.kind] < BITS["INT"]:
        return wrap(_to_integer(value, INT), target)
    limit = 1 << (BITS[target.kind] - 1)
    saturated = f"CASE WHEN isnan($0) THEN 0 WHEN $0 > 0 THEN {limit - 1} WHEN $0 < 0 THEN {-limit} END"
    return fill(f"coalesce(TRY_CAST(trunc($0) AS {target.kind}), CAST({saturated} AS {target.kind}))", value)


def _from_text(value: Value, target: HiveType) -> str | None:
    name = duckdb_type(target)
    if target.is_temporal:
        return f"CAST({value.moment} AS {name})" if value.moment else fill(parsing.TIMES[target], value)
    if target.is_numeric:
        return fill(parsing.number(target), value)
    if target.kind == "BOOLEAN":
        return f"(lower({value}) NOT IN ('', 'false', 'off', 'no', '0'))"
    return f"encode({padded(value)})" if target.kind == "BINARY" else None


def padded(value: Value) -> str:
    """With every CHAR in it at its full length."""
    if value.type.kind == "CHAR":
        return f"rpad({value}, {value.type.length}, ' ')"
    if not re.search(r"\bchar\(", str(value.type)):
        return value.sql
    return each_part(value, value.type, lambda part, _: padded(part))


def _to_text(value: Value, target: HiveType) -> str:
    sql = _printed(value)
    if target.length:
        sql = f"left({sql}, {target.length})"
    return f"rtrim({sql}, ' ')" if target.kind == "CHAR" else sql


def _printed(value: Value) -> str:
    source = value.type
    if source.is_text:
        return value.sql
    match source.kind:
        case "BOOLEAN":
            return f"upper(CAST({value} AS VARCHAR))"
        case "BINARY":
            return f"decode({value})"
        case "FLOAT" | "DOUBLE":
            return _java_number(value)
        case "DECIMAL" if source.precision == source.scale:
            return f"replace(CAST({value} AS VARCHAR), '.', '0.')"
        case "INTERVAL_YEAR_MONTH":
            return fill("if($0 < 0, '-', '') || abs($0) // 12 || '-' || abs($0) % 12", value)
        case "INTERVAL_DAY_TIME":
            time = "strftime(make_timestamp(abs($0)), ' %H:%M:%S.%f000')"
            return fill(f"if($0 < 0, '-', '') || abs($0) // 86400000000 || {time}", value)
    return f"CAST({value} AS VARCHAR)"


def _java_number(value: Value) -> str:
    """Java prints the same digits as DuckDB, but turns to `1.0E7` at other sizes."""
    digits = "replace(mantissa, '.', '')"
    leading_zeros = f"(length({digits}) - length(ltrim({digits}, '0')))"
    scientific = (
        f"invoke(lambda mantissa, power: regexp_replace(rpad(trim({digits}, '0'), "
        f"CAST(greatest(length(trim({digits}, '0')), 2) AS INT), '0'), '^.', '\\0.') || 'E' || "
        f"(coalesce(TRY_CAST(power AS INT), 0) + strpos(mantissa || '.', '.') - 2 - {leading_zeros}), "
        "split_part(CAST(abs($0) AS VARCHAR), 'e', 1), split_part(CAST(abs($0) AS VARCHAR), 'e', 2))"
    )
    return fill(
        f"CASE WHEN $0 = 0 OR (abs($0) >= '0.001'::{value.type.kind} AND abs($0) < 1e7) THEN CAST($0 AS VARCHAR) "
        f"WHEN isnan($0) THEN 'NaN' ELSE if($0 < 0, '-', '') || if(isinf($0), 'Infinity', {scientific}) END",
        value,
    )


def _to_nested(value: Value, target: HiveType) -> str | None:
    if value.type.kind != target.kind or len(value.type.children) != len(target.children):
        return None
    return each_part(value, target, lambda part, part_type: cast(part, part_type).sql)


def each_part(value: Value, target: HiveType, change: Callable[[Value, HiveType], str]) -> str:
    """An array, map or struct rebuilt in the shape of `target`, from its changed parts."""
    source, item = value.type, variable(value.sql + "[]")

    def part(sql: str, index: int) -> str:
        return change(Value(sql, source.children[index]), target.children[index])

    if source.kind == "ARRAY":
        return f"list_transform({value}, lambda {item}: {part(item, 0)})"
    if source.kind == "MAP":
        entry = f"row({part(f'({item}).key', 0)}, {part(f'({item}).value', 1)})"
        return f"map_from_entries(list_transform(map_entries({value}), lambda {item}: {entry}))"
    fields = (
        f"{field_name(name)} := {part(f'({item}).{field_name(source.names[index])}', index)}"
        for index, name in enumerate(target.names)
    )
    return f"invoke(lambda {item}: CASE WHEN {item} IS NOT NULL THEN struct_pack({', '.join(fields)}) END, {value})"
