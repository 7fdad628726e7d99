"""Ways to read a column of text. Arrow parses; these add regional spellings, and guard against changing a value."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from workbench.hive.loading.rows import text_bytes

TIME, ZONED_TIME = pa.timestamp("us"), pa.timestamp("us", "UTC")
UNIT = re.compile(r"[$€£¥₹%]|(?<=\d\s)[^\d\s]{1,4}$")
_THOUSANDS = {".": ", '\u00a0\u202f", ",": ". '\u00a0\u202f"}
"""What may stand between them, by decimal mark."""
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y")
_DAYS_BY_ORDER = {True: (*_DAYS, "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"), False: (*_DAYS, "%m/%d/%Y", "%m-%d-%Y")}
_CLOCKS = (" %H:%M:%S", " %H:%M", "T%H:%M:%S", " %I:%M:%S %p", " %I:%M %p")


class Reading(NamedTuple):
    kind: str
    read: Callable[[pa.Array], pa.Array]
    """Gives NULL for a cell that doesn't fit, or raises `ArrowInvalid`. Numbers stay text, as Hive spells them."""
    pattern: str = ""
    """Starts each cell that fits. It is tried on one, which rules most readings out at no cost."""
    convention: str | bool | None = None
    """The value of `decimal` or `day_first` that it assumes."""
    doubt: str = ""
    """Why it is used only if the column's type is given."""


def _integers(cells: pa.Array) -> pa.Array:
    """Only those that Arrow writes back as they were, unlike 007 and 0x10."""
    return cells if cells.cast(pa.int64()).cast(pa.string()).equals(cells) else pa.nulls(len(cells))


def _number_pattern(point: str) -> str:
    # No leading zero or plus, as in a postcode or a telephone number, and no more digits than a double holds.
    whole = rf"(?:0|[1-9]\d{{0,14}}|[1-9]\d?\d?(?:[{_THOUSANDS[point]}]\d\d\d){{1,4}})"
    return rf"^(?:(?:[-−]?{whole}|[-−+]?{whole}?[{point}]\d+)(?:[eE][+-]?[0-2]?\d?\d)?|[-+]?(?i:inf|infinity))$"


def _numbers(cells: pa.Array, point: str) -> pa.Array:
    present = text_bytes(cells)
    if (fits := pc.match_substring_regex(cells, _number_pattern(point))).false_count:
        cells = pc.if_else(fits, cells, None)
    for old, new in (dict.fromkeys(_THOUSANDS[point], "") | {",": "." * (point == ","), "−": "-"}).items():
        if old.encode() in present:
            cells = pc.replace_substring(cells, old, new)
    return cells.cast(pa.float64()) if b"f" in present or b"F" in present else cells


def _amounts(cells: pa.Array, point: str) -> pa.Array:
    """Numbers that share a unit, or have an accountant's (5) or 5- for -5."""
    texts = cells.to_pylist()
    unit = next((found[0] for text in texts if text and (found := UNIT.search(text))), "")
    bare = (text and unicodedata.normalize("NFKC", text.replace(unit, "")).strip() for text in texts)
    return _numbers(pc.replace_substring_regex(pa.array(bare, pa.string()), r"^(?:\((.*)\)|(.*)-)$", r"-\1\2"), point)


def _booleans(cells: pa.Array) -> pa.Array:
    return pc.index_in(pc.ascii_lower(cells), pa.array(["false", "true"])).cast(pa.bool_())


def _times(cells: pa.Array, day_first: bool, years: tuple[str, ...] = ("%Y",)) -> pa.Array:
    texts = (encoded := cells.dictionary_encode()).dictionary
    found, fractions, present = pa.nulls(len(texts), TIME), pa.scalar(0), text_bytes(texts)
    if re.search(rb":\d\d\.", present):  # `strptime` knows no fractions of a second.
        digits = pc.struct_field(pc.extract_regex(texts, r":\d\d\.(?P<digits>\d{1,6})$"), 0)
        fractions = pc.ascii_rpad(digits, 6, "0").cast(pa.int64()).fill_null(0)
        texts = pc.replace_substring_regex(texts, r"(:\d\d)\.\d{1,6}$", r"\1")
    days = [day[:2] + day[2:].replace("%Y", year) for day in _DAYS_BY_ORDER[day_first] for year in years]
    clocks = ("", *_CLOCKS) if b":" in present else ("",)
    layouts = [day + clock for day in days if day[2].encode() in present for clock in clocks]
    for layout in sorted(layouts, key=lambda layout: pc.strptime(texts[:1], layout, "us", True).null_count):
        if found.null_count and (parsed := pc.strptime(texts, layout, "us", True)).null_count < len(texts):
            found = pc.coalesce(found, pc.if_else(pc.less(pc.year(parsed), 1000), None, parsed))  # %Y takes 24 too.
    found = pc.add(found, fractions.cast(pa.duration("us"))).take(encoded.indices)
    return found if b":" in present else found.cast(pa.date32())


def _short_years(cells: pa.Array, day_first: bool) -> pa.Array:
    is_version = pc.match_substring_regex(cells, r"^[^/]{1,7}$")  # As 1.2.10 is.
    return _times(pc.if_else(is_version, None, cells), day_first, ("%Y", "%y"))


def _serial_days(cells: pa.Array) -> pa.Array:
    """A spreadsheet counts days, and 1 January 1970 is its day 25,569."""
    cells = pc.if_else(pc.match_substring_regex(cells, r"^[2-5]\d{4}([.,]\d+)?$"), cells, None)
    days = pc.subtract(pc.replace_substring(cells, ",", ".").cast(pa.float64()), 25_569)
    return pc.round(pc.multiply(days, 86_400)).cast(pa.int64()).cast(pa.timestamp("s")).cast(TIME)


_UNITS = "has numbers with a unit or an unusual sign"
_CENTURY = "has years of two digits (read as 1969 to 2068)"
SERIAL = [Reading("dates", _serial_days, doubt="seems to hold a spreadsheet's serial dates")]
PLAIN = [
    [Reading("numbers", _integers, r"-?\d+$")],
    *([Reading("dates", partial(pc.cast, target_type=kind), r"\d{4}-")] for kind in (pa.date32(), TIME, ZONED_TIME)),
]
REGIONAL = [
    [Reading("numbers", partial(_numbers, point=point), _number_pattern(point), point) for point in ".,"],
    [Reading("booleans", _booleans, "[tTfF]")],
    [Reading("dates", partial(_times, day_first=first), "", first) for first in (True, False)],
    [Reading("numbers", partial(_amounts, point=point), "", point, _UNITS) for point in ".,"],
    [Reading("dates", partial(_short_years, day_first=first), "", first, _CENTURY) for first in (True, False)],
]
"""Each list holds rivals, which differ in their convention."""
