"""Replacing a file or directory so that a failure leaves the old one or the new one, whole."""

import errno
import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from workbench.errors import ServiceError
from workbench.storage.locks import Locks, digest
from workbench.storage.paths import path_error
from workbench.storage.store import FileStatus, Store

DRAFT_PREFIX = ".workbench-"
"""Starts the names of unfinished siblings. The dot hides them from jobs and tables."""
_READY = f"{DRAFT_PREFIX}ready="
_LONGEST_NAME = 255


class Swapper:
    def __init__(self, store: Store, locks: Locks) -> None:
        self._store = store
        self._locks = locks
        self._swept: set[str] = set()

    @contextmanager
    def replacing(self, path: str, *, overwrite: bool) -> Iterator[str]:
        parent = posixpath.dirname(path)
        try:
            self._store.make_directories(parent)
        except FileExistsError:
            raise path_error(errno.ENOTDIR, parent) from None
        self._sweep(parent)
        draft, retired = self._sibling(path), self._sibling(path)
        try:
            yield draft
            with self._locks.exclusive("swap"):
                self._finish(path, retired)
                self._swap(draft, path, retired, overwrite)
        finally:
            for leftover in (draft, retired):
                with suppress(OSError, ServiceError):  # It must not hide the real error; a later sweep removes it.
                    self._store.delete(leftover)

    def discard(self, path: str) -> None:
        """Delete in one step, so that nobody finds half a directory."""
        retired = self._sibling(path)
        with self._settled(path):  # Or what a killed session had ready would take its place.
            self._store.rename(path, retired)
        self._store.delete(retired)

    def stat(self, path: str) -> FileStatus:
        """Like the store's, but first finishes a swap, here or above, that is between its two renames."""
        if found := self._find(path):
            return found
        if path != "/":
            with suppress(FileNotFoundError):
                self.stat(posixpath.dirname(path))
        with self._settled(path):
            return self._store.stat(path)

    def children(self, directory: str) -> list[FileStatus]:
        """Likewise, and without unfinished siblings."""
        children = self._store.children(directory)
        names = {child.name for child in children}
        if missing := {name.removeprefix(_READY) for name in names if name.startswith(_READY)} - names:
            for name in missing:
                with suppress(PermissionError, FileNotFoundError):  # It may be another user's.
                    self.stat(posixpath.join(directory, name))
            children = self._store.children(directory)
        return [child for child in children if not child.name.startswith(DRAFT_PREFIX)]

    @contextmanager
    def _settled(self, path: str) -> Iterator[None]:
        """No session of this home is between the renames of a swap, and none was cut there."""
        retired = None
        with self._locks.exclusive("swap"):
            if self._find(_ready(path)):
                self._finish(path, retired := self._sibling(path))
            yield
        if retired:
            self._store.delete(retired)

    def _swap(self, draft: str, path: str, retired: str, overwrite: bool) -> None:
        old = self._find(path)
        if old and not overwrite:
            raise path_error(errno.EEXIST, path)
        if not old or not (old.is_dir or self._store.stat(draft).is_dir):
            self._store.rename(draft, path)
            return
        try:
            # From here on the new content is known to be whole, and any session can finish the swap.
            self._store.rename(draft, _ready(path))
        finally:
            try:
                self._finish(path, retired)
            except (KeyboardInterrupt, SystemExit):
                self._finish(path, retired)
                raise

    def _finish(self, path: str, retired: str) -> None:
        if self._find(_ready(path)):
            if self._find(path):
                self._store.delete(retired)
                self._store.rename(path, retired)
            self._store.rename(_ready(path), path)

    def _sweep(self, directory: str) -> None:
        """Remove what killed sessions left half-written."""
        if directory not in self._swept:
            self._swept.add(directory)
            for child in self._store.children(directory):
                if child.name.startswith(DRAFT_PREFIX) and self._locks.has_ended(child.name.split("-")[1]):
                    self._store.delete(child.path)

    def _sibling(self, path: str) -> str:
        name = f"{DRAFT_PREFIX}{self._locks.session_token()}-{os.urandom(4).hex()}"
        return posixpath.join(posixpath.dirname(path), name)

    def _find(self, path: str) -> FileStatus | None:
        try:
            return self._store.stat(path)
        except FileNotFoundError:
            return None


def _ready(path: str) -> str:
    parent, name = posixpath.split(path)
    fits = len(os.fsencode(_READY + name)) <= _LONGEST_NAME
    return posixpath.join(parent, _READY + name if fits else f"{DRAFT_PREFIX}ready-{digest(name)}")
