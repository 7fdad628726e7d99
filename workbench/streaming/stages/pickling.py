"""Pickling functions with all that they need of the user's own code, which other processes may not have."""

import dis
import functools
import importlib.util
import io
import linecache
import marshal
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from workbench.errors import UsageError
from workbench.streaming.stages.task.objects import cached

_CachedFunction = type(functools.cache(print))
_OURS = ("workbench", "cloudpickle")
_TASK_PACKAGE = f"{__package__}.task"
_registry_lock = threading.Lock()


@dataclass(frozen=True)
class Pickled:
    data: bytes
    """Of the object, and of a list of the classes that went by value."""
    code: list[CodeType]
    """Of the functions that went by value."""
    modules: dict[str, Path]
    """Files that must be importable where `data` is loaded, by their paths below an entry of `sys.path`."""

    def source_lines(self) -> dict[str, tuple[int, None, list[str], str]]:
        """Entries for `linecache`, so that tracebacks show code. The rest of a cell or file stays here."""
        entries: dict[str, tuple[int, None, list[str], str]] = {}
        for code in self.code:
            lines = linecache.getlines(code.co_filename)
            kept = entries.setdefault(code.co_filename, (0, None, ["\n"] * len(lines), code.co_filename))[2]
            for _, _, number in code.co_lines():
                if number and number <= len(lines):
                    kept[number - 1] = lines[number - 1]
        return entries


def pickle_with_code(obj: object) -> Pickled:
    """Local modules go by value, as they now are in memory. If they can't, they go as their source files."""
    try:
        return _pickle(obj, by_value=True)
    except UsageError as refusal:
        with suppress(UsageError):
            return _pickle(obj, by_value=False)
        raise refusal from None


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, on_local_module: Callable[[ModuleType], None]) -> None:
        super().__init__(file)
        self._on_local_module = on_local_module
        self.code: list[CodeType] = []
        self.classes: list[type] = []
        self.imports: set[str] = set()

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):
            self.code += _with_nested(obj)
            return marshal.loads, (marshal.dumps(obj),)  # cloudpickle would drop the file name.
        if isinstance(obj, _CachedFunction) and _is_users(obj.__module__):
            return cached, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, ModuleType) and _stays_here(obj.__name__):
            # cloudpickle would import `workbench.session` for any function that has both those words in it.
            return ModuleType, (obj.__name__,)
        if isinstance(obj, ModuleType | FunctionType | type):
            name = obj.__name__ if isinstance(obj, ModuleType) else obj.__module__
            if name != "__main__" and _is_users(name):
                self._on_local_module(sys.modules[name])
        elif _stays_here(type(obj).__module__):
            raise TypeError(f"it uses a {type(obj).__name__}, which only this session can use")
        reduced = super().reducer_override(obj)
        if reduced is not NotImplemented and isinstance(obj, type):
            self.classes.append(obj)
        elif reduced is not NotImplemented and isinstance(obj, FunctionType):
            self.imports.update(_imports(obj.__code__, obj.__globals__.get("__package__")))
        return reduced


def _pickle(obj: object, by_value: bool) -> Pickled:
    buffer, by_reference = io.BytesIO(), set()
    with _registry_lock, ExitStack() as registered:

        def on_local_module(module: ModuleType) -> None:
            if not by_value:
                if not _local_file(module.__name__):
                    raise TypeError(f"{module.__name__} cannot be imported")
                by_reference.add(module.__name__)
            elif module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                registered.callback(cloudpickle.unregister_pickle_by_value, module)

        pickler = _Pickler(buffer, on_local_module)
        try:
            # The list is full by the time that the pickler comes to it.
            pickler.dump((obj, pickler.classes))
        except Exception as error:
            raise UsageError(
                f"The job cannot be sent to other processes: {error}. A function takes along every variable it uses. "
                "Give it plain values, and open files and connections inside the function."
            ) from None
    return Pickled(buffer.getvalue(), pickler.code, local_sources(pickler.imports | by_reference))


def local_sources(names: set[str], path: list[str] | None = None) -> dict[str, Path]:
    """The files of those modules that are the user's own, and of the user's modules that they import in turn."""
    sources, seen, waiting = {}, set(), list(names)
    while waiting:
        name = waiting.pop()
        if not name or name in seen:
            continue
        seen.add(name)
        parent = name.rpartition(".")[0]
        waiting.append(parent)
        if file := _local_file(name, path):
            is_package = file.name == "__init__.py"
            sources[name.replace(".", "/") + ("/__init__.py" if is_package else ".py")] = file
            with suppress(SyntaxError):  # The task reports it, if the import is ever reached.
                waiting += _imports(compile(file.read_bytes(), file, "exec"), name if is_package else parent)
    return sources


def _imports(code: CodeType, package: str | None) -> Iterator[str]:
    """Every name that an `import` statement in the code might mean as a module."""
    arguments: list[Any] = []
    for instruction in chain.from_iterable(map(dis.get_instructions, _with_nested(code))):
        if instruction.opname == "IMPORT_NAME":
            level, names = arguments[-2:]
            if package or not level:
                module = importlib.util.resolve_name("." * level + instruction.argval, package)
                yield from [module, *(f"{module}.{name}" for name in names or ())]
        elif instruction.opname != "EXTENDED_ARG":
            arguments.append(instruction.argval)


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _local_file(name: str, path: list[str] | None = None) -> Path | None:
    """Found without importing anything."""
    if name.partition(".")[0] in (*_OURS, *sys.stdlib_module_names):
        return None
    for folder in path or sys.path:
        stem = Path(folder, *name.split("."))
        for file in (stem / "__init__.py", stem.with_suffix(".py")):
            if file.is_file():
                return file.absolute() if _is_local(str(file)) else None
    return None


def _stays_here(module_name: str) -> bool:
    return module_name.startswith("workbench.") and not module_name.startswith(_TASK_PACKAGE)


def _is_users(module_name: str | None) -> bool:
    if module_name == "__main__":
        return True
    file = getattr(sys.modules.get(module_name or ""), "__file__", None) or ""
    return file.endswith(".py") and str(module_name).partition(".")[0] not in _OURS and _is_local(file)


@functools.cache
def _is_local(file: str) -> bool:
    """Not part of Python, nor of an installed package."""
    path = Path(os.path.realpath(file))
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
    return not {"site-packages", "dist-packages"} & set(path.parts) and not any(
        path.is_relative_to(os.path.realpath(folder)) for folder in libraries
    )
