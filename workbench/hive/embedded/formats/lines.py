"""Text files as Hadoop cuts them into lines: LF, CRLF and CR all end one."""

from __future__ import annotations

import bz2
import codecs
import re
import zlib
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from workbench import limits
from workbench.errors import LimitError, QueryError, WorkbenchError
from workbench.hive.embedded.formats.base import Decoded, Format, Source
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.types import Column
from workbench.storage.codecs import decompressed, is_compressed

BLOCK_BYTES = 4 * limits.MIB
_SUSPECT_RATIO = 50

_COMPRESSORS: dict[str, Callable[[], Any]] = {
    ".gz": lambda: zlib.compressobj(wbits=31),
    ".deflate": zlib.compressobj,
    ".bz2": bz2.BZ2Compressor,
}


class _Block(NamedTuple):
    file: Source
    text: bytes
    garbled: Collection[bytes]


class LineFormat(Format):
    """A format with one row to a line. `encode` gives the one column of lines to write."""

    cell_breaks = ""
    """The characters that end a cell, where Hive compares cells as bytes."""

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
    def parse(self, text: bytes) -> Decoded:
        """`text` is UTF-8, and each of its lines ends in LF."""

    def decode(self, files: Iterable[Source]) -> Iterator[Decoded]:
        """Small files are parsed together."""
        return map(self._parse_together, _gathered(block for file in files for block in self._blocks(file)))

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

    def _parse_together(self, blocks: Sequence[_Block]) -> Decoded:
        try:
            piece = self.parse(b"".join(block.text for block in blocks))
        except (WorkbenchError, ValueError):
            for block in blocks:
                with block.file.blamed():
                    self.parse(block.text)
            raise
        origins = [(blocks[0].file.partition, len(piece.rows))]
        if blocks[0].file.partition != blocks[-1].file.partition:
            origins = [(block.file.partition, block.text.count(b"\n")) for block in blocks]
        return piece._replace(garbled={cell for block in blocks for cell in block.garbled}, origins=origins)

    def _blocks(self, file: Source) -> Iterator[_Block]:
        """Its lines as `parse` takes them, without the header and footer."""
        to_skip, held_back = self.header_lines, b""
        with file.blamed():
            for raw in _whole_lines(_contents(file)):
                text = raw if raw.isascii() else raw.decode(self.encoding, "replace").encode()
                garbled = self._garbled(raw) if self.encoding == "utf-8" and text != raw else ()
                if b"\r" in text:
                    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                if to_skip:
                    *skipped, text = text.split(b"\n", to_skip)
                    to_skip -= len(skipped)
                if self.footer_lines:
                    text = held_back + text
                    before, *footer = text.rsplit(b"\n", self.footer_lines + 1)
                    end = len(before) + 1 if len(footer) > self.footer_lines else 0
                    text, held_back = text[:end], text[end:]
                if text:
                    yield _Block(file, text, garbled)

    def _garbled(self, raw: bytes) -> list[bytes]:
        breaks = b"\r" + self.cell_breaks.encode()
        cells = set(raw.translate(bytes.maketrans(breaks, b"\n" * len(breaks))).split(b"\n"))
        return [cell for cell in cells if not cell.isascii() and cell.decode(errors="replace").encode() != cell]

    def _count(self, name: str) -> int:
        text = self.properties.get(name, "0")
        if not re.fullmatch("[0-9]{1,9}", text):
            raise QueryError(f"The property {name} must be a number of lines, not {text!r}.")
        return int(text)


def lines_of(text: bytes) -> list[str]:
    return text.decode().split("\n")[:-1]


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


def _gathered(blocks: Iterable[_Block]) -> Iterator[list[_Block]]:
    group, size = [], 0
    for block in blocks:
        group.append(block)
        if (size := size + len(block.text)) >= BLOCK_BYTES // 2:
            yield group
            group, size = [], 0
    if group:
        yield group


def _contents(file: Source, *, looks_ahead: bool = True) -> Iterator[bytes]:
    with file.open() as raw:
        stream, size, is_packed = decompressed(raw, file.path), 0, is_compressed(file.path)
        yield stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        while more := stream.read(BLOCK_BYTES):
            size += len(more)
            if is_packed and size > limits.UNPACKED_BYTES:
                raise LimitError(f"It unpacks to more than the limit of {limits.UNPACKED_BYTES / limits.GIB:g} GiB.")
            if is_packed and looks_ahead and size > max(2 * limits.RECORD_BYTES, _SUSPECT_RATIO * raw.tell()):
                # Measuring is quicker than storing, and fills no disk.
                looks_ahead = False
                deque(_contents(file, looks_ahead=False), maxlen=0)
            yield more


def _whole_lines(contents: Iterator[bytes]) -> Iterator[bytes]:
    """Runs of lines, of which the last has its line end too."""
    rest = next(contents)
    for more in contents:
        data = rest + more
        if len(data) > limits.RECORD_BYTES:
            ends = (at for at in (data.find(b"\n"), data.find(b"\r")) if at >= 0)
            limits.check_record(min(ends, default=len(data)), "a table's file")
        # A CR at the very end may be half of a CRLF.
        end = data.rfind(b"\n") + 1
        end = data.rfind(b"\r", end, -1) + 1 or end
        rest = data[end:]
        if end:
            yield data[:end]
    if rest:
        yield rest if rest.endswith(b"\n") else rest + b"\n"
