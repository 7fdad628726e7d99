"""Hive's column types: read from Hive's spelling, printed as `DESCRIBE` prints them, and mapped to Arrow."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from workbench.errors import LimitError, UsageError
from workbench.limits import SQL_NESTING

if TYPE_CHECKING:
    import pyarrow as pa

MAX_PRECISION = 38

_ARROW_ALIASES = {
    "VOID": "null",
    "BOOLEAN": "bool",
    "TINYINT": "int8",
    "SMALLINT": "int16",
    "INT": "int32",
    "BIGINT": "int64",
    "FLOAT": "float32",
    "DOUBLE": "float64",
    "STRING": "string",
    "VARCHAR": "string",
    "CHAR": "string",
    "BINARY": "binary",
    "DATE": "date32",
    "TIMESTAMP": "timestamp[us]",
    "INTERVAL_DAY_TIME": "string",
    "INTERVAL_YEAR_MONTH": "string",
}
_SYNONYMS = {"INTEGER": "INT", "REAL": "FLOAT", "NUMERIC": "DECIMAL", "DEC": "DECIMAL"}
_LONGEST = {"CHAR": 255, "VARCHAR": 65535}


@dataclass(frozen=True, slots=True)
class HiveType:
    """`kind` is the bare upper-case name, such as `DECIMAL`; `str()` gives the whole type, `decimal(4,2)`."""

    kind: str
    precision: int = 0
    scale: int = 0
    length: int = 0
    children: tuple[HiveType, ...] = ()
    """An array's element, a map's key and value, or a struct's fields."""
    names: tuple[str, ...] = ()
    """A struct's field names."""

    @staticmethod
    def parse(text: str) -> HiveType:
        """Read a type as people write it in `CREATE TABLE`. Anything else is a `UsageError`."""
        words = deque(re.findall(r"`[^`]+`|\w+|\S", text))
        try:
            parsed = _read_type(words, depth=0)
            if words:
                raise ValueError(f"unexpected {words[0]!r}")
        except IndexError:
            raise UsageError(f"{text!r} is not a Hive type: it ends too soon") from None
        except ValueError as error:
            raise UsageError(f"{text!r} is not a Hive type: {error}") from None
        return parsed

    def __str__(self) -> str:
        return self._spell(quote="")

    @property
    def ddl(self) -> str:
        """The spelling for a statement: field names are quoted, since they may be reserved words."""
        return self._spell(quote="`")

    def _spell(self, quote: str) -> str:
        kind = self.kind.lower()
        inner = [child._spell(quote) for child in self.children]
        if self.kind == "STRUCT":
            inner = [f"{quote}{name}{quote}:{child}" for name, child in zip(self.names, inner, strict=True)]
        if inner:
            return f"{kind}<{','.join(inner)}>"
        if self.kind == "DECIMAL":
            return f"{kind}({self.precision},{self.scale})"
        return f"{kind}({self.length})" if self.length else kind

    @property
    def is_integer(self) -> bool:
        return self.kind in ("TINYINT", "SMALLINT", "INT", "BIGINT")

    @property
    def is_floating(self) -> bool:
        return self.kind in ("FLOAT", "DOUBLE")

    @property
    def is_numeric(self) -> bool:
        return self.is_integer or self.is_floating or self.kind == "DECIMAL"

    @property
    def is_text(self) -> bool:
        return self.kind in ("STRING", "VARCHAR", "CHAR")

    @property
    def is_temporal(self) -> bool:
        return self.kind in ("DATE", "TIMESTAMP")

    @property
    def is_nested(self) -> bool:
        return self.kind in ("ARRAY", "MAP", "STRUCT")

    @property
    def fields(self) -> list[Column]:
        return [Column(*field) for field in zip(self.names, self.children, strict=True)]

    def to_arrow(self) -> pa.DataType:
        import pyarrow as pa

        match self.kind:
            case "DECIMAL":
                return pa.decimal128(self.precision, self.scale)
            case "ARRAY":
                return pa.list_(self.children[0].to_arrow())
            case "MAP":
                return pa.map_(*(child.to_arrow() for child in self.children))
            case "STRUCT":
                return pa.struct([(name, child.to_arrow()) for name, child in self.fields])
        return pa.type_for_alias(_ARROW_ALIASES[self.kind])


class Column(NamedTuple):
    name: str
    type: HiveType


VOID = HiveType("VOID")
BOOLEAN = HiveType("BOOLEAN")
TINYINT = HiveType("TINYINT")
SMALLINT = HiveType("SMALLINT")
INT = HiveType("INT")
BIGINT = HiveType("BIGINT")
FLOAT = HiveType("FLOAT")
DOUBLE = HiveType("DOUBLE")
STRING = HiveType("STRING")
BINARY = HiveType("BINARY")
DATE = HiveType("DATE")
TIMESTAMP = HiveType("TIMESTAMP")
INTERVAL_DAY_TIME = HiveType("INTERVAL_DAY_TIME")
INTERVAL_YEAR_MONTH = HiveType("INTERVAL_YEAR_MONTH")


def decimal(precision: int = 10, scale: int = 0) -> HiveType:
    return HiveType("DECIMAL", precision, scale)


def array_of(element: HiveType) -> HiveType:
    return HiveType("ARRAY", children=(element,))


def map_of(key: HiveType, value: HiveType) -> HiveType:
    return HiveType("MAP", children=(key, value))


def struct_of(fields: Iterable[tuple[str, HiveType]]) -> HiveType:
    names, children = zip(*fields, strict=True)
    return HiveType("STRUCT", children=children, names=names)


def _read_type(words: deque[str], depth: int) -> HiveType:
    if depth > SQL_NESTING:
        raise LimitError(f"A type is nested more than {SQL_NESTING} levels deep.")
    kind = words.popleft().upper()
    kind = _SYNONYMS.get(kind, kind)
    if kind in ("ARRAY", "MAP", "STRUCT"):
        return _read_nested(kind, words, depth)
    if kind == "DECIMAL":
        sizes = _read_sizes(words)
        found = decimal(*sizes[:2])
        if len(sizes) > 2 or not (1 <= found.precision <= MAX_PRECISION and found.scale <= found.precision):
            raise ValueError(f"DECIMAL takes a precision from 1 to {MAX_PRECISION}, and a scale no larger")
        return found
    if kind in _LONGEST:
        sizes = _read_sizes(words)
        if len(sizes) != 1 or not 1 <= sizes[0] <= _LONGEST[kind]:
            raise ValueError(f"{kind} needs a length from 1 to {_LONGEST[kind]}; STRING needs none")
        return HiveType(kind, length=sizes[0])
    if kind not in _ARROW_ALIASES:
        raise ValueError(
            f"{kind} is unknown. The usual types are STRING, INT, BIGINT, DOUBLE, DECIMAL(p,s), BOOLEAN, DATE, "
            "TIMESTAMP, ARRAY<t>, MAP<k,v> and STRUCT<name:t>"
        )
    if kind == "DOUBLE":
        _skip(words, "PRECISION")
    return HiveType(kind)


def _read_nested(kind: str, words: deque[str], depth: int) -> HiveType:
    _expect(words, "<")
    names: list[str] = []
    children: list[HiveType] = []
    while not children or _skip(words, ","):
        if kind == "STRUCT":
            if not re.fullmatch(r"`[^`]+`|\w+", words[0]):
                raise ValueError(f"expected a field name, found {words[0]!r}")
            names.append(words.popleft().strip("`").lower())
            _expect(words, ":")
        children.append(_read_type(words, depth + 1))
    _expect(words, ">")
    if kind == "ARRAY" and len(children) != 1:
        raise ValueError("ARRAY takes one type")
    if kind == "MAP" and (len(children) != 2 or children[0].is_nested):
        raise ValueError("MAP takes a primitive key type and a value type")
    return HiveType(kind, children=tuple(children), names=tuple(names))


def _read_sizes(words: deque[str]) -> list[int]:
    sizes: list[int] = []
    if _skip(words, "("):
        while not sizes or _skip(words, ","):
            if not words[0].isdecimal():
                raise ValueError(f"expected a number, found {words[0]!r}")
            sizes.append(int(words.popleft()))
        _expect(words, ")")
    return sizes


def _skip(words: deque[str], word: str) -> bool:
    found = bool(words) and words[0].upper() == word
    if found:
        words.popleft()
    return found


def _expect(words: deque[str], word: str) -> None:
    if not _skip(words, word):
        raise ValueError(f"expected {word!r}, found {words[0]!r}")
