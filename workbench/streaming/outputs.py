"""Whether a job may write where it is told to."""

import re
from collections.abc import Sequence

from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import is_within
from workbench.storage.store import FileStatus
from workbench.streaming.failures import OutputExistsError
from workbench.streaming.job import Job

_JOB_FILE = re.compile(r"\.?(part-([mr]-)?\d{5,}(\.(gz|bz2|deflate|snappy|lz4|zst))?|_SUCCESS)(\.crc)?")
_JOB_DIRECTORIES = ("_temporary", "_logs")


def check_output(fs: FileSystem, job: Job, overwrite: bool) -> None:
    """A job replaces nothing but an earlier job's output, and never what it reads."""
    existing = fs.find(job.output)
    if existing is None:
        return
    if not overwrite:
        raise OutputExistsError(
            f"Output directory {job.output} already exists. Choose another, or replace an earlier job's output "
            "with overwrite=True (-overwrite on the command line)."
        )
    if not existing.is_dir:
        raise OutputExistsError(f"The output {job.output} is a file, and a job replaces only a directory.")
    for source in (match.path for pattern in job.inputs for match in fs.matches(pattern)):
        if is_within(source, job.output) or is_within(job.output, source):
            raise OutputExistsError(f"The output {job.output} overlaps the input {source}, so it is not replaced.")
    if others := _foreign(fs.entries(job.output)):
        raise OutputExistsError(
            f"{job.output} holds {others[0]}, which is no job's output, so it is not replaced. "
            "Choose another directory, or remove this one yourself."
        )


def _foreign(entries: Sequence[FileStatus]) -> list[str]:
    return [
        entry.name
        for entry in entries
        if not (entry.name in _JOB_DIRECTORIES if entry.is_dir else _JOB_FILE.fullmatch(entry.name))
    ]
