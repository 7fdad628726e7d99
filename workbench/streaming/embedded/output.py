"""Part files."""

import bz2
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa

from workbench.streaming.embedded.pipes import Chunk
from workbench.streaming.embedded.records import count_lines

_BLOCK_BYTES = 128 * 1024
"""Fits the buffer of Hadoop's Snappy and LZ4 readers."""


def write_part(path: Path, chunks: Iterable[Chunk], *, lazy: bool) -> int:
    """Compressed as its suffix says. With `lazy`, no lines means no file. Returns the number of lines."""
    chunks = iter(chunks)
    first = next(chunks, b"")
    if lazy and not first:
        return 0
    lines = 0

    def counted() -> Iterator[Chunk]:
        nonlocal lines
        for chunk in chain([first], chunks):
            lines += count_lines(chunk)
            yield chunk

    with open(path, "xb") as file:
        file.writelines(_compressed(counted(), path.suffix) if path.suffix else counted())
    return lines


def _compressed(chunks: Iterable[Chunk], suffix: str) -> Iterator[bytes]:
    if suffix == ".zst":
        yield from (pa.compress(chunk, "zstd", asbytes=True) for chunk in chunks)
    elif suffix in (".snappy", ".lz4"):
        blocks = (chunk[at : at + _BLOCK_BYTES] for chunk in chunks for at in range(0, len(chunk), _BLOCK_BYTES))
        for block in blocks:
            packed = pa.compress(block, "snappy" if suffix == ".snappy" else "lz4_raw", asbytes=True)
            yield len(block).to_bytes(4) + len(packed).to_bytes(4) + packed
    else:
        header = zlib.MAX_WBITS + (16 if suffix == ".gz" else 0)
        compressor = bz2.BZ2Compressor() if suffix == ".bz2" else zlib.compressobj(wbits=header)
        yield from map(compressor.compress, chunks)
        yield compressor.flush()
