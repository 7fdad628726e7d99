"""`load_movielens` against `pandas.read_csv` with `to_csv`, and the time to start."""

import filecmp
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import harness
from workbench.session import Session

_SCRIPT = "import pandas, sys; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2], sep='\\t', header=False, index=False)"


def run(large: bool) -> None:
    for rows in [1_000_000, 10_000_000] if large else [100_000]:
        with harness.embedded() as (wb, folder):
            _compare(wb, _write_release(wb, folder, rows), rows)
    if not large:
        harness.row("`import workbench`", harness.timed(lambda: _python("import workbench"), 9)[0])
        harness.row("`workbench --help`", harness.timed(lambda: harness.command("--help"), 9)[0])


def _write_release(wb: Session, folder: Path, rows: int) -> Path:
    """Synthetic ratings in the format of ml-25m."""
    data = wb.load_movielens("synthetic", rows=rows)
    source = folder / "source"
    source.mkdir()
    ratings = wb.fs.read_bytes(f"{data.ratings}/data.tsv").replace(b"\t", b",")
    (source / "ratings.csv").write_bytes(b"userId,movieId,rating,timestamp\n" + ratings)
    movies = pd.read_csv(wb.fs.local_path(f"{data.movies}/data.tsv"), sep="\t", header=None, usecols=[0, 1, 3])
    movies.to_csv(source / "movies.csv", header=["movieId", "title", "genres"], index=False)
    return source


def _compare(wb: Session, source: Path, rows: int) -> None:
    original, converted = source / "ratings.csv", source.with_name("ratings.tsv")
    loaded = wb.fs.local_path("movielens/ml-25m/ratings/data.tsv")
    ways = {
        "Python": (
            lambda: wb.load_movielens("ml-25m", source),
            lambda: pd.read_csv(original).to_csv(converted, sep="\t", header=False, index=False),
        ),
        "command": (
            lambda: harness.command("load", "ml-25m", "--source", source),
            lambda: _python(_SCRIPT, original, converted),
        ),
    }

    def afresh(load: harness.Action) -> None:
        loaded.unlink(missing_ok=True)
        load()

    for interface, (ours, peer) in ways.items():
        harness.compare(
            f"load {rows:,} ratings, {interface}",
            partial(afresh, ours),
            "pandas `read_csv` + `to_csv`",
            peer,
            same=lambda *_: filecmp.cmp(loaded, converted, shallow=False),
            repeats=3 if rows < 10_000_000 else 1,
        )


def _python(program: str, *arguments: Path) -> None:
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
