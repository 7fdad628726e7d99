"""The spellings of numbers, dates and booleans that a column of text may turn out to have."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from workbench.hive import types
from workbench.hive.loading.rows import text_bytes
from workbench.hive.types import HiveType

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPACES = " \u00a0\u202f'"
# No leading zero, as in a postcode, and no more digits than a double holds.
_WHOLE = r"0|[1-9]\d{0,14}"
_EXPONENT = r"(?:[eE][+-]?[0-2]?\d?\d)?"
_PLAIN_NUMBER = rf"-?(?:{_WHOLE}){_EXPONENT}|[+-]?(?:{_WHOLE})?\.\d+{_EXPONENT}"
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?"


@dataclass(frozen=True)
class Spelling:
    type: HiveType
    pattern: str
    """For both Python and RE2."""
    convert: Callable[[pa.Array], pa.Array] = lambda cells: cells
    """Gives values, or text as Hive spells them."""
    convention: tuple[str, object] | None = None
    """The option of `load_table`, and its value, that tell this spelling from a rival."""
    needs_trial: bool = False
    """The pattern lets through values that don't exist, such as 30 February."""

    def parse(self, cells: pa.Array) -> pa.Array:
        return self.convert(cells).cast(self.type.to_arrow())

    def matches(self, cell: str) -> bool:
        return re.fullmatch(self.pattern, cell, re.ASCII) is not None

    def fits(self, cells: pa.Array) -> bool:
        """Whether it reads every cell. None is NULL."""
        if b"\n" in text_bytes(cells):
            return False
        # One match over all the cells is several times faster than one for each.
        lines = pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), "\n")
        if (
            len(cells)
            and not pc.match_substring_regex(lines, rf"^(?:{self.pattern})(?:\n(?:{self.pattern}))*$")[0].as_py()
        ):
            return False
        try:
            if self.needs_trial:
                self.parse(cells)
        except pa.ArrowInvalid:
            return False
        return True


def _cast(kind: HiveType) -> Callable[[pa.Array], pa.Array]:
    return lambda cells: cells.cast(kind.to_arrow())


def _number(cells: pa.Array, thousands: str) -> pa.Array:
    present = text_bytes(cells)
    for old, new in (
        dict.fromkeys(thousands + _SPACES, "") | {"−": "-"} | ({} if thousands == "," else {",": "."})
    ).items():
        if old.encode() in present:
            cells = pc.replace_substring(cells, old, new)
    return cells


def _numbers(point: str, thousands: str) -> list[Spelling]:
    whole = rf"[-−]?(?:{_WHOLE}|[1-9]\d?\d?(?:[{thousands}{_SPACES}]\d\d\d){{1,4}})"
    patterns = {types.BIGINT: whole, types.DOUBLE: rf"{whole}(?:[{point}]\d+)?{_EXPONENT}"}
    convert = partial(_number, thousands=thousands)
    return [Spelling(kind, pattern, convert, ("decimal", point)) for kind, pattern in patterns.items()]


def _moment(cells: pa.Array, kind: HiveType, pattern: str) -> pa.Array:
    distinct = cells.dictionary_encode()
    parts = pc.extract_regex(distinct.dictionary, pattern)
    year, month, day, clock = (pc.struct_field(parts, name) for name in ("y", "m", "d", "clock"))
    by_name = pc.add(pc.index_in(pc.ascii_lower(month), pa.array(_MONTHS)), 1).cast(pa.string())
    text = pc.binary_join_element_wise(
        year, *(pc.ascii_lpad(n, 2, "0") for n in (pc.coalesce(by_name, month), day)), "-"
    )
    if kind == types.TIMESTAMP:
        clock = pc.replace_substring_regex(pc.if_else(pc.equal(clock, ""), "00:00", clock), r"^(\d):", r"0\1:")
        text = pc.binary_join_element_wise(text, clock, " ")
    return text.cast(kind.to_arrow()).take(distinct.indices)


def _moments(layout: str, convention: tuple[str, object] | None = None) -> list[Spelling]:
    parts = {
        "Y": r"(?P<y>\d{4})",
        "M": r"(?P<m>\d\d?)",
        "D": r"(?P<d>\d\d?)",
        "B": f"(?P<m>(?i:{'|'.join(_MONTHS)}))[a-z]*",
    }
    date = "".join(parts.get(letter, letter) for letter in layout)
    patterns = {types.DATE: f"{date}(?P<clock>)", types.TIMESTAMP: f"{date}(?:[ T](?P<clock>{_CLOCK}))?"}
    return [
        Spelling(
            kind,
            re.sub(r"\?P<\w+>", "?:", pattern),
            partial(_moment, kind=kind, pattern=f"^{pattern}$"),
            convention,
            needs_trial=True,
        )
        for kind, pattern in patterns.items()
    ]


PLAIN_DOUBLE = Spelling(types.DOUBLE, _PLAIN_NUMBER, convention=("decimal", "."))
ZONED = Spelling(
    types.TIMESTAMP,
    rf"{_ISO_DATE}[ T]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)",
    lambda cells: cells.cast(pa.timestamp("us", "UTC")).cast(types.TIMESTAMP.to_arrow()),
    needs_trial=True,
)
SPELLINGS = (
    Spelling(types.BIGINT, r"-?(?:0|[1-9]\d{0,17})"),
    Spelling(types.BIGINT, r"-?(?:0|[1-9]\d{0,18})", needs_trial=True),
    PLAIN_DOUBLE,
    Spelling(types.DOUBLE, rf"{_PLAIN_NUMBER}|[+-]?(?i:inf|infinity)", _cast(types.DOUBLE), ("decimal", ".")),
    *_numbers(".", ","),
    *_numbers(",", "."),
    Spelling(types.BOOLEAN, "(?i:true|false)", pc.ascii_lower),
    Spelling(types.DATE, _ISO_DATE, needs_trial=True),
    Spelling(types.TIMESTAMP, rf"{_ISO_DATE}(?:[ T]{_CLOCK})?", _cast(types.TIMESTAMP), needs_trial=True),
    ZONED,
    *_moments("Y[-/]M[-/]D"),
    *_moments("D[- ]B[- ]Y"),
    *_moments("B D,? Y"),
    *_moments("D[-/.]M[-/.]Y", ("day_first", True)),
    *_moments("M[-/]D[-/]Y", ("day_first", False)),
)
"""The narrowest and quickest first."""
