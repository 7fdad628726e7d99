"""The records of one split, as Hadoop's line reader cuts them."""

import codecs as text_codecs
import os
import re
import zlib
from collections.abc import Callable, Generator, Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from workbench import limits
from workbench.errors import UnsupportedError
from workbench.storage import codecs
from workbench.streaming.embedded.buffers import Positions, Spans, find_all
from workbench.streaming.embedded.records import CR, LF, whole_lines
from workbench.streaming.splits import Split

READ_BYTES = limits.MIB
_NEARBY = 4096
_LINE_END = re.compile(rb"\r\n?|\n")


class UnreadableInput(Exception):
    """A compressed file is damaged, or isn't what its suffix says."""


class Block(NamedTuple):
    """Whole records with their terminators. Only a custom one can be missing, at the end of a file."""

    data: bytes
    offset: int
    """Of the first record, in the file's decompressed bytes."""
    bom: int = 0
    """Bytes dropped before `data`, which the offsets after the first still count."""


def read_blocks(
    local: Path, split: Split, delimiter: bytes, advance: Callable[[float], None]
) -> Generator[Block, None, None]:
    """An empty `delimiter` means LF, CRLF or CR."""
    path, start = split.path, split.start
    with open(local, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if not codecs.is_compressed(path):
            first = _next_record(file, start, delimiter, path) if start else 0
            last = _next_record(file, start + split.length, delimiter, path)
            file.seek(first)
            chunks = iter(partial(_read_before, file, last), b"")
        elif start == 0:  # Hadoop shares out the blocks of a long bzip2 file; here its first mapper reads them all.
            first, last = 0, size
            chunks = _decompressed(file, path) if size else iter(())
        else:
            return
        for block in _whole_records(chunks, first, delimiter, path):
            advance((file.tell() - first) / (last - first))
            yield block


def record_spans(block: Block, delimiter: bytes) -> tuple[Spans, Positions]:
    """The records without their terminators, and each one's offset in the file."""
    data = np.frombuffer(block.data, np.uint8)
    if delimiter:
        ends = find_all(data, delimiter)
        if not len(ends) or ends[-1] + len(delimiter) < len(data):
            ends = np.append(ends, len(data))
        following = ends + len(delimiter)
    else:
        feeds, returns = data == LF, data == CR
        pairs = np.append(returns[:-1] & feeds[1:], False)
        feeds[1:] &= ~pairs[:-1]
        ends = np.flatnonzero(feeds | returns)
        following = ends + 1 + pairs[ends]
    starts = np.append(0, following[:-1])
    offsets = starts + block.offset
    offsets[1:] += block.bom
    return Spans(data, starts, ends), offsets


def splits_by_lines(local: Path, path: str, lines: int) -> Iterator[Split]:
    """NLineInputFormat's. Each but the first starts on the line end before it, since readers skip through one."""
    if codecs.is_compressed(path):
        raise UnsupportedError(f"NLineInputFormat counts lines in a file's raw bytes, and {path} is compressed.")
    size = local.stat().st_size
    for start, end in pairwise(chain(_every_nth_offset(local, Split(path, 0, size), lines), [size])):
        yield Split(path, start - 1, end - start) if start else Split(path, 0, end - 1)


def _every_nth_offset(local: Path, whole: Split, step: int) -> Iterator[int]:
    seen = 0
    for block in read_blocks(local, whole, b"", lambda fraction: None):
        _, offsets = record_spans(block, b"")
        yield from offsets[-seen % step :: step].tolist()
        seen += len(offsets)


def _next_record(file: BinaryIO, position: int, delimiter: bytes, path: str) -> int:
    """Where the first record that starts after `position` starts."""
    terminator = re.compile(re.escape(delimiter)) if delimiter else _LINE_END
    size = _NEARBY
    while True:
        file.seek(position)
        ahead = file.read(size)
        match = terminator.search(ahead)
        if match and match.end() < len(ahead):
            return position + match.end()
        if len(ahead) < size:
            return position + len(ahead)
        limits.check_record(match.start() if match else size, path)
        size = min(size * 8, limits.RECORD_BYTES + len(delimiter) + 3)


def _read_before(file: BinaryIO, end: int) -> bytes:
    """Up to a line end where there is one nearby, which saves cutting and joining the chunks."""
    size = min(READ_BYTES, end - file.tell())
    size += os.pread(file.fileno(), min(_NEARBY, end - file.tell() - size), file.tell() + size).find(b"\n") + 1
    return file.read(size)


def _decompressed(file: BinaryIO, path: str) -> Iterator[bytes]:
    stream = codecs.decompressed(file, path)
    try:
        yield from iter(lambda: stream.read(READ_BYTES), b"")
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableInput(f"{path} cannot be decompressed as its suffix says: {error}") from None


def _whole_records(chunks: Iterator[bytes], offset: int, delimiter: bytes, path: str) -> Iterator[Block]:
    pending = b""
    for chunk in chunks:
        pending += chunk
        cut = len(pending) - len(pending.split(delimiter)[-1]) if delimiter else whole_lines(pending)
        limits.check_record(_first_length(pending, delimiter), path)
        if cut:
            yield _block(pending[:cut], offset)
            offset += cut
            pending = pending[cut:]
    if _block(pending, offset).data:
        yield _block(pending if delimiter else pending + b"\n", offset)


def _first_length(data: bytes, delimiter: bytes) -> int:
    """Only the first record can be longer than one read."""
    if len(data) <= limits.RECORD_BYTES:
        return 0
    found = [
        place for terminator in ([delimiter] if delimiter else [b"\n", b"\r"]) if (place := data.find(terminator)) >= 0
    ]
    return min(found, default=len(data))


def _block(data: bytes, offset: int) -> Block:
    bom = text_codecs.BOM_UTF8
    return Block(data[len(bom) :], 0, len(bom)) if offset == 0 and data.startswith(bom) else Block(data, offset)
