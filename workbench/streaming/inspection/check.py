"""`wb.check_job`: run a sample in the different ways that Hadoop might, and compare the answers."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

from workbench.storage.codecs import is_compressed
from workbench.storage.filesystem import FileSystem
from workbench.streaming.inspection.answers import Answer, answer_of, smallest
from workbench.streaming.inspection.bench import Bench, Record, key_of, open_bench
from workbench.streaming.inspection.report import CheckReport, Kind, Problem
from workbench.streaming.inspection.sampling import Line, first_lines, sampled_files
from workbench.streaming.properties import MAPPERS, REDUCERS
from workbench.streaming.request import Stage, conf_of
from workbench.streaming.stages.functions import request_from

Run = Callable[[list[Record]], list[list[str]]]

_SAMPLE_LINES = (5000, 100_000)
"""The second is for a job that gives nothing on the first, as one with a minimum count does."""

_FAULTS: dict[Kind, tuple[str, str]] = {
    "chance": (
        "The answer changes from one run to the next.",
        "Hadoop may run a task twice and keep either result. Leave out clocks and unseeded random numbers, and sort "
        "a set before writing it.",
    ),
    "splits": (
        "The answer depends on how the input is split among mappers.",
        "Each mapper sees only a piece of a file. Know a header by its text rather than its place, and carry nothing "
        "from one line to the next.",
    ),
    "order": (
        "The answer depends on the order of a key's values.",
        "Hadoop gives a key's values in any order. Collect or sort them in the reducer, and break ties.",
    ),
    "last key": (
        "The reducer drops its last key.",
        "It writes a key's result when the next key arrives. Write the last one too, after the loop.",
    ),
    "reducers": (
        "The answer depends on the number of reducers.",
        "Each reducer sees only its share of the keys. A top-N or a grand total needs a single reducer: say "
        "reducers=1. A secondary sort needs a partitioner.",
    ),
    "combiner keys": (
        "The combiner changes keys, or their order.",
        "Hadoop neither sorts nor partitions a combiner's output again. Give back the keys as they came.",
    ),
    "combiner": (
        "The answer depends on when the combiner runs.",
        "Hadoop may run it on any part of a key's values, once, twice or never. A mean of means is not the mean: have "
        "the mapper and the combiner both give sums and counts, and divide in the reducer.",
    ),
}


def check_job(
    fs: FileSystem, mapper: Stage | None, reducer: Stage | None, *, sample: int | None = None, **options: Any
) -> CheckReport:
    request = request_from(mapper=mapper, reducer=reducer, **options)
    files = sampled_files(fs, request)
    conf = conf_of(request)
    harmless: dict[Kind, str] = {}
    if str(request.reducers or conf.get(REDUCERS)) == "1":
        harmless["reducers"] = "The job is right only with the single reducer that it asks for."
    if str(request.mappers or conf.get(MAPPERS)) == "1":
        harmless["splits"] = "The job is right only while each input file fits in one block, and so goes to one mapper."
    if all(is_compressed(file.path) and not file.path.endswith(".bz2") for file in files):
        harmless["splits"] = "The job is right only because compressed files are not split."
    with open_bench(fs, request) as bench:
        for size in _SAMPLE_LINES if sample is None else [sample]:
            lines = first_lines(fs, files, size, whole_side_tables=True)
            checks = _Checks(bench, lines)
            if checks.answer.lines or checks.answer.failure:
                break
        found = list(checks.problems())
    notes = [harmless[problem.kind] for problem in found if problem.kind in harmless]
    if not found and not checks.answer.lines:
        notes.append("The sample gave no output, so there was little to compare. Try a larger sample=.")
    return CheckReport([problem for problem in found if problem.kind not in harmless], notes, len(lines))


class _Checks:
    def __init__(self, bench: Bench, lines: list[Line]) -> None:
        self._bench, self._lines = bench, lines
        self._mapped = _flat(bench.map(lines, 1))
        self._records = bench.shuffle(self._mapped, 1)[0] if bench.reducers else []
        self.answer = self._plain(self._records) if bench.reducers else Answer(self._mapped)

    def problems(self) -> Iterator[Problem]:
        """Each fault once: where one would explain what another check finds, that check is left out."""
        if chance := self._chance():
            yield chance
            return
        found = []
        if self._bench.reducers:
            found.append(self._order())
            if self._bench.has_combiner:
                found.append(self._combiner_keys() or self._combiner())
            if self.answer.failure and not any(found):
                raise self.answer.failure
            if not self.answer.failure:
                found.append(self._last_key() or self._reducers())
        yield from filter(None, [self._splits(), *found])

    def _chance(self) -> Problem | None:
        first = self._whole_job(self._lines, 1)
        self._bench.forget()
        second = self._whole_job(self._lines, 1)
        if first.agrees_with(second):
            return None
        return _problem("chance", {"One run": first.beyond(second)[:3], "The next": second.beyond(first)[:3]})

    def _splits(self) -> Problem | None:
        def answers(lines: list[Line]) -> tuple[Answer, Answer]:
            return self._whole_job(lines, 1), self._whole_job(lines, 3 * len({line.path for line in lines}))

        def differ(lines: list[Line]) -> bool:
            whole, split = answers(lines)
            return not whole.failure and not whole.agrees_with(split)

        if not differ(self._lines):
            return None
        lines = smallest([self._lines], differ)
        whole, split = answers(lines)
        given = [line.data.decode(errors="replace").rstrip("\r\n") for line in lines]
        return _problem("splits", {"Input": given, "With one mapper": whole.shown(), "With several": split.shown()})

    def _order(self) -> Problem | None:
        def shuffled(records: list[Record]) -> list[Record]:
            return random.Random(0).sample(records, len(records))

        return self._first_difference(
            "order",
            "In this order",
            {
                "In reverse order": lambda records: self._bench.reduce(records[::-1], 1),
                "In another order": lambda records: self._bench.reduce(shuffled(records), 1),
            },
        )

    def _reducers(self) -> Problem | None:
        def with_reducers(number: int) -> Run:
            return lambda records: self._bench.reduce(records, number)

        numbers = dict.fromkeys([min(max(self._bench.reducers, 2), 8), 3])
        return self._first_difference(
            "reducers", "With one reducer", {f"With {n} reducers": with_reducers(n) for n in numbers}
        )

    def _combiner(self) -> Problem | None:
        combine, reduce = self._bench.combine, self._bench.reduce

        def apart(records: list[Record], cut: int = 1) -> list[Record]:
            groups = _groups(records, key_of)
            return combine(_flat([group[:cut] for group in groups])) + combine(_flat([group[cut:] for group in groups]))

        return self._first_difference(
            "combiner",
            "With no combiner",
            {
                "With the combiner run once": lambda records: reduce(combine(records), 1),
                "With the first value combined apart from the rest": lambda records: reduce(apart(records), 1),
                "With the last value combined apart from the rest": lambda records: reduce(apart(records, -1), 1),
                "With the combiner run twice": lambda records: reduce(combine(apart(records)), 1),
            },
        )

    def _combiner_keys(self) -> Problem | None:
        def changes_keys(records: list[Record]) -> bool:
            given = iter(map(key_of, records))
            return not all(key in given for key, _ in groupby(self._bench.combine(records), key_of))

        if not changes_keys(self._records):
            return None
        records = smallest([self._records], changes_keys)
        given, gave = self._readable(records), self._readable(self._bench.combine(records))
        return _problem("combiner keys", {"The combiner is given": given, "It gives": gave})

    def _last_key(self) -> Problem | None:
        """A key gives nothing by itself, but the same thing whichever other key follows it."""
        groups = _groups(self._records, _first_column)
        if len(groups) < 2:
            return None
        written = set(map(_first_column, self.answer.lines))
        before_last = groups[: max(1, len(groups) - 2)]
        group = max(before_last, key=lambda group: (_first_column(group[0]) in written, len(group)))
        followers = [later[:1] for later in groups[groups.index(group) + 1 :][-2:]]

        def is_dropped(records: list[Record]) -> bool:
            if (alone := self._plain(records)).lines or alone.failure:
                return False
            followed = [self._plain(records + follower).lines for follower in followers]
            return bool(followed[0]) and followed[0] == followed[-1] and not self._plain(followers[0]).lines

        if not is_dropped(group):
            return None
        records = smallest([group], is_dropped) + followers[0]
        return _problem("last key", {"Pairs": self._readable(records), "Output": self._plain(records).lines})

    def _first_difference(self, kind: Kind, usual: str, variants: dict[str, Run]) -> Problem | None:
        for heading, run in variants.items():
            if example := self._counter_example(run):
                records, other = example
                shown = {"Pairs": self._readable(records), usual: self._plain(records).shown(), heading: other.shown()}
                return _problem(kind, shown)
        return None

    def _counter_example(self, run: Run) -> tuple[list[Record], Answer] | None:
        def answer(records: list[Record]) -> Answer:
            return answer_of(lambda: run(records))

        other = answer(self._records)
        if self.answer.agrees_with(other):
            return None
        differing = set(map(_first_column, self.answer.beyond(other) + other.beyond(self.answer)))
        groups = _groups(self._records, _first_column)
        suspect = next((group for group in groups if _first_column(group[0]) in differing and len(group) > 1), [])
        candidates = [suspect, [group[0] for group in groups], self._records]

        def differ_alike(records: list[Record]) -> bool:
            """Fewer records can bring out another fault, such as a crash in a reducer that gets none."""
            usual, varied = self._plain(records), answer(records)
            fails_anew = (usual.failure or varied.failure) and not (self.answer.failure or other.failure)
            return not fails_anew and not usual.agrees_with(varied)

        records = smallest(candidates, differ_alike)
        return records, answer(records)

    def _plain(self, records: list[Record]) -> Answer:
        """With one reducer and no combiner."""
        return answer_of(lambda: self._bench.reduce(records, 1))

    def _whole_job(self, lines: list[Line], mappers: int) -> Answer:
        """With the values of each key in a fixed order, whichever mapper they come from."""

        def run() -> list[list[str]]:
            mapped = _flat(self._bench.map(lines, mappers))
            return self._bench.reduce(sorted(mapped), 1) if self._bench.reducers else [mapped]

        return answer_of(run)

    def _readable(self, records: list[Record]) -> list[str]:
        return [f"{key} → {value}" for key, value in self._bench.readable(records)]


def _problem(kind: Kind, example: dict[str, list[str]]) -> Problem:
    return Problem(kind, *_FAULTS[kind], example)


def _flat(parts: Sequence[Sequence[str]]) -> list[str]:
    return [line for part in parts for line in part]


def _groups(records: list[Record], by: Callable[[Record], str]) -> list[list[Record]]:
    return [list(group) for _, group in groupby(records, by)]


def _first_column(line: str) -> str:
    return line.partition("\t")[0]
