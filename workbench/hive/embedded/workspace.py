"""A session's private folder: files on their way into a table or out of it, and temporary tables."""

import itertools
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from workbench.storage.filesystem import FileSystem
from workbench.storage.swapping import DRAFT_PREFIX

_ROOT = f"/{DRAFT_PREFIX}hive"
"""Inside the namespace, so that one rename puts a file in place; the prefix keeps it out of listings."""


class Workspace:
    def __init__(self, fs: FileSystem) -> None:
        self._fs = fs
        self._path = f"{_ROOT}/{fs.locks.session_token()}-{os.urandom(4).hex()}"
        self._numbers = itertools.count()
        self._drafts: list[str] = []
        self.local = fs.local_path(self._path)
        self.local.mkdir(parents=True)

    def lasting(self) -> str:
        """A new path, which goes when the session does."""
        return f"{self._path}/{next(self._numbers)}"

    def draft(self) -> str:
        """A new path, which goes when the statement ends."""
        self._drafts.append(self.lasting())
        return self._drafts[-1]

    def draft_folder(self) -> tuple[str, Path]:
        """A new, empty draft directory: its path in the namespace, and on disk."""
        path = self.draft()
        self._fs.mkdir(path)
        return path, self._fs.local_path(path)

    def remove_drafts(self, settle: Callable[[], None]) -> None:
        """`settle` first moves out whatever a committed change still has here."""
        if self._drafts:
            settle()
        while self._drafts:
            self._fs.store.delete(self._drafts.pop())

    def remove_abandoned(self, settle: Callable[[], None]) -> None:
        """Clear up after killed sessions."""
        dead = [folder for folder in self.local.parent.iterdir() if self._fs.locks.has_ended(folder.name.split("-")[0])]
        if dead:
            settle()
        for folder in dead:
            shutil.rmtree(folder, ignore_errors=True)

    def close(self, settle: Callable[[], None]) -> None:
        with suppress(OSError):  # The next session clears up.
            settle()
            shutil.rmtree(self.local)
