"""The few operations that a back end supplies; `FileSystem` builds every verb from them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO, Protocol

from workbench.limits import MIB


@dataclass(frozen=True)
class FileStatus:
    path: str
    is_dir: bool
    size: int
    """Bytes; 0 for a directory."""
    modified: datetime
    owner: str
    group: str
    permission: int
    replication: int
    block_size: int

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def __fspath__(self) -> str:
        return self.path


class Store(Protocol):
    """Takes absolute, normalized paths, and raises the standard `OSError` kinds."""

    user: str
    authority: str
    """The `host:port` of this store's URIs; empty for the cluster's default."""
    transfers: int
    """How many files are worth copying at once."""

    def stat(self, path: str) -> FileStatus: ...

    def children(self, directory: str) -> list[FileStatus]: ...

    def make_directories(self, path: str, *, private: bool = False) -> None:
        """`private` closes the last one to other users."""

    def rename(self, source: str, target: str) -> None:
        """One atomic step. `target` is new, or a file that a file replaces; its parent exists."""

    def delete(self, path: str) -> None:
        """Remove a file or a tree, if it is there."""

    def open(self, path: str, offset: int = 0) -> BinaryIO: ...

    def create(self, path: str, content: Iterable[bytes]) -> None:
        """Write a new file, and its parents."""


def chunks(stream: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: stream.read(MIB), b"")
