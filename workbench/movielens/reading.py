"""A release's file as batches of text columns. Every row is read, or named in an error."""

import io
import re
from collections.abc import Iterator
from typing import IO

import pyarrow as pa

from workbench.errors import DataError
from workbench.hive.loading.records import Records, whole_lines
from workbench.limits import MIB
from workbench.movielens.releases import Layout

_BLOCK_CHARACTERS = MIB
_LINES_ABOVE_HEADER = 20
_FOR_TWO_COLONS = "\x1f"
_UTF8_READ_AS_LATIN1 = re.compile("[\xc2-\xc5][\x80-\xbf]|^\xef\xbb\xbf")


def read(stream: IO[bytes], layout: Layout) -> Iterator[pa.Table]:
    """The rows, in the columns `layout.fields`."""
    text = io.TextIOWrapper(stream, layout.encoding)
    try:
        if layout.header:
            records = _below_header(text, layout)
        else:
            separator = layout.separator.replace("::", _FOR_TWO_COLONS)
            records = Records(separator, list(layout.fields), line=0, quotes=False, trim=False)
        for columns in records.batches(_blocks(text, layout)):
            yield pa.table({field: columns[records.header.index(field)].fill_null("") for field in layout.fields})
    except UnicodeDecodeError as error:
        around = error.object[max(0, error.start - 20) : error.end + 20]
        raise DataError(f"It is not in the encoding UTF-8: it holds {around!r}.") from None
    except DataError as error:
        raise DataError(str(error).replace(repr(_FOR_TWO_COLONS)[1:-1], "::")) from None


def _below_header(text: IO[str], layout: Layout) -> Records:
    """The release's own column names show which line is the header, and its separator."""
    fields = {name.lower(): field for name, field in zip(layout.header, layout.fields, strict=True)}
    lines = []
    for number in range(1, _LINES_ABOVE_HEADER + 1):
        lines.append(whole_lines(text, 0))
        for separator in ",;\t|":
            names = [re.sub(r"[\W_]", "", name).lower() for name in lines[-1].split(separator)]
            if all(names.count(name) == 1 for name in fields):
                header = [fields.get(name, name) for name in names]
                return Records(separator, header, line=number, trim=f"{separator} " in lines[-1])
    raise DataError(
        f"It has no header line with the columns {', '.join(layout.header)}: it starts {lines[0].rstrip()[:80]!r}."
    )


def _blocks(text: IO[str], layout: Layout) -> Iterator[str]:
    while block := whole_lines(text, _BLOCK_CHARACTERS):
        if layout.encoding == "latin-1" and _UTF8_READ_AS_LATIN1.search(block):
            raise DataError("It was saved again in the encoding UTF-8, and this release is in Latin-1.")
        if layout.separator == "::":
            # Of three colons before a timestamp the first ends the tag; elsewhere the last starts it, as in ":-)".
            block = re.sub(r"(?m):::(?=\d+$)", ":" + _FOR_TWO_COLONS, block) if ":::" in block else block
            block = block.replace("::", _FOR_TWO_COLONS)
        yield block
