"""A reduce task: one partition of the shuffle through the reducer, into a part file."""

from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from workbench.streaming.embedded.aggregate import BadAggregate, aggregate
from workbench.streaming.embedded.output import write_part
from workbench.streaming.embedded.pipes import Chunk
from workbench.streaming.embedded.plan import Plan
from workbench.streaming.embedded.process import Command
from workbench.streaming.embedded.records import count_lines, rewrite
from workbench.streaming.embedded.runs import Sorted
from workbench.streaming.embedded.shuffle import Shuffle
from workbench.streaming.embedded.task import Task

_AGGREGATES_PER_WRITE = 4096


class ReduceTask:
    def __init__(self, plan: Plan, task: Task, partition: int, shuffle: Shuffle) -> None:
        self.counts: Counter[str] = Counter(REDUCE_INPUT_RECORDS=0)
        self._plan = plan
        self._task = task
        self._partition = partition
        self._shuffle = shuffle

    def write(self, part: Path) -> None:
        with closing(self._reduced()) as chunks:
            self.counts["REDUCE_OUTPUT_RECORDS"] = write_part(part, chunks, lazy=self._plan.job.lazy_output)

    def _reduced(self) -> Generator[Chunk, None, None]:
        plan = self._plan
        chunks = (step.lines.chunk for step in self._steps())
        if plan.reducer is None:
            yield from chunks
        elif plan.aggregates:
            yield from self._aggregated()
        else:
            has_records = self._shuffle.sizes[self._partition] > 0
            with Command(self._task, "reducer", plan.reducer, chunks) as reducer:
                for block in reducer.blocks():
                    if has_records:
                        yield rewrite(block, plan.reduce_rule, plan.output)[1].chunk
            if not has_records:  # Hadoop starts such a reducer, but never listens to it.
                self._task.reporter.counts.clear()

    def _aggregated(self) -> Iterator[bytes]:
        lines = aggregate(self._steps(), self._plan.output.separator or b"")
        try:
            yield from iter(lambda: b"".join(islice(lines, _AGGREGATES_PER_WRITE)), b"")
        except BadAggregate as error:
            raise self._task.failure("reducer", error.reason) from None

    def _steps(self) -> Iterator[Sorted]:
        done = 0
        last_key = None
        for step in self._shuffle.merged(self._partition):
            self._task.check_cancelled()
            self.counts["REDUCE_INPUT_RECORDS"] += count_lines(step.lines.chunk)
            if self._plan.routing.comparator is None:  # With one, distinct keys may share a sort key.
                self.counts["REDUCE_INPUT_GROUPS"] += int(np.count_nonzero(step.heads)) - (step.key(0) == last_key)
                last_key = step.key(-1)
            done += len(step.lines.chunk)
            self._task.gauge.supply(done / self._shuffle.sizes[self._partition])
            yield step
