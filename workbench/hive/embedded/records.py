"""Definitions as the catalog stores them: JSON objects with the model's attribute names, and types in Hive's spelling.

Homes outlive releases, so an attribute may be added, with a default, but never renamed.
"""

import json
from dataclasses import is_dataclass
from functools import lru_cache
from typing import Any

from workbench.hive.embedded.model import Buckets, Database, Field, Storage, Table, View
from workbench.hive.types import HiveType


def dump(definition: Database | Table | Storage) -> str:
    return json.dumps(_plain(definition))


def load_database(text: str) -> Database:
    return Database(**json.loads(text))


@lru_cache
def load_storage(text: str) -> Storage:
    return _storage(json.loads(text))


@lru_cache
def load_table(text: str) -> Table:
    record = json.loads(text)
    parts = {
        "storage": _storage(record["storage"]),
        "partition_keys": _fields(record["partition_keys"]),
        "buckets": record["buckets"] and Buckets(**record["buckets"]),
        "view": record["view"] and View(**record["view"]),
    }
    return Table(**record | parts)


def _storage(record: dict[str, Any]) -> Storage:
    return Storage(fields=_fields(record.pop("fields")), **record)


def _fields(records: list[dict[str, Any]]) -> tuple[Field, ...]:
    return tuple(Field(type=HiveType.parse(record.pop("type")), **record) for record in records)


def _plain(value: Any) -> Any:
    if isinstance(value, HiveType):
        return value.ddl
    if isinstance(value, Field) or is_dataclass(value):
        attributes = value._asdict() if isinstance(value, Field) else vars(value)
        return {name: _plain(attribute) for name, attribute in attributes.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
