"""RegexSerDe: each group of `input.regex` is a column, and a line that does not match is a row of NULLs."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence

import pyarrow as pa

from workbench.errors import QueryError
from workbench.hive.embedded.formats.base import Decoded, Projection
from workbench.hive.embedded.formats.cells import read_cell
from workbench.hive.embedded.formats.lines import LineFormat, lines_of
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.types import Column, HiveType

# Python reads these differently from Java, and says nothing.
_JAVA_ONLY = re.compile(r"(?<!\\)(?:\\\\)*(?:\\[vZ0]|\[\^?(?:\\.|[^\]\\])*(?:\[|&&))|\(\?[a-zA-Z]*[uUdx]")


class Regex(LineFormat):
    def __init__(self, columns: Sequence[Column], properties: Mapping[str, str]) -> None:
        super().__init__(columns, properties)
        if "input.regex" not in properties:
            raise QueryError('This table does not have serde property "input.regex"!')
        for column in columns:
            if column.type.is_nested:
                raise QueryError(f"RegexSerDe doesn't allow column {column.name} with type {column.type}.")

    def parse(self, text: bytes) -> Decoded:
        pattern = self._compile()
        groups = [match and match.groups() for match in map(pattern.fullmatch, lines_of(text))]
        select = tuple(_read_group(f"cells[{at + 1}]", column.type) for at, column in enumerate(self.columns))
        return Decoded(pa.table([pa.array(groups, pa.list_(pa.string()))], ["cells"]), Projection(select))

    def encode(self, values: Sequence[str]) -> Projection:
        raise QueryError("Regex SerDe doesn't support the serialize() method: it reads tables, and cannot write them.")

    def _compile(self) -> re.Pattern[str]:
        java = self.properties["input.regex"]
        any_case = self.properties.get("input.regex.case.insensitive", "").lower() == "true"
        try:
            if _JAVA_ONLY.search(java):
                raise re.error("it has a form that only Java knows")
            with warnings.catch_warnings(action="ignore"):
                named = re.sub(r"(?<!\\)\(\?<(?=[a-zA-Z])", "(?P<", java)
                pattern = re.compile(named, re.ASCII | re.DOTALL | (re.IGNORECASE if any_case else 0))
        except re.error as error:
            raise unsupported(f"the pattern {java!r} ({error})") from None
        if pattern.groups != len(self.columns):
            raise QueryError(
                f"Number of matching groups doesn't match the number of columns: input.regex has {pattern.groups} "
                f"groups, and the table has {len(self.columns)} columns."
            )
        return pattern


def _read_group(text: str, kind: HiveType) -> str:
    """Java's own `valueOf` for each type."""
    if kind.is_integer:
        return rf"CASE WHEN regexp_full_match({text}, '[-+]?\d+') THEN {read_cell(text, kind)} END"
    return f"lower({text}) = 'true'" if kind.kind == "BOOLEAN" else read_cell(text, kind)
