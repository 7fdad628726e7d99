"""Space for results that last as long as one session."""

import atexit
import itertools
import os
import re
from contextlib import suppress

from workbench.errors import ServiceError
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import AnyPath, is_within


class Scratch:
    def __init__(self, fs: FileSystem) -> None:
        self._fs = fs
        self._root = f"{fs.home}/workbench/scratch"
        self._directory: str | None = None
        self._numbers = itertools.count(1)
        self._pid = os.getpid()

    def new_path(self, label: str) -> str:
        """A path that nothing else uses. Nothing is there yet."""
        if self._directory is None:
            self._directory = f"{self._root}/{self._fs.locks.session_token()}"
            atexit.register(self.close)
        name = re.sub(r"[^A-Za-z0-9]+", "-", label).strip("-")[:40] or "x"
        fork = "" if os.getpid() == self._pid else f"-{os.getpid()}"  # Each counts on from the same number.
        return f"{self._directory}/{name}{fork}-{next(self._numbers)}"

    def holds(self, path: AnyPath) -> bool:
        return is_within(self._fs.absolute(path), self._root)

    def clean(self) -> dict[str, int]:
        """Remove the scratch of this home's dead sessions, and return its paths and sizes."""
        sessions = self._fs.entries(self._root) if self._fs.exists(self._root) else []
        dead = {entry.path: self._fs.du(entry) for entry in sessions if self._fs.locks.has_ended(entry.name)}
        for path in dead:
            self._fs.store.delete(path)
        return dead

    def close(self) -> None:
        if os.getpid() != self._pid:  # A forked child is leaving, not the session.
            return
        if self._directory is not None:
            atexit.unregister(self.close)
            with suppress(OSError, ServiceError):  # The cluster may be down by now; `clean` makes up for it.
                self._fs.store.delete(self._directory)
            self._directory = None
        self._fs.locks.close()
