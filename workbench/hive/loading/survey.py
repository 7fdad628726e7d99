"""Chooses each column's type from all of its cells, so that none is lost, and refuses to guess between rivals."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import DataError
from workbench.hive.loading.cells import MISSING_MARKS, PLAIN_DOUBLE, SPELLINGS, ZONED, Spelling

_LOOKS_TYPED = r"^[-+(−$€£]? ?\p{Nd}[\p{Nd}.,/: -]*\PN{0,5}$"
_FIXES = {
    "decimal": 'pass decimal="." or decimal="," (--decimal)',
    "day_first": "pass day_first=True or False (--day-first, --month-first)",
}


def without_marks(cells: pa.Array) -> pa.Array:
    """For a column that is not text, where `N/A` and the like mean NULL."""
    marked = pc.is_in(cells, pa.array(MISSING_MARKS))
    return pc.if_else(marked, None, cells) if marked.true_count else cells


@dataclass
class ColumnSurvey:
    name: str
    spellings: list[Spelling] = field(default_factory=lambda: list(SPELLINGS))
    """Those that read every cell so far."""
    rows: int = 0
    values: int = 0
    marks: int = 0
    example: str = ""
    """A value on which rival spellings disagree."""
    misfit: tuple[int, str] | None = None
    """The row and value that keep a column of what look like numbers or dates from being one."""

    def see(self, cells: pa.Array) -> None:
        if self.spellings:
            meaningful = without_marks(cells)
            self.marks += meaningful.null_count - cells.null_count
            distinct = meaningful.unique().drop_null()
            fitting = [spelling for spelling in self.spellings if spelling.fits(distinct)]
            if not fitting:
                self._note_misfit(meaningful, distinct)
            self.spellings = fitting
            if not self.example and len(rivals := self.rivals()) > 1:
                first, second = (spelling.parse(distinct).cast(pa.string()) for spelling in rivals)
                self.example = next(iter(distinct.filter(pc.not_equal(first, second))[:1].to_pylist()), "")
        self.rows += len(cells)
        self.values += len(cells) - cells.null_count

    def rivals(self) -> list[Spelling]:
        """The best spelling under each convention."""
        if not self.spellings or self.spellings[0].convention is None:
            return self.spellings[:1]
        best = {spelling.convention: spelling for spelling in reversed(self.spellings) if spelling.convention}
        return sorted(best.values(), key=self.spellings.index)

    def notes(self, chosen: Spelling | None) -> Iterator[str]:
        if chosen and self.marks:
            yield f"Column {self.name!r}: NULL stands for {self.marks:,} marked as missing (NA, NULL or the like)."
        if chosen is ZONED:
            yield f"Column {self.name!r}: times are converted to UTC."
        # Codes with a leading zero are meant as text.
        if chosen is None and self.misfit and not re.fullmatch(r"0\d+", self.misfit[1]):
            row, value = self.misfit
            yield f"Column {self.name!r} is kept as text, not as numbers or dates: data row {row:,} holds {value!r}."

    def _note_misfit(self, cells: pa.Array, distinct: pa.Array) -> None:
        sample = cells.drop_null()[:1000]
        typed_so_far = self.values > self.marks
        if typed_so_far or 2 * pc.match_substring_regex(sample, _LOOKS_TYPED).true_count > len(sample):
            closest = max(self.spellings, key=lambda spelling: spelling.matches(sample).true_count)
            value = _first_misfit(closest, distinct)
            self.misfit = self.rows + pc.index(cells, value).as_py() + 1, value.as_py()[:80]


def _first_misfit(spelling: Spelling, cells: pa.Array) -> pa.Scalar:
    while len(cells) > 1:
        half = len(cells) // 2
        cells = cells[half:] if spelling.fits(cells[:half]) else cells[:half]
    return cells[0]


def choose(surveys: Sequence[ColumnSurvey], given: Mapping[str, object], delimiter: str) -> list[Spelling | None]:
    """None for text. A column that leaves no doubt about the file's conventions settles it for the others."""
    rivals = [survey.rivals() if survey.values > survey.marks else [] for survey in surveys]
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
        elif option and len(candidates) > 1 and survey.example:
            settled = [spelling for spelling in candidates if spelling.convention in shown]
            if len(settled) == 1:
                candidates = settled
            elif candidates[0] is not PLAIN_DOUBLE or delimiter == ";" or settled:
                raise DataError(_ambiguity(survey, candidates, option))
        chosen.append(candidates[0] if candidates else None)
    return chosen


def _ambiguity(survey: ColumnSurvey, rivals: list[Spelling], option: str) -> str:
    first, second = (spelling.parse(pa.array([survey.example]))[0].as_py() for spelling in rivals)
    return (
        f"Column {survey.name!r} is ambiguous: {survey.example!r} could be {first} or {second}. "
        f"To say which, {_FIXES[option]}."
    )
