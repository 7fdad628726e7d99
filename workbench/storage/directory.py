"""The embedded store: a local directory as the whole namespace."""

import errno
import getpass
import os
import posixpath
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from workbench.limits import MIB
from workbench.storage.paths import is_within, path_error
from workbench.storage.store import FileStatus

BLOCK_SIZE = 32 * MIB
"""Fixed, so that a job's splits are the same on every machine."""


class DirectoryStore:
    authority = "localhost:9000"
    transfers = 1

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self.root = root.resolve()
        self.user = getpass.getuser()

    def local_path(self, path: str) -> str:
        local = root = str(self.root)
        for name in filter(None, path.split("/")):
            local = f"{local}/{name}"
            if (name == ".." or os.path.islink(local)) and not is_within(local := os.path.realpath(local), root):
                raise path_error(errno.EACCES, path, "A link leads out of the file system")
        return local

    def stat(self, path: str) -> FileStatus:
        with _reported_as(path):
            try:
                return self._status(path, os.stat(self.local_path(path)))
            except NotADirectoryError:
                raise path_error(errno.ENOENT, path) from None

    def children(self, directory: str) -> list[FileStatus]:
        statuses = []
        with _reported_as(directory), os.scandir(self.local_path(directory)) as entries:
            for entry in entries:
                path = posixpath.join(directory, entry.name)
                with suppress(FileNotFoundError):  # Another session has just removed it.
                    statuses.append(self.stat(path) if entry.is_symlink() else self._status(path, entry.stat()))
        return statuses

    def make_directories(self, path: str, *, private: bool = False) -> None:
        with _reported_as(path):
            os.makedirs(self.local_path(path), 0o700 if private else 0o777, exist_ok=True)

    def rename(self, source: str, target: str) -> None:
        with _reported_as(source):
            os.replace(self._entry(source), self._entry(target))

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError), _reported_as(path):
            local = self._entry(path)
            if stat.S_ISDIR(os.lstat(local).st_mode):
                shutil.rmtree(local)
            else:
                os.unlink(local)

    def open(self, path: str, offset: int = 0) -> BinaryIO:
        with _reported_as(path):
            stream = open(self.local_path(path), "rb")  # noqa: SIM115
        stream.seek(offset)
        return stream

    def create(self, path: str, content: Iterable[bytes]) -> None:
        local = self.local_path(path)
        with _reported_as(path):
            if not os.path.exists(parent := os.path.dirname(local)):
                os.makedirs(parent, exist_ok=True)
            file = open(local, "xb")  # noqa: SIM115
        with file:
            file.writelines(content)

    def _entry(self, path: str) -> str:
        """Like `local_path`, but names a link itself and not what it points to."""
        parent, name = posixpath.split(path)
        return os.path.join(self.local_path(parent), name)

    def _status(self, path: str, found: os.stat_result) -> FileStatus:
        is_dir = stat.S_ISDIR(found.st_mode)
        return FileStatus(
            path=path,
            is_dir=is_dir,
            size=0 if is_dir else found.st_size,
            modified=datetime.fromtimestamp(found.st_mtime, UTC),
            owner=self.user,
            group="supergroup",
            permission=stat.S_IMODE(found.st_mode),
            replication=0 if is_dir else 1,
            block_size=0 if is_dir else BLOCK_SIZE,
        )


@contextmanager
def _reported_as(path: str) -> Iterator[None]:
    """Errors name the path that the user knows, not the one on disk."""
    try:
        yield
    except OSError as error:
        raise path_error(error.errno or errno.EIO, path, error.strerror) from None
