"""How Hadoop divides input files among mappers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from workbench.storage import codecs
from workbench.storage.store import FileStatus
from workbench.streaming.job import Job
from workbench.streaming.properties import MAPPERS, Properties

_SLACK = 1.1
"""The last split of a file may be this much longer than the others."""


@dataclass(frozen=True)
class Split:
    path: str
    start: int
    length: int


def text_splits(job: Job, files: Sequence[FileStatus]) -> list[Split]:
    """One for each map task, by number."""
    return in_task_order(splits_by_size(job, files))


def splits_by_size(job: Job, files: Sequence[FileStatus]) -> Iterator[Split]:
    conf = Properties(job.conf)
    goal = sum(file.size for file in files) // max(conf.integer(MAPPERS, 2), 1)
    minimum = max(conf.integer("mapreduce.input.fileinputformat.split.minsize", 1), 1)
    return (split for file in files for split in _cut(file, max(minimum, min(goal, file.block_size))))


def in_task_order(splits: Iterable[Split]) -> list[Split]:
    return sorted(splits, key=lambda split: -split.length)


def _cut(file: FileStatus, size: int) -> Iterator[Split]:
    splittable = file.path.endswith(".bz2") or not codecs.is_compressed(file.path)
    start = 0
    while splittable and (file.size - start) / size > _SLACK:
        yield Split(file.path, start, size)
        start += size
    yield Split(file.path, start, file.size - start)
