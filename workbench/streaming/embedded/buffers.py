"""Many byte strings in one buffer, worked on together by NumPy and Arrow.

Arrays cross to Arrow as bare buffers, because its converters would import pandas.
"""

from __future__ import annotations

import mmap
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]
Words = NDArray[np.uint64]

WORD = 8

_WORTH_MAPPING = 64 * 1024
_PRIVATE_MEMORY = mmap.MAP_PRIVATE | getattr(mmap, "MAP_POPULATE", 0)

# Freeing one large block makes glibc keep freed memory, where it would fault in each temporary array's pages anew.
np.empty(31 << 20, np.uint8)


@dataclass(frozen=True, slots=True)
class Strings:
    """Strings that lie end to end: string `i` is `data[offsets[i]:offsets[i + 1]]`."""

    data: Bytes
    offsets: Positions

    @classmethod
    def from_arrow(cls, array: pa.Array) -> Strings:
        _, offsets, data = array.buffers()
        bounds = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
        return cls(np.frombuffer(data or b"", np.uint8), bounds)

    @classmethod
    def from_rows(cls, values: NDArray[np.generic]) -> Strings:
        """The bytes of each element or row."""
        return cls(values.view(np.uint8).ravel(), np.arange(len(values) + 1) * values.strides[0])

    @classmethod
    def concatenate(cls, parts: Sequence[Strings]) -> Strings:
        return cls.from_arrow(pa.concat_arrays([part.arrow() for part in parts]))

    @classmethod
    def join(cls, *columns: Strings | bytes) -> Strings:
        """Each row's columns, one after the other. `bytes` is the same in every row."""
        if len(columns) == 1 and isinstance(columns[0], Strings):
            return columns[0]
        arguments = [_scalar(column) if isinstance(column, bytes) else column.arrow() for column in columns]
        return cls.from_arrow(pc.binary_join_element_wise(*arguments, _scalar(b"")))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def contents(self) -> Bytes:
        return self.data[self.offsets[0] : self.offsets[-1]]

    @property
    def chunk(self) -> memoryview:
        return self.contents.data

    @property
    def spans(self) -> Spans:
        return Spans(self.data, self.offsets[:-1], self.offsets[1:])

    @property
    def memory(self) -> int:
        return self.contents.nbytes + self.offsets.nbytes

    def arrow(self) -> pa.Array:
        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_binary(), len(self), buffers)

    def slice(self, start: int, stop: int) -> Strings:
        return Strings(self.data, self.offsets[start : stop + 1].astype(np.int64, copy=False))

    def compact(self) -> Strings:
        """A copy for keeping, with no spare room and 32-bit offsets. Work on its slices."""
        contents = self.contents
        size = 4 * len(self.offsets) + len(contents)
        # Mapped memory goes back to the system when it is dropped. The allocator would keep it for one thread.
        memory = mmap.mmap(-1, size, _PRIVATE_MEMORY) if size >= _WORTH_MAPPING else bytearray(size)
        offsets = np.frombuffer(memory, np.int32, len(self.offsets))
        data = np.frombuffer(memory, np.uint8)[offsets.nbytes :]
        np.subtract(self.offsets, self.offsets[0], out=offsets, casting="unsafe")
        data[:] = contents
        return Strings(data, cast(Positions, offsets))

    def take(self, rows: Positions) -> Strings:
        return Strings.from_arrow(pc.take(self.arrow(), _integers(rows), boundscheck=False))

    def changes(self) -> Mask:
        """Whether each string differs from the one before it, as the first does."""
        array = self.arrow()
        bits = np.frombuffer(pc.not_equal(array[1:], array[:-1]).buffers()[1], np.uint8)
        return np.append(True, np.unpackbits(bits, count=len(self) - 1, bitorder="little").view(np.bool_))

    def replace(self, old: bytes, new: bytes) -> Strings:
        return Strings.from_arrow(pc.replace_substring(self.arrow(), old, new))


@dataclass(frozen=True, slots=True)
class Spans:
    """Pieces of a buffer, in ascending order and not overlapping."""

    data: Bytes
    starts: Positions
    ends: Positions

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Positions:
        return self.ends - self.starts

    def take(self, rows: Positions) -> Strings:
        # The spans and the gaps between them lie end to end, so the spans are every other string.
        offsets = np.empty(2 * len(self), np.int64)
        offsets[0::2], offsets[1::2] = self.starts, self.ends
        return Strings(self.data, offsets).take(2 * rows)

    def packed(self) -> Strings:
        return self.take(np.arange(len(self)))

    def nth(self, marks: Positions, number: int) -> Positions:
        """Where each span has its `number`th mark, counting from 1; its end if it has too few."""
        if not len(marks):
            return self.ends
        each, spare = divmod(len(marks), len(self))
        # Most data has as many separators in one line as in the next.
        if not spare and (marks[::each] >= self.starts).all() and (marks[each - 1 : -1 : each] < self.starts[1:]).all():
            return np.minimum(marks[number - 1 :: each], self.ends) if number <= each else self.ends
        index = marks.searchsorted(self.starts) + min(number - 1, len(marks))
        return np.minimum(np.append(marks, len(self.data)).take(index, mode="clip"), self.ends)


def words_around(data: Bytes) -> tuple[Words, Words]:
    """For each position, the eight bytes that start there and the eight that end there, as little-endian numbers."""
    margin = np.zeros(WORD, np.uint8)
    words = np.ndarray(len(data) + WORD + 1, "<u8", np.concatenate([margin, data, margin]), strides=(1,))
    return words[WORD:], words


def find_all(data: Bytes, needle: bytes) -> Positions:
    """Matches from left to right, none overlapping."""
    found = np.flatnonzero(data[: max(0, len(data) - len(needle) + 1)] == needle[0])
    for offset, byte in enumerate(needle[1:], 1):
        found = found[data[found + offset] == byte]
    if len(needle) > 1 and (np.diff(found) < len(needle)).any():
        return np.fromiter(map(re.Match.start, re.finditer(re.escape(needle), data.tobytes())), np.int64)
    return found


def decimal(numbers: Positions) -> Strings:
    return Strings.from_arrow(_integers(numbers).cast(pa.large_string()))


def _integers(values: Positions) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(np.ascontiguousarray(values))])


def _scalar(value: bytes) -> pa.Scalar:
    return Strings(np.frombuffer(value, np.uint8), np.array([0, len(value)])).arrow()[0]
