"""`wb.fs` and `workbench fs` against `hdfs dfs`, which runs on the bundled cluster."""

import filecmp
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import harness
from workbench.cluster.profile import client_command
from workbench.session import Session

_ROOT = "/benchmarks/files"


def run(large: bool) -> None:
    megabytes, count = (200, 1000) if large else (20, 100)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "one").write_bytes(os.urandom(megabytes * 10**6))
        (folder / "many").mkdir()
        for number in range(count):
            (folder / "many" / f"{number}.txt").write_text(f"{number}\n" * 100)
        cases = {"one": f"one file of {megabytes} MB", "many": f"{count:,} small files"}
        for source, case in cases.items():
            with harness.cluster() as wb:
                peer_seconds, _ = harness.timed(lambda source=source: _round_trip(_hdfs_dfs, wb, folder / source))
                _time_ours(wb, folder / source, case, peer_seconds)
            with harness.embedded() as (wb, _):
                _time_ours(wb, folder / source, case, peer_seconds)


def _time_ours(wb: Session, source: Path, case: str, peer_seconds: float) -> None:
    def python(verb: str, origin: str, target: str) -> None:
        (wb.fs.put if verb == "-put" else wb.fs.get)(origin, target)

    for interface, transfer in {"Python": python, "command": lambda *words: harness.command("fs", *words)}.items():
        seconds, _ = harness.timed(lambda transfer=transfer: _round_trip(transfer, wb, source))
        harness.row(f"put and get {case}, {wb.profile.name}, {interface}", seconds, "`hdfs dfs`", peer_seconds)


def _hdfs_dfs(*words: str) -> None:
    command = client_command(Path(harness.USERS_HOME), "org.apache.hadoop.fs.FsShell")
    subprocess.run([*command, *words], check=True, capture_output=True)


def _round_trip(transfer: Callable[..., object], wb: Session, source: Path) -> None:
    wb.fs.mkdir(_ROOT)
    with tempfile.TemporaryDirectory() as back:
        transfer("-put", str(source), f"{_ROOT}/data")
        transfer("-get", f"{_ROOT}/data", f"{back}/data")
        for file in sorted(source.iterdir()) if source.is_dir() else [source]:
            assert filecmp.cmp(file, Path(back, "data", file.relative_to(source)), shallow=False)
    wb.fs.rm(_ROOT, recursive=True)
