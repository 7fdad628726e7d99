"""Function and frame stages on the embedded engine, beside `mapper | sort | reducer` and mrjob's local runner."""

import gc
import multiprocessing
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

import workbench
from benchmarks import harness
from benchmarks.streaming import (
    WORKLOADS,
    imports_note,
    many_files,
    part_files,
    pipeline,
    processor_seconds,
    put_inputs,
    same_lines,
    write_input,
)
from workbench.session import Session
from workbench.streaming.result import JobResult

Pairs = Iterator[tuple[Any, Any]]
RATINGS = ["user", "movie", "rating", "rated_at"]
_REDUCERS = 2
_PYDOOP = """
def mapper(offset, text, writer):
    for word in text.split():
        writer.emit(word, 1)

def reducer(word, counts, writer):
    writer.emit(word, sum(counts))
"""
_MRJOB = """
from mrjob.job import MRJob
from mrjob.protocol import TextProtocol

class Mean(MRJob):
    OUTPUT_PROTOCOL = TextProtocol

    def mapper(self, _, line):
        user, movie, rating, rated_at = line.split("\\t")
        yield movie, (float(rating), 1)

    def combiner(self, movie, parts):
        yield movie, add(parts)

    def reducer(self, movie, parts):
        total, count = add(parts)
        yield movie, f"{total / count:.4f}"

def add(parts):
    total = count = 0
    for stars, ratings in parts:
        total += stars
        count += ratings
    return total, count

Mean.run()
"""


def by_movie(line: str) -> Pairs:
    _, movie, rating, _ = line.split("\t")
    yield movie, (float(rating), 1)


def by_second(line: str) -> Pairs:
    _, _, rating, rated_at = line.split("\t")
    yield rated_at, (float(rating), 1)


def add_parts(key: str, parts: list[tuple[float, int]]) -> Pairs:
    total, count = 0.0, 0
    for stars, ratings in parts:
        total += stars
        count += ratings
    yield key, (total, count)


def mean(key: str, parts: list[tuple[float, int]]) -> Pairs:
    total, count = 0.0, 0
    for stars, ratings in parts:
        total += stars
        count += ratings
    yield key, f"{total / count:.4f}"


def words(line: str) -> Pairs:
    for word in line.split():
        yield word, 1


def add_up(word: str, counts: list[int]) -> Pairs:
    yield word, sum(counts)


def times_by_user(line: str) -> Pairs:
    user, _, _, rated_at = line.split("\t")
    yield user, (int(rated_at),)


def join_times(user: str, runs: list[tuple[int, ...]]) -> Pairs:
    yield user, tuple([second for run in runs for second in run])


def longest_pause(user: str, runs: list[tuple[int, ...]]) -> Pairs:
    times = sorted([second for run in runs for second in run])
    yield user, max([later - earlier for earlier, later in pairwise(times)], default=0)


def frame_sums(key: str, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.groupby(key, sort=False)["rating"].agg(["sum", "count"])


def frame_means(key: str, frame: pd.DataFrame) -> pd.Series:
    sums = frame.groupby(key).sum()
    return (sums["sum"] / sums["count"]).round(4)


def frame_words(frame: pd.DataFrame) -> pd.Series:
    import pyarrow as pa

    split = frame["line"].astype(pd.ArrowDtype(pa.string())).str.split(" ")
    return split.list.flatten().rename("word").value_counts(sort=False)


def frame_pauses(frame: pd.DataFrame) -> pd.Series:
    frame = frame.sort_values(["user", "rated_at"])
    pauses = frame["rated_at"].diff().where(frame["user"].diff() == 0, 0)
    return pauses.groupby(frame["user"]).max().astype(int)


@dataclass(frozen=True)
class Styles:
    """One of `WORKLOADS` as functions (mapper, combiner, reducer), and as the arguments of `stream_frames`."""

    functions: tuple[Callable[..., Pairs], ...]
    frames: dict[str, Any]


STYLES = {
    "few keys": Styles(
        (by_movie, add_parts, mean),
        {
            "mapper": partial(frame_sums, "movie"),
            "reducer": partial(frame_means, "movie"),
            "key": "movie",
            "columns": RATINGS,
            "usecols": ["movie", "rating"],
        },
    ),
    "millions of keys": Styles(
        (by_second, add_parts, mean),
        {
            "reducer": lambda frame: frame.groupby("rated_at", sort=False)["rating"].mean().round(4),
            "key": "rated_at",
            "columns": RATINGS,
            "usecols": ["rated_at", "rating"],
        },
    ),
    "word count": Styles(
        (words, add_up, add_up),
        {"mapper": frame_words, "reducer": lambda frame: frame.groupby("word").sum(), "key": "word"},
    ),
    "secondary sort": Styles(
        (times_by_user, join_times, longest_pause),
        {"reducer": frame_pauses, "key": "user", "columns": RATINGS, "usecols": ["user", "rated_at"]},
    ),
}


def run(large: bool) -> None:
    rows = 10_000_000 if large else 100_000
    with harness.embedded() as (wb, folder):
        put_inputs(wb, folder, rows)
        for name in WORKLOADS:
            _against_pipeline(wb, folder, name, f"{name}, {rows:,} records", large)
        many_files(wb, folder, large, {style: partial(job, wb, "few keys") for style, job in JOBS.items()}, _same_means)
        # mrjob would take minutes over the large input.
        rows //= 5 if large else 1
        write_input(folder / "ratings", "ratings", rows)
        wb.fs.put(folder / "ratings", "/ratings", overwrite=True)
        _against_mrjob(wb, folder, f"few keys, {rows:,} records, functions")
        _pool(folder, f"few keys, {rows:,} records, `workbench.mapreduce`")
        _inspection(wb)


def with_functions(wb: Session, name: str, **changes: Any) -> JobResult:
    mapper, combiner, reducer = STYLES[name].functions
    return wb.stream(mapper, reducer, combiner=combiner, **_job_options(name) | changes)


def with_frames(wb: Session, name: str, **changes: Any) -> JobResult:
    options = {role: _metered(stage) if callable(stage) else stage for role, stage in STYLES[name].frames.items()}
    return wb.stream_frames(**options, **_job_options(name) | changes)


JOBS = {"functions": with_functions, "frames": with_frames}


def _metered(stage: Callable[[pd.DataFrame], Any]) -> Callable[[pd.DataFrame], Any]:
    def metered(frame: pd.DataFrame) -> Any:
        started = time.process_time_ns()
        result = stage(frame)
        workbench.count("stages", "nanoseconds", time.process_time_ns() - started)
        return result

    return metered


def _job_options(name: str) -> dict[str, Any]:
    return {"input": f"/{WORKLOADS[name].data}", "output": "/output", "overwrite": True, "reducers": _REDUCERS}


def _against_pipeline(wb: Session, folder: Path, name: str, case: str, large: bool) -> None:
    repeats = 1 if large else 7
    peer_seconds, piped = harness.timed(lambda: pipeline(folder, WORKLOADS[name]), repeats)
    expected = _table(piped)

    def report(style: str, seconds: float, note: str) -> None:
        if not _same(_table(*part_files(wb, "/output")), expected):
            raise AssertionError(f"{case}: the output of {style} differs from the pipeline's")
        harness.row(f"{case}, {style}", seconds, "shell pipeline", peer_seconds, note)

    for style, job in JOBS.items():
        if name == "few keys" and (style == "frames" or not large):
            seconds, _ = harness.timed(partial(job, wb, name), 1)
            report(f"{style}, a session's first", seconds, "Starts the warm processes")
        runs, before = max(repeats, 3) if style == "frames" else repeats, _processor_seconds()
        seconds, result = harness.timed(partial(job, wb, name), runs)
        tasks, engine = (_processor_seconds() - before) / runs
        note = f"CPU: tasks {tasks:.2f} s, engine {engine:.2f} s"
        if style == "frames":
            note += f". The job's own pandas calls take {result.counters['stages']['nanoseconds'] / 1e9:.2f} s of it"
        elif not large:
            note += f". The functions take {_in_a_loop(folder, name):.2f} s in a plain loop"
        report(style, seconds, note)
    if name == "word count":
        report("`workbench script`", _script(wb, folder, repeats), imports_note())
    if name == "few keys" and not large:
        wb.fs.write_bytes("/two-lines", b"1\t1\t4\t0\n2\t2\t4\t0\n")
        for style, job in JOBS.items():
            seconds, _ = harness.timed(partial(job, wb, name, input="/two-lines"), repeats)
            harness.row(f"two records, {style}", seconds, note="What any job costs")


def _processor_seconds() -> np.ndarray:
    """With those of the tasks that the warm processes forked."""
    children = [child.cpu_times() for child in psutil.Process().children()]
    return processor_seconds() + np.array([sum(times.children_user + times.children_system for times in children), 0])


def _in_a_loop(folder: Path, name: str) -> float:
    mapper, _, reducer = STYLES[name].functions
    lines = (folder / WORKLOADS[name].data).read_text().splitlines()

    def loop() -> list[Any]:
        groups = defaultdict(list)
        for key, value in chain.from_iterable(map(mapper, lines)):
            groups[key].append(value)
        return list(chain.from_iterable(map(reducer, groups, groups.values())))

    gc.disable()
    try:
        return harness.timed(loop)[0]
    finally:
        gc.enable()


def _script(wb: Session, folder: Path, repeats: int) -> float:
    (folder / "count.py").write_text(_PYDOOP)

    def script() -> None:
        wb.fs.rm("/output", recursive=True)
        options = ["-c", "reducer", "--num-reducers", str(_REDUCERS)]
        harness.command("script", folder / "count.py", "/words", "/output", *options, stderr=subprocess.DEVNULL)

    return harness.timed(script, repeats)[0]


def _against_mrjob(wb: Session, folder: Path, case: str) -> None:
    (folder / "job.py").write_text(_MRJOB)

    def mrjob() -> Path:
        with (folder / "mrjobs").open("wb") as output:
            command = [sys.executable, "job.py", "-r", "local", "--no-conf", "-q", "ratings"]
            subprocess.run(command, check=True, cwd=folder, stdout=output)
        return folder / "mrjobs"

    def same(job: JobResult, theirs: Path) -> bool:
        return same_lines(part_files(wb, job), theirs)

    harness.compare(case, lambda: with_functions(wb, "few keys"), "mrjob -r local", mrjob, same=same, repeats=1)


def _pool(folder: Path, case: str) -> None:
    lines = (folder / "ratings").read_text().splitlines()

    def with_pool_map() -> dict[str, str]:
        groups = defaultdict(list)
        with multiprocessing.Pool() as pool:
            for pairs in pool.map(_mapped, lines):
                for key, value in pairs:
                    groups[key].append(value)
            return dict(pool.map(_reduced, groups.items()))

    ours = partial(workbench.mapreduce, lines, by_movie, mean, combiner=add_parts)
    harness.compare(case, ours, "multiprocessing.Pool.map", with_pool_map, same=dict.__eq__, repeats=1)


def _mapped(line: str) -> list[tuple[Any, Any]]:
    return list(by_movie(line))


def _reduced(group: tuple[str, list[tuple[float, int]]]) -> tuple[Any, Any]:
    return next(mean(*group))


def _inspection(wb: Session) -> None:
    job: dict[str, Any] = {"mapper": by_movie, "reducer": mean, "combiner": add_parts, "input": "/ratings"}
    harness.row("`wb.trace`", harness.timed(lambda: wb.trace(**job), 1)[0])
    harness.row("`wb.check_job`, a sound job", harness.timed(lambda: wb.check_job(**job), 1)[0])


def _table(*files: Path) -> pd.Series:
    options: dict[str, Any] = {"sep": "\t", "names": ["key", "value"], "keep_default_na": False, "engine": "pyarrow"}
    return pd.concat(pd.read_csv(file, **options) for file in files).set_index("key")["value"].sort_index()


def _same_means(ours: list[Path], theirs: Path) -> bool:
    return _same(_table(*ours), _table(theirs))


def _same(ours: pd.Series, theirs: pd.Series) -> bool:
    """pandas and Python may round a mean that ends in 5 differently."""
    return ours.index.equals(theirs.index) and bool(((ours - theirs).abs() < 1.5e-4).all())
