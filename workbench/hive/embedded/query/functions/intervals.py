"""Intervals, held as a count of months or of microseconds, and sums with dates and timestamps."""

import re
from decimal import Decimal
from functools import partial

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import Value, constant
from workbench.hive.types import BIGINT, DATE, INT, INTERVAL_DAY_TIME, INTERVAL_YEAR_MONTH, TIMESTAMP, HiveType

section = Section("Intervals")

_MICROSECONDS = {"day": 86_400_000_000, "hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000}


def _interval(result: HiveType, spelling: str, sizes: list[int], amount: Value) -> Value:
    if amount.type.is_integer and len(sizes) == 1:
        return Value(f"({cast(amount, BIGINT)} * {sizes[0]})", result)
    if not isinstance(amount.literal, str):
        raise unsupported("an interval whose amount is neither an integer nor a string literal")
    if not (parts := re.fullmatch(f"([+-]?){spelling}", amount.literal, re.ASCII)):
        raise QueryError(f"Invalid interval {amount.literal!r}.")
    total = sum(Decimal(part) * size for part, size in zip(parts.groups()[1:], sizes, strict=True))
    if total % 1:
        raise unsupported("nanoseconds")
    return constant(int(-total if parts[1] == "-" else total), result)


def _declare(unit: str, result: HiveType, spelling: str, *sizes: int) -> None:
    section.function(f"interval {unit}", "primitive")(partial(_interval, result, spelling, list(sizes)))


_declare("year", INTERVAL_YEAR_MONTH, r"(\d{1,8})", 12)
_declare("month", INTERVAL_YEAR_MONTH, r"(\d{1,9})", 1)
_declare("year to month", INTERVAL_YEAR_MONTH, r"(\d{1,8})-(0?\d|1[01])", 12, 1)
for _unit, _size in _MICROSECONDS.items():
    _declare(_unit, INTERVAL_DAY_TIME, r"(\d{1,10}(?:\.\d+)?)" if _unit == "second" else r"(\d{1,9})", _size)
_declare(
    "day to second",
    INTERVAL_DAY_TIME,
    r"(\d{1,8}) ([01]?\d|2[0-3]):([0-5]?\d):([0-5]?\d(?:\.\d+)?)",
    *_MICROSECONDS.values(),
)


def add_times(operator: str, left: Value, right: Value) -> Value:
    """`+` or `-` where a side is a date, a timestamp or an interval."""
    if operator == "+" and right.type.is_temporal and not left.type.is_integer:
        left, right = right, left
    a, b = left.type, right.type
    if a == b and not a.is_temporal:
        return Value(f"({left} {operator} {right})", a)
    if a.is_temporal and b == INTERVAL_YEAR_MONTH:
        return Value(f"CAST({left} {operator} to_months(CAST({right} AS INT)) AS {a.kind})", a)
    if a.is_temporal and b == INTERVAL_DAY_TIME:
        return Value(f"({cast(left, TIMESTAMP)} {operator} to_microseconds({right}))", TIMESTAMP)
    if a == DATE and b == INT:
        return Value(f"({left} {operator} {right})", DATE)
    if a.is_temporal and b.is_temporal and operator == "-":
        return Value(f"(epoch_us({left}) - epoch_us({right}))", INTERVAL_DAY_TIME)
    raise QueryError(f"Wrong arguments: Hive has no {a} {operator} {b}. See date_add, datediff and INTERVAL.")


def part_of(interval: Value, unit: str) -> Value:
    """The hours of 26 hours are 2."""
    if (interval.type == INTERVAL_YEAR_MONTH) != (unit in ("year", "month")):
        raise QueryError(f"Argument type mismatch: {unit} does not take {interval.type}.")
    whole = f"{interval} // {_MICROSECONDS.get(unit, 12 if unit == 'year' else 1)}"
    limit = {"month": 12, "hour": 24, "minute": 60, "second": 60}.get(unit)
    return Value(f"CAST({whole}{f' % {limit}' if limit else ''} AS INT)", INT)
