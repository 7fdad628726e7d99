"""Counters and status from inside a function stage, by Hadoop Streaming's `reporter:` lines."""

import operator
import os
import time

_SECONDS_BETWEEN_REPORTS = 1.0
_OUTSIDE_A_TASK = float("inf")
_unreported: dict[tuple[str, str], int] = {}
_next_report = _OUTSIDE_A_TASK


def count(group: str, name: str, amount: int = 1) -> None:
    """Add to `job.counters[group][name]`. Outside a job, nothing is reported."""
    counter = group, name
    if counter not in _unreported and any(mark in f"{group}{name}" for mark in ",\r\n"):
        raise ValueError(f"Hadoop allows no comma or line break in a counter's group or name: {group!r}, {name!r}")
    _unreported[counter] = _unreported.get(counter, 0) + operator.index(amount)
    if time.monotonic() > _next_report:
        report_counters()


def status(text: object) -> None:
    """Set the task's status, which also tells Hadoop that a slow task is alive."""
    if _next_report != _OUTSIDE_A_TASK:
        _report("status:" + " ".join(str(text).splitlines()))


def adjust_task_counter(name: str, amount: int) -> None:
    """Hadoop counts lines. This makes one of its own counters tell of records where the two differ."""
    count("org.apache.hadoop.mapreduce.TaskCounter", name, amount)


def report_counters() -> None:
    global _next_report
    _next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
    for (group, name), amount in _unreported.items():
        _report(f"counter:{group},{name},{amount}")
    _unreported.clear()


def _report(text: str) -> None:
    os.write(2, f"reporter:{text}\n".encode(errors="backslashreplace"))
