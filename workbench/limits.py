"""Sizes past which input is refused with `LimitError`. Each is far above real use."""

from workbench.errors import LimitError

MIB = 1024**2
GIB = 1024**3

RECORD_BYTES = 64 * MIB
"""One line of a job's input or output, or of a data file."""

FETCHED_ROWS = 20_000_000
"""Rows that one query or `JobResult.frame` brings into pandas."""

FETCHED_BYTES = 2 * GIB
"""The same result, measured as Arrow holds it."""

FRAME_BYTES = 2 * GIB
"""The rows that a frame reducer is given at once, which hold all those of a key."""

TASK_LOG_BYTES = 256 * MIB
"""What one embedded task writes to its standard error."""

TASK_OUTPUT_BYTES = 1 * GIB
TASK_OUTPUT_RATIO = 100
"""One embedded task may print this many bytes, and this many more for each that it has read."""

JOB_TASKS = 100_000
"""Map and reduce tasks of one embedded job."""

UNPACKED_BYTES = 8 * GIB
"""The contents of one archive."""

SQL_NESTING = 100
"""Levels of parentheses and subqueries in one embedded statement."""

REPORT_OUTPUT_BYTES = 128 * MIB
"""What the cells of one report print and display."""

BATCH_RUNS = 1000
"""Runs in one batch of reports."""


def check_record(size: int, where: str) -> None:
    if size > RECORD_BYTES:
        raise LimitError(f"A line of {where} is longer than the limit of {RECORD_BYTES // MIB} MiB. Is it a text file?")
