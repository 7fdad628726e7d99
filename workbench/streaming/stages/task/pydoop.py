"""The interface of `pydoop script`, over function stages."""

import importlib.machinery
import inspect
import io
import json
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from types import ModuleType
from typing import Any, BinaryIO

from workbench.streaming.stages.task import reporting
from workbench.streaming.stages.task.calls import Function, Pairs
from workbench.streaming.stages.task.failure import Misuse
from workbench.streaming.stages.task.groups import SpilledValues
from workbench.streaming.stages.task.objects import snapshot
from workbench.streaming.stages.task.steps import MapStep, ReduceStep, Step
from workbench.streaming.stages.task.typed import TypedText

_TRUTH = {"true": True, "false": False}
_PAIRS_HELD = 100_000
"""Of those that one call emits. The rest wait on disk."""


class JobConf(dict[str, str]):
    """The job's properties. Hadoop's own are looked up in the task's environment."""

    def __missing__(self, key: str) -> str:
        return os.environ[_variable(key)]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or _variable(str(key)) in os.environ

    def get(self, key: str, default: Any = None) -> Any:
        return self._parsed(key, default, str)

    def get_int(self, key: str, default: Any = None) -> Any:
        return self._parsed(key, default, int)

    def get_float(self, key: str, default: Any = None) -> Any:
        return self._parsed(key, default, float)

    def get_bool(self, key: str, default: Any = None) -> Any:
        return self._parsed(key, default, lambda text: _TRUTH[text.strip().lower()] if text.strip() else default)

    def get_json(self, key: str, default: Any = None) -> Any:
        return self._parsed(key, default, json.loads)

    def _parsed(self, key: str, default: Any, parse: Callable[[str], Any]) -> Any:
        return parse(self[key]) if key in self else default


class Writer:
    def __init__(self, counter_group: str, *, final: bool) -> None:
        self._counter_group = counter_group
        self._final = final
        self._emitted: list[tuple[Any, Any]] = []
        self._spilled: SpilledValues | None = None

    def emit(self, key: Any, value: Any) -> None:
        if self._final:
            self._emitted.append((str(key), str(value)))
        else:
            self._emitted.append((key if type(key) is str else _exact(key), snapshot(value)))
        if len(self._emitted) >= _PAIRS_HELD:
            self._spilled = self._spilled or SpilledValues()
            self._spilled.extend(self._emitted)
            self._emitted = []

    def count(self, what: str, howmany: int) -> None:
        reporting.count(self._counter_group, str(what).replace(",", ";"), howmany)

    def status(self, message: str) -> None:
        reporting.status(message)

    def progress(self) -> None:
        reporting.adjust_task_counter("MAP_OUTPUT_RECORDS", 0)

    def take(self) -> Iterable[tuple[Any, Any]]:
        emitted, self._emitted = self._emitted, []
        if self._spilled is None:
            return emitted
        spilled, self._spilled = self._spilled, None
        return chain(spilled, emitted)


@dataclass(frozen=True, kw_only=True)
class Script:
    file: str
    functions: dict[str, str]
    """Names in the module, by stage. A map-only job has no reducer."""
    separator: str
    conf: dict[str, str]
    keys_are_offsets: bool
    python_zips: list[str]

    @property
    def name(self) -> str:
        return os.path.splitext(self.file)[0]

    def load(self) -> ModuleType:
        """By path, and under a name of its own: the file may be called `word-count`."""
        sys.path[1:1] = map(os.path.abspath, self.python_zips)
        loader = importlib.machinery.SourceFileLoader("pydoop_script", os.path.abspath(self.file))
        module = sys.modules[loader.name] = ModuleType(loader.name)
        module.__file__ = loader.path
        exec(loader.source_to_code(loader.get_data(loader.path), loader.path), vars(module))
        return module

    def encode(self, pairs: Pairs) -> bytes:
        lines = "\n".join(map(self.separator.join, zip(*pairs, strict=True)))
        return f"{lines}\n".encode(errors="surrogateescape")


@dataclass(frozen=True)
class ScriptStep(Step):
    script: Script
    stage: str

    def __call__(self, source: BinaryIO) -> Iterator[bytes]:
        script = self.script
        module = script.load()
        # All are looked up, so that a missing reducer stops the job at its first task.
        functions = {stage: self._function(module, stage, name) for stage, name in script.functions.items()}
        if self.stage == "reducer":
            return ReduceStep(self._reducer(functions["reducer"], final=True), TypedText(), script)(source)
        map_only = "reducer" not in functions
        combiner = self._reducer(functions["combiner"], final=False) if "combiner" in functions else None
        mapper = self._mapper(functions["mapper"], final=map_only)
        return MapStep(mapper, script if map_only else TypedText(), combiner)(source)

    def _mapper(self, function: Function, final: bool) -> Function:
        writer = Writer(self.script.name, final=final)
        parse_key = int if self.script.keys_are_offsets else str

        def mapper(line: str) -> Iterator[tuple[Any, Any]]:
            key, _, text = line.partition("\t")
            function(parse_key(key), text, writer)
            yield from writer.take()

        return mapper

    def _reducer(self, function: Function, final: bool) -> Function:
        writer = Writer(self.script.name, final=final)

        def reducer(key: Any, values: Any) -> Iterator[tuple[Any, Any]]:
            function(pickle.loads(key) if type(key) is bytes else key, iter(values), writer)
            yield from writer.take()

        return reducer

    def _function(self, module: ModuleType, stage: str, name: str) -> Function:
        function = getattr(module, name, None)
        if not callable(function):
            advice = " For a job with no reducer, give --num-reducers 0." if stage == "reducer" else ""
            raise Misuse(f"{self.script.file} has no function {name!r} to use as the {stage}.{advice}")
        spec = inspect.getfullargspec(function)
        if spec.varargs or len(spec.args) not in (3, 4):
            second = "text" if stage == "mapper" else "values"
            raise Misuse(f"The {stage} must be {name}(key, {second}, writer) or {name}(key, {second}, writer, conf).")
        conf = JobConf(self.script.conf)
        return function if len(spec.args) == 3 else lambda key, value, writer: function(key, value, writer, conf)


def _exact(key: Any) -> Any:
    """Pydoop groups by pickle, so that 1, 1.0 and True are three keys."""
    if type(key) is int or (type(key) is tuple and set(map(type, key)) <= {str, int}):
        return key
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer)
    pickler.fast = True  # With no memo, the bytes don't depend on which parts are the same object.
    pickler.dump(key)
    return buffer.getvalue()


def _variable(name: str) -> str:
    return re.sub("[^0-9A-Za-z]", "_", name)
