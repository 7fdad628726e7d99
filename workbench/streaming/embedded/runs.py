"""Sorted runs of records, and their merge.

A run holds one entry for each key rather than for each record, so with few keys a merge is little more than a copy.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.limits import MIB
from workbench.streaming.embedded.buffers import Mask, Positions, Spans, Strings
from workbench.streaming.embedded.sorting import sort_keys

GROUP_BYTES = 32 * 1024
"""A key with more lines than this takes several entries, so that no merge step has to hold them all."""

MERGE_BYTES = 2 * MIB
"""What one merge step sorts: small enough for the processor's cache."""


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

    def take(self, rows: Positions) -> Groups:
        return Groups(self.keys.take(rows), self.lines.take(rows))


Run = Iterable[Groups]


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
        heads[offsets[:-1].searchsorted(np.arange(0, offsets[-2], GROUP_BYTES))] = True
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

    def sort(self, keys: Spans, lines: Strings) -> Sorted:
        order, heads = sort_keys(keys)
        if self.value_order != "arrival":
            ranks = np.random.default_rng(self.seed).random(len(order)) if self.value_order == "shuffled" else -order
            order = order[np.lexsort((ranks, np.cumsum(heads)))]
        return Sorted(keys, order, heads, lines.take(order))

    def merge(self, runs: Sequence[Run]) -> Iterator[Sorted]:
        """Each step takes from every run what lies below a key that none has passed, and sorts that."""
        cursors = [_Cursor(run) for run in runs]
        while cursors := [cursor for cursor in cursors if cursor.remains]:
            window = max(MERGE_BYTES // len(cursors), 1)
            pieces: list[Groups] = []
            size = 0
            # Runs whose keys hardly overlap give little in each round.
            while size < MERGE_BYTES // 2 and (active := [cursor for cursor in cursors if cursor.remains]):
                bound = min(cursor.reach(window) for cursor in active)
                taken = [cursor.take(bound) for cursor in active if cursor.first <= bound]
                size += sum(len(piece.lines.contents) for piece in taken)
                pieces += taken
            keys = Strings.concatenate([piece.keys for piece in pieces])
            yield self.sort(keys.spans, Strings.concatenate([piece.lines for piece in pieces]))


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
    def __init__(self, run: Run) -> None:
        self._pages = iter(run)
        self.remains = True
        self._turn_page()

    def reach(self, window: int) -> bytes:
        """The key about `window` bytes ahead, up to which `take` may go."""
        if self._stop is None:
            offsets = self._page.lines.offsets
            self._stop = min(int(offsets.searchsorted(offsets[self._start] + window)), len(self._page))
            self._last = self._page.keys[self._stop - 1]
        return self._last

    def take(self, bound: bytes) -> Groups:
        assert self._stop is not None
        stop = self._stop if self._last <= bound else bisect_right(self._page.keys, bound, self._start, self._stop)
        piece = self._page.slice(self._start, stop)
        if stop == len(self._page):
            self._turn_page()
        else:
            self._move_to(stop)
        return piece

    def _turn_page(self) -> None:
        if (page := next(self._pages, None)) is None:
            self.remains = False
        else:
            self._page = page
            self._move_to(0)

    def _move_to(self, start: int) -> None:
        self._start = start
        self._stop: int | None = None
        self.first = self._page.keys[start]
