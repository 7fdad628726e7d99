"""Paths of the namespace as paths on disk, for work on thousands of files at once."""

import os
from collections.abc import Callable, Iterable
from functools import cache

from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import path_error


def disk_paths(fs: FileSystem) -> Callable[[str], str]:
    """`fs.local_path` for absolute paths. It looks at each directory once, so don't keep it for long."""

    @cache
    def on_disk(path: str) -> str:
        parent, _, name = path.rpartition("/")
        if name in ("", "..") or os.path.islink(local := f"{on_disk(parent or '/')}/{name}"):
            return str(fs.local_path(path))
        return local

    return on_disk


def rename_all(fs: FileSystem, renames: Iterable[tuple[str, str]]) -> None:
    """In order. Each is skipped if its source is missing or its target is there, so a second go does no harm."""
    on_disk = disk_paths(fs)

    def entry(path: str) -> str:
        """A link itself, and not what it points to."""
        parent, _, name = path.rpartition("/")
        return f"{on_disk(parent or '/')}/{name}"

    for source, target in renames:
        old, new = entry(source), entry(target)
        if os.path.lexists(old) and not os.path.lexists(new):
            try:
                if not os.path.isdir(parent := os.path.dirname(new)):
                    os.makedirs(parent, exist_ok=True)
                os.rename(old, new)
            except OSError as error:
                raise path_error(error.errno or 0, target, f"{error.strerror}, while finishing a write") from None
