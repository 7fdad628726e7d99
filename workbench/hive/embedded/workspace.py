"""A session's private folder: files on their way into a table or out of it, and temporary tables."""

import itertools
import os
import shutil
from contextlib import closing, suppress
from pathlib import Path

from workbench.errors import HomeError
from workbench.storage.filesystem import FileSystem
from workbench.storage.swapping import DRAFT_PREFIX

_ROOT = f"/{DRAFT_PREFIX}hive"
"""Inside the namespace, so that one rename puts a file in place; the prefix keeps it out of listings."""


class Workspace:
    """A committed change may have files here, so settle the catalog before removing anything."""

    def __init__(self, fs: FileSystem) -> None:
        self._path = f"{_ROOT}/{fs.locks.session_token()}-{os.urandom(4).hex()}"
        self._numbers = itertools.count()
        self._has_drafts = False
        fs.mkdir(self._path)
        self.local = fs.local_path(self._path)

    def on_disk(self, path: str) -> Path:
        return self.local / path.removeprefix(f"{self._path}/")

    def lasting(self) -> str:
        """A new path, which goes when the session does."""
        return f"{self._path}/{next(self._numbers)}"

    def draft(self) -> str:
        """A new path, which goes when the statement ends."""
        if not self._has_drafts:
            (self.local / "drafts").mkdir(exist_ok=True)
            self._has_drafts = True
        return f"{self._path}/drafts/{next(self._numbers)}"

    def draft_folder(self) -> str:
        os.mkdir(self.on_disk(path := self.draft()))
        return path

    def remove_drafts(self) -> None:
        if self._has_drafts:
            self._has_drafts = False
            shutil.rmtree(self.local / "drafts", ignore_errors=True)

    def close(self) -> None:
        shutil.rmtree(self.local, ignore_errors=True)


def recover(fs: FileSystem, catalog_path: Path) -> None:
    """Finish the writes of killed sessions, and remove what else they left. With none, this costs one listing."""
    folders = fs.local_path(_ROOT).glob("*")
    if abandoned := [folder for folder in folders if fs.locks.has_ended(folder.name.split("-")[0])]:
        from workbench.hive.embedded.catalog import Catalog

        # On a full disk the user must still get a session, to make room. The next statement tries again.
        with suppress(OSError, HomeError), closing(Catalog(catalog_path, fs)) as catalog:
            with catalog.reading():
                pass
            for folder in abandoned:
                shutil.rmtree(folder, ignore_errors=True)
