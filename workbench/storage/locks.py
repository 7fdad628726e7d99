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
        self._sign_of_life: BinaryIO | None = None
        self._guard = threading.Lock()

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        with (self._directory / digest(name)).open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def session_token(self) -> str:
        """A word to put in the names of temporary files, by which `has_ended` can later judge them."""
        with self._guard:
            if self._sign_of_life is None:
                self._sign_of_life = (self._directory / self._token).open("ab")
                fcntl.flock(self._sign_of_life, fcntl.LOCK_EX)
        return self._token

    def has_ended(self, token: str) -> bool:
        if not (token.startswith(self._home_id) and token.isalnum()):
            return False
        marker = self._directory / token
        with marker.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        marker.unlink(missing_ok=True)
        return True

    def close(self) -> None:
        if self._sign_of_life is not None:
            (self._directory / self._token).unlink(missing_ok=True)
            self._sign_of_life.close()
            self._sign_of_life = None
