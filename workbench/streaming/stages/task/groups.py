"""Cutting a reducer's sorted input into one group for each key, in bounded memory."""

import os
import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, count, islice
from operator import ne
from typing import Any, Protocol

from workbench.limits import MIB
from workbench.streaming.stages.task.calls import Values
from workbench.streaming.stages.task.objects import dumps

VALUES_IN_MEMORY = 1_000_000
BYTES_IN_MEMORY = 256 * MIB
_VALUES_IN_A_BLOCK = 10_000


class Decoder(Protocol):
    def decode(self, data: bytes) -> tuple[list[Any], list[Any], Any]:
        """For each line a label, equal among those of one key, and the value. Then whatever `keys` needs."""

    def keys(self, labels: list[Any], originals: Any) -> list[Any]: ...


class SpilledValues(Sequence[Any]):
    """The values of a key that has too many for memory. They are read like `Values`, but cannot be changed."""

    def __init__(self) -> None:
        import tempfile

        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the reducer holds the values)
        self._blocks: list[tuple[int, int]] = []
        self._length = self._taken = 0
        self._cursor = self._all()

    def extend(self, values: list[Any]) -> None:
        for start in range(0, len(values), _VALUES_IN_A_BLOCK):
            block = dumps(values[start : start + _VALUES_IN_A_BLOCK])
            self._blocks.append((self._file.tell(), self._file.write(block)))
        self._file.flush()
        self._length += len(values)

    def __len__(self) -> int:
        return self._length - self._taken

    def __iter__(self) -> Iterator[Any]:
        return islice(self._all(), self._taken, None)

    def __next__(self) -> Any:
        value = next(self._cursor)
        self._taken += 1
        return value

    def __reversed__(self) -> Iterator[Any]:
        return reversed(list(self))

    def __getitem__(self, index: Any) -> Any:
        positions = range(len(self))[index]
        if isinstance(positions, int):
            return next(islice(self, positions, None))
        if positions.step < 0:
            return list(self)[index]
        return list(islice(self, positions.start, positions.stop, positions.step))

    def __eq__(self, other: object) -> bool:
        return list(self) == other

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        """Given as a result, it becomes the list that it stands for."""
        return list, (), None, iter(self)

    def _all(self) -> Iterator[Any]:
        file = self._file  # An iterator may outlast its sequence.
        return chain.from_iterable(pickle.loads(os.pread(file.fileno(), size, start)) for start, size in self._blocks)


def grouped(chunks: Iterable[bytes], decoder: Decoder) -> Iterator[tuple[list[Any], list[Any]]]:
    """Keys and their values, many at a time. A chunk's last group stays open, since the next may continue it."""
    open_label = open_key = None
    open_values: Any = None
    open_bytes = 0
    for chunk in chunks:
        labels, values, originals = decoder.decode(chunk)
        starts = [0, *compress(count(1), map(ne, labels, islice(labels, 1, None)))]
        keys = decoder.keys(list(map(labels.__getitem__, starts)), originals)
        groups = list(map(Values, map(values.__getitem__, map(slice, starts, [*starts[1:], None]))))
        open_bytes = len(chunk) + (open_bytes if labels[0] == open_label else 0)
        if labels[0] == open_label:
            keys[0], groups[0] = open_key, _extended(open_values, groups[0], open_bytes)
        elif open_values is not None:
            yield [open_key], [open_values]
        if len(keys) > 1:
            open_bytes = len(chunk)
        open_label, open_key, open_values = labels[-1], keys.pop(), groups.pop()
        yield keys, groups
    if open_values is not None:
        yield [open_key], [open_values]


def _extended(values: Values | SpilledValues, more: Values, size: int) -> Any:
    if isinstance(values, Values) and (len(values) > VALUES_IN_MEMORY or size > BYTES_IN_MEMORY):
        in_memory, values = values, SpilledValues()
        values.extend(in_memory)
    values.extend(more)
    return values
