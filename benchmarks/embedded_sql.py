"""HiveQL on the embedded back end, beside hand-written DuckDB and pandas on the same files, and the bundled Hive."""

import io
import re
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from subprocess import check_output
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pandas as pd
from IPython.core.interactiveshell import InteractiveShell

import workbench
from benchmarks import harness
from workbench.hive.embedded.formats.delimited import Delimited
from workbench.hive.results import to_frame
from workbench.hive.types import Column, HiveType
from workbench.jupyter.magics import register
from workbench.session import Session

ROOT = "/benchmarks/embedded_sql"
RATINGS = {"user_id": "INT", "movie_id": "INT", "rating": "FLOAT", "rated_at": "BIGINT"}
SPREAD = {"user_id": "INT", "rating": "FLOAT"}
MEANS = "SELECT movie_id, AVG(rating) AS mean, COUNT(*) AS n FROM {} GROUP BY movie_id ORDER BY movie_id"
JOIN = """
    SELECT genre, AVG(rating) AS mean, COUNT(*) AS n
    FROM ratings r JOIN movies m ON r.movie_id = m.movie_id GROUP BY genre ORDER BY genre"""
WINDOW = """
    SELECT rating, COUNT(*) AS n FROM (
        SELECT rating, ROW_NUMBER() OVER (PARTITION BY user_id ORDER BY rated_at DESC, rating) AS place FROM ratings
    ) ranked WHERE place <= 10 GROUP BY rating ORDER BY rating"""
TO_SPREAD = "SELECT user_id, rating, movie_id FROM unspread"
WRITE = f"INSERT OVERWRITE TABLE spread PARTITION (movie_id) {TO_SPREAD}"
SET_UP = "USE embedded_sql; SET hive.exec.max.dynamic.partitions.pernode=1000"
PEER_SCRIPT = """
import sys, duckdb
rows = duckdb.sql("SET enable_progress_bar = false; " + sys.argv[1])
if rows is not None:
    rows.write_csv("/dev/stdout")
"""


class Case(NamedTuple):
    title: str
    query: str
    with_pandas: Callable[[], Any]
    on_hive: bool
    by_hand: str = ""
    """DuckDB's statement, where it is not the same."""


class Files:
    """The tables' files, in the embedded file system, and how the peers read them."""

    def __init__(self, wb: Session, large: bool) -> None:
        self.rows, self.count = (10_000_000, 1000) if large else (100_000, 100)
        self.folder = wb.fs.local_path(ROOT)
        self.columns = {
            "ratings": RATINGS,
            "movies": {"movie_id": "INT", "title": "STRING", "genre": "STRING"},
            "unspread": RATINGS,
            "pieces": RATINGS,
            "wide": {f"c{at}": "INT" for at in range(self.count)},
        }
        self._write("ratings", _ratings(self.rows, 10_000))
        self._write("movies", "SELECT i, 'Film ' || i, 'Genre ' || i % 19 FROM range(10000) t(i)")
        self._write("unspread", _ratings(self.count * 1000, self.count))
        self._write(
            "wide", f"SELECT {', '.join(f'hash(i, {at}) % 1000' for at in range(self.count))} FROM range(1000) t(i)"
        )
        lines = (self.folder / "unspread/part-0").read_bytes().splitlines(keepends=True)
        (self.folder / "pieces").mkdir()
        for piece in range(count := 3 * self.count):
            (self.folder / f"pieces/part-{piece}").write_bytes(b"".join(lines[piece : 100 * count : count]))

    def _write(self, name: str, query: str) -> None:
        (self.folder / name).mkdir(parents=True)
        duckdb.execute(f"COPY ({query}) TO '{self.folder / name}/part-0' (DELIMITER '\t', HEADER false)")

    def create_tables(self, wb: Session) -> None:
        wb.sql(f"DROP DATABASE IF EXISTS embedded_sql CASCADE; CREATE DATABASE embedded_sql; {SET_UP}")
        for name, columns in {**self.columns, "spread": SPREAD}.items():
            wb.sql(f"""
                CREATE EXTERNAL TABLE {name} ({", ".join(map(" ".join, columns.items()))})
                {"PARTITIONED BY (movie_id INT)" * (name == "spread")}
                ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' LOCATION '{ROOT}/{name}'""")

    def for_duckdb(self, query: str) -> str:
        def reader(named: re.Match[str]) -> str:
            files = f"{self.folder / named[0]}/{'*/' * (named[0] == 'spread')}*"
            columns = self.columns.get(named[0], SPREAD)
            return f"read_csv('{files}', delim='\t', header=false, auto_detect=false, columns={columns})"

        return re.sub(r"(?<=FROM |JOIN )[a-z]+", reader, query)

    def frame(self, name: str, part: str = "") -> pd.DataFrame:
        names, files = list(self.columns.get(name, SPREAD)), (self.folder / name / part).iterdir()
        return pd.concat(pd.read_csv(file, sep="\t", names=names) for file in files)

    def partitions(self, movies: range) -> pd.DataFrame:
        return pd.concat(self.frame("spread", f"movie_id={movie}").assign(movie_id=movie) for movie in movies)


def run(large: bool) -> None:
    with harness.embedded() as (wb, _):
        files = Files(wb, large)
        files.create_tables(wb)
        cases = _cases(files, large)
        for case in cases:
            _time(case, files, wb, large)
        _limits(files, wb, large)
        _beside_hive([case for case in cases if case.on_hive], files)


def _ratings(rows: int, movies: int) -> str:
    return f"""
        SELECT hash(i, 1) % {rows // 140}, hash(i, 2) % {movies}, (hash(i, 3) % 10 + 1) / 2,
               900000000 + hash(i) % 600000000
        FROM range({rows}) t(i)"""


def _cases(files: Files, large: bool) -> list[Case]:
    def means(frame: pd.DataFrame, key: str = "movie_id") -> pd.DataFrame:
        return frame.groupby(key).rating.agg(["mean", "size"]).reset_index()

    def join() -> pd.DataFrame:
        return means(files.frame("ratings").merge(files.frame("movies"), on="movie_id"), "genre")

    def window() -> pd.DataFrame:
        newest = files.frame("ratings").sort_values(["rated_at", "rating"], ascending=[False, True])
        return newest.groupby("user_id").head(10).groupby("rating").size().reset_index()

    def write() -> None:
        shutil.rmtree(copy, ignore_errors=True)
        for movie, rows in files.frame("unspread").groupby("movie_id"):
            (folder := copy / f"movie_id={movie}").mkdir(parents=True)
            rows.to_csv(folder / "part-0", sep="\t", columns=list(SPREAD), header=False, index=False)

    rows, count, copy = f"{files.rows:,} rows", files.count, files.folder / "copy"
    copying = f"COPY ({TO_SPREAD}) TO '{copy}' (DELIMITER '\t', HEADER false, PARTITION_BY movie_id, OVERWRITE)"
    one = MEANS.format("spread WHERE movie_id = 7")
    return [
        Case(f"group-by, {rows}", MEANS.format("ratings"), lambda: means(files.frame("ratings")), True),
        Case(f"join, {rows}", JOIN, join, not large),
        Case(f"window, {rows}", WINDOW, window, not large),
        Case(f"write {count:,} partitions", WRITE, write, not large, copying),
        Case(
            f"all of {count:,} partitions",
            MEANS.format("spread"),
            lambda: means(files.partitions(range(count))),
            not large,
        ),
        Case(f"one of {count:,} partitions", one, lambda: means(files.partitions(range(7, 8))), not large),
        Case(f"{3 * count:,} small files", MEANS.format("pieces"), lambda: means(files.frame("pieces")), not large),
        Case(f"1,000 rows of {count:,} columns", "SELECT * FROM wide", partial(files.frame, "wide"), not large),
    ]


def _first(query: str) -> pd.DataFrame | None:
    with workbench.connect() as session:
        return session.sql(f"{SET_UP}; {query}")


def _time(case: Case, files: Files, wb: Session, large: bool) -> None:
    """A first run is in a new session, and for DuckDB on a new connection. "Again" is from the third time on."""
    by_hand = files.for_duckdb(case.by_hand or case.query)
    is_slow = large and ("ratings" in case.query or bool(case.by_hand))

    def duckdb_first() -> pd.DataFrame:
        with duckdb.connect() as connection:
            return connection.execute(by_hand).df()

    def same(ours: Any, theirs: Any) -> bool:
        if case.by_hand:
            return _lines(files.folder / "spread") == _lines(files.folder / "copy")
        return _same(*(pd.read_csv(io.BytesIO(rows)) if isinstance(rows, bytes) else rows for rows in (ours, theirs)))

    def compare(way: str, ours: harness.Action, name: str, peer: harness.Action, repeats: int) -> None:
        harness.compare(f"{case.title}, {way}", ours, name, peer, same=same, repeats=repeats)

    first = partial(_first, case.query)
    compare("first", first, "DuckDB", duckdb_first, 3)
    compare("first", first, "pandas", case.with_pandas, 1 if large else 3)
    register(shell := InteractiveShell.instance(), lambda: wb)
    with duckdb.connect() as warm:
        for _ in range(2):
            wb.sql(case.query)
        for way, ours in {"again": wb.sql, "again, %hive": partial(shell.run_line_magic, "hive")}.items():
            compare(way, partial(ours, case.query), "DuckDB", lambda: warm.execute(by_hand).df(), 1 if is_slow else 5)
    command = partial(harness.command, "sql", "--format", "csv", "-e", f"{SET_UP}; {case.query}")
    script = partial(check_output, [sys.executable, "-c", PEER_SCRIPT, by_hand])
    compare("command", command, "a DuckDB script", script, 1 if is_slow else 3)


def _limits(files: Files, wb: Session, large: bool) -> None:
    """What the gaps are made of."""

    def second_query() -> float:
        with workbench.connect() as session:
            session.sql(f"{SET_UP}; {MEANS.format('ratings')}")
            return harness.timed(partial(session.sql, MEANS.format("ratings")), 1)[0]

    def swap_files() -> None:
        new, old = files.folder / "new", files.folder / "old"
        for file in (files.folder / "spread").glob("*/*"):
            new.write_bytes(file.read_bytes())
            file.rename(old)
            new.rename(file)
            old.unlink()

    swapping = harness.timed(swap_files)[0]
    harness.row(f"replacing {files.count:,} files alone", swapping, note="so that a write is whole or not at all")
    rows = f"{files.rows:,} rows"
    text = Delimited([Column(name, HiveType(kind)) for name, kind in RATINGS.items()], {"field.delim": "\t"})
    checking = harness.timed(partial(text.direct_scan, files.folder / "ratings/part-0"))[0]
    harness.row(f"checking {rows} against Hive's rules", checking, note="part of each first read; the peers skip it")
    harness.row(f"group-by, {rows}, second", second_query(), note="a large table is stored in memory now")
    with duckdb.connect() as peer:
        for name in ("ratings", "movies", "wide"):
            peer.execute(f"CREATE TABLE {name} AS {files.for_duckdb(f'FROM {name}')}")
        queries = {f"join, {rows}": JOIN, f"window, {rows}": WINDOW}
        for title, query in (queries | {f"1,000 rows of {files.count:,} columns": "SELECT * FROM wide"}).items():
            ours, theirs = partial(wb.sql, query), lambda query=query: peer.execute(query).df()
            harness.compare(f"{title}, again", ours, "DuckDB, from its own table", theirs, same=_same)
    wide = wb.hive.execute("SELECT * FROM wide")
    assert wide is not None
    framing = harness.timed(partial(to_frame, wide))[0]
    harness.row(f"the DataFrame of {files.count:,} columns alone", framing, note="Int64, which can hold NULL")
    if large:
        return
    harness.compare(
        "a session for SELECT 1",
        partial(_first, "SELECT 1"),
        "a DuckDB connection",
        lambda: duckdb.connect().execute("SELECT 1").df(),
        same=_same,
        repeats=9,
    )
    imports = "import sys; sys.modules['numpy'] = None; import duckdb, pyarrow.compute, pyarrow.csv; duckdb.connect()"
    floor = harness.timed(partial(check_output, [sys.executable, "-c", imports]), 5)[0]
    command = harness.timed(partial(harness.command, "sql", "-e", "SELECT COUNT(*) FROM embedded_sql.movies"), 5)[0]
    harness.row("small query, command", command, "only importing DuckDB and Arrow, and connecting", floor)
    wb.sql("CREATE TABLE notes (id INT, note STRING)")
    for case, statement in {
        "small query": "SELECT genre, COUNT(*) FROM movies WHERE movie_id < 100 GROUP BY genre ORDER BY genre",
        "INSERT of one row": "INSERT INTO notes VALUES (1, 'a')",
        "CREATE and DROP TABLE": "CREATE TABLE passing (id INT); DROP TABLE passing",
    }.items():
        harness.row(case, harness.timed(partial(wb.sql, statement), repeats=21)[0])


def _beside_hive(cases: list[Case], files: Files) -> None:
    ours = [harness.timed(partial(_first, case.query), 1) for case in cases]
    with harness.cluster() as hive:
        for name in files.columns:
            if any(re.search(rf"\b{name}\b", case.query) for case in cases):
                hive.fs.put(files.folder / name, f"{ROOT}/{name}", overwrite=True)
        files.create_tables(hive)
        hive.sql("SELECT COUNT(*) FROM movies GROUP BY genre")  # Starts the Tez session.
        for case, (seconds, answer) in zip(cases, ours, strict=True):
            hive_seconds, hive_answer = harness.timed(partial(hive.sql, case.query), 1)
            assert answer is None or _same(answer, hive_answer), case.title  # The reads that follow check a write.
            harness.row(f"{case.title}, first", seconds, "Hive", hive_seconds)
        hive.sql("USE default; DROP DATABASE embedded_sql CASCADE")
        hive.fs.rm(ROOT, recursive=True)


def _lines(table: Path) -> dict[str, list[bytes]]:
    return {
        folder.name: sorted(b"".join(map(Path.read_bytes, folder.iterdir())).splitlines()) for folder in table.iterdir()
    }


def _same(ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
    numbers = [frame.select_dtypes("number").to_numpy(float) for frame in (ours, theirs)]
    return ours.shape == theirs.shape and np.allclose(*numbers)
