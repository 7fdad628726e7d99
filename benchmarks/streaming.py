"""Unchanged streaming scripts on the embedded engine, beside `mapper | sort | reducer` and Hadoop's local runner."""

import os
import resource
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import harness
from workbench.cluster.control import missing_tools
from workbench.cluster.profile import STREAMING
from workbench.cluster.runtime import hadoop_command
from workbench.movielens import synthetic
from workbench.progress import Advance
from workbench.session import Session
from workbench.storage import delimited
from workbench.storage.paths import AnyPath
from workbench.streaming.classes import KEY_FIELD_COMPARATORS
from workbench.streaming.embedded.scheduling import core_count
from workbench.streaming.result import JobResult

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


class Peer(NamedTuple):
    seconds: float
    digest: int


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
            case, repeats = f"{name}, {rows:,} records", 1 if large else 7
            peer_seconds, piped = harness.timed(partial(pipeline, folder, workload), repeats)
            peer = Peer(peer_seconds, digest(piped))
            for reducers in (1, 2):
                _from_python(wb, folder, case, workload, reducers, peer, repeats)
            if name == "few keys":
                _command_line(wb, folder, case, peer, repeats)
        if not large and not missing_tools():
            _against_local_runner(wb, folder, rows)
        mapper, reducer = write_scripts(folder, WORKLOADS["few keys"])
        many_files(wb, folder, large, {"scripts": partial(wb.stream, mapper, reducer)}, same_lines)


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


def pipeline(folder: Path, workload: Workload, files: str = "") -> Path:
    """The peer, over `folder / workload.data` or with a mapper for each of `files`."""
    mapper, reducer = (shlex.join([sys.executable, str(script)]) for script in write_scripts(folder, workload))
    sort = shlex.join(["sort", *workload.sort_options])
    mapping = f'for file in {files or workload.data}; do {mapper} < "$file"; done'
    subprocess.run(f"{mapping} | LC_ALL=C {sort} | {reducer} > piped", shell=True, check=True, cwd=folder)
    return folder / "piped"


def _sentences(count: int) -> Iterator[pa.Table]:
    random = np.random.default_rng(7)
    letters = np.array(list("etaoinshrdlucmfwypvbgk"))
    lengths = (2 + 0.6 * np.log(np.arange(1, 200_001)) + 4 * random.random(200_000) ** 2).astype(int)
    vocabulary = pa.array("".join(letters[random.integers(0, len(letters), length)]) for length in lengths)
    for start in range(0, count, 100_000):
        ranks = (len(vocabulary) ** random.random((10, min(100_000, count - start)))).astype(int) - 1
        yield pa.table({"line": pc.binary_join_element_wise(*map(vocabulary.take, ranks), " ")})


def _from_python(
    wb: Session, folder: Path, case: str, workload: Workload, reducers: int, peer: Peer, repeats: int
) -> None:
    """The note gives the speed-up that the scripts' own processor time allows an engine that costs nothing."""
    spent = {"map": np.zeros(2), "reduce": np.zeros(2)}

    @contextmanager
    def metered(phase: str) -> Iterator[Advance]:
        before = processor_seconds()
        yield lambda fraction: None
        spent[phase] += (processor_seconds() - before) / repeats

    scripts = write_scripts(folder, workload)
    with Session(wb.profile, progress=metered) as session:
        options = {"input": f"/{workload.data}", "reducers": reducers, **workload.job_options}
        seconds, job = harness.timed(lambda: session.stream(*scripts, **options), repeats)
        if digest(*part_files(wb, job)) != peer.digest:
            raise AssertionError(f"{case}: our output differs from the pipeline's")
    (mapping, reducing), engine = np.transpose(list(spent.values()))
    least = mapping / core_count() + reducing / min(reducers, core_count())
    note = (
        f"CPU: mappers {mapping:.2f} s, reducers {reducing:.2f} s, engine {sum(engine):.2f} s. "
        f"The scripts allow {peer.seconds / least:.2f}x"
    )
    harness.row(f"{case}, {reducers} reducer{'s' * (reducers > 1)}", seconds, "shell pipeline", peer.seconds, note)


def _command_line(wb: Session, folder: Path, case: str, peer: Peer, repeats: int) -> None:
    arguments = ["stream", *_job_arguments("/ratings", "/output"), "-numReduceTasks", "2", "-overwrite"]
    seconds, _ = harness.timed(lambda: harness.command(*arguments, cwd=folder, stderr=subprocess.DEVNULL), repeats)
    if digest(*part_files(wb, "/output")) != peer.digest:
        raise AssertionError(f"{case}: the command's output differs from the pipeline's")
    harness.row(f"{case}, 2 reducers, `workbench stream`", seconds, "shell pipeline", peer.seconds, imports_note())


def imports_note() -> str:
    importing = [sys.executable, "-c", "import numpy, pyarrow.compute"]
    seconds, _ = harness.timed(lambda: subprocess.run(importing, check=True))
    return f"Importing NumPy and Arrow alone takes {seconds:.2f} s"


def many_files(
    wb: Session,
    folder: Path,
    large: bool,
    jobs: Mapping[str, Callable[..., JobResult]],
    same: Callable[[list[Path], Path], bool],
) -> None:
    """Hadoop gives each file a mapper of its own, and so does the peer. The note is for a pipeline that doesn't."""
    count, workload = 1000 if large else 100, WORKLOADS["few keys"]
    write_input(folder / "ratings", "ratings", 100 * count)
    lines = (folder / "ratings").read_bytes().splitlines(keepends=True)
    (folder / "many").mkdir()
    for number in range(count):
        (folder / "many" / str(number)).write_bytes(b"".join(lines[number::count]))
    wb.fs.put(folder / "many", "/many")
    one_mapper, _ = harness.timed(lambda: pipeline(folder, workload), 1)
    peer_seconds, piped = harness.timed(lambda: pipeline(folder, workload, files="many/*"), 1)
    for style, job in jobs.items():
        seconds, result = harness.timed(partial(job, input="/many", reducers=2), 1)
        if not same(part_files(wb, result), piped):
            raise AssertionError(f"{count} files: the output of {style} differs from the pipeline's")
        note = f"One mapper over all the lines takes the pipeline {one_mapper:.2f} s"
        harness.row(f"{count:,} files of 100 records, {style}", seconds, "shell loop", peer_seconds, note)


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


def processor_seconds() -> np.ndarray:
    """Of the tasks that have ended, and of the engine."""
    usages = map(resource.getrusage, (resource.RUSAGE_CHILDREN, resource.RUSAGE_SELF))
    return np.array([usage.ru_utime + usage.ru_stime for usage in usages])


def part_files(wb: Session, output: AnyPath) -> list[Path]:
    return list(map(wb.fs.local_path, wb.fs.glob(f"{output}/part-*")))


def digest(*files: Path) -> int:
    """Equal for the same lines in any order."""
    return sum(sum(map(hash, file.read_bytes().splitlines())) for file in files)


def same_lines(ours: list[Path], theirs: Path) -> bool:
    return digest(*ours) == digest(theirs)
