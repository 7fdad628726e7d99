"""Hive's class names for each format, and the reader and writer that go with them."""

from __future__ import annotations

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.hive.embedded.model import Storage, Table
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.types import Column

if TYPE_CHECKING:
    from workbench.hive.embedded.formats.base import Format

_SERDE, _IO = "org.apache.hadoop.hive.serde2.", "org.apache.hadoop.hive.ql.io."

TEXT = Storage(
    serde=f"{_SERDE}lazy.LazySimpleSerDe",
    input_format="org.apache.hadoop.mapred.TextInputFormat",
    output_format=f"{_IO}HiveIgnoreKeyTextOutputFormat",
)
JSON = replace(TEXT, serde=f"{_SERDE}JsonSerDe")
ORC = Storage(
    serde=f"{_IO}orc.OrcSerde", input_format=f"{_IO}orc.OrcInputFormat", output_format=f"{_IO}orc.OrcOutputFormat"
)
PARQUET = Storage(
    serde=f"{_IO}parquet.serde.ParquetHiveSerDe",
    input_format=f"{_IO}parquet.MapredParquetInputFormat",
    output_format=f"{_IO}parquet.MapredParquetOutputFormat",
)
AVRO = Storage(
    serde=f"{_SERDE}avro.AvroSerDe",
    input_format=f"{_IO}avro.AvroContainerInputFormat",
    output_format=f"{_IO}avro.AvroContainerOutputFormat",
)
STORED_AS = {"TEXTFILE": TEXT, "JSONFILE": JSON} | {
    name + suffix: storage
    for name, storage in (("ORC", ORC), ("PARQUET", PARQUET), ("AVRO", AVRO))
    for suffix in ("", "FILE")
}
ON_THE_CLUSTER_ONLY = ("SEQUENCEFILE", "RCFILE")

_READERS = {
    TEXT.serde: (TEXT, "delimited.Delimited"),
    f"{_SERDE}MultiDelimitSerDe": (TEXT, "delimited.MultiDelimited"),
    f"{_SERDE}OpenCSVSerde": (TEXT, "opencsv.OpenCsv"),
    f"{_SERDE}RegexSerDe": (TEXT, "regex.Regex"),
    JSON.serde: (TEXT, "json_lines.JsonLines"),
    "org.apache.hive.hcatalog.data.JsonSerDe": (TEXT, "json_lines.JsonLines"),
    ORC.serde: (ORC, "columnar.Orc"),
    PARQUET.serde: (PARQUET, "columnar.Parquet"),
    AVRO.serde: (AVRO, "avro.Avro"),
}
"""For each SerDe, the files that it goes with and our class for it, which is imported when it is needed."""

_UNHEEDED_PROPERTIES = (
    "avro.schema.url",
    "avro.schema.literal",
    "textinputformat.record.delimiter",
    "json.binary.format",
)


def format_of(storage: Storage, properties: Mapping[str, str], columns: Sequence[Column] | None = None) -> Format:
    """`properties` are the table's, which a SerDe sees on top of its own."""
    if storage.serde not in _READERS:
        short = storage.serde.rpartition(".")[2]
        known = [serde for serde in _READERS if serde.lower().endswith(f".{short.lower()}")]
        raise unsupported(f"the SerDe {storage.serde}" + (f" (Hive 4 has '{known[0]}')" if known else ""))
    files, reader = _READERS[storage.serde]
    output_format = storage.output_format.replace(".IgnoreKeyText", ".HiveIgnoreKeyText")
    if (storage.input_format, output_format) != (files.input_format, files.output_format):
        raise unsupported(f"{storage.serde} over {storage.input_format} and {storage.output_format}")
    settings = {**storage.parameters, **properties}
    for name in _UNHEEDED_PROPERTIES:
        if name in settings:
            raise unsupported(f"the table property `{name}`")
    module, _, name = reader.partition(".")
    found: Format = getattr(importlib.import_module(f"{__package__}.{module}"), name)(
        columns or storage.columns, settings
    )
    return found


def columns_of(table: Table) -> list[Column]:
    """The columns that a query sees, whose types a SerDe may change."""
    own = format_of(table.storage, table.properties).columns
    return [*own, *(Column(key.name, key.type) for key in table.partition_keys)]
