"""Unchanged streaming scripts on the embedded engine, beside `mapper | sort | reducer` and Hadoop's local runner."""

import os
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import harness
from workbench.cluster.control import missing_tools
from workbench.cluster.profile import STREAMING
from workbench.cluster.runtime import hadoop_command
from workbench.movielens import synthetic
from workbench.session import Session
from workbench.storage import delimited
from workbench.streaming.classes import KEY_FIELD_COMPARATORS

_MEAN = """
import sys
current, total, count = None, 0.0, 0
for line in sys.stdin:
    key, value = line.strip().split("\\t")
    if key != current:
        if current is not None:
            print(f"{current}\\t{total / count:.4f}")
        current, total, count = key, 0.0, 0
    total += float(value)
    count += 1
if current is not None:
    print(f"{current}\\t{total / count:.4f}")
"""
_SUM = _MEAN.replace("total / count:.4f", "total").replace("0.0", "0").replace("float", "int")
_WORDS = """
import sys
for line in sys.stdin:
    for word in line.split():
        print(f"{word}\\t1")
"""
_LONGEST_PAUSE = """
import sys
current = None
for line in sys.stdin:
    user, rated_at, movie = line.strip().split("\\t")
    rated_at = int(rated_at)
    if user != current:
        if current is not None:
            print(f"{current}\\t{longest}")
        current, longest, later = user, 0, rated_at
    longest = max(longest, later - rated_at)
    later = rated_at
if current is not None:
    print(f"{current}\\t{longest}")
"""


def ratings_mapper(printed: str) -> str:
    return f"""
import sys
for line in sys.stdin:
    user, movie, rating, rated_at = line.strip().split("\\t")
    print(f"{printed}")
"""


@dataclass(frozen=True)
class Workload:
    data: str
    """`ratings` or `words`."""
    mapper: str
    reducer: str
    sort_options: tuple[str, ...] = ()
    job_options: dict[str, Any] = field(default_factory=dict)


WORKLOADS = {
    "few keys": Workload("ratings", ratings_mapper(r"{movie}\t{rating}"), _MEAN),
    "millions of keys": Workload("ratings", ratings_mapper(r"{rated_at}\t{rating}"), _MEAN),
    "word count": Workload("words", _WORDS, _SUM),
    "secondary sort": Workload(
        "ratings",
        ratings_mapper(r"{user}\t{rated_at}\t{movie}"),
        _LONGEST_PAUSE,
        ("-t", "\t", "-k1,1n", "-k2,2nr"),
        {
            "partitioner": "KeyFieldBasedPartitioner",
            "conf": {
                "stream.num.map.output.key.fields": 2,
                "mapreduce.partition.keypartitioner.options": "-k1,1",
                "mapreduce.job.output.key.comparator.class": KEY_FIELD_COMPARATORS[0],
                "mapreduce.partition.keycomparator.options": "-k1,1n -k2,2nr",
            },
        },
    ),
}


def put_inputs(wb: Session, folder: Path, rows: int) -> None:
    """Each kind of input, in `folder` for the peer and in the file system for us."""
    for kind in ("ratings", "words"):
        write_input(folder / kind, kind, rows)
        wb.fs.put(folder / kind, f"/{kind}")


def run(large: bool) -> None:
    rows = 10_000_000 if large else 100_000
    with harness.embedded() as (wb, folder):
        put_inputs(wb, folder, rows)
        for name, workload in WORKLOADS.items():
            _against_pipeline(wb, folder, f"{name}, {rows:,} records", workload, repeats=3 if large else 7)
        _command_line(wb, folder, rows, repeats=1 if large else 5)
        if not large and not missing_tools():
            _against_local_runner(wb, folder, rows)


def write_input(path: Path, kind: str, rows: int) -> None:
    """Seeded: `rows` synthetic ratings, or as many words with a natural language's long tail, ten to a line."""
    tables = synthetic.tables(rows, lambda fraction: None)["ratings"] if kind == "ratings" else _sentences(rows // 10)
    with path.open("wb") as file:
        file.writelines(map(delimited.to_text, tables))


def write_scripts(folder: Path, workload: Workload) -> tuple[Path, Path]:
    mapper, reducer = folder / "mapper.py", folder / "reducer.py"
    mapper.write_text(workload.mapper)
    reducer.write_text(workload.reducer)
    return mapper, reducer


def pipeline(folder: Path, workload: Workload) -> Path:
    """The peer, over `folder / workload.data`."""
    mapper, reducer = (shlex.join([sys.executable, str(script)]) for script in write_scripts(folder, workload))
    sort = shlex.join(["sort", *workload.sort_options])
    subprocess.run(
        f"{mapper} < {workload.data} | LC_ALL=C {sort} | {reducer} > piped", shell=True, check=True, cwd=folder
    )
    return folder / "piped"


def _sentences(count: int) -> Iterator[pa.Table]:
    random = np.random.default_rng(7)
    letters = np.array(list("etaoinshrdlucmfwypvbgk"))
    lengths = (2 + 0.6 * np.log(np.arange(1, 200_001)) + 4 * random.random(200_000) ** 2).astype(int)
    vocabulary = pa.array("".join(letters[random.integers(0, len(letters), length)]) for length in lengths)
    for start in range(0, count, 100_000):
        ranks = (len(vocabulary) ** random.random((10, min(100_000, count - start)))).astype(int) - 1
        yield pa.table({"line": pc.binary_join_element_wise(*map(vocabulary.take, ranks), " ")})


def _against_pipeline(wb: Session, folder: Path, case: str, workload: Workload, repeats: int) -> None:
    """The note splits our processor time between the scripts, which no engine can speed up, and the engine."""
    mapper, reducer = write_scripts(folder, workload)
    peer_seconds = []
    ours: dict[int, list[tuple[float, ...]]] = {1: [], 2: []}
    for _ in range(repeats):
        peer_seconds.append(harness.timed(lambda: pipeline(folder, workload), 1)[0])
        for reducers, timings in ours.items():
            before = _processor_seconds()
            job = wb.stream(
                mapper,
                reducer,
                input=f"/{workload.data}",
                output=f"/output-{reducers}",
                reducers=reducers,
                overwrite=True,
                **workload.job_options,
            )
            timings.append((job.elapsed, *(_processor_seconds() - before)))
    for reducers, timings in ours.items():
        if not _same_lines(wb, f"/output-{reducers}", folder / "piped"):
            raise AssertionError(f"{case}: our output differs from the pipeline's")
        seconds, scripts, engine = map(statistics.median, zip(*timings, strict=True))
        note = f"CPU: scripts {scripts:.2f} s, engine {engine:.2f} s"
        label = f"{case}, {reducers} reducer{'s' * (reducers > 1)}"
        harness.row(label, seconds, "shell pipeline", statistics.median(peer_seconds), note)


def _command_line(wb: Session, folder: Path, rows: int, repeats: int) -> None:
    workload = WORKLOADS["few keys"]
    write_scripts(folder, workload)
    arguments = [*_job_arguments("/ratings", "/output-1"), "-numReduceTasks", "2", "-overwrite"]
    harness.compare(
        f"few keys, {rows:,} records, 2 reducers, `workbench stream`",
        lambda: harness.command("stream", *arguments, cwd=folder, stderr=subprocess.DEVNULL),
        "shell pipeline",
        lambda: pipeline(folder, workload),
        same=lambda _, piped: _same_lines(wb, "/output-1", piped),
        repeats=repeats,
    )


def _against_local_runner(wb: Session, folder: Path, rows: int) -> None:
    mapper, reducer = write_scripts(folder, WORKLOADS["few keys"])
    command = [
        *hadoop_command(STREAMING),
        "-D",
        f"hadoop.tmp.dir={folder}/hadoop",
        *_job_arguments("ratings", "hadoops"),
    ]
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def local_runner() -> bytes:
        shutil.rmtree(folder / "hadoops", ignore_errors=True)
        subprocess.run(command, check=True, cwd=folder, env=env, capture_output=True)
        return (folder / "hadoops" / "part-00000").read_bytes()

    harness.compare(
        f"few keys, {rows:,} records, 1 reducer",
        lambda: wb.stream(mapper, reducer, input="/ratings"),
        "Hadoop's local runner",
        local_runner,
        same=lambda job, part: wb.fs.read_bytes(f"{job}/part-00000") == part,
    )


def _job_arguments(source: str, output: str) -> list[str]:
    stages = ["-mapper", "python3 mapper.py", "-reducer", "python3 reducer.py"]
    return ["-files", "mapper.py,reducer.py", *stages, "-input", source, "-output", output]


def _processor_seconds() -> np.ndarray:
    usages = map(resource.getrusage, (resource.RUSAGE_CHILDREN, resource.RUSAGE_SELF))
    return np.array([usage.ru_utime + usage.ru_stime for usage in usages])


def _same_lines(wb: Session, output: str, piped: Path) -> bool:
    ours = b"".join(wb.fs.read_bytes(part) for part in wb.fs.glob(f"{output}/part-*"))
    return sorted(ours.splitlines()) == sorted(piped.read_bytes().splitlines())
