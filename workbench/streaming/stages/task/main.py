"""`python workbench-task.zip STAGE`: loads one of the job's stages and runs it."""

import gc
import io
import linecache
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from workbench.limits import MIB
from workbench.streaming.stages.task import calls, objects, reporting
from workbench.streaming.stages.task.failure import explain


def main(stage: str, pickled: bytes) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # A task has one core, and idle threads spin.
    sys.set_int_max_str_digits(0)
    sys.path.insert(0, os.getcwd())
    reporting.report_counters()
    try:
        with open(0, "rb", buffering=MIB) as source, open(os.dup(1), "wb") as output, _printing_to_the_log():
            stream = io.BytesIO(pickled)
            linecache.cache.update(pickle.load(stream))
            steps, objects.travelling_classes[:] = pickle.load(stream)
            gc.freeze()
            gc.set_threshold(calls.OBJECTS_BETWEEN_COLLECTIONS)
            gc.enable()
            output.writelines(steps[stage](source))
    except Exception as error:
        print(explain(error), file=sys.stderr)
        return 1
    reporting.report_counters()
    return 0


class _WholeLines(io.RawIOBase):
    """The task's log. A line left unfinished there would swallow the next `reporter:` line."""

    _unfinished = b""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, data: Any) -> int:
        lines, end, self._unfinished = (self._unfinished + data).rpartition(b"\n")
        if end:
            os.write(2, lines + end)
        if len(self._unfinished) > io.DEFAULT_BUFFER_SIZE:
            self.finish()
        return len(data)

    def finish(self) -> None:
        if self._unfinished:
            self.write(b"\n")


@contextmanager
def _printing_to_the_log() -> Iterator[None]:
    """What a function prints does not belong among its records."""
    os.dup2(2, 1)
    logs: list[Any] = [_WholeLines(), _WholeLines()]
    sys.stdout, sys.stderr = streams = [
        io.TextIOWrapper(log, "utf-8", "backslashreplace", line_buffering=True) for log in logs
    ]
    try:
        yield
    finally:
        for stream, log in zip(streams, logs, strict=True):
            stream.flush()
            log.finish()
