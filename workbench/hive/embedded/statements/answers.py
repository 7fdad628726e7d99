"""The rows of text that `SHOW`, `DESCRIBE` and `SET` give."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from workbench.hive.engine import QueryResult
from workbench.hive.types import STRING, Column

Row = Sequence[str | None]


def text_rows(names: Sequence[str], rows: Iterable[Row]) -> QueryResult:
    cells = list(zip(*rows, strict=True)) or [()] * len(names)
    table = pa.table([pa.array(column, pa.string()) for column in cells], list(names))
    return QueryResult([Column(name, STRING) for name in names], table)


def text_column(name: str, values: Iterable[str]) -> QueryResult:
    return text_rows([name], ([value] for value in values))


def escaped(text: str, *, quote: str = '"') -> str:
    """As Java would write it between those quotes, but with letters beyond ASCII left alone."""
    short = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r", "\b": r"\b", "\f": r"\f", quote: f"\\{quote}"}
    return "".join(short.get(each) or (rf"\u{ord(each):04X}" if each < " " else each) for each in text)
