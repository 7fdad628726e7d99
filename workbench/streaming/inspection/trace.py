"""`wb.trace`: a few records at each step of a job."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from workbench.markup import text
from workbench.storage.filesystem import FileSystem
from workbench.streaming.display import clipped, counted
from workbench.streaming.inspection.bench import open_bench
from workbench.streaming.inspection.sampling import first_lines, sampled_files
from workbench.streaming.request import Stage
from workbench.streaming.stages.functions import request_from
from workbench.streaming.styles import styled

Pair = tuple[str, str]
_SHOWN_PER_TASK = 16
_GOLDEN_ANGLE = 137.5


@dataclass(frozen=True, repr=False)
class Trace:
    """Each field has one list for each task. Steps that the job lacks have none."""

    splits: list[list[str]]
    mapped: list[list[Pair]]
    combined: list[list[Pair]]
    shuffled: list[list[Pair]]
    output: list[list[str]]

    def __repr__(self) -> str:
        lines = []
        for heading, note, tasks in self._steps():
            lines.append(f"{heading}: {note}")
            for name, rows, left_out in tasks:
                lines += [
                    f"  {name}",
                    *(f"    {key}{rest}" for key, rest in rows),
                    *filter(None, [left_out and f"    {left_out}"]),
                ]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        hues: dict[str, float] = {}
        for key, _ in (pair for task in self.mapped for pair in task):
            hues.setdefault(_bare(clipped(key)), (210 + len(hues) * _GOLDEN_ANGLE) % 360)

        def record(key: str, rest: str) -> str:
            hue = hues.get(_bare(key)) if key else None
            colour = "#8882" if hue is None else f"hsl({hue:.0f} 75% 55% / .28)"
            return f'<div class="wb-record" style="background:{colour}"><b>{text(key)}</b>{text(rest)}</div>'

        columns = []
        for number, (heading, note, tasks) in enumerate(self._steps()):
            boxes = "".join(
                f'<div class="wb-task"><div class="wb-note">{name}</div>{"".join(record(*row) for row in rows)}'
                f'<div class="wb-note">{left_out}</div></div>'
                for name, rows, left_out in tasks
            )
            title = f"→ {heading}" if number else heading
            columns.append(f'<div><div class="wb-heading">{title}</div><div class="wb-note">{note}</div>{boxes}</div>')
        return styled(f'<div class="wb-flow">{"".join(columns)}</div>')

    def _steps(self) -> Iterator[tuple[str, str, list[tuple[str, list[Pair], str]]]]:
        """A heading, a note, and for each task its name, its rows as (key, the rest) and what is left out."""
        keys = {key for task in self.shuffled for key, _ in task}
        steps = [
            (
                "Split",
                _total(self.splits, "line"),
                "mapper {}",
                [[("", line) for line in task] for task in self.splits],
            ),
            ("Map", _total(self.mapped, "pair"), "mapper {}", list(map(_pair_rows, self.mapped))),
            ("Combine", _total(self.combined, "pair"), "mapper {}", list(map(_pair_rows, self.combined))),
            ("Shuffle", f"{counted(len(keys), 'key')}, sorted", "reducer {}", list(map(_group_rows, self.shuffled))),
            (
                "Reduce",
                _total(self.output, "line"),
                "part-{:05}",
                list(map(_line_rows, self.output if self.shuffled else [])),
            ),
        ]
        for heading, note, name, tasks in steps:
            if tasks:
                yield heading, note, [(name.format(number), *_shortened(rows)) for number, rows in enumerate(tasks)]


def trace(fs: FileSystem, mapper: Stage | None, reducer: Stage | None, *, sample: int = 8, **options: Any) -> Trace:
    request = request_from(mapper=mapper, reducer=reducer, **options)
    lines = first_lines(fs, sampled_files(fs, request), sample)
    with open_bench(fs, request) as bench:
        splits, mapped = bench.split(lines, request.mappers), bench.map(lines, request.mappers)
        if not bench.reducers:
            return Trace(splits, [[line.partition("\t")[::2] for line in task] for task in mapped], [], [], mapped)
        combined = list(map(bench.combine, mapped)) if bench.has_combiner else []
        records = [record for task in combined or mapped for record in task]
        steps = [mapped, combined, bench.shuffle(records, bench.reducers)]
        pairs = iter(bench.readable([record for step in steps for task in step for record in task]))
        readable = [[list(islice(pairs, len(task))) for task in step] for step in steps]
        return Trace(splits, readable[0], readable[1], readable[2], bench.reduce(records, bench.reducers))


def _total(tasks: Sequence[Sequence[object]], noun: str) -> str:
    return counted(sum(map(len, tasks)), noun)


def _pair_rows(pairs: list[Pair]) -> list[Pair]:
    return [(key, f" → {value}") for key, value in pairs]


def _group_rows(pairs: list[Pair]) -> list[Pair]:
    return [(key, f" → [{', '.join(value for _, value in group)}]") for key, group in groupby(pairs, itemgetter(0))]


def _line_rows(lines: list[str]) -> list[Pair]:
    return [(key, tab + rest) for key, tab, rest in (line.partition("\t") for line in lines)]


def _shortened(rows: list[Pair]) -> tuple[list[Pair], str]:
    hidden = len(rows) - _SHOWN_PER_TASK
    note = f"and {hidden:,} more" if hidden > 0 else "" if rows else "nothing"
    return [(clipped(key), clipped(rest)) for key, rest in rows[:_SHOWN_PER_TASK]], note


def _bare(key: str) -> str:
    """A key's first column, so that it has one colour as a Python value and as text."""
    return re.split("[\t,]", key)[0].strip("('\"")
