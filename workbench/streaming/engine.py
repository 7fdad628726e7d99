"""What an engine is given, returns and raises. Checks, staging and diagnosis are done above it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from workbench.progress import Progress
from workbench.streaming.job import Job

Stage = Literal["mapper", "combiner", "reducer"]

Counters = Mapping[str, Mapping[str, int]]
"""Group, then name. Hadoop's own groups go by their class names."""

TASK_COUNTERS = "org.apache.hadoop.mapreduce.TaskCounter"
"""The group of `MAP_INPUT_RECORDS`, `REDUCE_OUTPUT_RECORDS` and the like."""


@dataclass(frozen=True, kw_only=True)
class TaskReport:
    id: str
    """Such as `task_1700000000000_0001_m_000000`."""
    stage: Literal["map", "reduce"]
    elapsed: float
    """Seconds."""
    input_records: int | None = None
    output_records: int | None = None
    input_file: str | None = None
    status: str = ""
    """The last `reporter:status:` text."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    job_id: str
    counters: Counters
    tasks: Sequence[TaskReport]
    """Map tasks and then reduce tasks, each by number."""
    logs: Mapping[str, str]
    """Each task's standard error, by task id. May be fetched when first read."""


@dataclass(kw_only=True, eq=False)
class TaskFailure(Exception):
    """The bare facts about the first task that failed, from which `diagnose` writes the user's error."""

    stage: Stage
    task: str
    input_file: str | None = None
    stderr: str = ""
    exit_code: int | None = None
    """Of the command; 128 + N after signal N. None if the task failed for another reason."""
    diagnostics: str = ""
    """Hadoop's account, Java stack and all, or the embedded engine's in the same key words."""


class Engine(Protocol):
    def run(self, job: Job, progress: Progress) -> Outcome:
        """Run a staged job to its end, with the steps `map` and `reduce` shown through `progress`.

        The inputs exist and `job.output` does not; the caller removes it after a failure. Raises `TaskFailure`
        when a task fails, and `JobError` when the job is refused or killed. Whatever ends this call early,
        `KeyboardInterrupt` and `SystemExit` included, no task is still running afterwards.
        """
        ...

    def close(self) -> None:
        """End the processes that are kept between jobs. A later job starts them again."""
