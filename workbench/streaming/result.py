"""What a finished job gives back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from workbench.streaming.arguments import hadoop_command
from workbench.streaming.engine import Counters, TaskReport
from workbench.streaming.job import Job
from workbench.streaming.properties import Properties

if TYPE_CHECKING:
    import pandas as pd

    from workbench.storage.filesystem import FileSystem


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class JobResult:
    """Stands for its output directory wherever a path is accepted."""

    job: Job
    """With the commands that the engine ran, but the user's own paths."""
    job_id: str
    elapsed: float
    """Seconds."""
    counters: Counters
    tasks: Sequence[TaskReport]
    logs: Mapping[str, str]
    """Each task's standard error, by task id."""
    fs: FileSystem

    @property
    def output(self) -> str:
        return self.job.output

    @property
    def command(self) -> str:
        """The Hadoop command line that this job stands for."""
        return hadoop_command(self.job)

    def head(self, lines: int = 10) -> list[str]:
        """The output's first lines, without their line ends."""
        return self.fs.head(self.output, lines).split("\n")[:-1]

    def frame(self, columns: Sequence[str] | Mapping[str, str] | None = None) -> pd.DataFrame:
        """The output as a DataFrame. `columns` gives names, or names and types such as `INT` or `float64`.

        A column with no given type is numeric if all its values are plain numbers. `\\N` is a missing value.
        """
        from workbench.streaming.loading import read_frame

        separator = Properties(self.job.conf).text("mapreduce.output.textoutputformat.separator", "\t")
        return read_frame(self.fs, self.output, columns, separator or "\t")

    def __fspath__(self) -> str:
        return self.output

    def __str__(self) -> str:
        return self.output

    def __repr__(self) -> str:
        return f"<job {self.job.name or self.job_id}: {len(self.tasks)} tasks, {self.elapsed:.2f} s, in {self.output}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        from workbench.streaming.display import job_text

        printer.text(job_text(self))

    def _repr_html_(self) -> str:
        from workbench.streaming.display import job_html

        return job_html(self)
