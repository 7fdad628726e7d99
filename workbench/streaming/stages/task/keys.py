"""One spelling for all keys that are equal in Python, since Hadoop groups by bytes."""

import dataclasses
import datetime
import enum
import numbers
from typing import Any

from workbench.streaming.stages.task.failure import Misuse, brief
from workbench.streaming.stages.task.text import KEY_END, NULL, is_missing, is_one_field

_KNOWN_BY_TEXT = {"date", "time", "UUID", "PosixPath", "PurePosixPath", "Period", "Interval"}


def label(key: object) -> str:
    """The key's columns and then its shape, which tells 1 from "1". A string needs no shape."""
    columns, shape = _spell(key)
    return columns[0] if shape == "s" else "\t".join([*columns, shape])


def is_plain(texts: Any) -> bool:
    return is_one_field(texts, also_without=KEY_END[1:])


def _spell(key: Any) -> tuple[list[str], str]:
    if type(key).__module__ == "numpy" and not key.ndim:
        key = _from_numpy(key)
    if isinstance(key, str):
        text = str.__str__(key)
        return ([text], "s") if is_plain([text]) else ([_escaped(repr(text)[1:-1])], "e")
    if isinstance(key, tuple):
        return _spell_all(key, "({})")
    if isinstance(key, list):
        return _spell_all(key, "[{}]")
    if isinstance(key, set | frozenset):
        return _spell_all(sorted(key, key=label), "<{}>")
    if isinstance(key, dict):
        return _spell_all(sorted(key.items(), key=label), "d<{}>")
    if dataclasses.is_dataclass(key):
        compared = [getattr(key, field.name) for field in dataclasses.fields(key) if field.compare]
        return _spell_all([*compared, type(key).__qualname__], "c({})")
    if is_missing(key):
        return [NULL], "n" if key is None else "m"
    if isinstance(key, numbers.Number):
        return _spell_number(key)
    return [_escaped(_spell_other(key))], "o"


def _spell_all(items: Any, brackets: str) -> tuple[list[str], str]:
    parts = list(map(_spell, items))
    columns = [column for part, _ in parts for column in part]
    return columns or [""], brackets.format("".join(shape for _, shape in parts))


def _spell_number(number: Any) -> tuple[list[str], str]:
    if isinstance(number, complex):
        return _spell_all([number.real, number.imag], "j({})") if number.imag else _spell(number.real)
    if abs(number) != float("inf") and number == int(number):
        return [str(int(number))], "i"
    if number == float(number):
        return [repr(float(number))], "f"
    # The nearest float comes first, for a numeric comparator.
    return ["{!r}={}/{}".format(float(number), *number.as_integer_ratio())], "q"


def _spell_other(key: Any) -> str:
    if isinstance(key, bytes | bytearray):
        return repr(bytes(key))
    if isinstance(key, datetime.datetime):
        return (key if key.utcoffset() is None else key.astimezone(datetime.UTC)).isoformat()
    if isinstance(key, datetime.timedelta):
        return f"{key.days} days {key.seconds:05}.{key.microseconds:06}{getattr(key, 'nanoseconds', 0):03}"
    if isinstance(key, enum.Enum) or type(key).__name__ in _KNOWN_BY_TEXT:
        return f"{key} {type(key).__qualname__}"
    raise Misuse(
        f"{brief(key)} cannot be a key, because tasks could not tell which {type(key).__name__} objects are equal. "
        "Use a string, a number, a date or a tuple of them."
    )


def _from_numpy(scalar: Any) -> Any:
    if scalar.dtype.kind not in "mM":
        return scalar.item()
    if scalar != scalar:
        return float("nan")
    # Below a microsecond, `item` gives a bare count.
    coarse = scalar.astype(f"{scalar.dtype.kind}8[us]")
    return coarse.item() if coarse == scalar else str(scalar.astype(f"{scalar.dtype.kind}8[ns]")).encode()


def _escaped(text: str) -> str:
    return text.encode("unicode_escape").decode().replace("|", "\\x7c")
