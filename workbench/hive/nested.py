"""Arrays, maps and structs as lists and dicts.

HiveServer2 sends them as text that is nearly JSON, and does not say what type their items have. So on both back ends an
item is what that text shows: a number, a boolean, a string (dates too) or None.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.errors import QueryError

_DOUBLE_DIGITS = 17


def to_python(values: pa.ChunkedArray) -> list[Any]:
    if pa.types.is_nested(values.type):
        convert = _converter(values.type)
        return values.to_pylist() if convert is None else [convert(value) for value in values.to_pylist()]
    texts = values.cast(pa.string()).fill_null("null").to_pylist()
    try:
        return list(_DECODER.decode(f"[{','.join(texts)}]"))
    except ValueError:
        return [_parse(text) for text in texts]


def _number(text: str) -> float | Decimal:
    """A float, unless it is a DECIMAL with more digits than any double prints."""
    if len(text) > _DOUBLE_DIGITS and len(Decimal(text).as_tuple().digits) > _DOUBLE_DIGITS:
        return Decimal(text)
    return float(text)


_DECODER = json.JSONDecoder(parse_float=_number, strict=False)


def _parse(text: str) -> Any:
    try:
        value, end = _parse_at(text, 0)
        if end == len(text):
            return value
    except (ValueError, IndexError, TypeError):
        pass
    raise QueryError(
        f"HiveServer2 prints this value in a form that cannot be read back: {text[:80]!r}. "
        "Select its items one by one, or turn BINARY items into text with base64()."
    )


def _parse_at(text: str, position: int) -> tuple[Any, int]:
    """JSON, but a map's keys may be numbers or booleans: `{1:"a"}`."""
    closer = {"[": "]", "{": "}"}.get(text[position])
    if closer is None:
        return _DECODER.raw_decode(text, position)
    items: list[Any] = []
    position += 1
    while text[position] != closer:
        item, position = _parse_at(text, position + (bool(items) and text[position] in ",:"))
        items.append(item)
    return items if closer == "]" else dict(zip(items[::2], items[1::2], strict=True)), position + 1


def _converter(kind: pa.DataType) -> Callable[[Any], Any] | None:
    """What turns Arrow's Python value into the one that the text would give; None where they are the same."""
    convert: Callable[[Any], Any]
    if pa.types.is_map(kind):
        key, item = _converter(kind.key_type) or _same, _converter(kind.item_type) or _same
        convert = lambda pairs: {key(k): item(v) for k, v in pairs}  # noqa: E731
    elif pa.types.is_struct(kind):
        fields = {field.name: _converter(field.type) or _same for field in kind}
        convert = lambda record: {name: fields[name](value) for name, value in record.items()}  # noqa: E731
    elif pa.types.is_nested(kind) and (element := _converter(kind.value_type)):
        convert = lambda items: [element(value) for value in items]  # noqa: E731
    elif leaf := _leaf_converter(kind):
        convert = leaf
    else:
        return None
    return lambda value: None if value is None else convert(value)


def _leaf_converter(kind: pa.DataType) -> Callable[[Any], Any] | None:
    if pa.types.is_float32(kind):
        return lambda value: float(str(np.float32(value)))
    if pa.types.is_decimal(kind):
        return lambda value: _DECODER.decode(_without_trailing_zeros(f"{value:f}"))
    if pa.types.is_temporal(kind):
        return lambda value: _without_trailing_zeros(str(value))
    return None


def _without_trailing_zeros(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text


def _same(value: Any) -> Any:
    return value
