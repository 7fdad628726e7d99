"""One script over one local file, run as a job's task would be: for Hive's TRANSFORM."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from workbench.storage.filesystem import FileSystem
from workbench.streaming.diagnosis import diagnose
from workbench.streaming.embedded.process import BLOCK_BYTES, Command
from workbench.streaming.embedded.reporter import Reporter
from workbench.streaming.embedded.task import Task
from workbench.streaming.embedded.workspace import Workspace
from workbench.streaming.engine import TaskFailure
from workbench.streaming.guardian import temporary_folder
from workbench.streaming.job import Job, Shipped
from workbench.streaming.staging import stage


def run_script(
    command: str,
    shipped: Sequence[Shipped],
    source: Path,
    target: Path,
    *,
    fs: FileSystem,
    python: str,
    env: Mapping[str, str] | None = None,
) -> None:
    """Feed `source` to the command and write the lines that it prints to `target`. Raises `TaskError`."""
    job = Job(inputs=(), output="", mapper=command, shipped=tuple(shipped), env=env or {})
    with temporary_folder() as folder:
        staged = stage(job, fs, python, folder / "staged")
        workspace = Workspace(fs, staged.shipped, folder)
        directory = workspace.task_folder("container_transform")
        container = workspace.container_env(directory, {})
        task = Task(
            id="TRANSFORM",
            input_file=None,
            folder=directory,
            env=container | dict(staged.env) | {"TMPDIR": str(directory / "tmp")},
            search_path=container["PATH"],
            reporter=Reporter("reporter:"),
            cancelled=threading.Event(),
        )
        try:
            with source.open("rb") as rows, target.open("wb") as printed:
                chunks = iter(lambda: rows.read(BLOCK_BYTES), b"")
                with Command(task, "mapper", staged.stages["mapper"], chunks) as script:
                    printed.writelines(script.blocks())
        except TaskFailure as failure:
            raise diagnose(failure, job, subject="script") from None
