"""Java's date patterns (`yyyy-MM-dd`), as SQL that prints or reads a timestamp."""

import re

from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import Value, fill, quote

_PIECE = re.compile(r"(?P<field>(?P<letter>[A-Za-z])(?P=letter)*)|'(?P<quoted>(?:[^']|'')*)'|(?P<other>.)", re.DOTALL)
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905

_STRFTIME = {
    **dict.fromkeys(("yyyy", "uuuu"), "%Y"),
    **dict.fromkeys(("yy", "uu"), "%y"),
    **dict.fromkeys(("E", "EE", "EEE"), "%a"),
    "M": "%-m",
    "MM": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%-d",
    "dd": "%d",
    "D": "%-j",
    "DDD": "%j",
    "H": "%-H",
    "HH": "%H",
    "h": "%-I",
    "hh": "%I",
    "m": "%-M",
    "mm": "%M",
    "s": "%-S",
    "ss": "%S",
    "a": "%p",
    "EEEE": "%A",
    "SSS": "%g",
    "SSSSSS": "%f",
    "SSSSSSSSS": "%f000",
    "Z": "+0000",
    "X": "Z",
    "XX": "Z",
    "XXX": "Z",
    "z": "UTC",
}
# Weeks start on Sunday, and the first is the one with 1 January in it.
_SATURDAY = "(CAST($0 AS DATE) + CAST(6 - dayofweek($0) AS INT))"
_COMPUTED = {
    **dict.fromkeys(("y", "yyy", "u"), "year($0)"),
    **dict.fromkeys(("Y", "YYYY"), f"year({_SATURDAY})"),
    "YY": f"strftime({_SATURDAY}, '%y')",
    "w": f"(dayofyear({_SATURDAY}) + 6) // 7",
    "ww": f"printf('%02d', (dayofyear({_SATURDAY}) + 6) // 7)",
    "W": "(day($0) + dayofweek(date_trunc('month', $0)) + 6) // 7",
    "k": "(hour($0) + 23) % 24 + 1",
    "kk": "printf('%02d', (hour($0) + 23) % 24 + 1)",
    "K": "hour($0) % 12",
    "e": "dayofweek($0) + 1",
    "Q": "quarter($0)",
    "QQQ": "'Q' || quarter($0)",
    "DD": "printf('%02d', dayofyear($0))",
    "S": "left(strftime($0, '%g'), 1)",
    "SS": "left(strftime($0, '%g'), 2)",
}


def _pieces(pattern: str) -> list[tuple[str, str]]:
    """Pairs of a field and plain text, one of them empty."""
    pieces = []
    for piece in _PIECE.finditer(pattern):
        if piece["other"] and piece["other"] in "'[]{}#":
            raise unsupported(f"the date pattern {pattern!r}")
        text = piece["other"] or "" if piece["quoted"] is None else piece["quoted"].replace("''", "'") or "'"
        pieces.append((piece["field"] or "", text))
    return pieces


def print_timestamp(timestamp: Value, pattern: str) -> str:
    parts, layout = [], ""
    for field, text in [*_pieces(pattern), ("end", "")]:
        if not field or field in _STRFTIME:
            layout += _STRFTIME.get(field) or text.replace("%", "%%")
            continue
        parts.append(f"strftime($0, {quote(layout)})" if layout else "if($0 IS NULL, NULL, '')")
        layout = ""
        if field in _COMPUTED:
            parts.append(f"({_COMPUTED[field]})")
        elif field != "end":
            raise unsupported(f"{field} in a date pattern")
    return fill(" || ".join(parts), timestamp)


def _names(names: list[str], size: int | None) -> str:
    return "|".join(name[:size] for name in names)


def _position(names: list[str]) -> str:
    return f"list_position({[name[:3] for name in names]}, lower(left({{}}, 3)))"


_NUMBER = "TRY_CAST({} AS INT)"
_OFFSET = (
    "coalesce(if({0} LIKE '-%', -60, 60) * (TRY_CAST(substr({0}, 2, 2) AS INT) * 60 "
    "+ coalesce(TRY_CAST(ltrim(substr({0}, 4), ':') AS INT), 0)), 0)"
)
# A field's pattern, the part of the timestamp that it gives, and how.
_READERS = {
    **dict.fromkeys(("yyyy", "uuuu"), (r"\d{4}", "year", _NUMBER)),
    **dict.fromkeys(("yy", "uu"), (r"\d\d", "year", f"2000 + {_NUMBER}")),
    **{
        letter * size: (r"\d\d" if size == 2 else r"\d+", part, _NUMBER)
        for letter, part in {"M": "month", "d": "day", "H": "hour", "h": "clock", "m": "minute", "s": "second"}.items()
        for size in (1, 2)
    },
    **{"S" * size: (rf"\d{{{size}}}", "fraction", _NUMBER) for size in range(1, 10)},
    **dict.fromkeys(("E", "EE", "EEE"), (_names(_DAYS, 3), "weekday", _position(_DAYS))),
    "EEEE": (_names(_DAYS, None), "weekday", _position(_DAYS)),
    "MMM": (_names(_MONTHS, 3), "month", _position(_MONTHS)),
    "MMMM": (_names(_MONTHS, None), "month", _position(_MONTHS)),
    "YYYY": (r"\d{4}", "week_year", _NUMBER),
    **dict.fromkeys(("Z", "ZZ", "ZZZ"), (r"[+-]\d{4}", "offset", _OFFSET)),
    "X": (r"Z|[+-]\d\d(?:\d\d)?", "offset", _OFFSET),
    "XX": (r"Z|[+-]\d{4}", "offset", _OFFSET),
    "XXX": (r"Z|[+-]\d\d:\d\d", "offset", _OFFSET),
    "a": ("am|pm", "half", "if(lower({}) = 'pm', 12, 0)"),
}


def read_seconds(text: Value, pattern: str) -> str:
    """Unix seconds, or NULL unless the whole text fits. DuckDB's quicker reading stands if it prints as the text."""
    pieces = _pieces(pattern)
    fields = "".join(sorted(field for field, _ in pieces))
    if not re.fullmatch("MMM?M?ddyyyy|HHMMM?M?ddmm(ss)?yyyy", fields):
        return _read_exactly(text, pattern)
    layout = quote("".join(_STRFTIME.get(field) or plain.replace("%", "%%") for field, plain in pieces))
    is_right = f"strftime(moment, {layout}) = $0 AND year(moment) > 999"
    seconds = f"CASE WHEN {is_right} THEN epoch_ms(moment) // 1000 ELSE {_read_exactly('$0', pattern)} END"
    return fill(f"invoke(lambda moment: {seconds}, try_strptime($0, {layout}))", text)


def _read_exactly(text: Value | str, pattern: str) -> str:
    """Like Java, takes 30 February for the month's last day."""
    expression, parts = "", {}
    for field, plain in _pieces(pattern):
        if field and (field not in _READERS or _READERS[field][1] in parts):
            raise unsupported(f"reading {field} in the date pattern {pattern!r}")
        if field:
            digits, part, reader = _READERS[field]
            expression += f"({digits})"
            parts[part] = reader.format(f'found."{part}"')
        expression += re.escape(plain)
    if {"hour", "half"} <= parts.keys() or {"year", "week_year"} <= parts.keys():
        raise unsupported(f"reading the date pattern {pattern!r}")
    if not {"year", "month", "day"} <= parts.keys():
        return "NULL::BIGINT"
    year, month, day = parts["year"], parts["month"], parts["day"]
    minute, second = parts.get("minute", "0"), parts.get("second", "0")
    hour = f"({parts['clock']} % 12 + {parts['half']})" if {"clock", "half"} <= parts.keys() else parts.get("hour", "")
    has_time = hour and ("minute" in parts or "second" not in parts)  # short of a whole time, the date alone counts
    hour = hour or "0"
    date = f"least(make_date({year}, {month}, 1) + ({day} - 1), last_day(make_date({year}, {month}, 1)))"
    valid = (
        f"{year} > 0 AND {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND 31 AND {minute} < 60 AND {second} < 60 "
        f"AND ({hour} < 24 OR ({hour} = 24 AND {minute} + {second} = 0)) AND {parts.get('clock', '0')} <= 12"
    )
    seconds = f"({date} - DATE '1970-01-01') * 86400"
    if has_time:
        seconds += f" + {hour} * 3600 + {minute} * 60 + {second} - {parts.get('offset', '0')}"
    if "weekday" in parts:
        seconds = f"CASE WHEN isodow({date}) = {parts['weekday']} THEN {seconds} END"
    found = f"regexp_extract($0, {quote(f'(?i)^{expression}$')}, {list(parts)})"
    return fill(f"invoke(lambda found: CASE WHEN {valid} THEN {seconds} END, {found})", text)
