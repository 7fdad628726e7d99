"""The embedded engine's time and memory as a job outgrows memory. Native stages leave the engine the bottleneck."""

import re
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from benchmarks import harness
from benchmarks.streaming import write_input

JOBS = {
    "few keys": ["-mapper", "cut -f2,3"],
    "all keys distinct": ["-mapper", "cat", "-D", "stream.num.map.output.key.fields=2"],
    "one huge key": ["-mapper", "awk '{ print \"key\\t\" $0 }'"],
}
_COUNT_GROUPS = "bash -c 'cut -f$0 | uniq | wc -l'"


def run(large: bool) -> None:
    rows = 100_000_000 if large else 10_000_000
    with harness.embedded() as (wb, _):
        wb.fs.mkdir("/in")
        write_input(wb.fs.local_path("/in/ratings"), "ratings", rows)
        for name, options in JOBS.items():
            reducer = f"{_COUNT_GROUPS} {'1,2' if '-D' in options else '1'}"
            arguments = [*options, "-reducer", reducer, "-numReduceTasks", "2", "-input", "/in", "-output", "/out"]
            seconds, (counters, peak) = harness.timed(lambda arguments=arguments: _stream(arguments), 1)
            groups = sum(int(line) for line in wb.fs.lines("/out"))
            if (counters["REDUCE_INPUT_RECORDS"], counters["REDUCE_INPUT_GROUPS"]) != (rows, groups):
                raise AssertionError(f"{name}: the reducers saw {groups:,} groups, but the counters are {counters}")
            harness.row(f"{name}, {rows:,} records", seconds, note=f"{groups:,} keys, peak memory {peak / 1e9:.2f} GB")


def _stream(arguments: list[str]) -> tuple[dict[str, int], int]:
    """The job's counters, and the most bytes that the engine's process held."""
    command = [sys.executable, "-m", "workbench", "stream", "-overwrite", *arguments]
    peak = 0
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        # Sampled, because the kernel's own figure for a child starts from its parent's size.
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        report = process.stderr.read()
    if process.returncode:
        raise AssertionError(report)
    return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", report)}, peak
