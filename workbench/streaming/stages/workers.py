"""The processes behind `workbench.mapreduce`. All goes to them by cloudpickle, so any start method will do."""

import gc
import io
import linecache
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from types import ModuleType
from typing import Any, Self

import cloudpickle

from workbench.errors import JobError, UsageError
from workbench.streaming.stages.pickling import pickle_with_code
from workbench.streaming.stages.task import calls, objects
from workbench.streaming.stages.task.failure import Misuse, RecordFailure, brief, explain

Batch = list[tuple[Any, Any]]
_BATCHES_PER_PROCESS = 4
_stages: dict[str, Any] = {}


class Workers:
    def __init__(self, stages: Mapping[str, object], processes: int | None) -> None:
        if processes is not None and (not isinstance(processes, int) or processes < 1):
            raise UsageError(f"processes must be a whole number above zero, not {processes!r}.")
        self._count = processes or (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1)
        self._others = set(multiprocessing.active_children())
        pickled = pickle_with_code(stages)
        start_with = pickled.data, pickled.source_lines()
        self._executor = ProcessPoolExecutor(self._count, initializer=_start, initargs=start_with)

    def map(self, items: list[Any]) -> Iterator[Batch]:
        """Each batch's keys, with their values."""
        return self._run(_map, items)

    def reduce(self, groups: Batch) -> Iterator[Batch]:
        return self._run(_reduce, groups)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if kind is not None:
            for process in set(multiprocessing.active_children()) - self._others:
                process.kill()
        self._executor.shutdown(cancel_futures=True)

    def _run(self, work: Callable[[list[Any]], Batch], items: list[Any]) -> Iterator[Batch]:
        size = -(-len(items) // (self._count * _BATCHES_PER_PROCESS)) or 1
        try:
            futures = []
            for start in range(0, len(items), size):
                batch = pickle_with_code(items[start : start + size]).data
                with _main_hidden():
                    futures.append(self._executor.submit(_work, work, batch))
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
            while futures:
                yield pickle.loads(futures.pop(0).result())
        except BrokenProcessPool:
            raise JobError("A worker process died. It may have run out of memory, or crashed in a library.") from None


@contextmanager
def _main_hidden() -> Iterator[None]:
    """Spawned processes would run the user's script again, guard or no guard, though they need nothing from it."""
    main = sys.modules["__main__"]
    if multiprocessing.get_start_method() != "fork":
        sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _start(stages: bytes, source_lines: dict[str, Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.freeze()
    gc.set_threshold(calls.OBJECTS_BETWEEN_COLLECTIONS)
    functions, objects.travelling_classes[:] = pickle.loads(stages)
    _stages.update(functions)
    linecache.cache.update(source_lines)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(work: Callable[[list[Any]], Batch], batch: bytes) -> bytes:
    try:
        buffer = io.BytesIO()
        _ResultPickler(buffer).dump(work(pickle.loads(batch)[0]))
    except (RecordFailure, Misuse, TypeError) as error:
        raise JobError(explain(error)) from None
    return buffer.getvalue()


def _map(items: list[Any]) -> Batch:
    groups = _grouped(calls.mapped(_stages["mapper"], items))
    if combiner := _stages["combiner"]:
        groups = _grouped(calls.reduced(combiner, list(groups), list(groups.values()), "combiner"))
    return list(zip(groups, map(list, groups.values()), strict=True))


def _reduce(groups: Batch) -> Batch:
    keys, values = [key for key, _ in groups], [calls.Values(values) for _, values in groups]
    batches = map(_hashable, calls.reduced(_stages["reducer"], keys, values))
    return [pair for pairs in batches for pair in zip(*pairs, strict=True)]


def _grouped(batches: Iterable[calls.Pairs]) -> dict[Any, calls.Values]:
    groups = calls.new_groups()
    for pairs in batches:
        calls.add_to_groups(groups, _hashable(pairs))
    return groups


def _hashable(pairs: calls.Pairs) -> calls.Pairs:
    if not calls.are_hashable(pairs[0]):
        key = next(key for key in pairs[0] if not calls.are_hashable([key]))
        raise Misuse(f"{brief(key)} cannot be a key of a dict. Use a tuple.")
    return pairs


class _ResultPickler(cloudpickle.Pickler):
    """Sends the user's classes home by name. By value, they would overwrite the originals' methods with copies."""

    def reducer_override(self, obj: Any) -> Any:
        reduced = super().reducer_override(obj)
        if isinstance(obj, type) and reduced is not NotImplemented:
            return _original_class, (obj.__module__, obj.__qualname__, cloudpickle.dumps(obj))
        return reduced


def _original_class(module: str, name: str, by_value: bytes) -> type:
    found = getattr(sys.modules.get(module), name, None)
    return found if isinstance(found, type) else pickle.loads(by_value)
