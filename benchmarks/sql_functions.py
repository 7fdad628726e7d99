"""HiveQL's functions on the embedded back end, each beside DuckDB's nearest expression on the same Parquet file.

The peer's expressions agree with Hive on these rows only: they don't follow its rules for odd text, ties or overflow.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
from IPython.core.interactiveshell import InteractiveShell

from benchmarks import harness
from workbench.jupyter.magics import register
from workbench.session import Session

PEER = "DuckDB by hand"
# One title in 20 has an accent and one in 1,000 an emoji; one note in 10 lacks a member.
COLUMNS = {
    "id INT": "i::INT",
    "qty INT": "(hash(i, 1) % 50 + 1)::INT",
    "price DECIMAL(10,2)": "((hash(i, 2) % 1000000)::DECIMAL(10,0) * 0.01)::DECIMAL(10,2)",
    "score DOUBLE": "hash(i, 3) % 1000003 / 997",
    "seconds BIGINT": "(900000000 + hash(i, 4) % 600000000)::BIGINT",
    "moment STRING": "make_timestamp(seconds * 1000000)::VARCHAR",
    "typed STRING": "strftime(make_timestamp(seconds * 1000000), '%d/%m/%Y %H:%M')",
    "digits STRING": "price::VARCHAR",
    "whole STRING": "seconds::VARCHAR",
    "title STRING": "'the ' || if(i % 20 = 0, 'café', 'last') || ' of ' || hex(hash(i) % 999983) || "
    "if(i % 1000 = 0, ' 🎬', '') || ' (' || 1950 + i % 70 || ')'",
    "tags STRING": "'a:' || i || ',b:' || qty || ',c:x'",
    "url STRING": "'https://host' || qty || '.example/films/' || i || '?from=mail&page=' || i % 97",
    "note STRING": """'{"id":' || i || ',"user":{"name":"n' || seconds || '"},"score":' || price::DOUBLE ||
        if(i % 10 = 0, '', ',"os":"os' || qty || '"') || '}'""",
}
# The HiveQL, and DuckDB's spelling if it has another.
CASES = {
    "id": "",
    "id * 3 + qty - 1": "",
    "CASE WHEN qty < 10 THEN 'few' WHEN qty < 40 THEN 'some' ELSE 'many' END": "",
    "round(score, 2)": "",
    "price * qty": "",
    "price / qty": "",
    "round(price * 1.07, 2)": "",
    "CAST(score AS DECIMAL(10,2))": "",
    "CAST(digits AS DECIMAL(10,2))": "",
    "CAST(digits AS DOUBLE)": "",
    "CAST(whole AS BIGINT)": "",
    "CAST(score AS STRING)": "",
    "format_number(score, 2)": "format('{:,.2f}', score)",
    "CAST(moment AS TIMESTAMP)": "",
    "to_date(moment)": "moment::DATE",
    "hour(moment)": "hour(moment::TIMESTAMP)",
    "datediff(moment, '2000-01-01')": "moment::DATE - DATE '2000-01-01'",
    "date_format(moment, 'yyyy-MM')": "strftime(moment::TIMESTAMP, '%Y-%m')",
    "unix_timestamp(moment)": "epoch(moment::TIMESTAMP)",
    "unix_timestamp(typed, 'dd/MM/yyyy HH:mm')": "epoch(strptime(typed, '%d/%m/%Y %H:%M'))",
    "from_unixtime(seconds)": "make_timestamp(seconds * 1000000)::VARCHAR",
    "year(from_unixtime(seconds))": "year(make_timestamp(seconds * 1000000))",
    "upper(title)": "",
    "initcap(title)": "array_to_string([upper(w[1]) || lower(w[2:]) FOR w IN split(title, ' ')], ' ')",
    "substr(title, 5, 4)": "",
    "substr(title, -5, 4)": "",
    "concat_ws('-', title, digits)": "",
    "lpad(whole, 12, '0')": "",
    "substring_index(url, '/', 3)": "array_to_string(split(url, '/')[:3], '/')",
    "title LIKE '%of A%'": "",
    r"regexp_extract(title, '\\((\\d{4})\\)$', 1)": r"regexp_extract(title, '\((\d{4})\)$', 1)",
    "regexp_extract(url, '(from|page)=([a-z]+)', 2)": "",
    "regexp_replace(title, '[^a-z]+', ' ')": "regexp_replace(title, '[^a-z]+', ' ', 'g')",
    r"regexp_replace(title, '\\s*\\(.*', '')": r"regexp_replace(title, '\s*\(.*', '', 'g')",
    "split(tags, ',')[1]": "split(tags, ',')[2]",
    "str_to_map(tags)['b']": "map_from_entries([(split(p, ':')[1], split(p, ':')[2]) FOR p IN split(tags, ',')])['b']",
    "parse_url(url, 'HOST')": "regexp_extract(url, '://([^/:?#]*)', 1)",
    "parse_url(url, 'QUERY', 'page')": "regexp_extract(url, '[?&]page=([^&#]*)', 1)",
    "get_json_object(note, '$.user.name')": "note ->> '$.user.name'",
    "get_json_object(note, '$.os')": "note ->> '$.os'",
    "get_json_object(note, '$.score')": "note ->> '$.score'",
    "md5(title)": "",
    "sha2(title, 256)": "sha256(title)",
}
BARE_START = "import duckdb, pyarrow; print(duckdb.sql('SELECT 6 * 7').to_arrow_table()[0][0])"
SUMMARY = "SELECT count(x) AS n, min(x) AS low, max(x) AS high FROM (SELECT {} AS x FROM events) t"
SAMPLE = "SELECT {} AS x FROM events WHERE id < 5000 ORDER BY id"


def run(large: bool) -> None:
    rows = 1_000_000 if large else 100_000
    with harness.embedded() as (wb, folder):
        peer = create_tables(wb, folder, rows)
        by_hand = partial(_by_hand, peer)
        for hive, duck in CASES.items():
            if not _same(wb.sql(SAMPLE.format(hive)), by_hand(SAMPLE.format(duck or hive))):
                raise AssertionError(f"{hive}: the rows differ from those of {PEER}")
            case = f"`{hive}`, {rows:,} rows".replace("|", r"\|")
            ours, theirs = SUMMARY.format(hive), SUMMARY.format(duck or hive)
            harness.compare(case, partial(wb.sql, ours), PEER, partial(by_hand, theirs), same=_same)
        query, case = SUMMARY.format("upper(title)"), f"`upper(title)`, {rows:,} rows"
        register(shell := InteractiveShell.instance(), lambda: wb)
        magic = partial(shell.run_line_magic, "hive", query)
        harness.compare(f"{case}, %hive", magic, PEER, partial(by_hand, query), same=_same)
        harness.row(f"{case}, command", harness.timed(partial(harness.command, "sql", "-e", query))[0])
        _wide_table(wb, peer, folder, 1000 if large else 100)
        if not large:
            bare = partial(subprocess.check_output, [sys.executable, "-c", BARE_START])
            command = partial(harness.command, "sql", "-e", "SELECT 6 * 7")
            harness.compare(
                "`SELECT 6 * 7`, command", command, "Importing DuckDB and Arrow", bare, same=lambda a, b: b.strip() in a
            )


def _wide_table(wb: Session, peer: duckdb.DuckDBPyConnection, folder: Path, width: int) -> None:
    """With so few rows, the time is that of compiling and planning."""
    names = [f"c{at}" for at in range(width)]
    pd.DataFrame(np.random.default_rng(0).random((100, width)), columns=names).to_parquet(folder / "wide.parquet")
    peer.execute(f"CREATE VIEW wide AS FROM '{folder}/wide.parquet'")
    wb.fs.put(folder / "wide.parquet", "/wide/part-0")
    wb.sql(f"CREATE EXTERNAL TABLE wide ({' DOUBLE, '.join(names)} DOUBLE) STORED AS PARQUET LOCATION '/wide'")
    for case, items in {"`*`": "*", "`avg`": ", ".join(f"avg({name}) AS {name}" for name in names)}.items():
        query = f"SELECT {items} FROM wide"
        ours, theirs = partial(wb.sql, query), partial(_by_hand, peer, query)
        harness.compare(f"{case} of {width:,} columns", ours, PEER, theirs, same=_same)


def _by_hand(peer: duckdb.DuckDBPyConnection, query: str) -> pd.DataFrame:
    return peer.sql(query).df()


def create_tables(wb: Session, folder: Path, rows: int) -> duckdb.DuckDBPyConnection:
    peer, file = duckdb.connect(), folder / "events.parquet"
    values = ", ".join(f"{sql} AS {column.split()[0]}" for column, sql in COLUMNS.items())
    peer.execute(f"COPY (SELECT {values} FROM range({rows}) t(i)) TO '{file}'")
    peer.execute(f"CREATE VIEW events AS FROM '{file}'")
    wb.fs.put(file, "/events/part-0")
    wb.sql(f"CREATE EXTERNAL TABLE events ({', '.join(COLUMNS)}) STORED AS PARQUET LOCATION '/events'")
    return peer


def _same(ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
    return ours.shape == theirs.shape and all(_same_column(ours[name], theirs[name]) for name in ours)


def _same_column(ours: pd.Series, theirs: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(theirs):
        return np.allclose(ours.astype(float), theirs.astype(float), rtol=1e-12, atol=1e-9, equal_nan=True)
    return ours.isna().equals(theirs.isna()) and list(ours.dropna()) == list(theirs.dropna())
