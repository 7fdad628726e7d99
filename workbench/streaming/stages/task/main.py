"""`python workbench-task.zip STAGE`: loads one of the job's stages and runs it."""

import gc
import io
import linecache
import os
import pickle
import sys

from workbench.streaming.stages.task import calls, objects, reporting
from workbench.streaming.stages.task.failure import explain


def main(stage: str, pickled: bytes) -> int:
    # What a function prints belongs in the task's log, not among its records.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = io.TextIOWrapper(open(1, "wb", closefd=False), errors="backslashreplace", line_buffering=True)  # noqa: SIM115
    sys.set_int_max_str_digits(0)
    sys.path.insert(1, os.getcwd())
    reporting.report_counters()
    try:
        stream = io.BytesIO(pickled)
        linecache.cache.update(pickle.load(stream))
        steps, objects.travelling_classes[:] = pickle.load(stream)
        gc.freeze()
        gc.set_threshold(calls.OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
        with output:
            output.writelines(steps[stage](sys.stdin.buffer))
    except Exception as error:
        print(explain(error), file=sys.stderr)
        return 1
    finally:
        reporting.report_counters()
    return 0
