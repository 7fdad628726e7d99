"""Chooses each column's type from all of its cells, so that none is lost, and refuses to guess between rivals."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import DataError
from workbench.hive.loading.cells import PLAIN_DOUBLE, SPELLINGS, ZONED, Spelling
from workbench.hive.loading.rows import text_bytes

_MISSING_MARKS = pa.array(["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N"])
_LOOKS_TYPED = re.compile(r"[-+(−$€£]? ?\d[\d.,/: -]*\D{0,5}")
_FIRST_CELLS = 20
_FIXES = {
    "decimal": 'pass decimal="." or decimal="," (--decimal)',
    "day_first": "pass day_first=True or False (--day-first, --month-first)",
}


def without_marks(cells: pa.Array) -> pa.Array:
    """For a column that is not text, where `N/A` and the like mean NULL."""
    if b"n" not in (present := text_bytes(cells)) and b"N" not in present:
        return cells
    return pc.if_else(pc.is_in(cells, _MISSING_MARKS), None, cells)


class ColumnSurvey:
    """`rivals` read every cell: the best spelling, then the best under the opposite convention. Text has none."""

    def __init__(self, name: str, cells: pa.ChunkedArray, *, is_text: bool) -> None:
        self.name = name
        self._cells = cells
        first = (values[:_FIRST_CELLS].to_pylist() for values in self._values() if len(values))
        self._first: list[str] = [] if is_text else next(first, [])
        self.rivals = self._best_of(SPELLINGS) if self._first else []
        if self.rivals and (convention := self.rivals[0].convention):
            others = (
                s for s in SPELLINGS if s.convention and s.convention[0] == convention[0] and s.convention != convention
            )
            self.rivals += self._best_of(others)

    def disputed_value(self) -> str | None:
        """One that the two rivals read differently."""
        for values in self._values():
            first, second = (spelling.parse(values).cast(pa.string()) for spelling in self.rivals)
            if len(disputed := values.filter(pc.not_equal(first, second))):
                return str(disputed[0].as_py())
        return None

    def notes(self, chosen: Spelling | None) -> Iterator[str]:
        if chosen and (marks := len(self._cells) - self._cells.null_count - sum(map(len, self._values()))):
            yield f"Column {self.name!r}: NULL stands for {marks:,} marked as missing (NA, NULL or the like)."
        if chosen is ZONED:
            yield f"Column {self.name!r}: times are converted to UTC."
        if not self.rivals and 2 * sum(bool(_LOOKS_TYPED.fullmatch(cell)) for cell in self._first) > len(self._first):
            closest = max(SPELLINGS, key=lambda spelling: sum(map(spelling.matches, self._first)))
            value = _first_misfit(closest, next(values for values in self._values() if not closest.fits(values)))
            if not re.fullmatch(r"0\d+", value):  # A code with a leading zero is meant as text.
                row = pc.index(self._cells, value).as_py() + 1
                yield f"Column {self.name!r} is text, not numbers or dates: data row {row:,} holds {value[:80]!r}."

    def _values(self) -> Iterator[pa.Array]:
        for chunk in map(without_marks, self._cells.chunks):
            yield chunk.drop_null() if chunk.null_count else chunk

    def _best_of(self, spellings: Iterable[Spelling]) -> list[Spelling]:
        for spelling in spellings:
            if all(map(spelling.matches, self._first)) and all(map(spelling.fits, self._values())):
                return [spelling]
        return []


def _first_misfit(spelling: Spelling, cells: pa.Array) -> str:
    while len(cells) > 1:
        half = len(cells) // 2
        cells = cells[half:] if spelling.fits(cells[:half]) else cells[:half]
    return str(cells[0].as_py())


def choose(surveys: Sequence[ColumnSurvey], given: Mapping[str, object], delimiter: str) -> list[Spelling | None]:
    """None for text. A column that leaves no doubt about the file's conventions settles it for the others."""
    rivals = [survey.rivals for survey in surveys]
    if delimiter == "," and given.get("decimal") != ",":
        # Between commas, "1,2" is more often a list than a number.
        rivals = [[] if [s.convention for s in only] == [("decimal", ",")] else only for only in rivals]
    shown = {only[0].convention for only in rivals if len(only) == 1}
    chosen: list[Spelling | None] = []
    for survey, candidates in zip(surveys, rivals, strict=True):
        option = candidates[0].convention[0] if candidates and candidates[0].convention else None
        if option and given.get(option) is not None:
            candidates = [spelling for spelling in candidates if spelling.convention == (option, given[option])]
            if not candidates:
                raise DataError(f"Column {survey.name!r} is not written as {option}={given[option]!r} says.")
        elif option and len(candidates) > 1 and (value := survey.disputed_value()):
            settled = [spelling for spelling in candidates if spelling.convention in shown]
            if len(settled) == 1:
                candidates = settled
            elif candidates[0] is not PLAIN_DOUBLE or delimiter == ";" or settled:
                raise DataError(_ambiguity(survey, value, option))
        chosen.append(candidates[0] if candidates else None)
    return chosen


def _ambiguity(survey: ColumnSurvey, value: str, option: str) -> str:
    first, second = (spelling.parse(pa.array([value]))[0].as_py() for spelling in survey.rivals)
    return (
        f"Column {survey.name!r} is ambiguous: {value!r} could be {first} or {second}. To say which, {_FIXES[option]}."
    )
