"""`wb.fs` and `workbench fs` against `hdfs dfs`, which runs on the bundled cluster."""

import filecmp
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import harness
from workbench.cluster.profile import client_command
from workbench.session import Session

_ROOT = "/benchmarks/files"
_CURL = ["curl", "--silent", "--show-error", "--fail", "--noproxy", "*"]


def run(large: bool) -> None:
    megabytes, count = (200, 1000) if large else (20, 100)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "one").write_bytes(os.urandom(megabytes * 10**6))
        (folder / "many").mkdir()
        for number in range(count):
            (folder / "many" / f"{number}.txt").write_text(f"{number}\n" * 100)
        cases = {"one": f"one file of {megabytes} MB", "many": f"{count:,} small files"}
        for name, case in cases.items():
            time = partial(_timed_round_trip, folder / name, repeats=1 if large and name == "many" else 3)
            with harness.cluster() as wb:
                row = partial(harness.row, peer_name="`hdfs dfs`", peer_seconds=time(wb, _hdfs_dfs))
                row(f"put and get {case}, cluster, Python", time(wb, partial(_python, wb)))
                row(f"put and get {case}, cluster, command", time(wb, _command))
                if name == "one":
                    note = "WebHDFS itself, with a client that costs next to nothing"
                    row(f"put and get {case}, cluster, curl", time(wb, partial(_curl, wb)), note=note)
            with harness.embedded() as (wb, _):
                row(f"put and get {case}, local, Python", time(wb, partial(_python, wb)))
                row(f"put and get {case}, local, command", time(wb, _command))


def _python(wb: Session, verb: str, origin: str, target: str) -> None:
    (wb.fs.put if verb == "-put" else wb.fs.get)(origin, target)


def _command(*words: str) -> None:
    harness.command("fs", *words)


def _curl(wb: Session, verb: str, origin: str, target: str) -> None:
    assert wb.profile.hdfs
    operation, path, local = ("CREATE", target, ["-T", origin]) if verb == "-put" else ("OPEN", origin, ["-o", target])
    url = f"{wb.profile.hdfs.urls[0]}/webhdfs/v1{path}?op={operation}&user.name={wb.fs.user}"
    if verb == "-put":  # Or curl sends the file to the NameNode too.
        url = subprocess.check_output([*_CURL, "-X", "PUT", "-w", "%{redirect_url}", url], text=True)
    subprocess.run([*_CURL, "--location", *local, url], check=True)


def _hdfs_dfs(*words: str) -> None:
    command = client_command(Path(harness.USERS_HOME), "org.apache.hadoop.fs.FsShell")
    subprocess.run([*command, *words], check=True, capture_output=True)


def _timed_round_trip(source: Path, wb: Session, transfer: Callable[..., object], *, repeats: int) -> float:
    """Only the transfers are timed, not checking and removing the copies."""
    seconds = []
    for _ in range(repeats):
        wb.fs.mkdir(_ROOT)
        with tempfile.TemporaryDirectory() as back:
            steps = (("-put", str(source), f"{_ROOT}/data"), ("-get", f"{_ROOT}/data", f"{back}/data"))
            seconds.append(sum(harness.timed(partial(transfer, *step), 1)[0] for step in steps))
            for file in sorted(source.iterdir()) if source.is_dir() else [source]:
                assert filecmp.cmp(file, Path(back, "data", file.relative_to(source)), shallow=False)
        wb.fs.rm(_ROOT, recursive=True)
    return statistics.median(seconds)
