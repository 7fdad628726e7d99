"""The lines between two functions, in which keys and values keep their types.

A line is `LABEL KEY_END SHAPE TAB COLUMNS`. Hadoop sorts and groups by the key's label (see `keys.label`).
A shape says how columns make a value: `s`, `i` and `f` are a string, an integer and a float as text, `p` is a
pickle in base64, and `(si)` is a tuple. Where the label does not give the key back, as for 1.0 or a date, `!` and the
pickled key follow the shape. Lines of one shape are written and read a column at a time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from workbench.streaming.stages.task.calls import Pairs, are_hashable
from workbench.streaming.stages.task.keys import is_plain, label
from workbench.streaming.stages.task.objects import from_field, to_field
from workbench.streaming.stages.task.text import KEY_END, common_type, fill, transposed

_PARSERS: dict[str, Callable[[str], Any]] = {"i": int, "f": float, "p": from_field}
_SAMPLED = 64
Originals = dict[str, str]
"""Pickled keys, by label."""


class TypedText:
    def encode(self, pairs: Pairs) -> bytes:
        keys, values = pairs
        shape, columns = _to_columns(values)
        value_format = "\t%s" * len(columns) + "\n"
        key_shape, key_columns = _to_columns(keys, pickled=False)
        if set(key_shape) <= set("si()"):
            key_format = "%s" if key_shape == "s" else "%s\t" * len(key_columns) + key_shape
            text = fill(f"{key_format}{KEY_END}{shape}{value_format}", key_columns + columns)
        else:
            text = fill(f"%s{value_format}", [_heads(keys, shape), *columns])
        return text.encode(errors="surrogatepass")

    def decode(self, data: bytes) -> tuple[list[str], list[Any], Originals]:
        """Each line's label and value."""
        text = data.decode(errors="surrogatepass")
        start = text.index(KEY_END) + len(KEY_END)
        shape = text[start : text.index("\t", start)]
        if "!" not in shape and text.count(head := f"{KEY_END}{shape}\t") == text.count("\n"):
            halves = text[:-1].replace(head, "\n").split("\n")
            return halves[::2], _from_rows(shape, halves[1::2]), {}
        halves = text[:-1].replace(KEY_END, "\n").split("\n")
        return halves[::2], *_decode_mixed(halves[::2], halves[1::2])

    def keys(self, labels: list[str], originals: Originals) -> list[Any]:
        if not originals:
            text = "\n".join(labels) + "\n"
            if "\t" not in text:
                return labels
            shape = labels[0].rpartition("\t")[2]
            if text.count(tail := f"\t{shape}\n") == len(labels):
                return _from_rows(shape, text.split(tail)[:-1])
        return [from_field(originals[one]) if one in originals else self.keys([one], {})[0] for one in labels]


def _to_columns(items: Sequence[Any], pickled: bool = True) -> tuple[str, list[Sequence[Any]]]:
    kind = common_type(items)
    if kind is tuple and (parts := [_to_columns(column, pickled) for column in transposed(items)]):
        return f"({''.join(shape for shape, _ in parts)})", [column for _, columns in parts for column in columns]
    if kind is float and _repeats(items) and all(distinct := set(items)):  # A set takes 0.0 and -0.0 for one.
        return "f", [list(map({number: repr(number) for number in distinct}.__getitem__, items))]
    if kind is int or kind is float or (kind is str and is_plain(items)):
        return kind.__name__[0], [items]
    return "p", [list(map(to_field, items)) if pickled else items]


def _repeats(items: Sequence[Any]) -> bool:
    """As counts and ratings do, so that it pays to convert each distinct one once."""
    return len(items) > 8 * _SAMPLED and len(set(items[:: len(items) // _SAMPLED])) < _SAMPLED // 2


def _heads(keys: list[Any], shape: str) -> list[str]:
    def head(key: object) -> str:
        return f"{label(key)}{KEY_END}{shape}!{to_field(key)}"

    if not are_hashable(keys):
        return list(map(head, keys))
    distinct = {key: head(key) for key in dict.fromkeys(keys)}
    return list(map(distinct.__getitem__, keys))


def _decode_mixed(labels: list[str], rests: list[str]) -> tuple[list[Any], Originals]:
    shapes, rows, originals = [], defaultdict(list), {}
    for key_label, rest in zip(labels, rests, strict=True):
        head, _, row = rest.partition("\t")
        shape, _, original = head.partition("!")
        shapes.append(shape)
        rows[shape].append(row)
        if original:
            originals[key_label] = original
    values = {shape: iter(_from_rows(shape, rows[shape])) for shape in rows}
    return list(map(next, map(values.__getitem__, shapes))), originals


def _from_rows(shape: str, rows: list[str]) -> list[Any]:
    if "p" not in shape and _repeats(rows):
        distinct = list(set(rows))
        return list(map(dict(zip(distinct, _from_rows(shape, distinct), strict=True)).__getitem__, rows))
    width = sum(map(str.isalpha, shape))
    cells = rows if width == 1 else "\t".join(rows).split("\t")
    columns = (cells[index::width] for index in range(width))
    return list(_assemble(iter(shape), columns)[0])


def _assemble(shape: Iterator[str], columns: Iterator[list[str]]) -> list[Any]:
    """An iterable for each item of the shape, up to its closing bracket."""
    items: list[Any] = []
    for letter in shape:
        if letter == ")":
            break
        if letter == "(":
            items.append(zip(*_assemble(shape, columns), strict=True))
        else:
            items.append(next(columns) if letter == "s" else map(_PARSERS[letter], next(columns)))
    return items
