"""Calling a mapper or reducer on many records, and collecting the pairs that it gives."""

import inspect
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import length_hint
from typing import Any

from workbench.streaming.stages.task.failure import Misuse, RecordFailure, brief
from workbench.streaming.stages.task.objects import hashes_by_identity, snapshot, travelling_classes

Function = Callable[..., Any]
Pairs = tuple[list[Any], list[Any]]
"""Keys and their values, side by side, so that the steps that follow need no Python loop."""

OBJECTS_BETWEEN_COLLECTIONS = 2_000_000
"""Records are many and hold no cycles. At its usual rate, the garbage collector would take much of the time."""

_BATCH_PAIRS = 4096


class Values(list[Any]):
    """The values under one key: a list, from which `next` also takes the first."""

    __slots__ = ()

    def __next__(self) -> Any:
        if not self:
            raise StopIteration
        return self.pop(0)


def mapped(mapper: Function, records: list[Any]) -> Iterator[Pairs]:
    return _call(mapper, [records], lambda at: f"The mapper was given the record {brief(records[at])}")


def reduced(reducer: Function, keys: list[Any], groups: Sequence[Any], role: str = "reducer") -> Iterator[Pairs]:
    def describe(at: int) -> str:
        return f"The {role} was given the key {brief(keys[at])} with the values {brief(list(islice(groups[at], 9)))}"

    return _call(reducer, [keys, groups], describe)


def unchanged(key: Any, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    for value in values:
        yield key, value


def described(key: Any, values: Iterable[Any]) -> Iterator[tuple[str, str]]:
    for value in values:
        yield " ".join(brief(key).splitlines()), " ".join(brief(value).splitlines())


def new_groups() -> defaultdict[Any, Values]:
    return defaultdict(Values)


def add_to_groups(groups: defaultdict[Any, Values], pairs: Pairs) -> None:
    keys, values = pairs
    deque(map(list.append, map(groups.__getitem__, keys), values), maxlen=0)


def are_hashable(keys: list[Any]) -> bool:
    try:
        hash(tuple(keys))
    except TypeError:
        return False
    return True


def _call(function: Function, arguments: list[Sequence[Any]], describe: Callable[[int], str]) -> Iterator[Pairs]:
    # How far this iterator has come tells which record failed, at no cost to those that don't.
    position = iter(arguments[0])
    if inspect.isgeneratorfunction(function):
        stream: Iterator[Any] = chain.from_iterable(map(function, position, *arguments[1:]))
    else:
        stream = _returned(function, zip(position, *arguments[1:], strict=True))
    if any(map(hashes_by_identity, travelling_classes)):
        stream = map(_with_snapshot, stream)
    while True:
        try:
            pairs = _collect(islice(stream, _BATCH_PAIRS))
        except (Exception, SystemExit) as error:
            raise RecordFailure(describe(len(arguments[0]) - length_hint(position) - 1)) from error
        if not pairs[0]:
            return
        yield pairs


def _returned(function: Function, calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    for arguments in calls:
        result = function(*arguments)
        if type(result) is tuple and result:
            yield result
        elif isinstance(result, Iterable) and not isinstance(result, str | bytes | dict) and not _is_pair(result):
            yield from result
        elif result is not None:
            yield result


def _is_pair(result: object) -> bool:
    """As against a collection of pairs."""
    if isinstance(result, list) and len(result) == 2:
        return not all(isinstance(item, tuple | list) for item in result)
    return isinstance(result, tuple) and len(result) == 2


def _with_snapshot(pair: Any) -> Any:
    return (pair[0], snapshot(pair[1])) if isinstance(pair, tuple) and len(pair) == 2 else pair


def _collect(stream: Iterable[Any]) -> Pairs:
    keys, values = [], []
    for pair in stream:
        try:
            hash(pair)  # Spares the call for a pair in which nothing is mutable.
        except TypeError:
            pair = snapshot(pair)
        match pair:
            case key, value:
                keys.append(key)
                values.append(value)
            case _:
                raise Misuse(
                    f"A stage must yield (key, value) pairs or return one, but it gave {brief(pair)}. "
                    "For several columns, make the key or the value a tuple."
                )
    return keys, values
