"""Which reducer gets a key: Hadoop's hash and KeyFieldBased partitioners, for many keys at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from workbench.streaming.embedded.buffers import Positions, Spans, Strings
from workbench.streaming.embedded.keyfields import KeyFields, KeySpec
from workbench.streaming.embedded.records import LF

Hashes = NDArray[np.uint32]

_FACTOR = 31
_UNITS_AT_ONCE = 1 << 17


Partitioner = Callable[[Spans], Hashes]


def partitions(hashes: Hashes, reducers: int) -> NDArray[np.unsignedinteger]:
    """In the narrowest type, which NumPy sorts by radix."""
    hashes &= 0x7FFFFFFF
    hashes -= hashes // np.uint32(reducers) * np.uint32(reducers)  # Unlike `%`, division is vectorised.
    return hashes.astype(np.min_scalar_type(reducers))


def text_hash(keys: Spans) -> Hashes:
    keys = _without_long_values(keys)
    return _extended(np.ones(len(keys), np.uint32), keys.data.view(np.int8), keys.starts, keys.ends)


def _without_long_values(keys: Spans) -> Spans:
    """The running sum passes over all that lies between the keys too."""
    return keys.packed().spans if len(keys.data) > 2 * keys.lengths.sum() + 16 * len(keys) else keys


def offset_hash(keys: Spans) -> Hashes:
    """For the keys of a job with no mapper, which are byte offsets in eight bytes each."""
    return keys.packed().contents.view(">u8").astype(np.uint32)


@dataclass(frozen=True)
class KeyFieldPartitioner:
    specs: list[KeySpec]
    separator: bytes

    def __call__(self, keys: Spans) -> Hashes:
        keys = _without_long_values(keys)
        hashes = np.zeros(len(keys), np.uint32)
        units: NDArray[np.integer] = keys.data.view(np.int8)
        starts, ends = keys.starts, keys.ends
        if units.min(initial=0) < 0:
            units, starts, ends = _through_java_string(keys.packed(), as_utf8=bool(self.specs))
        if not self.specs:
            return _extended(hashes, units, starts, ends)
        fields = KeyFields(Spans(units.view(np.uint8), starts, ends), self.separator)
        for spec in self.specs:
            field = fields.select(spec)[0].packed()
            hashes = _extended(hashes, field.data.view(np.int8), field.offsets[:-1], field.offsets[1:])
        return hashes


def _through_java_string(keys: Strings, *, as_utf8: bool) -> tuple[NDArray[np.integer], Positions, Positions]:
    """Hadoop decodes the key, which turns bad bytes into U+FFFD, and hashes that as UTF-8 or as UTF-16."""
    text = Strings.join(keys, b"\n").contents.tobytes().decode(errors="replace")
    units = np.frombuffer(text.encode(), np.int8) if as_utf8 else np.frombuffer(text.encode("utf-16-le"), "<u2")
    ends = np.flatnonzero(units == LF)
    return units, np.append(0, ends[:-1] + 1), ends


def _extended(hashes: Hashes, units: NDArray[np.integer], starts: Positions, ends: Positions) -> Hashes:
    """`h = 31 * h + unit` over each stretch of a buffer, from one running sum: 31 has an inverse modulo 2**32."""
    powers, inverses = _powers(_UNITS_AT_ONCE + 1)
    for at in range(0, len(units), _UNITS_AT_ONCE):
        window = units[at : at + _UNITS_AT_ONCE]
        rows = slice(ends.searchsorted(at), starts.searchsorted(at + len(window)))
        first, last = np.maximum(starts[rows] - at, 0), np.minimum(ends[rows] - at, len(window))
        sums = np.zeros(len(window) + 1, np.uint32)
        sums[1:] = window
        sums *= inverses[: len(sums)]
        np.cumsum(sums, out=sums)
        hashes[rows] *= powers.take(last - first)
        hashes[rows] += (sums.take(last) - sums.take(first)) * powers.take(last)
    return hashes


@cache
def _powers(count: int) -> tuple[Hashes, Hashes]:
    """31 to the powers 0, 1, 2... and to the powers 0, -1, -2..."""
    factors = np.empty((2, count), np.uint32)
    factors[0], factors[1] = _FACTOR, pow(_FACTOR, -1, 1 << 32)
    factors[:, 0] = 1
    powers, inverses = np.cumprod(factors, axis=1, out=factors)
    return powers, inverses
