"""Hadoop's own framing of Snappy and LZ4: each block's length, then its compressed chunks, each after its length."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

import pyarrow as pa

_BUFFER = 256 * 1024
_CODECS = {".snappy": ("snappy", _BUFFER - _BUFFER // 6 - 32), ".lz4": ("lz4_raw", _BUFFER - _BUFFER // 255 - 16)}
"""Arrow's name, and the most that one chunk holds."""


class BlockReader(io.RawIOBase):
    def __init__(self, stream: BinaryIO, suffix: str) -> None:
        self._chunks = _chunks(stream, *_CODECS[suffix])
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def _chunks(stream: BinaryIO, codec: str, most: int) -> Iterator[bytes]:
    while remaining := int.from_bytes(stream.read(4)):
        for done in range(0, remaining, most):
            size = int.from_bytes(stream.read(4))
            if not 0 < size <= _BUFFER:
                raise OSError(f"Not Hadoop's {codec} format")
            yield pa.decompress(stream.read(size), min(most, remaining - done), codec, asbytes=True)
