"""Any release's rows in the one form that jobs and tables read."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import DataError
from workbench.movielens.releases import GENRE_FLAGS, OCCUPATION_CODES, TABLES

_WHOLE_NUMBERS = {
    "user_id": (9, "a whole number"),
    "movie_id": (9, "a whole number"),
    "age": (3, "a whole number"),
    "rated_at": (10, "a time in Unix seconds"),
    "tagged_at": (10, "a time in Unix seconds"),
}
"""The most digits that each may have, and what it is."""

_RATING = re.compile(r"[1-4]|[0-4]\.\d+|5(\.0+)?")
_LAST_YEAR = r".*\((?P<year>\d{4})(?:[-–]\d{0,4})?\)"


def normalize(rows: pa.Table, table: str) -> pa.Table:
    """The columns of `TABLES[table]`, as text."""
    checker = _Checker(rows)
    return pa.table({name: checker.column(name) for name in TABLES[table]})


class _Checker:
    def __init__(self, rows: pa.Table) -> None:
        self._rows = rows

    def column(self, name: str) -> pa.ChunkedArray:
        if name in _WHOLE_NUMBERS:
            return self._whole_number(name)
        if name == "rating":
            return self._rating()
        if name == "year":
            return pc.struct_field(pc.extract_regex(self._rows["title"], _LAST_YEAR), "year")
        if name in self._rows.column_names:
            swallowed_rows = pc.match_substring_regex(self._rows[name], r"\n(\d+[,;\t]|$)")
            self._require(pc.invert(swallowed_rows), name, "one cell, with its quote closed")
            # A text row cannot hold these, and a few of GroupLens' tags do.
            return pc.replace_substring_regex(self._rows[name], r"[\t\r\n]", " ")
        return self._flagged_genres() if name == "genres" else self._coded_occupation()

    def _whole_number(self, name: str) -> pa.ChunkedArray:
        digits, kind = _WHOLE_NUMBERS[name]
        cells = self._rows[name]
        if not (is_decimal := pc.all(pc.ascii_is_decimal(cells)).as_py()):
            cells = pc.replace_substring_regex(cells, r"^\s+|(\.0+)?\s*$", "")
        if not is_decimal or pc.max(pc.binary_length(cells)).as_py() > digits:
            self._require(pc.match_substring_regex(cells, rf"^\d{{1,{digits}}}$"), name, kind)
        # Jobs compare keys as text, where 007 is not 7.
        return cells.cast(pa.int64()) if pc.any(pc.starts_with(cells, "0")).as_py() else cells

    def _rating(self) -> pa.ChunkedArray:
        cells = self._rows["rating"]
        spellings = pc.unique(cells)
        cleaned = [spelling.strip().replace(",", ".") for spelling in spellings.to_pylist()]
        valid = pa.array([spelling if _RATING.fullmatch(spelling) else None for spelling in cleaned], pa.string())
        if valid.equals(spellings):
            return cells
        ratings = valid.take(pc.index_in(cells, spellings))
        self._require(pc.is_valid(ratings), "rating", "a number of stars up to 5")
        return ratings

    def _flagged_genres(self) -> pa.ChunkedArray:
        names = []
        for genre in GENRE_FLAGS:
            flags = pc.utf8_trim_whitespace(self._rows[genre])
            self._require(pc.is_in(flags, pa.array(["0", "1"])), genre, "0 or 1")
            names.append(pc.if_else(pc.equal(flags, "1"), f"{genre}|", ""))
        return pc.utf8_rtrim(pc.binary_join_element_wise(*names, ""), "|")

    def _coded_occupation(self) -> pa.ChunkedArray:
        codes = pa.array([str(code) for code in range(len(OCCUPATION_CODES))])
        positions = pc.index_in(pc.utf8_trim_whitespace(self._rows["occupation_code"]), codes)
        self._require(pc.is_valid(positions), "occupation_code", f"a number from 0 to {len(codes) - 1}")
        return pa.array(OCCUPATION_CODES).take(positions)

    def _require(self, valid: pa.ChunkedArray, name: str, kind: str) -> None:
        if (position := pc.index(valid, False).as_py()) >= 0:
            row = {field: cell[:60] for field, cell in self._rows.slice(position, 1).to_pylist()[0].items()}
            raise DataError(f"{name} should be {kind}, but is {row[name]!r} in the row {list(row.values())[:5]}.")
