"""Preparing a job so that either engine runs it as its author meant.

Scripts start under the right interpreter, shipped modules can be imported, and the slips that stock Hadoop
fails on (CRLF, a BOM, no shebang, a local path in the command) are mended without touching the user's files.
"""

import codecs
import os
import posixpath
import re
import shutil
from dataclasses import replace
from pathlib import Path

from workbench.errors import UsageError
from workbench.storage.filesystem import FileSystem
from workbench.streaming import classes, scripts
from workbench.streaming.commands import is_built_in, is_python, join_command, script_position, split_command
from workbench.streaming.failures import MissingFileError
from workbench.streaming.job import Job, Shipped
from workbench.streaming.shipping import UNSHIPPABLE, shipped_path

_CONTAINER_FILES = (".", "..", "tmp", "job.xml", "job.jar", "launch_container.sh", "container_tokens")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_ARCHIVE_SUFFIX = re.compile(r"(\.tar)?\.[A-Za-z0-9]+$")


def stage(job: Job, fs: FileSystem, python: str, folder: Path) -> Job:
    """`folder` is created, and holds what the staged job ships from this machine."""
    python = _located(job.python) if job.python else python
    files = _ShippedFiles(job.shipped, fs, folder)
    commands = {
        name: _staged_command(name, command, files, python)
        for name, command in job.stages.items()
        if not is_built_in(name, command)
    }
    return replace(
        job,
        mapper=commands.get("mapper", job.mapper),
        combiner=commands.get("combiner", job.combiner),
        reducer=commands.get("reducer", job.reducer),
        shipped=files.staged(),
        env=_task_env(job, list(commands.values()), python),
        partitioner=classes.full_name(job.partitioner),
        input_format=classes.full_name(job.input_format),
    )


def _task_env(job: Job, commands: list[str], python: str) -> dict[str, str]:
    env = dict(job.env)
    if job.shipped and "." not in env.get("PYTHONPATH", "").split(":"):
        env["PYTHONPATH"] = ":".join(filter(None, [env.get("PYTHONPATH"), "."]))
    others = [command for command in commands if split_command(command)[0] != python]
    may_start_python = any(job.shipped or "python" in command for command in others)
    sets_path = any(re.match(r"mapred(uce)?\.\w+\.env", key) and "PATH" in key + job.conf[key] for key in job.conf)
    if may_start_python and os.path.isabs(python) and not sets_path:
        env.setdefault("PATH", f"{os.path.dirname(python)}:{scripts.SYSTEM_PATH}:.")
    return env


def _located(python: str) -> str:
    return os.path.abspath(os.path.expanduser(python)) if "/" in python else python


def _staged_command(stage_name: str, command: str, files: "_ShippedFiles", python: str) -> str:
    words = split_command(command)
    if not words:
        raise UsageError(f"The {stage_name} is empty. Leave it out, or name a command such as `cat`.")
    position = script_position(words)
    words = [files.task_path(word) if at == position else word for at, word in enumerate(words)]
    if position is not None and (content := files.read(words[position])) is not None:
        script = words[position]
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise UsageError(f"The {stage_name} {script} is saved as UTF-16, which no interpreter reads. Use UTF-8.")
        if position == 0:
            words = scripts.interpreter_for(script, content) + words
        # Python reads CRLF and a BOM by itself.
        if not is_python(words[0]) and scripts.is_text(content) and scripts.with_unix_text(content) != content:
            files.mend(script)
    if words[0] in ("python", "python3"):
        words[0] = python
    return join_command(words)


class _ShippedFiles:
    def __init__(self, shipped: tuple[Shipped, ...], fs: FileSystem, folder: Path) -> None:
        self._fs = fs
        self._folder = folder
        self._given = shipped
        self._items = {item.name: item for item in shipped}
        folder.mkdir()
        for item in shipped:
            self._check(item)

    def task_path(self, word: str) -> str:
        """What a task calls the script that `word` names on this machine, if it is shipped."""
        return word if self._find(word) else shipped_path(self._given, word) or word

    def read(self, word: str) -> bytes | None:
        """The start of a shipped script, or of one at an absolute path on this machine."""
        found = self._find(word)
        if found is None and not os.path.isabs(word):
            return None
        path = posixpath.join(found[0].source, *found[1]) if found else word
        try:
            with self._fs.open(path) if found and found[0].remote else open(path, "rb") as file:
                return file.read(scripts.SAMPLE_BYTES)
        except OSError:
            return None

    def mend(self, word: str) -> None:
        """Ship a copy in which the script has Unix line ends."""
        if (found := self._find(word)) is None:
            return
        item, inner = found
        copy = self._folder / f"mended-{list(self._items).index(item.name)}" / item.name
        if not copy.exists():
            copy.parent.mkdir()
            if item.remote:
                self._fs.get(item.source, copy)
            elif inner:
                shutil.copytree(item.source, copy, copy_function=shutil.copyfile)
            else:
                shutil.copyfile(item.source, copy)
        script = copy.joinpath(*inner)
        script.write_bytes(scripts.with_unix_text(script.read_bytes()))
        self._items[item.name] = replace(item, source=str(copy), remote=False)

    def staged(self) -> tuple[Shipped, ...]:
        return tuple(self._staged(index, item) for index, item in enumerate(self._items.values()))

    def _staged(self, index: int, item: Shipped) -> Shipped:
        """Hadoop uploads local files into one folder by their base names, and trips over unusual ones."""
        if item.remote:
            return replace(item, source=self._fs.absolute(item.source))
        name = os.path.basename(item.source)
        if not _PLAIN_NAME.fullmatch(name) or os.path.lexists(self._folder / name):
            suffix = _ARCHIVE_SUFFIX.search(name)
            name = f"shipped-{index}{suffix[0] if suffix else ''}"
        (self._folder / name).symlink_to(item.source)
        return replace(item, source=str(self._folder / name))

    def _find(self, word: str) -> tuple[Shipped, list[str]] | None:
        name, *inner = posixpath.normpath(word).split("/")
        item = self._items.get(name)
        return None if item is None or item.archive else (item, inner)

    def _check(self, item: Shipped) -> None:
        if not (self._fs.exists(item.source) if item.remote else os.path.exists(item.source)):
            where = "the profile's file system" if item.remote else "this machine"
            raise MissingFileError(f"Cannot ship {item.source}: it does not exist on {where}.")
        if not item.name or item.name in _CONTAINER_FILES or UNSHIPPABLE.search(item.name):
            raise UsageError(f"Hadoop cannot ship a file under the name {item.name!r}. Give it another, as PATH#NAME.")
