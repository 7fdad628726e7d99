"""Sorted runs of records, and their merge.

A run holds one entry for each key rather than for each record, so with few keys a merge is little more than a copy.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Protocol

import numpy as np

from workbench.limits import MIB
from workbench.streaming.embedded.buffers import Mask, Positions, Spans, Strings
from workbench.streaming.embedded.sorting import sort_keys

GROUP_BYTES = 32 * 1024
"""A key with more lines than this takes several entries, so that no merge step has to hold them all."""

MERGE_BYTES = 2 * MIB
"""What one merge step sorts: small enough for the processor's cache."""
MOST_STEP_BYTES = 16 * MERGE_BYTES
"""Each run gives a step at least one entry, however long. Past this, the other runs wait for the next step."""


@dataclass(frozen=True, slots=True)
class Groups:
    """Ascending sort keys, each with some of the lines that it stands for."""

    keys: Strings
    lines: Strings

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def memory(self) -> int:
        return self.keys.memory + self.lines.memory

    def slice(self, start: int, stop: int) -> Groups:
        return Groups(self.keys.slice(start, stop), self.lines.slice(start, stop))

    def compact(self) -> Groups:
        return Groups(self.keys.compact(), self.lines.compact())


class Run(Protocol):
    """Pages that follow each other in key order. A list is one; another kind reads them from disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, number: int, /) -> Groups: ...


@dataclass(frozen=True)
class Sorted:
    """Lines in key order."""

    keys: Spans
    order: Positions
    """For each line, its row in `keys`."""
    heads: Mask
    """Whether each line starts a key."""
    lines: Strings

    def groups(self) -> Groups:
        offsets = self.lines.offsets
        heads = self.heads.copy()
        heads[offsets[:-1].searchsorted(np.arange(offsets[0], offsets[-2], GROUP_BYTES))] = True
        if heads.all():
            return Groups(self.keys.take(self.order), self.lines)
        starts = np.flatnonzero(heads)
        lines = Strings(self.lines.data, np.append(offsets.take(starts), offsets[-1]))
        return Groups(self.keys.take(self.order.take(starts)), lines)

    def key(self, place: int) -> bytes:
        row = self.order[place]
        return self.keys.data[self.keys.starts[row] : self.keys.ends[row]].tobytes()


@dataclass(frozen=True)
class Sorter:
    """Hadoop leaves the order of a key's values open; `check_job` tries several."""

    value_order: str = "arrival"
    seed: int = 0

    def order(self, keys: Spans) -> tuple[Positions, Mask]:
        order, heads = sort_keys(keys)
        if self.value_order != "arrival":
            ranks = np.random.default_rng(self.seed).random(len(order)) if self.value_order == "shuffled" else -order
            order = order[np.lexsort((ranks, np.cumsum(heads)))]
        return order, heads

    def merge(self, runs: Sequence[Run]) -> Iterator[Sorted]:
        """Each step takes from every run what lies up to a key that none has passed, and sorts that."""
        cursors = [_Cursor(number, run) for number, run in enumerate(runs)]
        while cursors := sorted((cursor for cursor in cursors if cursor.remains), key=attrgetter("first")):
            bound = None
            due: list[_Cursor] = []
            offered = 0
            for cursor in cursors:
                if bound is not None and cursor.first > bound:
                    break
                if offered > MOST_STEP_BYTES:
                    bound = cursor.first
                    break
                due.append(cursor)
                # The more runs overlap here, the less each may give.
                if (reach := cursor.reach(MERGE_BYTES // len(due) + 1)) is not None:
                    bound = reach if bound is None else min(bound, reach)
                offered += cursor.offered
            yield self._combined([cursor.take(bound) for cursor in sorted(due, key=attrgetter("number"))])

    def _combined(self, pieces: list[Groups]) -> Sorted:
        if len(pieces) == 1:
            (piece,) = pieces
            return Sorted(piece.keys.spans, np.arange(len(piece)), piece.keys.changes(), piece.lines)
        keys = Strings.concatenate([piece.keys for piece in pieces]).spans
        order, heads = self.order(keys)
        return Sorted(keys, order, heads, Strings.concatenate([piece.lines for piece in pieces]).take(order))


def as_printed(keys: Spans, lines: Strings) -> Groups:
    """A combiner's output, which Hadoop doesn't sort again.

    Its merge takes the least of the runs' next records, so one that is out of order follows the greatest before it.
    """
    order, heads = sort_keys(keys)
    ranks = np.empty_like(order)
    ranks[order] = np.cumsum(heads)
    greatest = np.maximum.accumulate(ranks)
    starts = np.diff(greatest, prepend=0) > 0
    return Sorted(keys, np.flatnonzero(starts)[np.cumsum(starts) - 1], starts, lines).groups()


class _Cursor:
    def __init__(self, number: int, run: Run) -> None:
        self.number = number
        self.remains = True
        self._start = self._stop = self._length = 0
        self._run = run
        self._pages_read = 0
        self._turn_page()

    def __getitem__(self, row: int) -> bytes:
        return self._key_bytes[self._key_offsets[row] : self._key_offsets[row + 1]].tobytes()

    def reach(self, window: int) -> bytes | None:
        """The key about `window` bytes ahead, up to which `take` may go. None if the run ends before that."""
        offsets = self._line_offsets
        self._stop = bisect_left(offsets, offsets[self._start] + window, self._start, self._length)
        return None if self._stop == self._length and self._pages_read == len(self._run) else self[self._stop - 1]

    @property
    def offered(self) -> int:
        """Bytes up to the last `reach`."""
        return self._line_offsets[self._stop] - self._line_offsets[self._start]

    def take(self, bound: bytes | None) -> Groups:
        stop = self._stop if bound is None else bisect_right(self, bound, self._start, self._stop)
        piece = self._page.slice(self._start, stop)
        if stop == self._length:
            self._turn_page()
        else:
            self._start, self.first = stop, self[stop]
        return piece

    def _turn_page(self) -> None:
        if self._pages_read == len(self._run):
            self.remains = False
            return
        page = self._page = self._run[self._pages_read]
        self._pages_read += 1
        # Views of plain memory, since NumPy is slow to give out single elements.
        self._key_bytes, self._key_offsets = page.keys.data.data, page.keys.offsets.data
        self._line_offsets = page.lines.offsets.data
        self._start, self._length, self.first = 0, len(page), self[0]
