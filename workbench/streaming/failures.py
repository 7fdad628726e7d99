"""The kinds of `JobError`, with the exit statuses that Hadoop gives for them."""

from workbench.errors import JobError, LimitError
from workbench.streaming.engine import TaskFailure


class SubmissionError(JobError):
    """The job was turned away before any task ran."""

    exit_status = 5


class MissingInputError(SubmissionError, FileNotFoundError):
    """An input path matches nothing."""


class OutputExistsError(SubmissionError, FileExistsError):
    """The output path is taken, and may not be replaced."""


class MissingFileError(JobError, FileNotFoundError):
    """A script, or another file to ship, is not there."""


class MissingCacheFileError(MissingFileError):
    exit_status = 2


class TaskError(JobError):
    """A mapper, combiner or reducer failed."""

    def __init__(self, message: str, failure: TaskFailure | None = None) -> None:
        super().__init__(message)
        if failure is not None:  # Unpickling passes only the message, and then restores the attributes.
            self.stage = failure.stage
            self.task = failure.task
            self.input_file = failure.input_file
            self.stderr = failure.stderr
            self.exit_code = failure.exit_code
            self.detail = failure.diagnostics


class TaskLimitError(TaskError, LimitError):
    """A task found its input past a limit."""
