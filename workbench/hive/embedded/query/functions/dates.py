"""Date and time functions, in UTC."""

import re
from datetime import datetime
from functools import cache, partial
from zoneinfo import available_timezones

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast
from workbench.hive.embedded.query.functions.date_patterns import print_timestamp, read_seconds
from workbench.hive.embedded.query.functions.intervals import part_of
from workbench.hive.embedded.query.functions.numbers import round_double, truncate
from workbench.hive.embedded.query.functions.table import Section
from workbench.hive.embedded.query.parsing import DATE_AND_TIME
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import Value, constant, fill, refuse_at_run_time
from workbench.hive.types import BIGINT, DATE, DOUBLE, INT, STRING, TIMESTAMP, VOID, HiveType

section = Section("Dates and times")

_STANDARD = "yyyy-MM-dd HH:mm:ss"
_NOW = "make_timestamp_ms(epoch_ms(get_current_timestamp()))"
_FIRST_SECOND, _LAST_SECOND = -62135596800, 253402300799
_WEEKDAYS = ["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"]
_TRUNCATIONS = {"MM": "month", "MON": "month", "MONTH": "month", "Q": "quarter", "QUARTER": "quarter"}
_TRUNCATIONS |= dict.fromkeys(("YY", "YYYY", "YEAR"), "year")
_zones = cache(available_timezones)
_SHORT_ZONES = {"PST": "America/Los_Angeles", "CST": "America/Chicago", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo"}
_SHORT_ZONES |= {"CTT": "Asia/Shanghai", "EST": "GMT-5", "MST": "GMT-7", "HST": "GMT-10"}


def _part(unit: str, read_as: HiveType, value: Value) -> Value:
    if value.type.kind.startswith("INTERVAL"):
        return part_of(value, unit)
    if not (value.type.is_temporal or value.type.is_text or value.type == VOID):
        raise QueryError(f"Argument type mismatch: {unit} does not take {value.type}. Use from_unixtime on seconds.")
    return Value(f"CAST({unit}({cast(value, read_as)}) AS INT)", INT)


for _names in ("year", "month", "day, dayofmonth"):
    section.function(_names, "primitive")(partial(_part, _names.partition(",")[0], DATE))
for _name in ("hour", "minute", "second"):
    section.function(_name, "primitive")(partial(_part, _name, TIMESTAMP))


def _of_week(template: str, value: Value) -> Value:
    """These two read a number as text, which is no date."""
    day = cast(cast(value, STRING) if value.type.is_numeric else value, DATE)
    return Value(f"CAST({fill(template, day)} AS INT)", INT)


section.function("weekofyear", "primitive")(partial(_of_week, "weekofyear($0)"))
section.function("dayofweek", "primitive")(partial(_of_week, "dayofweek($0) + 1"))
section.sql("quarter", "date", INT, "CAST(quarter($0) AS INT)")
section.sql("to_date", "date", DATE, "$0")
section.sql("date_add", "date int", DATE, "$0 + $1")
section.sql("date_sub", "date int", DATE, "$0 - $1")
section.sql("datediff", "date date", INT, "CAST($0 - $1 AS INT)")
section.sql("last_day", "date", STRING, "CAST(last_day($0) AS VARCHAR)")
section.sql("current_timestamp", "", TIMESTAMP, _NOW)
section.sql("current_date", "", DATE, f"CAST({_NOW} AS DATE)")


def _literal(result: HiveType, spelling: str, text: Value) -> Value:
    try:
        parts = re.fullmatch(spelling, text.literal.strip())
        datetime(*(int(part or 0) for part in parts.groups()))  # type: ignore[arg-type, union-attr]
    except (AttributeError, ValueError):
        raise QueryError(f"Unable to convert {text.literal!r} to a {result.kind} literal.") from None
    return cast(text, result)


_DAY = r"(\d{1,4})-(\d\d?)-(\d\d?)"
section.function("date literal", "string!")(partial(_literal, DATE, _DAY + "(?:[ T].*)?"))
section.function("timestamp literal", "string!")(
    partial(_literal, TIMESTAMP, _DAY + r"[ T](\d\d?):(\d\d?):(\d\d?)(?:\.\d{1,9})?")
)


@section.function("from_unixtime", "integer string!?")
def _from_unixtime(seconds: Value, pattern: Value | None = None) -> Value:
    if seconds.type not in (INT, BIGINT):
        raise QueryError(f"Wrong arguments: from_unixtime takes an INT or BIGINT, not {seconds.type}.")
    seconds = cast(seconds, BIGINT)
    too_far = refuse_at_run_time("from_unixtime outside the years 1 to 9999; if these are milliseconds, DIV 1000")
    checked = fill(f"CASE WHEN $0 NOT BETWEEN {_FIRST_SECOND} AND {_LAST_SECOND} THEN {too_far} ELSE $0 END", seconds)
    moment = Value(f"make_timestamp({checked} * 1000000)", TIMESTAMP)
    layout = pattern.literal if pattern else _STANDARD
    shortcuts = {_STANDARD: moment.sql, "yyyy-MM-dd": f"date_trunc('day', {moment})"}
    return Value(print_timestamp(moment, layout), STRING, moment=shortcuts.get(layout, ""))


@section.function("date_format", "timestamp string!")
def _date_format(timestamp: Value, pattern: Value) -> Value:
    return Value(print_timestamp(timestamp, pattern.literal), STRING)


@section.function("unix_timestamp", "primitive? string!?")
@section.function("to_unix_timestamp", "primitive string!?")
def _unix_timestamp(value: Value | None = None, pattern: Value | None = None) -> Value:
    value = value or Value(_NOW, TIMESTAMP)
    if value.type.is_text and pattern:
        return Value(read_seconds(value, pattern.literal), BIGINT)
    if value.type.is_text:
        value = Value(fill(DATE_AND_TIME, value), TIMESTAMP)
    if not value.type.is_temporal:
        raise QueryError(f"Wrong arguments: unix_timestamp takes a string, date or timestamp, not {value.type}.")
    return Value(f"(epoch_us(date_trunc('second', {cast(value, TIMESTAMP)})) // 1000000)", BIGINT)


@section.function("add_months", "timestamp int string!?")
def _add_months(start: Value, months: Value, pattern: Value | None = None) -> Value:
    """The last day of a month leads to the last day of another."""
    is_last = "CAST($0 AS DATE) = last_day($0)"
    template = f"CASE WHEN {is_last} THEN $0 + to_days(1) + to_months($1) - to_days(1) ELSE $0 + to_months($1) END"
    return _date_format(Value(fill(template, start, months), TIMESTAMP), pattern or constant("yyyy-MM-dd"))


@section.function("months_between", "timestamp timestamp")
def _months_between(end: Value, start: Value) -> Value:
    months = "(year($0) - year($1)) * 12 + month($0) - month($1)"
    same_day = "day($0) = day($1) OR (CAST($0 AS DATE) = last_day($0) AND CAST($1 AS DATE) = last_day($1))"
    seconds = "(day({0}) * 86400 + hour({0}) * 3600 + minute({0}) * 60 + second({0}))"
    rest = f"({seconds.format('$0')} - {seconds.format('$1')}) / {31 * 86400}"
    exact = Value(fill(f"CAST({months} + if({same_day}, 0, {rest}) AS DOUBLE)", end, start), DOUBLE)
    return Value(round_double(exact, 8), DOUBLE)


@section.function("next_day", "date string")
def _next_day(start: Value, weekday: Value) -> Value:
    spellings = [name[:size] for name in _WEEKDAYS for size in (2, 3, None)]
    wanted = f"(list_position({spellings}, upper($1)) + 2) // 3"
    return Value(
        fill(f"CAST($0 + CAST(({wanted} - isodow($0) + 6) % 7 + 1 AS INT) AS VARCHAR)", start, weekday), STRING
    )


@section.function("trunc", "primitive primitive!?")
def _trunc(value: Value, unit: Value | None = None) -> Value:
    if value.type.is_numeric and (not unit or unit.type.is_integer):
        return truncate(value, unit.literal if unit else 0)
    if not (unit and unit.type.is_text and (value.type.is_temporal or value.type.is_text)):
        raise unsupported("trunc of anything but a date to a unit, or a number to a count of places")
    if unit.literal not in _TRUNCATIONS:
        return Value("NULL::VARCHAR", STRING)
    return Value(f"strftime(date_trunc('{_TRUNCATIONS[unit.literal]}', {cast(value, DATE)}), '%Y-%m-%d')", STRING)


def _floor(unit: str, value: Value) -> Value:
    if value.type != TIMESTAMP:
        raise unsupported(f"FLOOR of {value.type} to a {unit}; CAST it to TIMESTAMP")
    return Value(f"CAST(date_trunc('{unit}', {value}) AS TIMESTAMP)", TIMESTAMP)


for _name in ("year", "quarter", "month", "week", "day", "hour", "minute", "second"):
    section.function(f"floor_{_name}", "any")(partial(_floor, _name))


def _shift(template: str, sign: int, value: Value, zone: Value) -> Value:
    if value.type.is_integer:
        value = Value(f"make_timestamp_ms({cast(value, BIGINT)})", TIMESTAMP)
    elif not (value.type.is_text or value.type.is_temporal):
        raise unsupported(f"moving {value.type} between time zones")
    name = _SHORT_ZONES.get(zone.literal, zone.literal)
    if offset := re.fullmatch(r"GMT([+-])(0?\d|1[0-4])(?::([0-5]\d))?|GMT([+-])(0\d|1[0-4])([0-5]\d)", name):
        direction, hours, minutes, *_ = [*filter(None, offset.groups()), "0"]
        distance = sign * (int(direction + hours) * 60 + int(direction + minutes))
        return Value(f"({cast(value, TIMESTAMP)} + to_minutes({distance}))", TIMESTAMP)
    if name not in _zones():
        raise unsupported(f"the time zone {zone.literal!r}; use a name such as 'Europe/Paris'")
    return Value(fill(template, cast(value, TIMESTAMP), constant(name)), TIMESTAMP)


_FROM_UTC = "timezone($1, timezone('UTC', {}))"
_TO_UTC = "timezone('UTC', timezone($1, {}))"
# Of an hour that the clocks show twice, Java takes the first and DuckDB the second.
_BY_EARLIER_OFFSET = f"({_TO_UTC.format('$0 - INTERVAL 1 DAY')} + INTERVAL 1 DAY)"

section.function("from_utc_timestamp", "primitive text!")(partial(_shift, _FROM_UTC.format("$0"), 1))
section.function("to_utc_timestamp", "primitive text!")(
    partial(
        _shift, f"if({_FROM_UTC.format(_BY_EARLIER_OFFSET)} = $0, {_BY_EARLIER_OFFSET}, {_TO_UTC.format('$0')})", -1
    )
)
