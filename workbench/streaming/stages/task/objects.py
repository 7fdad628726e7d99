"""Pickling single keys and values, whose classes may exist nowhere but in the job's own pickle."""

import binascii
import functools
import io
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle

travelling_classes: list[type] = []
"""The classes that came by value with the functions. Every task of a job has them in the same order."""

_ATOMS = frozenset({str, int, float, bool, bytes, type(None)})


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, type) and obj in travelling_classes:
            return _travelling_class, (travelling_classes.index(obj),)
        return super().reducer_override(obj)


def _travelling_class(index: int) -> type:
    return travelling_classes[index]


def cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    """Rebuilds a function under `lru_cache`, which pickle alone would look for by name."""
    return functools.lru_cache(**parameters)(function)


def dumps(value: object) -> bytes:
    if not travelling_classes:
        try:
            return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, AttributeError, TypeError):
            pass  # Such as a defaultdict with a lambda, for which the slower pickler has a way.
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


def snapshot(value: Any) -> Any:
    """`value` as it is now, whatever the function that gave it does to it before it is written."""
    return value if type(value) in _ATOMS or _is_fixed(value) else pickle.loads(dumps(value))


def hashes_by_identity(kind: type) -> bool:
    """As a plain class does, whose objects can change although they have a hash."""
    return kind.__hash__ is object.__hash__


def _is_fixed(value: Any) -> bool:
    if isinstance(value, tuple):
        return _ATOMS.issuperset(map(type, value)) or all(map(_is_fixed, value))
    try:
        hash(value)
    except TypeError:
        return False
    return value is None or not hashes_by_identity(type(value))


def to_field(value: object) -> str:
    return binascii.b2a_base64(dumps(value), newline=False).decode()


def from_field(field: str) -> Any:
    return pickle.loads(binascii.a2b_base64(field))
