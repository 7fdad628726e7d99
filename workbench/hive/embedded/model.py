"""What the catalog knows about databases, tables and partitions."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from workbench.hive.types import Column, HiveType

WAREHOUSE = "/user/hive/warehouse"
DEFAULT_PARTITION = "__HIVE_DEFAULT_PARTITION__"
"""Stands for NULL, and for an empty string, as a partition's value."""
PURGE = "external.table.purge"
TRANSLATED = "TRANSLATED_TO_EXTERNAL"

_PATH_ESCAPES = {code: f"%{code:02X}" for code in (*range(0x20), *b"\"#%'*/:=?\\\x7f{[]^")}


class Field(NamedTuple):
    name: str
    type: HiveType
    comment: str = ""
    not_null: bool = False
    default: str = "NULL"
    """In HiveQL."""


@dataclass(frozen=True)
class Database:
    name: str
    location: str
    comment: str = ""
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Storage:
    """How the files of a table or partition are laid out. The classes are named as Hive names them."""

    fields: Sequence[Field] = ()
    serde: str = ""
    input_format: str = ""
    output_format: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)

    @property
    def columns(self) -> list[Column]:
        return [Column(field.name, field.type) for field in self.fields]


@dataclass(frozen=True)
class Buckets:
    count: int
    columns: Sequence[str]
    order: Mapping[str, bool]
    """The sort columns, each with whether it ascends."""


@dataclass(frozen=True)
class View:
    query: str
    database: str
    """Where the query's bare table names belong."""
    sources: Mapping[str, Sequence[str]]
    """The columns that each `database.table` had when the view was made, which is what its `*` goes on meaning."""


@dataclass(frozen=True, kw_only=True)
class Table:
    """A table or a view. As in Hive 4, a plain `CREATE TABLE` makes an external table that has `PURGE` set."""

    database: str
    name: str
    kind: Literal["EXTERNAL_TABLE", "MANAGED_TABLE", "VIRTUAL_VIEW"]
    storage: Storage
    location: str = ""
    partition_keys: Sequence[Field] = ()
    buckets: Buckets | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    temporary: bool = False
    view: View | None = None
    created: int = field(default_factory=lambda: int(time.time()))

    def __str__(self) -> str:
        return f"{self.database}.{self.name}"

    @property
    def is_view(self) -> bool:
        return self.kind == "VIRTUAL_VIEW"

    @property
    def owns_data(self) -> bool:
        return self.kind == "MANAGED_TABLE" or (not self.is_view and self.properties.get(PURGE, "").lower() == "true")

    @property
    def fields(self) -> list[Field]:
        return [*self.storage.fields, *self.partition_keys]

    def partition_name(self, values: Sequence[str]) -> str:
        """Such as `year=2001/kind=a%2Fb`, which is also the partition's usual path within the table."""
        pairs = zip(self.partition_keys, values, strict=False)
        return "/".join(
            [f"{key.name.translate(_PATH_ESCAPES)}={value.translate(_PATH_ESCAPES)}" for key, value in pairs]
        )


@dataclass(frozen=True)
class Partition:
    """A table without partition columns is treated as having one partition, with no values."""

    values: tuple[str, ...]
    location: str
    storage: Storage | None = None
    """Set once it differs from the table's: a partition keeps the layout that it was made with."""


def directory_name(name: str) -> str:
    """A table's or database's name as the metastore spells it in a path."""
    return re.sub(r"\W", lambda match: f"-{ord(match[0])}-", name)


def unescape_path_name(name: str) -> str:
    return re.sub("%([0-9A-Fa-f]{2})", lambda match: chr(int(match[1], 16)), name)
