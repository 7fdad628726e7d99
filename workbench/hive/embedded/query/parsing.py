"""Templates that read a number, date or timestamp from the text in `$0` as Hive's `CAST` does, or give NULL.

DuckDB's own casts take other spellings, so they get only the text that both read alike.
"""

from workbench.hive.embedded.query.values import duckdb_type, refuse_at_run_time
from workbench.hive.types import DATE, TIMESTAMP, HiveType

_BLANK = r"[\x00-\x20]*"
_DIGITS = r"[+-]?(?:\d+\.?\d*|\.\d+)"
_NUMBER = rf"{_DIGITS}(?:[eE][+-]?\d+)?"
_PLAIN_NUMBER = "isfinite(TRY_CAST($0 AS DOUBLE)) AND NOT contains($0, '_') AND NOT contains($0, '+-')"
_DAY = r"\d{1,4}-\d\d?-\d\d?"
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_FRACTION = r"(?:\.\d+)?"
_ISO_MINUTE = r"(?:[01]\d|2[0-3]):[0-5]\d"
_ISO_TIME = rf"{_ISO_MINUTE}(?::[0-5]\d{_FRACTION})?"
_ZONE = r"(?:Z|(?:UTC|GMT|UT)?[+-]\d?\d:\d\d|UTC|GMT|UT|[A-Z]\w+/[A-Z][\w/]+)"
_ZONED = rf"({_ISO_DAY} {_ISO_MINUTE}:[0-5]\d{_FRACTION}) ?"
_DAY_AND_TIME = rf"{_DAY} (?:[01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d{_FRACTION}|{_ISO_DAY}[Tt]{_ISO_TIME}"


def _is(pattern: str) -> str:
    return f"regexp_full_match($0, '{_BLANK}(?:{pattern}){_BLANK}')"


def _part(pattern: str) -> str:
    """The pattern's first group, if it is the whole text but for blanks."""
    return f"regexp_extract($0, '^{_BLANK}{pattern}{_BLANK}$', 1)"


def number(target: HiveType) -> str:
    name = duckdb_type(target)
    if target.is_integer:
        whole = _part(r"([+-]?(?:\d+\.?|\.\d)\d*)")
        plain = f"CAST(TRY_CAST($0 AS {name}) AS VARCHAR) = $0"
        text = rf"CASE WHEN {plain} THEN $0 ELSE regexp_replace({whole}, '\.\d*', '.0') END"
    elif target.is_floating:
        digits = f"{_part(f'({_NUMBER})[dDfF]?')} || {_part('([+-]?(?:NaN|Infinity))')}"
        text = (
            f"CASE WHEN {_PLAIN_NUMBER} THEN $0 WHEN {_is('[+-]?0[xX][0-9a-fA-F.]+[pP].+')} "
            f"THEN {refuse_at_run_time('hexadecimal fractions')} ELSE {digits} END"
        )
    else:
        digits = _part(rf"({_DIGITS}(?:[eE][+-]?\d\d?)?)")
        text = f"CASE WHEN {_PLAIN_NUMBER} AND NOT contains(lower($0), 'e') THEN $0 ELSE {digits} END"
    return f"TRY_CAST({text} AS {name})"


def _timestamp(text: str) -> str:
    too_fine = rf"regexp_matches($0, '\.\d{{6}}0{{0,2}}[1-9]') THEN {refuse_at_run_time('nanoseconds')}"
    return f"CASE WHEN strlen($0) > 21 AND {too_fine} ELSE TRY_CAST({text} AS TIMESTAMP) END"


_YEAR_ZERO = f"{_is('0{1,4}-0?[1-9].*|0{1,4}-1.*')} THEN {refuse_at_run_time('dates in the year 0')}"
_DATE = (
    "TRY_CAST(CASE WHEN $0 >= '1' AND ($0 LIKE '____-__-__' OR $0 LIKE '____-__-__ %') THEN left($0, 10) "
    rf"WHEN {_YEAR_ZERO} ELSE regexp_extract($0, '^{_BLANK}({_DAY})(?:\D|$)', 1) END AS DATE)"
)
_WHOLE = f"WHEN {_is(_DAY_AND_TIME)} THEN " + _timestamp("replace($0, 't', 'T')")
# The usual spelling needs no pattern: DuckDB's reading stands if it prints as the text.
_USUAL = (
    "CASE WHEN strlen($0) = 19 THEN "
    "invoke(lambda read: CASE WHEN CAST(read AS VARCHAR) = $0 THEN read END, TRY_CAST($0 AS TIMESTAMP)) END"
)

DATE_AND_TIME = f"coalesce({_USUAL}, CASE {_WHOLE} END)"
"""What `unix_timestamp` reads without a pattern."""

TIMES = {
    DATE: _DATE,
    # A zone is dropped, a time alone is today's, and of anything else only the date counts.
    TIMESTAMP: f"""coalesce({_USUAL}, CASE {_WHOLE}
        WHEN strlen($0) = 10 AND NOT contains($0, ':') THEN CAST({_DATE} AS TIMESTAMP)
        WHEN {_is(_ZONED + _ZONE)} THEN {_timestamp(_part(_ZONED + _ZONE))}
        WHEN {_is(_ZONED + "[A-Z][A-Z0-9+-]+")} THEN {refuse_at_run_time("timestamps with this time zone")}
        WHEN {_is(_ISO_TIME)} THEN CAST(make_timestamp(epoch_us(now())) AS DATE) + TRY_CAST(trim($0) AS TIME)
        ELSE CAST({_DATE} AS TIMESTAMP) END)""",
}
