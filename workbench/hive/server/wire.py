"""Reads Thrift's binary protocol a whole list at a time, where the generated classes build an object for each value."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from thrift.Thrift import TMessageType, TType

from workbench import limits

_FIXED: dict[int, np.dtype[Any]] = {
    TType.BOOL: np.dtype("u1"),
    TType.BYTE: np.dtype("i1"),
    TType.I16: np.dtype(">i2"),
    TType.I32: np.dtype(">i4"),
    TType.I64: np.dtype(">i8"),
    TType.DOUBLE: np.dtype(">f8"),
}
_SIZE = struct.Struct(">I")
_VERSION = 0x80010000
_DEEPEST = 16
_EVERYTHING = 2**31 - 1

Struct = dict[int, Any]
"""A struct's fields by number. A list of numbers is a NumPy array, and a list of strings an Arrow one."""


class MalformedReply(ConnectionError):
    """What arrived is not the reply that was asked for."""


class ReplyReader:
    """`read(n)` gives up to n more bytes. It is only called when a reply is known to go on."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._data = b""
        self._position = 0

    def reply(self) -> Struct:
        """What the call returned."""
        self._data, self._position = self._data[self._position :], 0
        header = self._size()
        if header not in (_VERSION | TMessageType.REPLY, _VERSION | TMessageType.EXCEPTION):
            raise MalformedReply("The reply is not Thrift")
        self._take(self._size() + 4)  # The method's name and the call's number.
        fields = self._value(TType.STRUCT, 0)
        if not isinstance(fields.get(0), dict):
            raise MalformedReply(f"The server failed: {fields.get(1)!r}")
        return dict(fields[0])

    def _value(self, kind: int, depth: int) -> Any:
        if depth > _DEEPEST:
            raise MalformedReply("The reply is nested too deeply")
        if kind in _FIXED:
            return self._numbers(kind, 1)[0]
        if kind == TType.STRING:
            return self._take(self._size())
        if kind == TType.STRUCT:
            fields = {}
            while (field_kind := self._take(1)[0]) != TType.STOP:
                number = int.from_bytes(self._take(2))
                fields[number] = self._value(field_kind, depth + 1)
            return fields
        if kind != TType.LIST:
            raise MalformedReply(f"The reply has a value of kind {kind}")
        item_kind, count = self._take(1)[0], self._size()
        if item_kind in _FIXED:
            return self._numbers(item_kind, count)
        if item_kind == TType.STRING:
            return self._strings(count)
        return [self._value(item_kind, depth + 1) for _ in range(count)]

    def _numbers(self, kind: int, count: int) -> np.ndarray:
        dtype = _FIXED[kind]
        return np.frombuffer(self._take(count * dtype.itemsize), dtype).astype(dtype.newbyteorder("="))

    def _strings(self, count: int) -> pa.Array:
        self._need(self._position + 4 * count)
        starts = [self._position]
        while (missing := count + 1 - len(starts)) > 0:
            self._need(starts[-1] + 4 * missing)
            _follow_sizes(self._data, starts, missing)
        self._need(starts[-1])
        self._position = starts[-1]
        # Arrow sees sizes and values as alternating strings, and copies out every second one.
        offsets = np.repeat(np.array(starts, np.int64), 2)[:-1]
        offsets[1::2] += 4
        both = pa.Array.from_buffers(
            pa.large_binary(), 2 * count, [None, pa.py_buffer(offsets), pa.py_buffer(self._data)]
        )
        return both.take(to_arrow(np.arange(1, 2 * count, 2)))

    def _size(self) -> int:
        return int.from_bytes(self._take(4))

    def _take(self, size: int) -> bytes:
        start, self._position = self._position, self._position + size
        self._need(self._position)
        return self._data[start : self._position]

    def _need(self, end: int) -> None:
        if end <= (size := len(self._data)):
            return
        if end > limits.FETCHED_BYTES + limits.RECORD_BYTES:
            raise MalformedReply("The reply claims an impossible size")
        pieces = [self._data] if size else []
        while size < end:
            if not (piece := self._read(_EVERYTHING)):
                raise MalformedReply("The reply ends too soon")
            pieces.append(piece)
            size += len(piece)
        self._data = b"".join(pieces)


def to_arrow(values: np.ndarray) -> pa.Array:
    """As `pa.array`, which would import pandas."""
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def _follow_sizes(data: bytes, starts: list[int], count: int) -> None:
    """Add where each of the next `count` strings ends, as far as `data` goes."""
    position, size_at, add = starts[-1], _SIZE.unpack_from, starts.append
    try:
        for _ in range(count):
            position += size_at(data, position)[0] + 4
            add(position)
    except struct.error:
        return
