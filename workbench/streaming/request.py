"""The arguments of `wb.stream`, and how they become a `Job`."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from workbench.errors import UsageError
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import AnyPath
from workbench.streaming import properties, scripts
from workbench.streaming.commands import is_built_in, join_command, script_position, split_command
from workbench.streaming.failures import MissingFileError
from workbench.streaming.inputs import literal_pattern, split_patterns
from workbench.streaming.job import Job, Shipped
from workbench.streaming.shipping import UNSHIPPABLE, parse_shipped, shipped_path

Paths = AnyPath | Sequence[AnyPath]
Stage = AnyPath | Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class StreamRequest:
    """As the user gave them. See `Session.stream`."""

    mapper: Stage | None = None
    reducer: Stage | None = None
    input: Paths
    output: AnyPath | None = None
    combiner: Stage | None = None
    mappers: int | None = None
    reducers: int | None = None
    files: Paths = ()
    archives: Paths = ()
    conf: Mapping[str, object] | None = None
    env: Mapping[str, str] | None = None
    name: str | None = None
    partitioner: str | None = None
    input_format: str | None = None
    python: str | None = None
    overwrite: bool = False


def as_paths(paths: Paths) -> list[AnyPath]:
    """One path or several, as a list."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def to_job(request: StreamRequest, fs: FileSystem, output: AnyPath) -> Job:
    """For a request whose stages are scripts and commands. A script that a stage names is shipped with it."""
    given = [_shipped(fs, path, archive=False) for path in as_paths(request.files)]
    given += [_shipped(fs, path, archive=True) for path in as_paths(request.archives)]
    shipment = _Shipment(given)
    mapper = shipment.command("mapper", request.mapper)
    combiner = shipment.command("combiner", request.combiner)
    reducer = shipment.command("reducer", request.reducer)
    if mapper is None and (reducer or combiner) and request.input_format is None:
        mapper = "cat"  # Hadoop's own default makes the lines' offsets the keys, and then fails.
    named = {
        properties.JOB_NAME: request.name,
        properties.MAPPERS: request.mappers,
        properties.REDUCERS: request.reducers,
    }
    return Job(
        inputs=tuple(pattern for path in as_paths(request.input) for pattern in _patterns(fs, path)),
        output=os.fspath(output),
        mapper=mapper,
        combiner=combiner,
        reducer=reducer,
        shipped=tuple(shipment.items.values()),
        conf=conf_of(request) | _as_text(named),
        env={_variable_name(name): str(value) for name, value in (request.env or {}).items()},
        partitioner=request.partitioner,
        input_format=request.input_format,
        python=request.python and os.fspath(request.python),
    )


def conf_of(request: StreamRequest) -> dict[str, str]:
    """As text, under the properties' current names."""
    return _as_text(request.conf or {})


def _as_text(settings: Mapping[str, object]) -> dict[str, str]:
    given = ((name, value) for name, value in settings.items() if value is not None)
    return properties.with_current_names(
        (name, str(value).lower() if type(value) is bool else str(value)) for name, value in given
    )


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise UsageError(f"{name!r} cannot be the name of an environment variable.")
    return name


def _patterns(fs: FileSystem, path: AnyPath) -> list[str]:
    """Text is a pattern, unless a file has that very name."""
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"An input is a path in the file system or a job's result, not {type(path).__name__}.")
    text = os.fspath(path)
    if literal_pattern(text) == text:
        return [text]
    is_literal = not isinstance(path, str) or (text.count(":") <= 1 and fs.exists(text))
    return [literal_pattern(text)] if is_literal else split_patterns(text)


def _shipped(fs: FileSystem, path: AnyPath, *, archive: bool) -> Shipped:
    """A path that isn't on this machine may be in the file system, as a data set's or a job's is."""
    text = os.fspath(path)
    item = parse_shipped(text, archive=archive, remote=not isinstance(path, str | PurePath))
    if not item.remote and not os.path.exists(item.source) and ":" not in text:
        stored = parse_shipped(text, archive=archive, remote=True)
        return stored if fs.exists(stored.source) else item
    return item


class _Shipment:
    """The files that the user gave, and the scripts that the stages name."""

    def __init__(self, given: list[Shipped]) -> None:
        self.items: dict[str, Shipped] = {}
        for item in given:
            if (other := self.items.setdefault(item.name, item)) != item:
                raise UsageError(f"{other.source} and {item.source} would both be {item.name}. Rename one: PATH#NAME.")
        self._given_names = set(self.items)

    def command(self, stage_name: str, stage: Stage | None) -> str | None:
        if stage is None:
            return None
        if not isinstance(stage, str | os.PathLike):
            raise UsageError(f"The {stage_name} is a script's path, a command or a function, not {stage!r}.")
        text = os.fspath(stage)
        is_path = not isinstance(stage, str) or os.path.isfile(os.path.expanduser(text))
        words = [text] if is_path else split_command(text)
        if not words or is_built_in(stage_name, text) or (position := script_position(words)) is None:
            return text
        if os.path.normpath(words[position]).split("/")[0] not in self._given_names:
            words[position] = self._script(stage_name, os.path.expanduser(words[position]))
        return join_command(words)

    def _script(self, stage_name: str, path: str) -> str:
        """What a task calls it."""
        if not os.path.isfile(path):
            if os.path.splitext(path)[1].lower() in scripts.INTERPRETERS and not shutil.which(path):
                raise MissingFileError(f"The {stage_name} {path} does not exist (looked from {os.getcwd()}).")
            return path
        if _is_installed(path):
            return path
        if known := shipped_path(self.items.values(), path):
            return known
        name = UNSHIPPABLE.sub("_", os.path.basename(path))
        if name in self.items or name.startswith("-"):
            name = f"{stage_name}-{name}"
        self.items[name] = Shipped(os.path.abspath(path), name)
        return name


def _is_installed(path: str) -> bool:
    """A program that every node is expected to have, and that may not work from another folder."""
    with open(path, "rb") as file:
        is_binary = not scripts.is_text(file.read(scripts.SAMPLE_BYTES))
    return os.path.isabs(path) and (is_binary or os.path.dirname(path) in scripts.SYSTEM_PATH.split(":"))
