"""Running the tasks of one phase on all cores."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

from workbench.progress import Advance
from workbench.streaming.embedded.task import Gauge

Result = TypeVar("Result")

_REPORT_SECONDS = 0.1


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(
    task: Callable[[int, Gauge], Result], sizes: Sequence[int], cancelled: threading.Event, advance: Advance
) -> list[Result]:
    """Call `task` for each number, the largest first. The first failure, or an interrupt, cancels the others."""
    cores = core_count()
    waiting = sorted(range(len(sizes)), key=lambda number: (sizes[number], -number))
    total = sum(sizes) + len(sizes)
    finished = 0
    gauges = [Gauge() for _ in sizes]
    shown = 0.0
    results: dict[int, Result] = {}
    running: dict[Future[Result], int] = {}
    with ThreadPoolExecutor(2 * cores, thread_name_prefix="workbench-task") as pool:
        try:
            while waiting or running:
                # A last wave too small to fill the cores shares them with the wave before.
                while waiting and (len(running) < cores or len(waiting) <= len(sizes) % cores):
                    number = waiting.pop()
                    running[pool.submit(task, number, gauges[number])] = number
                for future in wait(running, _REPORT_SECONDS, FIRST_COMPLETED).done:
                    number = running.pop(future)
                    results[number] = future.result()
                    finished += sizes[number] + 1
                partly = sum(gauges[number].fraction * sizes[number] for number in running.values())
                advance(shown := max(shown, (finished + partly) / total))
        except BaseException:
            cancelled.set()
            raise
    return [results[number] for number in range(len(sizes))]
