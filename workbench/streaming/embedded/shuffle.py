"""Between map and reduce: each reducer's sorted runs, in memory up to a budget and on disk past it."""

import os
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from workbench.limits import MIB
from workbench.streaming.embedded.buffers import Spans, Strings
from workbench.streaming.embedded.comparing import KeyFieldComparator
from workbench.streaming.embedded.partitioning import Partitioner, partitions
from workbench.streaming.embedded.runs import Groups, Run, Sorted, Sorter

MEMORY_BUDGET = 400 * MIB
"""Sorted records held before a spill. Mappers may gather as much again while it is being written."""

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
        ordered = self.sorter.sort(self.sort_keys(keys), lines)
        if self.reducers == 1:
            yield 0, ordered.groups()
            return
        if self.comparator is None:
            groups = ordered.groups()
            targets = partitions(self.partitioner(groups.keys), self.reducers)
        else:
            # Keys that compare equal may still belong to different reducers.
            by_line = partitions(self.partitioner(keys.packed()), self.reducers).take(ordered.order)
            ordered.heads[1:] |= by_line[1:] != by_line[:-1]
            groups = ordered.groups()
            targets = by_line.take(ordered.lines.offsets.searchsorted(groups.lines.offsets[:-1]))
        rows = np.argsort(targets.astype(np.min_scalar_type(self.reducers)), kind="stable")
        sizes = np.bincount(targets)
        ends = np.cumsum(sizes)
        groups = groups.take(rows)
        for target in np.flatnonzero(sizes).tolist():
            yield target, groups.slice(ends[target] - sizes[target], ends[target])


class Shuffle:
    def __init__(self, sorter: Sorter, folder: Path) -> None:
        self._sorter = sorter
        self._held: defaultdict[int, list[tuple[int, Groups]]] = defaultdict(list)
        self._held_bytes = 0
        self.sizes: Counter[int] = Counter()
        """Bytes of lines, by partition."""
        self._spilled: defaultdict[int, list[list[tuple[int, int]]]] = defaultdict(list)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._adding = threading.Lock()
        self._spilling = threading.Lock()

    def add(self, task: int, partition: int, run: Groups) -> None:
        with self._adding:
            self._held[partition].append((task, run))
            self.sizes[partition] += len(run.lines.contents)
            self._held_bytes += run.memory + _RUN_OVERHEAD
            if self._held_bytes < MEMORY_BUDGET:
                return
            self._spilling.acquire()  # Still holding `_adding`, so that all mappers wait for a slow disk.
            held, self._held, self._held_bytes = self._held, defaultdict(list), 0
        try:
            while held:
                self._spill(*held.popitem())
        finally:
            self._spilling.release()

    def merged(self, partition: int) -> Iterator[Sorted]:
        """Once for each partition, after the last `add`."""
        on_disk: list[Run] = [self._read(pages) for pages in self._spilled[partition]]
        return self._sorter.merge(on_disk + _in_task_order(self._held.pop(partition, [])))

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
        self._spilled[partition].append(pages)

    def _read(self, pages: list[tuple[int, int]]) -> Iterator[Groups]:
        for offset, size in pages:
            page = pa.ipc.read_record_batch(pa.py_buffer(os.pread(self._file.fileno(), size, offset)), _PAGE)
            yield Groups(*map(Strings.from_arrow, page.columns))


def _in_task_order(runs: list[tuple[int, Groups]]) -> list[Run]:
    """So that the order of a key's values doesn't depend on which mapper was faster."""
    return [[run] for _, run in sorted(runs, key=lambda entry: entry[0])]
