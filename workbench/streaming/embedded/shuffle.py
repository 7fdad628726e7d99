"""Between map and reduce: each reducer's sorted runs, in memory up to a budget and on disk past it."""

import os
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from workbench.limits import MIB
from workbench.streaming.embedded.buffers import Spans, Strings
from workbench.streaming.embedded.comparing import KeyFieldComparator
from workbench.streaming.embedded.partitioning import Partitioner, partitions
from workbench.streaming.embedded.runs import Groups, Run, Sorted, Sorter

MEMORY_BUDGET = 600 * MIB
"""Sorted records held before a spill. Mappers may gather a third as much again while it is being written."""

_RUN_OVERHEAD = 2048
"""The Python objects of one run, which count when there are thousands of reducers."""
_PAGE = pa.schema([("keys", pa.large_binary()), ("lines", pa.large_binary())])


@dataclass(frozen=True)
class Routing:
    """Where records go, and in which order."""

    reducers: int
    partitioner: Partitioner
    comparator: KeyFieldComparator | None
    sorter: Sorter

    def sort_keys(self, keys: Spans) -> Spans:
        return keys if self.comparator is None else self.comparator.sort_keys(keys)

    def distribute(self, keys: Spans, lines: Strings) -> Iterator[tuple[int, Groups]]:
        """One sorted run for each reducer that gets any of these records."""
        sort_keys = self.sort_keys(keys)
        order, heads = self.sorter.order(sort_keys)
        if self.reducers == 1:
            yield 0, Sorted(sort_keys, order, heads, lines.take(order)).groups()
            return
        starts = np.flatnonzero(heads)
        # Keys that a comparator calls equal may still differ, and belong to different reducers.
        if self.comparator is None and len(starts) < len(order) // 2:
            distinct = keys.take(order.take(starts)).spans
            targets = np.repeat(
                partitions(self.partitioner(distinct), self.reducers), np.diff(starts, append=len(order))
            )
        else:
            targets = partitions(self.partitioner(keys), self.reducers).take(order)
            heads[1:] |= targets[1:] != targets[:-1]
        places = np.argsort(targets, kind="stable")
        order, heads, targets = order.take(places), heads.take(places), targets.take(places)
        bounds = [0, *(np.flatnonzero(targets[1:] != targets[:-1]) + 1).tolist(), len(order)]
        ordered = lines.take(order)
        groups = Sorted(sort_keys, order, heads, ordered).groups()
        firsts = groups.lines.offsets.searchsorted(ordered.offsets[bounds]).tolist()
        for bound, (start, stop) in zip(bounds, pairwise(firsts), strict=False):
            yield int(targets[bound]), groups.slice(start, stop)


@dataclass(frozen=True)
class _SpilledRun:
    descriptor: int
    pages: list[tuple[int, int]]
    """The offset and size of each."""

    def __len__(self) -> int:
        return len(self.pages)

    def __getitem__(self, number: int, /) -> Groups:
        offset, size = self.pages[number]
        page = pa.ipc.read_record_batch(pa.py_buffer(os.pread(self.descriptor, size, offset)), _PAGE)
        return Groups(*map(Strings.from_arrow, page.columns))


class Shuffle:
    def __init__(self, sorter: Sorter, folder: Path) -> None:
        self._sorter = sorter
        self._held: defaultdict[int, list[tuple[int, Groups]]] = defaultdict(list)
        self._held_bytes = 0
        self.sizes: Counter[int] = Counter()
        """Bytes of lines, by partition."""
        self._spilled: defaultdict[int, list[Run]] = defaultdict(list)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._adding = threading.Lock()
        self._spilling = threading.Lock()

    def add(self, task: int, partition: int, run: Groups) -> None:
        run = run.compact()
        with self._adding:
            self._held[partition].append((task, run))
            self.sizes[partition] += len(run.lines.contents)
            self._held_bytes += run.memory + _RUN_OVERHEAD
            if self._held_bytes < MEMORY_BUDGET // 3:
                return
            self._spilling.acquire()  # Still holding `_adding`, so that all mappers wait for a slow disk.
            if self._held_bytes < MEMORY_BUDGET:
                self._spilling.release()
                return
            held, self._held, self._held_bytes = self._held, defaultdict(list), 0
        try:
            while held:
                self._spill(*held.popitem())
        finally:
            self._spilling.release()

    def merged(self, partition: int) -> Iterator[Sorted]:
        """Once for each partition, after the last `add`."""
        return self._sorter.merge(self._spilled[partition] + _in_task_order(self._held.pop(partition, [])))

    def close(self) -> None:
        self._held.clear()
        self._file.close()
        pa.default_memory_pool().release_unused()

    def _spill(self, partition: int, runs: list[tuple[int, Groups]]) -> None:
        pages = []
        for step in self._sorter.merge(_in_task_order(runs)):
            groups = step.groups()
            page = pa.RecordBatch.from_arrays([groups.keys.arrow(), groups.lines.arrow()], schema=_PAGE).serialize()
            pages.append((self._file.tell(), self._file.write(page)))
        self._file.flush()
        self._spilled[partition].append(_SpilledRun(self._file.fileno(), pages))


def _in_task_order(runs: list[tuple[int, Groups]]) -> list[Run]:
    """So that the order of a key's values doesn't depend on which mapper was faster."""
    return [[run] for _, run in sorted(runs, key=lambda entry: entry[0])]
