"""An external table as data: written as `CREATE TABLE`, and compared with what `DESCRIBE FORMATTED` says."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from workbench.errors import UsageError
from workbench.hive.lexer import quote_name, quote_string, unescape
from workbench.hive.table import TableName
from workbench.hive.types import Column, HiveType

PURGE = "external.table.purge"
_LAZY_SERDE = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
_MULTI_SERDE = "org.apache.hadoop.hive.serde2.MultiDelimitSerDe"
_PARQUET_SERDE = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"
_READING_PROPERTIES = (
    "field.delim",
    "collection.delim",
    "mapkey.delim",
    "escape.delim",
    "serialization.null.format",
    "serialization.encoding",
    "serialization.escape.crlf",
    "serialization.last.column.takes.rest",
    "skip.header.line.count",
    "skip.footer.line.count",
)
UNUSABLE_IN_NAME = re.compile(r"[.:,\x00-\x1f\x7f]|\$\{")
LONGEST_COLUMN_NAME = 128


def checked_columns(columns: Iterable[tuple[object, HiveType]]) -> list[Column]:
    """With names in lower case, as Hive keeps them."""
    checked = []
    for given, kind in columns:
        name = str(given).lower()
        if UNUSABLE_IN_NAME.search(name) or name != name.strip() or not 0 < len(name) <= LONGEST_COLUMN_NAME:
            raise UsageError(
                f"{given!r} cannot be a column's name. Hive allows 1 to {LONGEST_COLUMN_NAME} characters, with no "
                "'.', ':', ',', '${' or line break among them and no space at either end."
            )
        checked.append(Column(name, kind))
    if not checked:
        raise UsageError("A table needs at least one column.")
    name, uses = Counter(column.name for column in checked).most_common(1)[0]
    if uses > 1:
        raise UsageError(f"{uses} columns are called {name!r}: Hive ignores letter case in names.")
    return checked


@dataclass(frozen=True)
class TextFormat:
    delimiter: str = "\t"
    items: str = "|"
    """Between an array's items, a struct's fields or a map's entries."""
    keys: str = ":"
    """Between a map's key and its value."""
    header: bool = False
    escaped: bool = False

    def __post_init__(self) -> None:
        for option, text in (("delimiter", self.delimiter), ("items", self.items), ("keys", self.keys)):
            # Hive takes a digit for a byte's code, and only the first byte of `items` and `keys`.
            usable = r"[^0-9\r\n\x80-\U0010ffff]" + (r"|[^\r\n]{2,}" if option == "delimiter" else "")
            if not re.fullmatch(usable, text):
                raise UsageError(f"{option}={text!r} cannot separate cells: use an ASCII character that is no digit.")


@dataclass(frozen=True)
class Definition:
    columns: Sequence[Column]
    location: str
    text: TextFormat | None
    """None for Parquet."""
    owns_files: bool = False
    """Whether `DROP TABLE` deletes them."""

    @property
    def serde(self) -> str:
        if self.text is None:
            return _PARQUET_SERDE
        return _LAZY_SERDE if len(self.text.delimiter) == 1 else _MULTI_SERDE

    def serde_properties(self) -> dict[str, str]:
        if self.text is None:
            return {}
        properties = {"field.delim": self.text.delimiter}
        if any(column.type.is_nested for column in self.columns):
            properties["collection.delim"] = self.text.items
        if any("map<" in str(column.type) for column in self.columns):
            properties["mapkey.delim"] = self.text.keys
        if self.text.escaped:
            properties["escape.delim"] = "\\"
        return properties

    def table_properties(self) -> dict[str, str]:
        properties = {PURGE: "true"} if self.owns_files else {}
        if self.text and self.text.header:
            properties["skip.header.line.count"] = "1"
        if self.text and self.text.escaped:
            properties["serialization.escape.crlf"] = "true"
        return properties

    def create_statement(self, name: TableName, *, temporary: bool = False) -> str:
        columns = ", ".join(f"{quote_name(column.name)} {column.type.ddl}" for column in self.columns)
        clauses = [
            f"CREATE {'TEMPORARY ' * temporary}EXTERNAL TABLE {name.sql} ({columns})",
            self._format_clause(),
            f"LOCATION {quote_string(self.location)}",
        ]
        if properties := self.table_properties():
            clauses.append(f"TBLPROPERTIES {property_list(properties)}")
        return " ".join(clauses)

    def _format_clause(self) -> str:
        if self.text is None:
            return "STORED AS PARQUET"
        properties = self.serde_properties()
        if self.serde == _MULTI_SERDE:
            return f"ROW FORMAT SERDE '{_MULTI_SERDE}' WITH SERDEPROPERTIES {property_list(properties)}"
        spellings = {
            "field.delim": "FIELDS TERMINATED BY",
            "escape.delim": "ESCAPED BY",
            "collection.delim": "COLLECTION ITEMS TERMINATED BY",
            "mapkey.delim": "MAP KEYS TERMINATED BY",
        }
        clauses = [f"{words} {quote_string(properties[key])}" for key, words in spellings.items() if key in properties]
        return f"ROW FORMAT DELIMITED {' '.join(clauses)} STORED AS TEXTFILE"


def property_list(properties: dict[str, str]) -> str:
    return f"({', '.join(f'{quote_string(key)}={quote_string(value)}' for key, value in properties.items())})"


@dataclass
class Description:
    """A table or view that exists."""

    columns: dict[str, str] = field(default_factory=dict)
    """Partition columns come last."""
    details: dict[str, str] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def parse(rows: Iterable[Sequence[str | None]]) -> Description:
        """Read the three columns of `DESCRIBE FORMATTED`."""
        found, in_details = Description(), False
        for row in rows:
            label, value, rest = ((cell or "").strip() for cell in row)
            in_details = in_details or label == "# Detailed Table Information"
            if not in_details:
                if label and value and label != "# col_name":
                    found.columns[label] = value
            elif label:
                found.details[label.removesuffix(":")] = value
            elif value:
                # Hive 2 misspells this key.
                found.properties[value.replace("colelction", "collection")] = unescape(f"'{rest}'")
        return found

    @property
    def is_view(self) -> bool:
        return "VIEW" in self.details.get("Table Type", "")

    @property
    def location(self) -> str:
        """The path alone."""
        return re.sub(r"^hdfs:(//[^/]*)?", "", self.details.get("Location", "")).rstrip("/") or "/"

    @property
    def owns_files(self) -> bool:
        is_external = self.details.get("Table Type") == "EXTERNAL_TABLE"
        return not is_external or self.properties.get(PURGE, "").lower() == "true"

    def differences(self, wanted: Definition) -> list[str]:
        """In which respects `wanted` would read rows differently."""
        properties = wanted.serde_properties() | wanted.table_properties()
        same = {
            "columns": list(self.columns.items()) == [(name, str(kind)) for name, kind in wanted.columns],
            "location": self.location == wanted.location,
            "format": self.details.get("SerDe Library") == wanted.serde
            and all(_bare(self.properties.get(key)) == _bare(properties.get(key)) for key in _READING_PROPERTIES),
        }
        return [respect for respect, equal in same.items() if not equal]


def _bare(value: str | None) -> str | None:
    """`DESCRIBE` pads with spaces, so those of a value are lost."""
    return value and value.strip(" ")
