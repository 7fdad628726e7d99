"""A map task: one split through the mapper and the combiner, into the shuffle or a part file."""

from collections import Counter, defaultdict
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from workbench.limits import MIB
from workbench.streaming.embedded.buffers import Positions, Spans, Strings, decimal
from workbench.streaming.embedded.output import write_part
from workbench.streaming.embedded.pipes import Chunk
from workbench.streaming.embedded.plan import Plan
from workbench.streaming.embedded.process import Command
from workbench.streaming.embedded.reading import Block, read_blocks, record_spans
from workbench.streaming.embedded.records import (
    Layout,
    Records,
    count_lines,
    rewrite,
    split_records,
    with_line_feeds,
)
from workbench.streaming.embedded.runs import Groups, as_printed
from workbench.streaming.embedded.shuffle import Shuffle
from workbench.streaming.embedded.task import Task
from workbench.streaming.splits import Split

COMBINE_BYTES = 80 * MIB
"""Map output gathered before the combiner runs, as in Hadoop's sort buffer."""


class MapTask:
    def __init__(self, plan: Plan, task: Task, number: int, split: Split, file: Path) -> None:
        self.counts: Counter[str] = Counter(MAP_INPUT_RECORDS=0, MAP_OUTPUT_RECORDS=0)
        self._plan = plan
        self._task = task
        self._number = number
        self._blocks = read_blocks(file, split, plan.delimiter, task.gauge.supply)

    def write(self, part: Path) -> None:
        with closing(self._blocks), closing(self._mapped(self._plan.output)) as mapped:
            write_part(part, (lines.chunk for _, lines in mapped), lazy=self._plan.job.lazy_output)

    def send(self, shuffle: Shuffle) -> None:
        plan = self._plan
        uncombined: defaultdict[int, list[Groups]] = defaultdict(list)
        size = 0
        with (
            closing(self._blocks),
            closing(self._mapped(plan.reduce_input if plan.combiner else plan.shuffled)) as mapped,
        ):
            for keys, lines in mapped:
                if mismatch := plan.type_mismatch():
                    raise self._task.failure("combiner" if plan.combiner else "mapper", mismatch)
                for partition, run in plan.routing.distribute(keys, lines):
                    if plan.combiner:
                        uncombined[partition].append(run)
                        size += run.memory
                    else:
                        shuffle.add(self._number, partition, run)
                if size >= COMBINE_BYTES:
                    self._combine(uncombined, shuffle)
                    size = 0
        self._combine(uncombined, shuffle)

    def _combine(self, uncombined: dict[int, list[Groups]], shuffle: Shuffle) -> None:
        plan = self._plan
        for partition in sorted(uncombined):
            assert plan.combiner is not None
            runs = uncombined.pop(partition)
            self.counts["COMBINE_INPUT_RECORDS"] += sum(count_lines(run.lines.chunk) for run in runs)
            steps = plan.routing.sorter.merge([[run] for run in runs])
            with Command(self._task, "combiner", plan.combiner, (step.lines.chunk for step in steps)) as combiner:
                for block in combiner.blocks():
                    keys, lines = rewrite(block, plan.reduce_rule, plan.shuffled)
                    self.counts["COMBINE_OUTPUT_RECORDS"] += len(lines)
                    shuffle.add(self._number, partition, as_printed(plan.routing.sort_keys(keys), lines))

    def _mapped(self, layout: Layout) -> Generator[tuple[Spans, Strings], None, None]:
        plan = self._plan
        if plan.mapper is None:
            yield from (self._unmapped(block, layout) for block in self._blocks)
            return
        with Command(self._task, "mapper", plan.mapper, map(self._mapper_input, self._blocks)) as mapper:
            for block in mapper.blocks():
                keys, lines = rewrite(block, plan.map_rule, layout)
                self.counts["MAP_OUTPUT_RECORDS"] += len(lines)
                yield keys, lines

    def _unmapped(self, block: Block, layout: Layout) -> tuple[Spans, Strings]:
        self._task.check_cancelled()
        records, offsets = self._records(block)
        self.counts["MAP_OUTPUT_RECORDS"] += len(records)
        keys = Strings.from_rows(offsets.astype(">u8")).spans if self._plan.sorts_offsets else records.keys
        return keys, records.lines(layout)

    def _mapper_input(self, block: Block) -> Chunk:
        plan = self._plan
        if not (plan.sends_input_keys or plan.line_rule or plan.delimiter):
            lines = with_line_feeds(block.data)
            self.counts["MAP_INPUT_RECORDS"] += count_lines(lines)
            return lines
        records, _ = self._records(block)
        if plan.sends_input_keys:
            return records.lines(plan.mapper_input).chunk
        assert records.values is not None
        return Strings.join(records.values.packed(), b"\n").chunk

    def _records(self, block: Block) -> tuple[Records, Positions]:
        lines, offsets = record_spans(block, self._plan.delimiter)
        self.counts["MAP_INPUT_RECORDS"] += len(lines)
        rule = self._plan.line_rule
        return split_records(lines, rule) if rule else Records(decimal(offsets).spans, lines), offsets
