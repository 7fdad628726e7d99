"""The first lines of a job's input, from any profile's file system."""

import posixpath
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from workbench.errors import UsageError
from workbench.limits import MIB
from workbench.storage.codecs import is_compressed
from workbench.storage.filesystem import FileSystem
from workbench.storage.store import FileStatus
from workbench.streaming.inputs import list_input_files
from workbench.streaming.request import StreamRequest, to_job

_FILES_PER_INPUT = 4
_SIDE_TABLE_BYTES = 4 * MIB


class Line(NamedTuple):
    path: str
    """Of its file, which mappers may look at, less any suffix of compression."""
    data: bytes


def sampled_files(fs: FileSystem, request: StreamRequest) -> list[FileStatus]:
    """A few files of each input."""
    job = to_job(StreamRequest(input=request.input, conf=request.conf), fs, "/")
    chosen: list[FileStatus] = []
    for pattern in job.inputs:
        files = [file for file in list_input_files(fs, replace(job, inputs=(pattern,))) if file.size]
        chosen += files[:: -(-len(files) // _FILES_PER_INPUT) or 1]
    if not chosen:
        raise UsageError("The input is empty, so there is nothing to run the job on.")
    return chosen


def first_lines(fs: FileSystem, files: list[FileStatus], count: int, *, whole_side_tables: bool = False) -> list[Line]:
    """About `count` lines in all. With `whole_side_tables`, a join finds the partner of each sampled record."""
    if not isinstance(count, int) or count < 1:
        raise UsageError(f"sample is a number of lines above zero, not {count!r}.")
    largest = max(files, key=lambda file: file.size)
    sample = []
    for file in files:
        is_side_table = file is not largest and file.size <= _SIDE_TABLE_BYTES and not is_compressed(file.path)
        is_part = posixpath.basename(file.path).startswith("part-") and (
            posixpath.dirname(file.path) == posixpath.dirname(largest.path)
        )
        share = None if whole_side_tables and is_side_table and not is_part else -(-count // len(files))
        path = posixpath.splitext(file.path)[0] if is_compressed(file.path) else file.path
        with closing(fs.lines(file.path)) as lines:
            sample += [Line(path, line) for line in islice(lines, share)]
    return sample
