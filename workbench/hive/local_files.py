"""Makes `LOCAL` mean the notebook's machine, by passing files through scratch space.

To HiveServer2 it would mean the server's own disk.
"""

from __future__ import annotations

import errno
import glob
import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from workbench.errors import UsageError
from workbench.hive.engine import QueryResult
from workbench.hive.lexer import Token, quote_string, tokens, unescape
from workbench.hive.statements import Edit, Statement
from workbench.storage import local_disk
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import is_hidden, path_error
from workbench.storage.scratch import Scratch

_ADD = re.compile(r"add\s+(file|archive|jar)s?\s+(.+)", re.IGNORECASE | re.DOTALL)
_DELETE = re.compile(r"delete\s+(file|archive|jar)s?\b(.*)", re.IGNORECASE | re.DOTALL)
_MAY_BE_LOCAL = re.compile(r"\blocal\b|file:", re.IGNORECASE)
_FILE_SCHEME = re.compile(r"^file:(//)?")
_HIVE_OUTPUT = re.compile(r"\.?\d{6}_\d+.*|\.DS_Store")

Run = Callable[[Statement], QueryResult | None]


class LocalFiles:
    def __init__(self, fs: FileSystem, scratch: Scratch, run: Run) -> None:
        self._fs = fs
        self._scratch = scratch
        self._run = run
        self._added: dict[tuple[str, str], str] = {}
        """The URI of each resource, by its kind and base name."""

    def execute(self, statement: Statement) -> QueryResult | None:
        if command := _ADD.fullmatch(statement.text):
            for path in _paths(command[2]):
                self._add(statement, command[1].upper(), path)
            return None
        if command := _DELETE.fullmatch(statement.text):
            names = [os.path.basename(path.rstrip("/")) for path in _paths(command[2])]
            for kind, name in list(self._added):
                if kind == command[1].upper() and (name in names or not names):
                    self._command(statement, f"DELETE {kind} {self._added.pop((kind, name))}")
            return None
        if not _MAY_BE_LOCAL.search(statement.text):
            return self._run(statement)
        return self._transfer(statement)

    def _add(self, statement: Statement, kind: str, path: str) -> None:
        name = os.path.basename(path.rstrip("/"))
        if re.match(r"hdfs:/", path):
            uri = self._fs.uri(self._fs.stat(path))
        elif re.match(r"(?!file:)\w+://", path) or (kind == "JAR" and not _local(path).exists()):
            uri = path  # Tutorials add jars that are installed beside Hive.
        elif re.search(r"[\s%#?]", name):
            raise UsageError(f"Hive cannot add a file called {name!r}. Rename it without spaces, '%', '#' or '?'.")
        else:
            uri = self._fs.uri(self._fs.put(_local(path), f"{self._scratch.new_path('added')}/{name}"))
        if previous := self._added.pop((kind, name), None):
            self._command(statement, f"DELETE {kind} {previous}")
        self._command(statement, f"ADD {kind} {uri}")
        self._added[kind, name] = uri

    def _command(self, statement: Statement, text: str) -> None:
        self._run(statement.edited([Edit(0, len(statement.text), text)]))

    def _transfer(self, statement: Statement) -> QueryResult | None:
        edits, downloads = [], []
        with ExitStack() as cleanup:
            for start, keyword, literal in _local_clauses(statement.text):
                local, remote = _local(unescape(literal.text)), self._scratch.new_path("local")
                cleanup.callback(self._fs.store.delete, remote)
                if keyword == "INPATH":
                    self._upload(local, remote)
                else:
                    _check_replaceable(local)
                    downloads.append((remote, local))
                edits.append(Edit(start, literal.end, f"{keyword} {quote_string(remote)}"))
            result = self._run(statement.edited(edits))
            for remote, local in downloads:
                self._download(remote, local)
            return result

    def _upload(self, source: Path, remote: str) -> None:
        matches = [source] if source.exists() else [Path(match) for match in sorted(glob.glob(str(source)))]
        if not matches:
            raise path_error(errno.ENOENT, str(source), "No such file on this machine")
        self._fs.mkdir(remote)
        for match in matches:
            files = [child for child in sorted(match.iterdir()) if not is_hidden(child.name)] if match.is_dir() else []
            for file in files if match.is_dir() else [match]:
                # A table skips hidden names, and Hive takes some characters of a name for a pattern.
                name = re.sub(r"^[_.]+|[^\w.=-]", "-", file.name)
                while self._fs.exists(f"{remote}/{name}"):
                    name = f"copy-{name}"
                self._fs.put(file, f"{remote}/{name}")

    def _download(self, remote: str, target: Path) -> None:
        with local_disk.replacing(target.resolve()) as draft:
            draft.mkdir()
            for file in self._fs.data_files(remote) if self._fs.exists(remote) else []:
                self._fs.get(file, draft)
            _check_replaceable(target)


def _local_clauses(text: str) -> Iterator[tuple[int, str, Token]]:
    """Where each `[LOCAL] INPATH '...'` or `[LOCAL] DIRECTORY '...'` that names this machine starts, and its parts."""
    words = list(tokens(text))
    for before, keyword, literal in zip(words, words[1:], words[2:], strict=False):
        if keyword.keyword in ("INPATH", "DIRECTORY") and literal.kind == "string":
            if before.keyword == "LOCAL":
                yield before.start, keyword.keyword, literal
            elif _FILE_SCHEME.match(unescape(literal.text)):
                yield keyword.start, keyword.keyword, literal


def _paths(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments)
    except ValueError as error:
        raise UsageError(f"Cannot read the paths {arguments!r}: {error}.") from None


def _local(path: str) -> Path:
    if not path or re.match(r"(?!file:)\w+://", path):
        raise UsageError(f"LOCAL takes a path on this machine, and {path!r} is not one.")
    return Path(_FILE_SCHEME.sub("", path)).expanduser().absolute()


def _check_replaceable(directory: Path) -> None:
    """Hive would empty any folder, `/home/me` included."""
    others = [path.name for path in directory.iterdir() if not _is_output(path)] if directory.exists() else []
    if others:
        raise UsageError(
            f"INSERT OVERWRITE LOCAL DIRECTORY would delete {min(others)!r} in {directory}, "
            "which no query wrote. Name a new or empty folder."
        )


def _is_output(path: Path) -> bool:
    return path.is_file() and _HIVE_OUTPUT.fullmatch(path.name) is not None
