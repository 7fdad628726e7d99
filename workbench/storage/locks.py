"""Locks between the sessions of one home. The kernel drops them when a process dies, however it dies."""

import fcntl
import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def digest(text: str) -> str:
    """A short name that is safe in any file system."""
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:12]


class Locks:
    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory
        # Sessions of other homes and machines share a cluster with ours, and we can't tell if they live.
        self._home_id = digest(f"{os.uname().nodename} {directory} {directory.stat().st_ino}")
        self._token = f"{self._home_id}{os.urandom(6).hex()}"
        self._held: dict[str, BinaryIO] = {}
        self._guard = threading.Lock()

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        with self._path(f"exclusive {name}").open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # Closing is not enough if another thread has forked meanwhile.

    def hold(self, name: str) -> None:
        """Mark `name` as in use until this session ends. Many sessions can hold one name."""
        with self._guard:
            if name not in self._held:
                self._held[name] = self._path(name).open("ab")
                fcntl.flock(self._held[name], fcntl.LOCK_SH)

    def release(self, name: str) -> None:
        if file := self._held.pop(name, None):
            file.close()

    def is_held(self, name: str) -> bool:
        try:
            with self._path(name).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, FileNotFoundError) as error:
            return isinstance(error, BlockingIOError)
        return False

    def session_token(self) -> str:
        """A word to put in the names of temporary files, by which `has_ended` can later judge them."""
        self.hold(self._token)
        return self._token

    def has_ended(self, token: str) -> bool:
        return token.startswith(self._home_id) and not self.is_held(token)

    def close(self) -> None:
        self._path(self._token).unlink(missing_ok=True)
        for name in list(self._held):
            self.release(name)

    def _path(self, name: str) -> Path:
        return self._directory / digest(name)
