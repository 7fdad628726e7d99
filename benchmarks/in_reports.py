"""Each feature as the one cell of a report, against its peer as the one cell under papermill and nbconvert.

A report starts a new kernel, so this is where a feature's first call is timed. The note has the cells' own times.
"""

import json
import sys
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import nbformat
import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.reports import PEER, papermill_report
from workbench.cluster.profile import FS_SHELL, client_command
from workbench.session import Session

_MAPPER = """
import sys
for line in sys.stdin:
    fields = line.split("\\t")
    print(fields[1] + "\\t" + fields[2])
"""
_REDUCER = """
import itertools, sys
for movie, rows in itertools.groupby((line.split("\\t") for line in sys.stdin), lambda row: row[0]):
    print(movie, sum(float(row[1]) for row in rows), sep="\\t")
"""
_PIPELINE = f"""
    !{sys.executable} mapper.py < ratings.tsv | LC_ALL=C sort | {sys.executable} reducer.py > sums.tsv
    print(sum(float(line.split()[1]) for line in open("sums.tsv")))
"""
_JOB_TOTAL = "print(sum(float(line.split()[1]) for part in wb.fs.data_files(job) for line in wb.fs.lines(part)))"
_COPY_CSV = """
    import pandas
    frame = pandas.read_csv("{}")
    frame.to_csv("copy.tsv", sep="\\t", header=False, index=False)
    print({})
"""


class Case(NamedTuple):
    """Both cells print the same answer."""

    name: str
    ours: str
    peer_name: str
    peer: str


def run(large: bool) -> None:
    scale = 10 if large else 1
    rows, count = 100_000 * scale, 100 * scale
    with harness.embedded() as (wb, folder):
        _write_inputs(wb, folder, rows, count)
        for case in [*_loading(rows), *_jobs(rows), *_queries(rows, count)]:
            _compare(case, folder)
        with harness.cluster():
            _compare(_small_files(count), folder)


def _write_inputs(wb: Session, folder: Path, rows: int, count: int) -> None:
    random = np.random.default_rng(0)
    ratings = pd.DataFrame(
        {
            "userId": random.integers(1, rows // 100, rows),
            "movieId": random.integers(1, 2000, rows),
            "rating": random.integers(1, 11, rows) / 2,
            "timestamp": random.integers(9e8, 15e8, rows),
        }
    )
    (folder / "release").mkdir()
    ratings.to_csv(folder / "release" / "ratings.csv", index=False)
    films = "".join(f"{number},Film {number} (1999),Drama\n" for number in range(1, 2000))
    (folder / "release" / "movies.csv").write_text(f"movieId,title,genres\n{films}")
    ratings.to_csv(folder / "ratings.tsv", sep="\t", header=False, index=False)
    pd.DataFrame(random.integers(0, 1000, (1000, count))).to_csv(
        folder / "wide.tsv", sep="\t", header=False, index=False
    )
    for number in range(count):
        (folder / "parts" / f"day={number}").mkdir(parents=True)
        (folder / "parts" / f"day={number}" / "rows").write_text(f"{number}\n" * 100)
    (folder / "mapper.py").write_text(_MAPPER)
    (folder / "reducer.py").write_text(_REDUCER)

    for name in ("ratings", "wide"):
        wb.fs.put(folder / f"{name}.tsv", f"/{name}/rows")
    wb.fs.put(folder / "parts", "/parts")
    wb.create_table("ratings", "/ratings", {"user_id": "INT", "movie_id": "INT", "rating": "DOUBLE", "rated_at": "INT"})
    wb.create_table("wide", "/wide", {f"c{number}": "INT" for number in range(count)})
    wb.sql("CREATE EXTERNAL TABLE parts (n INT) PARTITIONED BY (day INT) LOCATION '/parts'; MSCK REPAIR TABLE parts")


def _loading(rows: int) -> list[Case]:
    peer = "pandas `read_csv` + `to_csv`"
    return [
        Case(
            f"`load_movielens`, {rows:,} ratings",
            'print(wb.load_movielens("ml-25m", "release").rows["ratings"])',
            peer,
            _COPY_CSV.format("release/ratings.csv", "len(frame)"),
        ),
        Case(
            f"`load_table`, {rows:,} rows",
            'print(len(wb.load_table("loaded", "release/ratings.csv").columns))',
            peer,
            _COPY_CSV.format("release/ratings.csv", "frame.shape[1]"),
        ),
    ]


def _jobs(rows: int) -> list[Case]:
    jobs = {
        "scripts": 'job = wb.stream("mapper.py", "reducer.py", input="/ratings", reducers=2)',
        "functions": """
            def mapper(line):
                fields = line.split("\\t")
                yield fields[1], float(fields[2])
            def total(movie, stars):
                yield movie, sum(stars)
            job = wb.stream(mapper, total, combiner=total, input="/ratings", reducers=2)
        """,
        "frames": """
            def total(frame):
                return frame.groupby("movie", as_index=False)["stars"].sum()
            columns = ["user", "movie", "stars", "when"]
            job = wb.stream_frames(total, total, key="movie", input="/ratings", columns=columns, reducers=2)
        """,
    }
    return [
        Case(f"{style}, {rows:,} records", f"{dedent(job)}\n{_JOB_TOTAL}", "the pipeline", _PIPELINE)
        for style, job in jobs.items()
    ]


def _queries(rows: int, count: int) -> list[Case]:
    queries = {
        f"group-by, {rows:,} rows": (
            "SELECT movie_id, sum(rating) FROM ratings GROUP BY movie_id",
            "SELECT column1, sum(column2) FROM read_csv('ratings.tsv') GROUP BY column1",
        ),
        f"{count:,} partitions": (
            "SELECT day, sum(n) FROM parts GROUP BY day",
            "SELECT day, sum(n) FROM read_csv('parts/*/rows', columns={n: 'INT'}, auto_detect=false, "
            "hive_partitioning=true) GROUP BY day",
        ),
        f"1,000 rows of {count:,} columns": ("SELECT * FROM wide", "FROM read_csv('wide.tsv')"),
    }
    total = "print(float(frame.to_numpy(float).sum()))"
    return [
        Case(
            f"`%hive`, {name}",
            f"frame = %hive {ours}\n{total}",
            "DuckDB",
            f"import duckdb\nframe = duckdb.sql({theirs!r}).df()\n{total}",
        )
        for name, (ours, theirs) in queries.items()
    ]


def _small_files(count: int) -> Case:
    hdfs_dfs = list(client_command(Path(harness.USERS_HOME), FS_SHELL))
    return Case(
        f"put {count:,} small files in HDFS",
        """
            print(wb.fs.du(wb.fs.put("parts", "/benchmarks/in_reports")))
            wb.fs.rm("/benchmarks/in_reports", recursive=True)
        """,
        "`hdfs dfs`",
        f"""
            from subprocess import check_output
            check_output({hdfs_dfs} + ["-put", "parts", "/benchmarks/in_reports"])
            print(int(check_output({hdfs_dfs} + ["-du", "-s", "/benchmarks/in_reports"]).split()[0]))
            _ = check_output({hdfs_dfs} + ["-rm", "-r", "/benchmarks/in_reports"])
        """,
    )


def _compare(case: Case, folder: Path) -> None:
    """One run each, since a load does nothing the second time."""
    cells = {"ours": f"import workbench\nwb = workbench.connect()\n{dedent(case.ours)}", "theirs": dedent(case.peer)}
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    for name, source in cells.items():
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)], metadata=kernel)
        nbformat.write(notebook, folder / f"{name}.ipynb")
    seconds, _ = harness.timed(lambda: harness.command("report", "ours.ipynb", "--out", "out", cwd=folder), 1)
    peer_seconds, executed = harness.timed(lambda: papermill_report(folder / "theirs.ipynb", folder, {}), 1)
    (ours, answer), (theirs, peer_answer) = _only_cell(folder / "out" / "notebook.ipynb"), _only_cell(executed)
    if not answer or answer != peer_answer:
        raise AssertionError(f"{case.name}: we print {answer!r}, and {case.peer_name} prints {peer_answer!r}")
    note = f"the cell alone: {ours:.2f} s against {theirs:.2f} s"
    harness.row(case.name, seconds, f"{case.peer_name} under {PEER}", peer_seconds, note)


def _only_cell(notebook: Path) -> tuple[float, str]:
    """Its seconds, and what it printed."""
    (cell,) = json.loads(notebook.read_text())["cells"]
    printed = "".join("".join(output["text"]) for output in cell["outputs"] if output.get("name") == "stdout")
    return cell["metadata"]["papermill"]["duration"], printed
