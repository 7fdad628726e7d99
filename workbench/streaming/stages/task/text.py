"""Pairs as plain text, for a script or the final output, and plain text as keys and values."""

import math
from collections import deque
from collections.abc import ItemsView, Iterator, KeysView, Sequence, ValuesView
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from workbench.streaming.stages.task.calls import Pairs
from workbench.streaming.stages.task.failure import Misuse, brief

NULL = "\\N"
KEY_END = "\t~|"
"""Ends a key of any number of columns. A key's columns are parted by tabs, as `-k` options expect."""

_COLLECTIONS = list | tuple | set | frozenset | deque | KeysView | ValuesView | ItemsView


@dataclass(frozen=True)
class PlainText:
    separator: str = "\t"
    key_end: str | None = None
    """Comes between key and value, if not the separator."""
    key_fields: int = 1
    """Of the lines that are read."""

    def encode(self, pairs: Pairs) -> bytes:
        keys, values = map(self._columns, pairs)
        separator = self.separator.replace("%", "%%")
        key_format, value_format = (separator.join(["%s"] * len(columns)) for columns in (keys, values))
        text = fill(f"{key_format}{self.key_end or separator}{value_format}\n", keys + values)
        if self.key_end and text.count(self.key_end) != len(keys[0]):
            raise Misuse(f"No column of a mapper's key or value but the first may start with {self.key_end[1:]!r}.")
        return text.encode(errors="surrogateescape")

    def decode(self, data: bytes) -> tuple[list[Any], list[Any], None]:
        rows = [line.split(self.separator, self.key_fields) for line in lines_of(data)]
        values = list(map(list.pop, rows))
        return list(map(itemgetter(0) if self.key_fields == 1 else tuple, rows)), values, None

    def keys(self, labels: list[Any], originals: None) -> list[Any]:
        return labels

    def _columns(self, items: Sequence[Any]) -> list[Sequence[Any]]:
        """Whatever `%s` spells correctly is left as it is."""
        kind = common_type(items)
        if kind is tuple and (columns := transposed(items)):
            return [column for part in columns for column in self._columns(part)]
        if kind is int or (kind is float and math.isfinite(sum(items))) or (kind is str and is_one_field(items)):
            return [items]
        return [list(map(self._joined, items))]

    def _joined(self, item: object) -> str:
        return self.separator.join(map(self._joined, item)) if isinstance(item, tuple) else field(item)


def lines_of(data: bytes) -> list[str]:
    return data.decode(errors="surrogateescape").removesuffix("\n").split("\n")


def field(value: Any) -> str:
    """One value as Hive and `JobResult.frame` read it."""
    text = _spelled(value)
    if not is_one_field([text]):
        raise Misuse(
            f"A field of plain text can hold neither a tab nor a line break, but this one does: {brief(text)}. "
            "Yield a tuple for several columns, or replace the character."
        )
    return text


def _spelled(value: Any) -> str:
    if is_missing(value):
        return NULL
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, (str, int, float)):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, (_COLLECTIONS, dict, Iterator)) or _is_array(value):
        import json

        return json.dumps(_for_json(value), ensure_ascii=False, default=str)
    return str(value)


def _for_json(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    elif _is_array(value) and hasattr(value, "to_dict"):
        value = value.to_dict("list")
    if isinstance(value, dict):
        return {_spelled(key): _for_json(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=lambda item: (0, item) if isinstance(item, int | float) else (1, str(item)))
    if isinstance(value, _COLLECTIONS):
        return list(map(_for_json, value))
    if isinstance(value, Iterator):
        raise Misuse(f"{brief(value)} cannot be written as text. Put list(...) around it.")
    return None if is_missing(value) else value


def is_missing(value: Any) -> bool:
    """None, or the NaN, NaT or NA of any library."""
    if value is None or type(value).__name__ == "NAType":
        return True
    return not _is_array(value) and bool(value != value)


def _is_array(value: Any) -> bool:
    return getattr(value, "ndim", 0) > 0


def is_one_field(texts: Sequence[str], also_without: str = "\t") -> bool:
    joined = "".join(texts)
    return not ("\t" in joined or "\n" in joined or "\r" in joined or also_without in joined)


def common_type(items: Sequence[Any]) -> type | None:
    kinds = set(map(type, items))
    return kinds.pop() if len(kinds) == 1 else None


def transposed(rows: Sequence[tuple[Any, ...]]) -> list[Sequence[Any]]:
    """The columns of tuples, or none if the tuples differ in length."""
    widths = set(map(len, rows))
    return [list(map(itemgetter(index), rows)) for index in range(widths.pop())] if len(widths) == 1 else []


def fill(line_format: str, columns: list[Sequence[Any]]) -> str:
    """One line for each row, in a single formatting call."""
    width, height = len(columns), len(columns[0])
    cells = [None] * (width * height)
    for index, column in enumerate(columns):
        cells[index::width] = column
    return (line_format * height) % tuple(cells)
