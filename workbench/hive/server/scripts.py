"""TRANSFORM scripts on HiveServer2.

Where Tez runs inside the server, all sessions' added files land in one folder, and two of the same name become one.
So a session's files travel in a zip file with a name of its own, whose launcher runs the script among them.
"""

from __future__ import annotations

import os
import posixpath
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from workbench.errors import QueryError
from workbench.hive.engine import QueryResult
from workbench.hive.lexer import Token, quote_string, tokens
from workbench.hive.types import STRING, Column
from workbench.storage.filesystem import FileSystem
from workbench.storage.scratch import Scratch

_RESOURCE = re.compile(r"(add|delete) (file|archive) (hdfs:\S+)", re.IGNORECASE)
_LIST = re.compile(r"list\s+(file|archive)s?", re.IGNORECASE)
_VIEW = re.compile(r"(create(\s+or\s+replace)?|alter)\s+view\b", re.IGNORECASE)


def script_commands(statement: str) -> list[Token]:
    if "using" not in statement.lower():
        return []
    return [
        second for first, second in pairwise(tokens(statement)) if (first.keyword, second.kind) == ("USING", "string")
    ]


class Scripts:
    def __init__(self, fs: FileSystem, scratch: Scratch, python: str) -> None:
        self._fs = fs
        self._scratch = scratch
        # A packed environment is unpacked for jobs only.
        self._python = python if os.path.isabs(python) or "/" not in python else "python3"
        self._resources: dict[str, str] = {}
        """`file` or `archive`, by URI."""
        self._shared: set[str] = set()
        self._bundle: str | None = None
        self._is_current = False
        self._reports: tempfile.TemporaryDirectory[str] | None = None
        self.session_mark = os.urandom(8).hex()
        """Set as `workbench.session`, since Hive puts each setting in a script's environment."""

    def takes(self, statement: str) -> bool:
        """Whether it adds or deletes a file, which the server need not hear of."""
        if found := _RESOURCE.fullmatch(statement):
            self._resources.pop(found[3], None)
            if found[1].lower() == "add":
                self._resources[found[3]] = found[2].lower()
            self._is_current = False
        return found is not None

    def listing(self, statement: str) -> QueryResult | None:
        """The answer, if the statement is `LIST FILES` or `LIST ARCHIVES`."""
        if not (found := _LIST.fullmatch(statement)):
            return None
        uris = [uri for uri, kind in self._resources.items() if kind == found[1].lower()]
        return QueryResult([Column("resource", STRING)], pa.table({"resource": pa.array(uris, pa.string())}))

    def share_named_files(self, statement: str, run: Callable[[str], object]) -> None:
        """A function such as `in_file` reads an added file by name, so the server does need that one."""
        unshared = [uri for uri in self._resources if uri not in self._shared and posixpath.basename(uri) in statement]
        if unshared:
            commands = script_commands(statement)
            literals = [token.text for token in tokens(statement) if token.kind == "string" and token not in commands]
            for uri in unshared:
                if any(posixpath.basename(uri) in literal for literal in literals):
                    run(f"ADD {self._resources[uri]} {uri}")
                    self._shared.add(uri)

    def launched(self, statement: str, run: Callable[[str], object]) -> str:
        """The statement with the launcher before each command that needs it. `run` is told to add the bundle."""
        commands = [c for c in script_commands(statement) if self._resources or re.match(r".python3?\s", c.text)]
        if _VIEW.match(statement):
            if any(posixpath.basename(uri) in command.text for uri in self._resources for command in commands):
                raise QueryError(
                    "A view cannot run an added script: the view outlives this session, and would then run whichever "
                    "file of that name any session added. Use CREATE TABLE ... AS SELECT, or a WITH clause."
                )
            return statement
        if commands and not self._is_current:
            self._bundle = self._upload_bundle()
            run(f"ADD FILE {self._bundle}")
            self._is_current = True
        # Hive wants the first word to be a valid URI, and the interpreter's path may have spaces.
        prefix = quote_string(f'env "{self._python}" {posixpath.basename(self._bundle or "")} ')[1:-1]
        for command in reversed(commands):
            statement = statement[: command.start + 1] + prefix + statement[command.start + 1 :]
        return statement

    def take_error_output(self) -> str:
        """What a script that failed on this machine last printed."""
        if self._reports is None or not (report := Path(self._reports.name, "error")).exists():
            return ""
        output = report.read_text(errors="replace")
        report.unlink()
        return output

    def stop(self) -> None:
        """End this session's scripts on this machine. Hive leaves them running when it cancels a query."""
        import psutil

        ours = [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("workbench_session") == self.session_mark
        ]
        for signal in (psutil.Process.terminate, psutil.Process.kill):
            for process in ours:
                with suppress(psutil.Error):
                    signal(process)
            _, ours = psutil.wait_procs(ours, timeout=1)

    def close(self) -> None:
        if self._reports:
            self._reports.cleanup()
        self._reports, self._is_current = None, False

    def _upload_bundle(self) -> str:
        self._reports = self._reports or tempfile.TemporaryDirectory(prefix="workbench-")
        path = f"{self._scratch.new_path('scripts')}/workbench-{os.urandom(8).hex()}.pyz"
        with self._fs.open(path, "wb") as file, zipfile.ZipFile(file, "w") as bundle:
            bundle.writestr("__main__.py", Path(__file__).with_name("launcher.py").read_bytes())
            bundle.writestr("report-to", f"{self._reports.name}/error")
            for uri, kind in self._resources.items():
                parent = posixpath.dirname(self._fs.absolute(uri))
                for entry in (entry for entry in self._fs.walk(uri) if not entry.is_dir):
                    member = f"{kind}/{posixpath.relpath(entry.path, parent)}"
                    with self._fs.open(entry) as source, bundle.open(member, "w", force_zip64=True) as target:
                        shutil.copyfileobj(source, target)
        return self._fs.uri(path)
