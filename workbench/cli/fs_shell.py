"""What each `workbench fs` command does and prints, following `hdfs dfs`."""

import errno
import os
import posixpath
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.storage import codecs, transfers
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import path_error
from workbench.storage.store import FileStatus, chunks

_KILOBYTE = 1024


class Shell:
    """One command. Like Hadoop's, it reports a path that fails and goes on with the next."""

    def __init__(self, fs: FileSystem, verb: str, flags: set[str]) -> None:
        self.fs = fs
        self.verb = verb
        self.flags = flags
        self.status = 0

    def ls(self, *patterns: str) -> None:
        if not patterns and not self.fs.exists("."):
            return
        for found in self._expand(patterns or ["."]):
            if not found.is_dir or "d" in self.flags:
                self._list([found])
            elif "R" in self.flags:
                self._list(list(self.fs.walk(found))[1:])
            else:
                entries = self.fs.entries(found)
                if entries and "C" not in self.flags:
                    print(f"Found {len(entries)} items")
                self._list(entries)

    def mkdir(self, *paths: str) -> None:
        for path in paths:
            with self.reporting():
                if "p" not in self.flags:
                    if self.fs.exists(path):
                        raise path_error(errno.EEXIST, path)
                    if (parent := posixpath.dirname(self.fs.absolute(path))) != self.fs.home:
                        self.fs.stat(parent)
                self.fs.mkdir(path)

    def put(self, *arguments: str) -> None:
        *sources, target = arguments if len(arguments) > 1 else (*arguments, ".")
        inside = self._is_directory_target(target, len(sources))
        for source in sources:
            with self.reporting():
                if source == "-":
                    self.fs.write_stream(target, sys.stdin.buffer, overwrite="f" in self.flags)
                else:
                    name = os.path.basename(os.path.abspath(source))
                    self._put(Path(source), posixpath.join(target, name) if inside else target)

    def get(self, *arguments: str) -> None:
        *patterns, target = arguments if len(arguments) > 1 else (*arguments, ".")
        sources = self._expand(patterns)
        if len(sources) > 1 and not os.path.isdir(target):
            raise path_error(errno.ENOTDIR, target)
        for found in sources:
            with self.reporting():
                self.fs.get(found, target, overwrite="f" in self.flags)

    def getmerge(self, *arguments: str) -> None:
        *patterns, target = arguments
        files = [entry for found in self._expand(patterns) for entry in self.fs.entries(found) if not entry.is_dir]
        if self.status:
            return
        with transfers.replacing_local(Path(target), False, True) as draft, draft.open("wb") as merged:
            for file in files:
                with self.fs.open(file) as stream:
                    merged.writelines(chunks(stream))
                if "nl" in self.flags and (file.size or "skip-empty-file" not in self.flags):
                    merged.write(b"\n")

    def cat(self, *patterns: str) -> None:
        for found in self._expand(patterns):
            with self.reporting(), self.fs.open(found) as raw, codecs.reporting_damage(found.path):
                sys.stdout.buffer.writelines(
                    chunks(codecs.decompressed(raw, found.path) if self.verb == "text" else raw)
                )

    def head(self, *patterns: str) -> None:
        for found in self._expand(patterns):
            with self.reporting():
                if found.is_dir:
                    raise path_error(errno.EISDIR, found.path)
                offset = max(0, found.size - _KILOBYTE) if self.verb == "tail" else 0
                with self.fs.store.open(found.path, offset) as stream:
                    sys.stdout.buffer.write(stream.read(_KILOBYTE))

    def cp(self, *arguments: str) -> None:
        *patterns, target = arguments
        sources = self._expand(patterns)
        inside = self._is_directory_target(target, len(sources))
        for found in sources:
            with self.reporting():
                self._cp(found, posixpath.join(target, found.name) if inside else target)

    def mv(self, *arguments: str) -> None:
        *patterns, target = arguments
        sources = self._expand(patterns)
        self._is_directory_target(target, len(sources))
        for found in sources:
            with self.reporting():
                self.fs.mv(found, target)

    def rm(self, *patterns: str) -> None:
        for found in self._expand(patterns, missing_ok="f" in self.flags):
            with self.reporting():
                if found.is_dir and not self.flags & {"r", "R"}:
                    raise path_error(errno.EISDIR, found.path)
                self.fs.rm(found, recursive=True)
                print(f"Deleted {found.path}")

    def rmdir(self, *patterns: str) -> None:
        for found in self._expand(patterns):
            with self.reporting():
                if not found.is_dir:
                    raise path_error(errno.ENOTDIR, found.path)
                self.fs.rm(found)

    def touchz(self, *paths: str) -> None:
        for path in paths:
            with self.reporting():
                found = self.fs.find(path)
                self.fs.write_bytes(path, b"", overwrite=found is not None and not found.size)

    def du(self, *patterns: str) -> None:
        rows = [("SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME")] if "v" in self.flags else []
        for found in self._expand(patterns or ["."]):
            for entry in [found] if "s" in self.flags else self.fs.entries(found):
                files = list(self.fs.walk(entry))
                sizes = sum(file.size for file in files), sum(file.size * file.replication for file in files)
                rows.append((self._size(sizes[0]), self._size(sizes[1]), entry.path))
        _print_columns(rows, "<<", "  ")

    def test(self, pattern: str) -> None:
        checks: dict[str, Callable[[FileStatus], bool]] = {
            "e": lambda found: True,
            "d": lambda found: found.is_dir,
            "f": lambda found: not found.is_dir,
            "s": lambda found: found.size > 0,
            "z": lambda found: found.size == 0,
        }
        matches = self.fs.matches(pattern)
        self.status = int(not matches or not all(checks[flag](found) for flag in self.flags for found in matches))

    def complain(self, error: OSError) -> None:
        reason = (error.strerror or str(error)).replace("overwrite=True", "-f").replace("recursive=True", "-rm -r")
        print(
            f"{self.verb}: `{error.filename}': {reason}" if error.filename else f"{self.verb}: {reason}",
            file=sys.stderr,
        )
        self.status = 1

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            self.complain(error)

    def _expand(self, patterns: Iterable[str], *, missing_ok: bool = False) -> list[FileStatus]:
        found = []
        for pattern in patterns:
            matches = self.fs.matches(pattern)
            if not matches and not missing_ok:
                self.complain(path_error(errno.ENOENT, pattern))
            found += matches
        return found

    def _is_directory_target(self, target: str, sources: int) -> bool:
        is_directory = target.endswith("/") or self.fs.absolute(target) == self.fs.home or self.fs.is_dir(target)
        if sources > 1 and not is_directory:
            raise path_error(errno.ENOTDIR if self.fs.exists(target) else errno.ENOENT, target)
        return is_directory

    def _put(self, source: Path, target: str) -> None:
        """Hadoop merges a folder into a directory of the same name, where `wb.fs` would replace it."""
        if source.is_dir() and self.fs.is_dir(target):
            for child in sorted(source.iterdir()):
                with self.reporting():
                    self._put(child, posixpath.join(target, child.name))
        else:
            self.fs.put(source, target, overwrite="f" in self.flags)

    def _cp(self, source: FileStatus, target: str) -> None:
        if source.is_dir and self.fs.is_dir(target):
            for child in self.fs.entries(source):
                with self.reporting():
                    self._cp(child, posixpath.join(target, child.name))
        else:
            self.fs.cp(source, target, overwrite="f" in self.flags)

    def _list(self, entries: list[FileStatus]) -> None:
        if "t" in self.flags:
            entries.sort(key=lambda entry: entry.modified, reverse=True)
        elif "S" in self.flags:
            entries.sort(key=lambda entry: entry.size, reverse=True)
        if "r" in self.flags:
            entries.reverse()
        rows = [(entry.path,) if "C" in self.flags else self._long_row(entry) for entry in entries]
        _print_columns(rows, "" if "C" in self.flags else "<><<><", " ")

    def _long_row(self, entry: FileStatus) -> tuple[str, ...]:
        mode = stat.filemode(entry.permission | (stat.S_IFDIR if entry.is_dir else stat.S_IFREG))
        replicas, size = f"{entry.replication or '-':>3}", f"{self._size(entry.size):>10}"
        return (
            mode,
            replicas,
            entry.owner,
            entry.group,
            size,
            f"{entry.modified.astimezone():%Y-%m-%d %H:%M}",
            entry.path,
        )

    def _size(self, size: int) -> str:
        power = max(0, size.bit_length() - 1) // 10
        if "h" not in self.flags or not power:
            return str(size)
        unit = _KILOBYTE**power
        return f"{size / unit:.{1 if size % unit else 0}f} {'KMGTPE'[power - 1]}"


def _print_columns(rows: Iterable[tuple[str, ...]], alignments: str, gap: str) -> None:
    """The last column is a path, and is not padded."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [f"{cell:{align}{width}}" for cell, align, width in zip(row, alignments, widths, strict=False)]
        print(gap.join([*cells, row[-1]]))
