"""`wb.fs`: every file verb, written once for both stores."""

import errno
import io
import itertools
import posixpath
import re
import tempfile
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from numbers import Integral
from pathlib import Path
from typing import IO, Any, BinaryIO, Literal, cast, overload

from workbench import limits
from workbench.errors import UsageError
from workbench.storage import codecs, globs, paths, transfers
from workbench.storage.directory import DirectoryStore
from workbench.storage.locks import Locks
from workbench.storage.paths import AnyPath, path_error
from workbench.storage.store import FileStatus, Store, chunks
from workbench.storage.swapping import Swapper


class FileSystem:
    """Writes create parents and appear whole or not at all. Failures are the standard `OSError` kinds."""

    def __init__(self, store: Store, *, locks: Path) -> None:
        self.store = store
        self.locks = Locks(locks)
        self.user = store.user
        self.home = f"/user/{store.user}"
        self._swapper = Swapper(store, self.locks)

    def __repr__(self) -> str:
        return f"<{'embedded file system' if isinstance(self.store, DirectoryStore) else 'HDFS'}, as {self.user}>"

    def absolute(self, path: AnyPath) -> str:
        return paths.absolute(path, self.home)

    def uri(self, path: AnyPath) -> str:
        """The path as Hadoop prints it, with no percent-escapes."""
        return f"hdfs://{self.store.authority}{self.absolute(path)}"

    def local_path(self, path: AnyPath) -> Path:
        """Where the embedded back end keeps `path` on disk."""
        if not isinstance(self.store, DirectoryStore):
            raise UsageError("Files in HDFS have no local path. `wb.fs.get` makes a local copy.")
        return Path(self.store.local_path(self.absolute(path)))

    def stat(self, path: AnyPath) -> FileStatus:
        return self._swapper.stat(self.absolute(path))

    def find(self, path: AnyPath) -> FileStatus | None:
        """`stat`, or None when nothing is there."""
        try:
            return self.stat(path)
        except FileNotFoundError:
            return None

    def exists(self, path: AnyPath) -> bool:
        return self.find(path) is not None

    def is_dir(self, path: AnyPath) -> bool:
        return (found := self.find(path)) is not None and found.is_dir

    def entries(self, path: AnyPath = ".") -> list[FileStatus]:
        """A directory's children, or a file by itself, sorted by path."""
        found = self.stat(path)
        return self._children(found) if found.is_dir else [found]

    def ls(self, path: AnyPath = ".") -> list[str]:
        return [entry.path for entry in self.entries(path)]

    def walk(self, path: AnyPath) -> Iterator[FileStatus]:
        """`path` and everything below it, each directory before its contents."""
        pending = [self.stat(path)]
        while pending:
            yield (entry := pending.pop())
            if entry.is_dir:
                pending.extend(reversed(self._children(entry)))

    def data_files(self, path: AnyPath) -> list[FileStatus]:
        """The files that a table over `path` reads: all but those in or under a name starting `_` or `.`."""
        found = self.stat(path)
        if not found.is_dir:
            return [found]
        visible = (child for child in self._children(found) if not paths.is_hidden(child.path))
        return [file for child in visible for file in (self.data_files(child) if child.is_dir else [child])]

    def matches(self, pattern: AnyPath) -> list[FileStatus]:
        """What a Hadoop glob matches, sorted by path. A path object, such as a job's result, is no pattern."""
        text = pattern if isinstance(pattern, str) else globs.escape(self.absolute(pattern))
        found = {entry.path: entry for choice in globs.alternatives(text) for entry in self._match(choice)}
        return [found[path] for path in sorted(found)]

    def glob(self, pattern: AnyPath) -> list[str]:
        return [entry.path for entry in self.matches(pattern)]

    def du(self, path: AnyPath = ".") -> int:
        """The bytes in a file or tree, not counting replicas."""
        return sum(entry.size for entry in self.walk(path))

    def mkdir(self, path: AnyPath) -> None:
        """Create a directory and its parents, unless it is there."""
        if not self.is_dir(path):
            self.store.make_directories(self.absolute(path))

    def rm(self, path: AnyPath, recursive: bool = False) -> None:
        """Delete a file or an empty directory, or with `recursive` a whole tree. There is no trash."""
        found = self.stat(path)
        if found.path == "/":
            raise path_error(errno.EPERM, "/", "The root cannot be removed")
        if found.is_dir and not recursive and self._children(found):
            raise path_error(errno.ENOTEMPTY, found.path, "Directory not empty (recursive=True removes it)")
        self._swapper.discard(found.path)

    def mv(self, source: AnyPath, target: AnyPath, *, overwrite: bool = False) -> str:
        """Rename, or move into `target` if that is a directory. Only a file can be overwritten, by a file."""
        found = self.stat(source)
        path = self._destination(found.name, target)
        if paths.is_within(path, found.path):
            raise path_error(errno.EINVAL, found.path, "Cannot be moved onto or into itself")
        self._check_free(path, overwrite and not found.is_dir and not self.is_dir(path))
        self.mkdir(posixpath.dirname(path))
        self.store.rename(found.path, path)
        return path

    def cp(self, source: AnyPath, target: AnyPath, *, overwrite: bool = False) -> str:
        """Copy within the file system, by the rules of `put`."""
        found = self.stat(source)
        path = self._copy_destination(found.name, found.is_dir, target)
        if paths.is_within(path, found.path) or paths.is_within(found.path, path):
            raise path_error(errno.EINVAL, found.path, "Cannot be copied onto or into itself")
        with self._writing(path, found.is_dir, overwrite) as draft:
            transfers.copy(self.store, self.walk(found), draft)
        return path

    def put(self, local: AnyPath, path: AnyPath, *, overwrite: bool = False) -> str:
        """Upload, and return the new path.

        A file put to a directory goes inside it. A folder becomes `path` itself, so that putting it twice
        doesn't nest it, unless `path` ends in a slash.
        """
        source = paths.local_path(local)
        source.stat()
        target = self._copy_destination(posixpath.basename(posixpath.abspath(source)), source.is_dir(), path)
        with self._writing(target, source.is_dir(), overwrite) as draft:
            transfers.upload(self.store, source, draft)
        return target

    def get(self, path: AnyPath, local: AnyPath, *, overwrite: bool = False) -> Path:
        """Download, into `local` if that is a folder, and return the new local path."""
        found = self.stat(path)
        target = paths.local_path(local)
        if target.is_dir() or str(local).endswith("/"):
            target /= found.name
        with transfers.replacing_local(target, found.is_dir, overwrite) as draft:
            transfers.download(self.store, self.walk(found), draft)
        return target

    @overload
    def open(self, path: AnyPath, mode: Literal["rb"] = "rb") -> BinaryIO: ...
    @overload
    def open(self, path: AnyPath, mode: str, *, encoding: str = ..., overwrite: bool = ...) -> Any: ...
    def open(self, path: AnyPath, mode: str = "rb", *, encoding: str = "utf-8", overwrite: bool = False) -> Any:
        """A file to read (`rb`, `r`), or to write (`wb`, `w`) in a `with` block, at whose end it appears."""
        if mode in ("w", "wt", "wb"):
            return self._spooled(path, None if mode == "wb" else encoding, overwrite)
        if mode not in ("r", "rt", "rb"):
            raise UsageError(f"The mode is 'rb', 'r', 'wb' or 'w', not {mode!r}.")
        found = self.stat(path)
        if found.is_dir:
            raise path_error(errno.EISDIR, found.path)
        stream = self.store.open(found.path)
        return stream if mode == "rb" else io.TextIOWrapper(stream, encoding)

    def read_bytes(self, path: AnyPath) -> bytes:
        with self.open(path) as stream:
            return stream.read()

    def write_bytes(self, path: AnyPath, data: bytes, *, overwrite: bool = False) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            advice = " Text becomes bytes with .encode()." * isinstance(data, str)
            raise UsageError(f"`write_bytes` takes bytes, not a {type(data).__name__}.{advice}")
        self.write_stream(path, io.BytesIO(data), overwrite=overwrite)

    def write_stream(self, path: AnyPath, content: BinaryIO, *, overwrite: bool = False) -> None:
        with self._writing(self.absolute(path), False, overwrite) as draft:
            self.store.create(draft, chunks(content))

    def head(self, path: AnyPath, lines: int = 10) -> str:
        """The first lines of a file, or of a directory's data files, decompressed."""
        if not isinstance(lines, Integral) or lines < 0:
            raise UsageError(f"`head` takes a number of lines, not {lines!r}.")
        with closing(self.lines(path)) as all_lines:
            return b"".join(itertools.islice(all_lines, lines)).decode(errors="replace")

    def lines(self, path: AnyPath) -> Generator[bytes, None, None]:
        """Each line of a file, or of a directory's data files, decompressed and with its line end."""
        for file in self.data_files(path):
            with self.store.open(file.path) as raw, codecs.reporting_damage(file.path):
                stream = codecs.decompressed(raw, file.path)
                while line := stream.readline(limits.RECORD_BYTES + 1):
                    limits.check_record(len(line), file.path)
                    yield line if line.endswith(b"\n") else line + b"\n"

    def replacing(self, path: AnyPath, *, overwrite: bool = True) -> AbstractContextManager[str]:
        """Give a hidden sibling of `path` to create, and swap it in if the block ends well."""
        target = self.absolute(path)
        if paths.is_within(self.home, target) and (target == "/" or self.exists(target)):
            raise path_error(errno.EEXIST, target, "Holds your home directory, so it is never replaced")
        return self._swapper.replacing(target, overwrite=overwrite)

    def _children(self, directory: FileStatus) -> list[FileStatus]:
        return sorted(self._swapper.children(directory.path), key=lambda child: child.path)

    def _match(self, pattern: str) -> list[FileStatus]:
        candidates = ["/"]
        found: list[FileStatus] = []
        names = [globs.matcher(name) for name in paths.absolute(pattern, globs.escape(self.home)).split("/")]
        for name in names:
            if isinstance(name, re.Pattern):
                parents = [parent for parent in map(self.find, candidates) if parent and parent.is_dir]
                found = [child for parent in parents for child in self._children(parent) if name.fullmatch(child.name)]
                candidates = [child.path for child in found]
            else:
                candidates = [posixpath.join(candidate, name) for candidate in candidates]
        return found if isinstance(names[-1], re.Pattern) else list(filter(None, map(self.find, candidates)))

    def _destination(self, name: str, target: AnyPath) -> str:
        inside = str(target).endswith("/") or self.is_dir(target)
        return self.absolute(posixpath.join(self.absolute(target), name) if inside else target)

    def _copy_destination(self, name: str, is_dir: bool, target: AnyPath) -> str:
        return self.absolute(target) if is_dir and not str(target).endswith("/") else self._destination(name, target)

    def _check_free(self, path: str, overwrite: bool) -> None:
        if not overwrite and self.exists(path):
            raise path_error(errno.EEXIST, path)

    def _writing(self, path: str, is_dir: bool, overwrite: bool) -> AbstractContextManager[str]:
        if old := self.find(path):
            if old.is_dir != is_dir:
                raise path_error(errno.EISDIR if old.is_dir else errno.EEXIST, path)
            if not overwrite:
                raise path_error(errno.EEXIST, path, "File exists (overwrite=True replaces it)")
        return self.replacing(path, overwrite=overwrite)

    @contextmanager
    def _spooled(self, path: AnyPath, encoding: str | None, overwrite: bool) -> Iterator[IO[Any]]:
        with self._writing(self.absolute(path), False, overwrite) as draft, tempfile.NamedTemporaryFile() as spool:
            with open(spool.name, "w" if encoding else "wb", encoding=encoding) as file:
                yield file
            self.store.create(draft, chunks(cast(BinaryIO, spool)))
