"""Hive's and Hadoop's plain text rows (no quoting, `\\N` for NULL) to and from Arrow."""

import pyarrow as pa
import pyarrow.compute as pc

from workbench.errors import DataError

NULL = "\\N"


def to_text(table: pa.Table, delimiter: str = "\t") -> pa.Buffer:
    """One line for each row. Columns that aren't strings are spelled as Arrow casts them."""
    columns = zip(table.columns, table.column_names, strict=True)
    return join_lines([_cells(column, name, delimiter) for column, name in columns], delimiter)


def join_lines(cells: list[pa.Array | pa.ChunkedArray], delimiter: str) -> pa.Buffer:
    """`to_text` for columns of one string type with no nulls, which are written as they are."""
    if not cells or not len(cells[0]):
        return pa.py_buffer(b"")
    kind = cells[0].type
    nothing, end, gap = (pa.scalar(text, kind) for text in ("", "\n", delimiter))
    lines = pc.binary_join_element_wise(*cells[:-1], pc.binary_join_element_wise(cells[-1], nothing, end), gap)
    _, offsets, data = (lines.combine_chunks() if isinstance(lines, pa.ChunkedArray) else lines).buffers()
    return data[: memoryview(offsets).cast("q" if kind == pa.large_string() else "i")[len(lines)]]


def from_text(data: bytes, delimiter: str = "\t") -> list[pa.Array]:
    """The string columns of whole lines. Short rows are filled with NULL, and bad UTF-8 becomes U+FFFD."""
    if not data:
        return []
    text = data.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n")
    rows = pc.split_pattern(pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten(), delimiter)
    width = pc.max(pc.list_value_length(rows)).as_py()
    padded = pc.list_slice(rows, 0, width, return_fixed_size_list=True)
    columns = (pc.list_element(padded, index) for index in range(width))
    return [pc.if_else(pc.equal(column, NULL), None, column) for column in columns]


def _cells(column: pa.ChunkedArray, name: str, delimiter: str) -> pa.ChunkedArray:
    cells = column.cast(pa.large_string())
    # Searching the bytes is far faster than searching each cell.
    present = b"".join(chunk.buffers()[2] or b"" for chunk in cells.chunks)
    if any(mark.encode() in present for mark in ("\r", "\n", delimiter)):
        broken = pc.match_substring_regex(cells, rf"[\r\n]|\Q{delimiter}\E")
        if (row := pc.index(broken, True).as_py()) >= 0:
            raise DataError(
                f"Column {name!r} holds {cells[row].as_py()[:80]!r}. "
                f"A field of a text row can hold neither {delimiter!r} nor a line break."
            )
    return cells.fill_null(NULL) if cells.null_count else cells
