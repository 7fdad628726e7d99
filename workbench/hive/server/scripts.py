"""TRANSFORM scripts on HiveServer2.

Where Tez runs inside the server, all sessions' added files land in one folder, and two of the same name become one.
So a session's files travel in a zip file with a name of its own, whose launcher runs the script among them.
"""

from __future__ import annotations

import json
import os
import posixpath
import re
import shutil
import tempfile
import zipapp
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from workbench.errors import QueryError
from workbench.hive.engine import QueryResult
from workbench.hive.lexer import Token, quote_string, tokens, unescape
from workbench.hive.statements import Edit, apply
from workbench.hive.types import STRING, Column
from workbench.storage.filesystem import FileSystem
from workbench.storage.scratch import Scratch
from workbench.streaming.commands import join_command, split_command
from workbench.streaming.job import Job, Shipped
from workbench.streaming.staging import stage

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
        self._launchers: dict[str, str] = {}
        self._reports: tempfile.TemporaryDirectory[str] | None = None
        self.session_mark = os.urandom(8).hex()
        """Set as `workbench.session`, since Hive puts each setting in a script's environment."""

    def takes(self, statement: str) -> bool:
        """Whether it adds or deletes a file, which the server need not hear of."""
        if found := _RESOURCE.fullmatch(statement):
            self._resources.pop(found[3], None)
            if found[1].lower() == "add":
                self._resources[found[3]] = found[2].lower()
            self._launchers.clear()
        return found is not None

    def listing(self, statement: str) -> QueryResult | None:
        """The answer, if the statement is `LIST FILES` or `LIST ARCHIVES`."""
        if not (found := _LIST.fullmatch(statement)):
            return None
        uris = [uri for uri, kind in self._resources.items() if kind == found[1].lower()]
        return QueryResult([Column("resource", STRING)], pa.table({"resource": pa.array(uris, pa.string())}))

    def share_named_files(self, statement: str, run: Callable[[str], object]) -> None:
        """A Java function may open an added file by name, so the server does need that one."""
        unshared = [uri for uri in self._resources if uri not in self._shared and posixpath.basename(uri) in statement]
        if unshared:
            commands = script_commands(statement)
            literals = [token.text for token in tokens(statement) if token.kind == "string" and token not in commands]
            for uri in unshared:
                if any(posixpath.basename(uri) in literal for literal in literals):
                    run(f"ADD {self._resources[uri]} {uri}")
                    self._shared.add(uri)

    def launched(self, statement: str, run: Callable[[str], object]) -> str:
        """The statement with a launcher in place of each command that needs one. `run` is told to add the bundles."""
        commands = script_commands(statement)
        if _VIEW.match(statement):
            if any(posixpath.basename(uri) in command.text for uri in self._resources for command in commands):
                raise QueryError(
                    "A view cannot run an added script: the view outlives this session, and would then run whichever "
                    "file of that name any session added. Use CREATE TABLE ... AS SELECT, or a WITH clause."
                )
            return statement
        launchers = (Edit(c.start, c.end, quote_string(self._launcher(unescape(c.text), run))) for c in commands)
        return apply(statement, launchers)

    def _launcher(self, command: str, run: Callable[[str], object]) -> str:
        if command not in self._launchers:
            shipped = tuple(
                Shipped(self._fs.absolute(uri), posixpath.basename(uri), remote=True, archive=kind == "archive")
                for uri, kind in self._resources.items()
            )
            job = Job(inputs=(), output="", mapper=command, shipped=shipped)
            with tempfile.TemporaryDirectory() as folder:
                staged = stage(job, self._fs, self._python, Path(folder, "staged"))
                if not shipped and split_command(staged.stages["mapper"]) == split_command(command):
                    return command
                bundle = self._upload_bundle(staged)
            run(f"ADD FILE {self._fs.uri(bundle)}")
            # Hive wants the first word to be a valid URI, and the interpreter's path may have spaces.
            self._launchers[command] = join_command(["env", self._python, posixpath.basename(bundle)])
        return self._launchers[command]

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
        self._reports, self._launchers = None, {}

    def _upload_bundle(self, job: Job) -> str:
        self._reports = self._reports or tempfile.TemporaryDirectory(prefix="workbench-")
        task = {
            "words": split_command(job.stages["mapper"]),
            "report": f"{self._reports.name}/error",
            "client": os.getpid(),
        }
        path = f"{self._scratch.new_path('scripts')}/workbench-{os.urandom(8).hex()}.pyz"
        with tempfile.TemporaryDirectory() as folder, self._fs.open(path, "wb") as bundle:
            for kind in ("files", "archives"):
                Path(folder, kind).mkdir()
            for item in job.shipped:
                target = Path(folder, "archives" if item.archive else "files", item.name)
                if item.remote:
                    self._fs.get(item.source, target)
                else:
                    shutil.move(os.path.realpath(item.source), target)  # A copy that staging has mended.
            shutil.copyfile(Path(__file__).with_name("launcher.py"), Path(folder, "__main__.py"))
            Path(folder, "task.json").write_text(json.dumps(task))
            zipapp.create_archive(folder, bundle)
        return path
