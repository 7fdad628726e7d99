"""A column's type, chosen from all of its cells. Where the file leaves a doubt, the user is asked to settle it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from workbench.errors import DataError
from workbench.hive import types
from workbench.hive.loading.cells import PLAIN, REGIONAL, SERIAL, TIME, UNIT, ZONED_TIME, Reading
from workbench.hive.loading.options import TextOptions
from workbench.hive.loading.rows import Chunk, Spool, text_bytes
from workbench.hive.types import HiveType

_SAMPLE = 64
_MISSING = pa.array([*pyarrow.csv.ConvertOptions().null_values, "None", "\\N"])
_KINDS = {"DATE": "dates", "TIMESTAMP": "dates", "BOOLEAN": "booleans"}
_TYPES = {
    ZONED_TIME: types.TIMESTAMP,
    TIME: types.TIMESTAMP,
    pa.date32(): types.DATE,
    pa.bool_(): types.BOOLEAN,
    pa.float64(): types.DOUBLE,
    pa.string(): types.BIGINT,
}
"""The widest first."""
_CHOICES = {
    "decimal": 'decimal="." or decimal="," (--decimal)',
    "day_first": "day_first=True or False (--day-first, --month-first)",
}
_MAY_BE_TYPED = re.compile(r"\W{0,3}(\d|inf)|[a-z]{3,9} \d|true$|false$", re.IGNORECASE)
_ADDRESS = re.compile(r"[12]?\d?\d(\.[12]\d\d){3}|\d{3}( \d{3}){2,}")
"""IP addresses and telephone numbers that could pass for thousands."""
_CODE = re.compile(r"(?=.*\d)(?!.*[a-z]{2}( |$))\+?\w+([-/.: ]\w+)*", re.ASCII)
_TEXT_NAME = re.compile(r"(title|name|code|zip)s?$")
_DATE_NAME = re.compile(r"(^|[_ ])date$|datum$|_at$|^day$|^timestamp$")


class Typed(NamedTuple):
    reading: Reading
    chunks: list[Chunk]
    arrow_type: pa.DataType
    marked: int
    """How many cells said NA or the like."""


class Survey:
    def __init__(self, name: str, chunks: list[Chunk], declared: HiveType | None, spool: Spool) -> None:
        self.name, self._chunks, self._declared, self._spool = name, chunks, declared, spool
        self.rivals: list[Typed] = []
        """The readings that fit every cell. Text has none."""
        self.misfit: tuple[int, str] | None = None
        """In a column that is mostly of one kind, the first other cell after its row's number."""
        self._stray_among: str | None = None
        filled = (cells for chunk in chunks if (cells := _without_marks(chunk())).null_count < len(cells))
        if (declared and declared.is_text) or (first := next(filled, None)) is None:
            return
        first = first.drop_null() if first.null_count else first
        self._first_cell, self._probe = first[0].as_py(), first[:8] if len(first) > 1000 else None
        wanted = _KINDS.get(declared.kind, "numbers") if declared else None
        plain = [SERIAL, *PLAIN] if wanted or _DATE_NAME.search(name) else PLAIN
        if self._try(plain, wanted):
            return
        sample = first.take(pa.array(range(0, len(first), len(first) // _SAMPLE + 1)))
        texts = sample.to_pylist()
        may_be_typed = any(map(_MAY_BE_TYPED.match, texts)) and (declared or not all(map(_ADDRESS.fullmatch, texts)))
        if may_be_typed and not self._try(REGIONAL, wanted) and not declared and not _TEXT_NAME.search(name):
            self._find_misfit(sample)

    def settle(self, options: TextOptions, shown: set[object], delimiter: str) -> None:
        """Leaves one rival at most. `shown` holds the conventions that other columns leave no doubt about."""
        as_text = f"types={{{self.name!r}: 'STRING'}} (--type) to keep it as text"
        if self.misfit and self._stray_among:
            row, value = self.misfit
            raise self._error(
                f"holds {self._stray_among}, but data row {row:,} has {value[:80]!r}. Correct that, or pass "
                f"{'skip=1 or units=1 if that row names the columns or their units, ' * (row == 1)}"
                f"missing=[{value[:80]!r}] (--missing) to read it as NULL, or {as_text}"
            )
        if not self.rivals:
            return
        reading, conventions = self.rivals[0].reading, [rival.reading.convention for rival in self.rivals]
        if reading.doubt and not self._declared:
            cell, _, value = next(self._differences(self._chunks, self.rivals[0].chunks))
            raise self._error(
                f"{reading.doubt}, as in {cell!r}. Pass types={{{self.name!r}: {str(self.type).upper()!r}}} "
                f"to read that as {value}, or {as_text}"
            )
        option = "decimal" if reading.kind == "numbers" else "day_first"
        if reading.convention is not None and (given := getattr(options, option)) is not None:
            if given not in conventions:
                raise self._error(f"is not written as {option}={given!r} says. Change that, or pass {as_text}")
            self.rivals = [self.rivals[conventions.index(given)]]
        elif conventions == [delimiter] and not self._declared:
            raise self._error(f'has decimal commas, or else lists. Pass decimal="," (--decimal), or {as_text}')
        elif len(conventions) > 1 and (found := next(self._differences(*(r.chunks for r in self.rivals)), None)):
            if len(settled := [rival for rival in self.rivals if rival.reading.convention in shown]) == 1:
                self.rivals = settled
            elif settled or option == "day_first" or delimiter == ";" or "," in found[0]:
                raise self._error(
                    "is ambiguous: {!r} could be {} or {}. To say which, pass {}".format(*found, _CHOICES[option])
                )

    @property
    def type(self) -> HiveType:
        return self._declared or (_TYPES[self.rivals[0].arrow_type] if self.rivals else types.STRING)

    def values(self, batch: int) -> pa.Array:
        cells = (self.rivals[0].chunks if self.rivals else self._chunks)[batch]()
        return cells if self.rivals or self.type.is_text else _without_marks(cells)

    def notes(self) -> Iterator[str]:
        if self.rivals and (marked := self.rivals[0].marked):
            yield f"Column {self.name!r}: NULL stands for {marked:,} marked as missing (NA, NULL or the like)."
        if self.rivals and self.rivals[0].arrow_type == ZONED_TIME:
            yield f"Column {self.name!r}: times are converted to UTC."
        if self.misfit and not self.misfit[1].startswith("0"):
            yield f"Column {self.name!r} is text: data row {self.misfit[0]:,} holds {self.misfit[1][:80]!r}."

    def _error(self, problem: str) -> DataError:
        return DataError(f"Column {self.name!r} {problem}.")

    def _try(self, ladder: list[list[Reading]], kind: str | None) -> bool:
        for readings in ladder:
            if kind in (None, readings[0].kind) and (rivals := list(filter(None, map(self._read, readings)))):
                self.rivals = rivals
                return True
        return False

    def _read(self, reading: Reading) -> Typed | None:
        if not re.match(reading.pattern, self._first_cell):
            return None
        chunks, found, marked = [], set(), 0
        with suppress(pa.ArrowInvalid):
            if self._probe and reading.read(self._probe).null_count:  # A reading is slow to fail on many cells.
                return None
            for cells in (chunk() for chunk in self._chunks):
                values = reading.read(present := _without_marks(cells))
                if values.null_count > present.null_count:
                    return None
                marked += present.null_count - cells.null_count
                found.add(pa.float64() if reading.convention and _has_fractions(values) else values.type)
                chunks.append(self._spool.keep(values))
            return Typed(reading, chunks, next(kind for kind in _TYPES if kind in found), marked)
        return None

    def _find_misfit(self, sample: pa.Array) -> None:
        """Tells slips in a typed column from a column of codes or names."""

        def share(reading: Reading) -> float:
            return max(1 - reading.read(cells).null_count / len(cells) for cells in (sample, sample.unique()))

        shares = {reading: share(reading) for readings in REGIONAL for reading in readings}
        if shares[best := max(shares, key=shares.__getitem__)] < 0.5:
            return
        row = 1
        for cells in (_without_marks(chunk()) for chunk in self._chunks):
            if (is_misfit := pc.and_(best.read(cells).is_null(), cells.is_valid())).true_count:
                break
            row += len(cells)
        misfits = cells.filter(is_misfit).unique()[:1000].to_pylist()
        self.misfit = row + pc.index(is_misfit, True).as_py(), misfits[0]
        is_whole = best.kind == "numbers" and not re.search(r"\d[.,]\d", "\n".join(sample.to_pylist()))
        codes = sum(bool(_CODE.fullmatch(value) and not UNIT.search(value)) for value in misfits)
        are_codes = best.kind == "numbers" and codes >= (1 if is_whole else 2)
        are_names = is_whole and all(value[0].isalpha() and not value[0].islower() for value in misfits)
        if shares[best] > (0.75 if are_names else 0.5) and not are_codes:
            self._stray_among = best.kind

    def _differences(self, *readings: list[Chunk]) -> Iterator[tuple[str, ...]]:
        """A cell that two readings disagree on, and what each makes of it."""
        for chunks in zip(self._chunks, *readings, strict=True):
            cells, first, second = (chunk().cast(pa.string()) for chunk in chunks)
            if (at := pc.index(pc.equal(first, second), False).as_py()) >= 0:
                yield tuple(str(texts[at]).removesuffix(" 00:00:00.000000") for texts in (cells, first, second))


def _has_fractions(values: pa.Array) -> bool:
    return values.type == pa.string() and any(map(text_bytes(values).__contains__, b".eE"))


def _without_marks(cells: pa.Array) -> pa.Array:
    """For a column that is not text, where `N/A` and the like mean NULL."""
    if b"n" not in (present := text_bytes(cells)) and b"N" not in present:
        return cells
    return pc.if_else(pc.is_in(cells, _MISSING), None, cells)
