"""`load_table` and `write_table`, against pandas making the same tab-separated file."""

import sys
from functools import partial
from pathlib import Path
from subprocess import check_call

import numpy as np
import pandas as pd

from benchmarks.harness import command, compare, embedded, row, timed
from workbench.session import Session

PEER = "pandas.read_csv with to_csv"
AS_TABLE_FILE = {"sep": "\t", "header": False, "index": False, "na_rep": "\\N"}
PEER_SCRIPT = f"import sys, pandas; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2], **{AS_TABLE_FILE!r})"
BARE_IMPORTS = "import sys; sys.modules['numpy'] = None; import click, sqlite3, pyarrow.csv, pyarrow.compute"


def run(large: bool) -> None:
    count = 1_000_000 if large else 100_000
    with embedded() as (wb, folder):
        source, target = folder / "source.csv", folder / "peer.tsv"
        same = partial(_same_rows, wb, target)
        sales = _sales(count)
        wide = pd.DataFrame(np.random.default_rng(0).integers(0, 100_000, (count // 100, 500))).add_prefix("c")
        cases = {
            f"{count:,} rows, semicolons and decimal commas": (sales, {"sep": ";", "decimal": ","}),
            f"{len(wide):,} rows of 500 integers": (wide // 100, {}),
            f"{len(wide):,} rows of 500 decimals": (wide / 100, {}),
            f"{count:,} rows": (sales, {}),
        }
        load = partial(wb.load_table, "t", source, overwrite=True)
        for case, (frame, dialect) in cases.items():
            frame.to_csv(source, index=False, **dialect)
            compare(f"load_table, {case}", load, PEER, partial(_convert, source, target, dialect), same=same)
        compare(
            f"workbench load-table, {count:,} rows",
            partial(command, "load-table", "t", source, "--overwrite"),
            f"a script with {PEER}",
            partial(check_call, [sys.executable, "-c", PEER_SCRIPT, source, target]),
            same=same,
        )
        write = partial(wb.write_table, "t", sales, overwrite=True)
        compare(
            f"write_table, {count:,} rows", write, "to_csv", partial(sales.to_csv, target, **AS_TABLE_FILE), same=same
        )
    if not large:
        seconds, _ = timed(partial(check_call, [sys.executable, "-c", BARE_IMPORTS]), 5)
        row("Python with the load commands' libraries", seconds, note="Imports alone: Arrow without NumPy, and click")


def _sales(count: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": np.arange(count),
            "item": random.choice(["Tea, green", "Rye bread", "Café crème", "Apples"], count),
            "price": random.integers(1, 100_000, count) / 100,
            "sold": random.integers(0, 500, count),
            "day": (np.datetime64("2020-01-01") + random.integers(0, 1500, count)).astype(str),
        }
    )


def _convert(source: Path, target: Path, dialect: dict[str, str]) -> None:
    pd.read_csv(source, **dialect).to_csv(target, **AS_TABLE_FILE)


def _same_rows(wb: Session, target: Path, *_: object) -> bool:
    (stored,) = wb.fs.glob("workbench/tables/default/t-*/data.tsv")
    ours, theirs = (pd.read_csv(path, sep="\t", header=None) for path in (wb.fs.local_path(stored), target))
    return ours.equals(theirs)
