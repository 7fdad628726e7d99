"""Hadoop and Hive break on paths with spaces and the like, so they are shown other ones."""

import contextlib
import hashlib
import os
import re
import stat
from pathlib import Path

from workbench.errors import ClusterError


def is_plain(path: Path) -> bool:
    return bool(re.fullmatch(r"[\w./-]+", str(path), re.ASCII))


def stand_in(path: Path) -> Path:
    """A plain name for `path`, in a folder that only this user can enter. Nothing there is the only copy."""
    folder = Path(f"/var/tmp/hadoop-workbench-{os.getuid()}")  # Unlike /tmp, not swept within days.
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode != stat.S_IFDIR | 0o700:
        raise ClusterError(f"{folder} must be a folder that only you can enter (mode 700): remove it and try again.")
    return folder / hashlib.sha256(bytes(path)).hexdigest()[:16]


def plain_alias(folder: Path) -> Path:
    """`folder` itself, or a link to it."""
    if is_plain(folder):
        return folder
    link = stand_in(folder)
    with contextlib.suppress(FileExistsError):
        link.symlink_to(folder)
    return link
