"""The spellings of numbers, dates and booleans that a column of text may turn out to have."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from workbench.hive import types
from workbench.hive.types import HiveType

MISSING_MARKS = ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPACES = r" \x{A0}\x{202F}'"
# No leading zero, as in a postcode, and no more digits than a double holds.
_WHOLE = r"0|[1-9]\d{0,14}"
_EXPONENT = r"(?:[eE][+-]?[0-2]?\d?\d)?"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?"


@dataclass(frozen=True)
class Spelling:
    type: HiveType
    pattern: str
    parse: Callable[[pa.Array], pa.Array]
    convention: tuple[str, object] | None = None
    """The option of `load_table`, and its value, that tell this spelling from a rival."""

    def matches(self, cells: pa.Array) -> pa.Array:
        return pc.match_substring_regex(cells, f"^(?:{self.pattern})$")

    def fits(self, cells: pa.Array) -> bool:
        """Whether it reads every cell."""
        # Most spellings fail on the first cells, and are spared the rest.
        for part in (cells[:16], cells) if len(cells) > 16 else (cells,):
            if not pc.all(self.matches(part), min_count=0).as_py():
                return False
        try:
            self.parse(cells)
        except pa.ArrowInvalid:
            return False
        return True


def _cast(kind: HiveType) -> Callable[[pa.Array], pa.Array]:
    return lambda cells: cells.cast(kind.to_arrow())


def _number(cells: pa.Array, kind: HiveType, thousands: str) -> pa.Array:
    bare = pc.replace_substring_regex(cells, f"[{thousands}{_SPACES}]", "")
    return pc.replace_substring(pc.replace_substring(bare, ",", "."), "−", "-").cast(kind.to_arrow())


def _numbers(point: str, thousands: str) -> list[Spelling]:
    whole = rf"[-−]?(?:{_WHOLE}|[1-9]\d?\d?(?:[{thousands}{_SPACES}]\d\d\d){{1,4}})"
    fractional = rf"{whole}(?:[{point}]\d+)?{_EXPONENT}"
    return [
        Spelling(kind, pattern, partial(_number, kind=kind, thousands=thousands), ("decimal", point))
        for kind, pattern in ((types.BIGINT, whole), (types.DOUBLE, fractional))
    ]


def _moment(cells: pa.Array, kind: HiveType, pattern: str) -> pa.Array:
    parts = pc.extract_regex(cells, pattern)
    year, month, day, clock = (pc.struct_field(parts, name) for name in ("y", "m", "d", "clock"))
    by_name = pc.add(pc.index_in(pc.ascii_lower(month), pa.array(_MONTHS)), 1).cast(pa.string())
    date = pc.binary_join_element_wise(
        year, *(pc.ascii_lpad(n, 2, "0") for n in (pc.coalesce(by_name, month), day)), "-"
    )
    if kind == types.DATE:
        return date.cast(kind.to_arrow())
    clock = pc.replace_substring_regex(pc.if_else(pc.equal(clock, ""), "00:00", clock), r"^(\d):", r"0\1:")
    return pc.binary_join_element_wise(date, clock, " ").cast(kind.to_arrow())


def _moments(date: str, convention: tuple[str, object] | None = None) -> list[Spelling]:
    date = date.replace("Y", r"(?P<y>\d{4})").replace("M", r"(?P<m>\d\d?)").replace("D", r"(?P<d>\d\d?)")
    date = date.replace("B", f"(?P<m>(?i:{'|'.join(_MONTHS)}))[a-z]*")
    patterns = {types.DATE: f"{date}(?P<clock>)", types.TIMESTAMP: f"{date}(?:[ T](?P<clock>{_CLOCK}))?"}
    return [
        Spelling(kind, pattern, partial(_moment, kind=kind, pattern=f"^{pattern}$"), convention)
        for kind, pattern in patterns.items()
    ]


PLAIN_DOUBLE = Spelling(
    types.DOUBLE,
    rf"-?(?:{_WHOLE})\.?{_EXPONENT}|[+-]?(?:{_WHOLE})?\.\d+{_EXPONENT}|[+-]?(?i:inf|infinity)",
    _cast(types.DOUBLE),
    ("decimal", "."),
)
ZONED = Spelling(
    types.TIMESTAMP,
    rf"\d{{4}}-\d\d-\d\d[ T]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)",
    lambda cells: cells.cast(pa.timestamp("us", "UTC")).cast(types.TIMESTAMP.to_arrow()),
)
SPELLINGS = (
    Spelling(types.BIGINT, r"-?(?:0|[1-9]\d{0,18})", _cast(types.BIGINT)),
    PLAIN_DOUBLE,
    *_numbers(".", ","),
    *_numbers(",", "."),
    Spelling(types.BOOLEAN, "(?i:true|false)", _cast(types.BOOLEAN)),
    Spelling(types.DATE, r"\d{4}-\d\d-\d\d", _cast(types.DATE)),
    Spelling(types.TIMESTAMP, rf"\d{{4}}-\d\d-\d\d(?:[ T]{_CLOCK})?", _cast(types.TIMESTAMP)),
    ZONED,
    *_moments("Y[-/]M[-/]D"),
    *_moments("D[- ]B[- ]Y"),
    *_moments("B D,? Y"),
    *_moments("D[-/.]M[-/.]Y", ("day_first", True)),
    *_moments("M[-/]D[-/]Y", ("day_first", False)),
)
"""The narrowest and quickest first."""
