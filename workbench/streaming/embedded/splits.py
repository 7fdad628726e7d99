"""How input files are divided among mappers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.errors import UnsupportedError
from workbench.storage import codecs
from workbench.storage.store import FileStatus
from workbench.streaming.embedded.reading import line_ends

_SLACK = 1.1
"""The last split of a file may be this much longer than the others."""


@dataclass(frozen=True)
class Split:
    path: str
    start: int
    length: int


def splits_by_size(files: Sequence[FileStatus], mappers: int, minimum: int) -> Iterator[Split]:
    goal = sum(file.size for file in files) // max(mappers, 1)
    for file in files:
        splittable = file.path.endswith(".bz2") or not codecs.is_compressed(file.path)
        size = max(1, minimum, min(goal, file.block_size))
        start = 0
        while splittable and (file.size - start) / size > _SLACK:
            yield Split(file.path, start, size)
            start += size
        yield Split(file.path, start, file.size - start)


def splits_by_lines(path: str, local: Path, lines: int) -> Iterator[Split]:
    """Each split but the first starts on the line end before it, since readers skip through one."""
    if codecs.is_compressed(path):
        raise UnsupportedError(f"NLineInputFormat counts lines in a file's raw bytes, and {path} is compressed.")
    ends = line_ends(local, path)
    start = 0
    for end in np.unique(np.append(ends[lines - 1 :: lines], ends[-1:])).tolist():
        yield Split(path, start - 1, end - start) if start else Split(path, 0, end - 1)
        start = end
