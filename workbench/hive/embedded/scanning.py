"""The tables that a session has read, each kept until its definition or files change."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from workbench.hive.embedded.duck import Duck
from workbench.hive.embedded.listing import list_files
from workbench.hive.embedded.model import Partition, Table
from workbench.hive.embedded.query.context import CompiledQuery
from workbench.hive.embedded.snapshot import Snapshot
from workbench.hive.embedded.workspace import Workspace
from workbench.storage.filesystem import FileSystem

_TRIES = 5
_KEPT_SNAPSHOTS = 64


class Scanner:
    def __init__(self, fs: FileSystem, workspace: Workspace, duck: Duck) -> None:
        self._fs = fs
        self._workspace = workspace
        self._duck = duck
        self._kept: dict[tuple[str, ...], Snapshot] = {}
        """By the table's name and the partitions' locations. The most recently used is last."""
        self._outdated: list[Snapshot] = []

    def snapshot(self, table: Table, partitions: Sequence[Partition]) -> Snapshot:
        """Take it while the catalog is held. That does not hold off jobs and uploads, so it may take several tries."""
        for _ in range(_TRIES):
            with suppress(FileNotFoundError):
                return self._snapshot(table, partitions)
        return self._snapshot(table, partitions)

    def _snapshot(self, table: Table, partitions: Sequence[Partition]) -> Snapshot:
        files = list_files(self._fs, partitions)
        key = str(table), *(partition.location for partition in partitions)
        if old := self._kept.pop(key, None):
            if old.shows(table, partitions, files):
                self._kept[key] = old
                return old
            self._outdated.append(old)
        new = Snapshot(table, partitions, files, self._workspace.on_disk(self._workspace.lasting()), self._duck)
        self._outdated.append(new)  # Until it is whole.
        new.take(old)
        self._kept[key] = self._outdated.pop()
        return new

    def rows_once(self, table: Table, paths: Sequence[str]) -> CompiledQuery:
        """Files that are in no table, read as if they were in this one."""
        snapshot = self.snapshot(table, [Partition((), path) for path in paths])
        self.forget([str(table)])
        return snapshot.rows()

    def forget(self, tables: Sequence[str]) -> None:
        self._outdated += [self._kept.pop(key) for key in list(self._kept) if key[0] in tables]

    def forget_all(self) -> None:
        self.forget([name for name, *_ in self._kept])

    def tidy(self) -> None:
        """Between statements, let go of what is outdated or least used."""
        while len(self._kept) > _KEPT_SNAPSHOTS or (
            len(self._kept) > 2 and sum(kept.size for kept in self._kept.values()) > self._duck.memory // 2
        ):
            self._outdated.append(self._kept.pop(next(iter(self._kept))))
        while self._outdated:
            self._outdated.pop().release()
