"""Text files as Hadoop cuts them into lines: LF, CRLF and CR all end one."""

from __future__ import annotations

import bz2
import codecs
import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench import limits
from workbench.errors import QueryError
from workbench.hive.embedded.formats.base import Decoded, Format
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.types import Column
from workbench.storage.codecs import decompressed

BLOCK_BYTES = 4 * limits.MIB

_COMPRESSORS: dict[str, Callable[[], Any]] = {
    ".gz": lambda: zlib.compressobj(wbits=31),
    ".deflate": zlib.compressobj,
    ".bz2": bz2.BZ2Compressor,
}


class LineFormat(Format):
    """A format with one row to a line. `encode` gives the one column of lines to write."""

    def __init__(self, columns: Sequence[Column], properties: Mapping[str, str]) -> None:
        super().__init__(columns, properties)
        self.header_lines = self._count("skip.header.line.count")
        self.footer_lines = self._count("skip.footer.line.count")

    @cached_property
    def encoding(self) -> str:
        name = self.properties.get("serialization.encoding", "UTF-8")
        try:
            keeps_ascii = "\n,a".encode(name) == b"\n,a"
        except LookupError:
            keeps_ascii = False
        if not keeps_ascii:
            raise unsupported(f"the encoding {name!r}")
        return codecs.lookup(name).name

    @abstractmethod
    def parse(self, lines: pa.Array) -> Decoded: ...

    def decode(self, file: Path) -> Iterator[Decoded]:
        to_skip = self.header_lines
        held_back = None
        for block in _blocks(file):
            text = block if block.isascii() else block.decode(self.encoding, "replace").encode()
            lines = _split(text)
            lines, to_skip = lines[to_skip:], max(0, to_skip - len(lines))
            if self.footer_lines:
                lines = lines if held_back is None else pa.concat_arrays([held_back, lines])
                lines, held_back = lines[: -self.footer_lines], lines[-self.footer_lines :]
            yield self.parse(lines)._replace(is_lossy=self.encoding == "utf-8" and text != block)

    def write(self, batches: Iterable[pa.RecordBatch], file: Path) -> None:
        compressor = _COMPRESSORS[file.suffix]() if file.suffix in _COMPRESSORS else None
        with file.open("wb") as stream:
            for batch in batches:
                data: memoryview | bytes = _joined(batch.column(0))
                if self.encoding != "utf-8":
                    data = str(data, "utf-8").encode(self.encoding, "replace")
                stream.write(compressor.compress(data) if compressor else data)
            if compressor:
                stream.write(compressor.flush())

    def _count(self, name: str) -> int:
        text = self.properties.get(name, "0")
        if not text.isdecimal():
            raise QueryError(f"The property {name} must be a number of lines, not {text!r}.")
        return int(text)


def _split(block: bytes) -> pa.Array:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return pc.split_pattern(one_value(block.removesuffix(b"\n"), pa.string()), "\n").values


def _joined(lines: pa.Array) -> memoryview:
    """The bytes of strings that already end in a line break."""
    _, offsets, data = lines.buffers()
    starts = memoryview(offsets).cast("q" if pa.types.is_large_string(lines.type) else "i")
    return memoryview(data)[starts[lines.offset] : starts[lines.offset + len(lines)]]


def one_value(data: bytes, kind: pa.DataType) -> pa.Array:
    """An array over `data` itself, without a copy."""
    offsets = memoryview(bytearray(8)).cast("i")
    offsets[1] = len(data)
    return pa.Array.from_buffers(kind, 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def _blocks(file: Path) -> Iterator[bytes]:
    """Runs of whole lines."""
    with file.open("rb") as raw:
        stream = decompressed(raw, file.name)
        rest = stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        while more := stream.read(BLOCK_BYTES):
            data = rest + more
            # A CR at the very end may be half of a CRLF.
            end = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
            rest = data[end:]
            limits.check_record(len(rest), "a table's file")
            if end:
                yield data[:end]
        if rest:
            yield rest
