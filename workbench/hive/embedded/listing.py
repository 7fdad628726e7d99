"""Finding a table's files, and keeping them as they are whatever other sessions do."""

from __future__ import annotations

import errno
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.hive.embedded.disk import disk_paths
from workbench.hive.embedded.formats.base import Source
from workbench.hive.embedded.model import Partition
from workbench.limits import MIB
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import is_hidden, path_error

SMALL_FILE_BYTES = 2 * MIB
_HELD_BYTES = 64 * MIB
_CLOCK_TICK_NS = 2 * 10**9
"""Of the disks with the coarsest time stamps."""


class DataFile(NamedTuple):
    path: str
    local: str
    partition: int
    size: int
    inode: int
    modified: int
    changed: int


def list_files(fs: FileSystem, partitions: Sequence[Partition]) -> list[DataFile]:
    """Like `FileSystem.data_files`, but quick, and with what tells a replaced file from the old one."""
    on_disk = disk_paths(fs)

    def within(directory: str, partition: int) -> Iterator[DataFile]:
        local = on_disk(directory)
        try:
            entries = sorted(os.scandir(local), key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            if found := fs.find(directory):  # Asking also finishes a job's swap of its output.
                yield from within(directory, partition) if found.is_dir else [_data_file(directory, local, partition)]
            return
        for entry in entries:
            path = f"{directory}/{entry.name}"
            if is_hidden(entry.name):
                continue
            if entry.is_dir():
                yield from within(path, partition)
            else:
                yield _data_file(path, on_disk(path) if entry.is_symlink() else entry.path, partition)

    return [file for at, partition in enumerate(partitions) for file in within(partition.location, at) if file.size]


def hold(files: Sequence[DataFile], links: Path) -> list[Source]:
    """Read small files, and make hard links to the others. Raises `FileNotFoundError` if one has been replaced.

    A very new file is linked too. Otherwise its successor could get both its inode and its time stamps.
    """
    sources, room, recently = [], _HELD_BYTES, time.time_ns() - _CLOCK_TICK_NS
    held: bytes | Path
    for index, file in enumerate(files):
        if file.size < min(room, SMALL_FILE_BYTES) and file.modified < recently:
            room -= file.size
            with open(file.local, "rb", buffering=0) as stream:
                held, inode = stream.readall(), os.fstat(stream.fileno()).st_ino
        else:
            # The suffix tells how a file is compressed. Anything else in a name could be a pattern to DuckDB.
            suffix = os.path.splitext(file.path)[1]
            _link(file.local, held := links / f"{index}{suffix if suffix[1:].isalnum() else ''}")
            inode = os.stat(file.local).st_ino
        if inode != file.inode:
            raise path_error(errno.ENOENT, file.path, "Replaced while it was being read")
        sources.append(Source(file.path, file.partition, held))
    return sources


def _data_file(path: str, local: str, partition: int) -> DataFile:
    status = os.stat(local)
    return DataFile(path, local, partition, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


def _link(source: str, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # The folder is not there yet, or the disk has no hard links.
        if target.parent.exists():
            shutil.copyfile(source, target)
        else:
            target.parent.mkdir()
            _link(source, target)
