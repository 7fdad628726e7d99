"""HiveQL on the embedded back end, beside hand-written DuckDB on the same files and beside the bundled Hive."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import workbench
from benchmarks import harness
from workbench.errors import WorkbenchError
from workbench.session import Session

TABLES = """
    CREATE EXTERNAL TABLE ratings (user_id INT, movie_id INT, rating FLOAT, rated_at BIGINT)
    ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' LOCATION '{root}/ratings';
    CREATE EXTERNAL TABLE movies (movie_id INT, title STRING, genre STRING)
    ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' LOCATION '{root}/movies'
"""
COLUMNS = {
    "ratings": "{user_id: 'INT', movie_id: 'INT', rating: 'FLOAT', rated_at: 'BIGINT'}",
    "movies": "{movie_id: 'INT', title: 'VARCHAR', genre: 'VARCHAR'}",
}
QUERIES = {
    "group-by": "SELECT movie_id, AVG(rating) AS mean, COUNT(*) AS n FROM ratings GROUP BY movie_id ORDER BY movie_id",
    "join": """
        SELECT genre, AVG(rating) AS mean, COUNT(*) AS n
        FROM ratings r JOIN movies m ON r.movie_id = m.movie_id GROUP BY genre ORDER BY genre""",
    "window": """
        SELECT rating, COUNT(*) AS n FROM (
            SELECT rating, ROW_NUMBER() OVER (PARTITION BY user_id ORDER BY rated_at DESC, rating) AS place FROM ratings
        ) ranked WHERE place <= 10 GROUP BY rating ORDER BY rating""",
}
HIVE_SECONDS = 40
ROOT = "/benchmarks/embedded_sql"


def run(large: bool) -> None:
    rows = 10_000_000 if large else 100_000
    with harness.embedded() as (wb, folder):
        peer = _write_files(folder, rows)
        _create_tables(wb, folder)
        for name, query in QUERIES.items():
            case = f"{name}, {rows:,} rows of text"
            _beside_duckdb(f"{case}, first read of the files", lambda q=query: _in_new_session(q), peer, query)
            wb.sql(query)
            _beside_duckdb(case, lambda q=query: wb.sql(q), peer, query)
        _beside_hive(wb, folder, rows)
        if not large:
            _small_statements(wb)
        _many_partitions(wb, peer, 1000 if large else 100)
        _wide_table(wb, peer, 1000 if large else 100)


def _write_files(folder: Path, rows: int) -> duckdb.DuckDBPyConnection:
    peer = duckdb.connect()
    contents = {
        "ratings": f"""
            SELECT hash(i, 1) % {rows // 140}, hash(i, 2) % 10000, (hash(i, 3) % 10 + 1) / 2,
                   900000000 + hash(i) % 600000000
            FROM range({rows}) t(i)""",
        "movies": "SELECT i, 'Film ' || i, 'Genre ' || i % 19 FROM range(10000) t(i)",
    }
    for name, query in contents.items():
        file = folder / f"{name}.tsv"
        peer.execute(f"COPY ({query}) TO '{file}' (DELIMITER '\t', HEADER false)")
        options = f"delim='\t', header=false, auto_detect=false, columns={COLUMNS[name]}"
        peer.execute(f"CREATE VIEW {name} AS FROM read_csv('{file}', {options})")
    return peer


def _create_tables(wb: Session, folder: Path) -> None:
    for name in COLUMNS:
        wb.fs.put(folder / f"{name}.tsv", f"{ROOT}/{name}/part-0", overwrite=True)
    wb.sql("DROP DATABASE IF EXISTS embedded_sql CASCADE; CREATE DATABASE embedded_sql; USE embedded_sql")
    wb.sql(TABLES.format(root=ROOT))


def _in_new_session(query: str) -> pd.DataFrame | None:
    with workbench.connect("local") as wb:
        return wb.sql(f"USE embedded_sql; {query}")


def _same(ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
    numbers = [frame.select_dtypes("number").to_numpy(float) for frame in (ours, theirs)]
    return ours.shape == theirs.shape and np.allclose(*numbers)


def _beside_duckdb(case: str, ours: Callable[[], object], peer: duckdb.DuckDBPyConnection, query: str) -> None:
    harness.compare(case, ours, "DuckDB by hand", lambda: peer.sql(query).df(), same=_same)


def _beside_hive(wb: Session, folder: Path, rows: int) -> None:
    with harness.cluster() as hive:
        _create_tables(hive, folder)
        hive.sql("SELECT COUNT(*) FROM movies GROUP BY genre")  # Starts the Tez session.
        hive.sql(f"SET hive.query.timeout.seconds={HIVE_SECONDS}s")
        for name, query in QUERIES.items():
            case = f"{name}, {rows:,} rows of text"
            ours, start = partial(wb.sql, query), time.perf_counter()
            try:
                harness.compare(case, ours, "Hive", partial(hive.sql, query), same=_same, repeats=1)
            except WorkbenchError:
                if time.perf_counter() - start < HIVE_SECONDS:
                    raise
                harness.row(case, harness.timed(ours)[0], "Hive", HIVE_SECONDS, "at least: Hive was stopped there")
        hive.sql("USE default; DROP DATABASE embedded_sql CASCADE")
        hive.fs.rm(ROOT, recursive=True)


def _small_statements(wb: Session) -> None:
    wb.sql("CREATE TABLE notes (id INT, note STRING)")
    for case, statement in {
        "small query": "SELECT genre, COUNT(*) FROM movies WHERE movie_id < 100 GROUP BY genre ORDER BY genre",
        "INSERT of one row": "INSERT INTO notes VALUES (1, 'a')",
        "CREATE and DROP TABLE": "CREATE TABLE passing (id INT); DROP TABLE passing",
    }.items():
        harness.row(case, harness.timed(lambda text=statement: wb.sql(text), repeats=21)[0])


def _many_partitions(wb: Session, peer: duckdb.DuckDBPyConnection, count: int) -> None:
    wb.sql(f"""
        SET hive.exec.max.dynamic.partitions.pernode={count};
        CREATE TABLE spread (user_id INT, rating FLOAT) PARTITIONED BY (movie_id INT)
        ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '{ROOT}/spread'""")
    source = f"SELECT user_id, rating, movie_id FROM ratings WHERE movie_id < {count}"
    copy = wb.fs.local_path(f"{ROOT}/peer")
    harness.compare(
        f"write {count:,} partitions",
        lambda: wb.sql(f"INSERT OVERWRITE TABLE spread PARTITION (movie_id) {source}"),
        "DuckDB by hand",
        lambda: peer.execute(f"COPY ({source}) TO '{copy}' (FORMAT csv, PARTITION_BY movie_id, OVERWRITE)"),
        same=lambda *_: len(wb.sql("SHOW PARTITIONS spread")) == len(list(copy.iterdir())),
    )
    options = "header=false, auto_detect=false, columns={user_id: 'INT', rating: 'FLOAT'}, hive_partitioning=true"
    peer.execute(f"CREATE VIEW spread AS FROM read_csv('{wb.fs.local_path(ROOT)}/spread/*/*', {options})")
    for name, where in {"all": "", "one": "WHERE movie_id = 7"}.items():
        query = f"SELECT movie_id, AVG(rating) AS mean FROM spread {where} GROUP BY movie_id ORDER BY movie_id"
        case = f"read {name} of {count:,} partitions"
        _beside_duckdb(f"{case}, first read of the files", lambda q=query: _in_new_session(q), peer, query)
        wb.sql(query)
        _beside_duckdb(case, lambda q=query: wb.sql(q), peer, query)


def _wide_table(wb: Session, peer: duckdb.DuckDBPyConnection, width: int) -> None:
    names = [f"c{at}" for at in range(width)]
    cells = pd.DataFrame(np.random.default_rng(0).integers(0, 1000, (1000, width)))
    wb.fs.write_bytes(f"{ROOT}/wide/part-0", cells.to_csv(header=False, index=False).encode())
    wb.create_table("wide", f"{ROOT}/wide", dict.fromkeys(names, "INT"), delimiter=",")
    options = f"header=false, auto_detect=false, columns={dict.fromkeys(names, 'INT')}"
    peer.execute(f"CREATE VIEW wide AS FROM read_csv('{wb.fs.local_path(ROOT)}/wide/part-0', {options})")
    query, case = "SELECT * FROM wide", f"1,000 rows of {width:,} columns"
    _beside_duckdb(f"{case}, first read of the files", lambda: _in_new_session(query), peer, query)
    wb.sql(query)
    _beside_duckdb(case, lambda: wb.sql(query), peer, query)
