import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench import DataError
from workbench.storage.delimited import from_text, to_text

cells = st.none() | st.text(st.characters(exclude_characters="\t\r\n", codec="utf-8")).filter(lambda t: t != "\\N")


@given(st.lists(st.tuples(cells, cells), min_size=1))
def test_rows_survive_the_round_trip(rows):
    table = pa.table([pa.array(column, pa.string()) for column in zip(*rows, strict=True)], names=["a", "b"])
    columns = from_text(to_text(table).to_pybytes())
    assert list(zip(*(column.to_pylist() for column in columns), strict=True)) == rows


@pytest.mark.parametrize("cell", ["a\tb", "a\nb", "a\rb"])
def test_a_cell_that_would_break_its_row_is_refused(cell):
    with pytest.raises(DataError, match="Column 'title' holds"):
        to_text(pa.table({"id": [1, 2], "title": ["fine", cell]}))


def test_short_rows_are_filled_with_nulls():
    assert [column.to_pylist() for column in from_text(b"a\tb\nc\n")] == [["a", "c"], ["b", None]]
