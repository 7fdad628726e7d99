"""Rows from HiveServer2 into a DataFrame, and `wb.sql` through each interface."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from subprocess import check_output
from typing import Any

import numpy as np
import pandas as pd
from IPython.core.interactiveshell import InteractiveShell
from pyhive import hive

from benchmarks.harness import cluster, command, compare, embedded, row, timed
from workbench.jupyter.magics import register
from workbench.session import Session

PEER = "pandas.read_sql over PyHive"
PEER_SCRIPT = """
import sys, warnings, pandas
from pyhive import hive
warnings.simplefilter("ignore")
plain_names = {"hive.resultset.use.unique.column.names": "false"}
connection = hive.Connection(sys.argv[1], int(sys.argv[2]), configuration=plain_names)
pandas.read_sql(sys.argv[3], connection).to_csv(sys.stdout, index=False)
"""


def run(large: bool) -> None:
    count = 1_000_000 if large else 100_000
    with cluster() as wb, _peer(wb) as peer:
        for kind, frame in _frames(count).items():
            query = f"SELECT * FROM {wb.write_table(f'benchmark_{kind}', frame, overwrite=True)}"
            wb.sql(query)  # Warms the server for both.
            compare(f"fetch {count:,} rows of {kind}", partial(wb.sql, query), PEER, partial(peer, query), same=_same)
            if kind == "numbers":
                _other_interfaces(wb, peer, query, f"{count:,} rows of {kind}")
            wb.sql(f"DROP TABLE benchmark_{kind}")
        if not large:
            small = "SELECT 1 AS n"
            compare("one-row query", partial(wb.sql, small), PEER, partial(peer, small), same=_same, repeats=9)
    if not large:
        _embedded_interfaces()


def _other_interfaces(wb: Session, peer: Any, query: str, case: str) -> None:
    shell = _shell(wb)
    magic = partial(shell.run_line_magic, "hive", query)
    compare(f"%hive, {case}", magic, PEER, partial(peer, query), same=_same, repeats=1)
    assert wb.profile.hive
    script = [sys.executable, "-c", PEER_SCRIPT, wb.profile.hive.host, str(wb.profile.hive.port), query]
    compare(
        f"workbench sql --format csv, {case}",
        partial(command, "sql", "-e", query, "--format", "csv"),
        "a script with read_sql and to_csv",
        partial(check_output, script),
        same=lambda *printed: _same(*(pd.read_csv(io.BytesIO(text)) for text in printed)),
        repeats=1,
    )


def _embedded_interfaces() -> None:
    with embedded() as (wb, _):
        query = f"SELECT stars, count(*) FROM {wb.write_table('t', _frames(1000)['numbers'])} GROUP BY stars"
        wb.sql(query)
        row("embedded small query, Python", timed(partial(wb.sql, query), 9)[0])
        row("embedded small query, %hive", timed(partial(_shell(wb).run_line_magic, "hive", query), 9)[0])
        row("embedded small query, workbench sql", timed(partial(command, "sql", "-e", query))[0], note="with start-up")


def _frames(count: int) -> dict[str, pd.DataFrame]:
    random = np.random.default_rng(0)
    words = np.array(["river", "night", "Amélie", "last", "of", "the", "winter", "return", "story"], dtype=object)

    def phrases(length: int) -> Any:
        return sum((" " + random.choice(words, count) for _ in range(length - 1)), random.choice(words, count))

    numbers = {
        "viewer": random.integers(1, 200_000, count, np.int32),
        "film": random.integers(1, 60_000, count, np.int32),
        "stars": random.integers(1, 11, count) / 2,
        "moment": random.integers(8 * 10**8, 17 * 10**8, count),
    }
    strings = {"title": phrases(4), "tag": phrases(1), "code": random.integers(0, 10**9, count).astype(str)}
    return {"numbers": pd.DataFrame(numbers), "strings": pd.DataFrame(strings)}


@contextmanager
def _peer(wb: Session) -> Iterator[Any]:
    assert wb.profile.hive
    plain_names = {"hive.resultset.use.unique.column.names": "false"}
    connection = hive.Connection(wb.profile.hive.host, wb.profile.hive.port, configuration=plain_names)
    with closing(connection), warnings.catch_warnings(action="ignore", category=UserWarning):
        yield lambda query: pd.read_sql(query, connection)


def _shell(wb: Session) -> InteractiveShell:
    register(shell := InteractiveShell.instance(), lambda: wb)
    return shell


def _same(ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
    return ours.astype(theirs.dtypes).equals(theirs)
