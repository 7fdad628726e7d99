"""Replacing and removing a folder on this machine's own disk, as safely as one in a profile's file system."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from workbench.home import home_dir
from workbench.storage.directory import DirectoryStore
from workbench.storage.locks import Locks
from workbench.storage.store import FileStatus
from workbench.storage.swapping import DRAFT_PREFIX, Swapper


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling, which takes the place of the absolute `path` if the block succeeds."""
    with _swapper() as swapper:
        with suppress(FileNotFoundError):
            swapper.stat(str(path))  # Finishes the swap of a run that was killed in the middle of one.
        with swapper.replacing(str(path), overwrite=True) as draft:
            yield Path(draft)


def discard(folder: Path) -> None:
    with _swapper() as swapper, suppress(FileNotFoundError):
        swapper.discard(str(folder))


class _Disk(DirectoryStore):
    def children(self, directory: str) -> list[FileStatus]:
        """Only drafts: the rest are the user's, and some may not even be readable."""
        drafts = []
        for path in Path(directory).glob(f"{DRAFT_PREFIX}*"):
            with suppress(FileNotFoundError):
                drafts.append(self.stat(str(path)))
        return drafts


@contextmanager
def _swapper() -> Iterator[Swapper]:
    with closing(Locks(home_dir() / "locks")) as locks:
        yield Swapper(_Disk(Path("/")), locks)
