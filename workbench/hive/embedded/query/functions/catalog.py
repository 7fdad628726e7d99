"""All the functions by name."""

from workbench.errors import QueryError
from workbench.hive.embedded.query.functions import (
    aggregates,
    arithmetic,
    dates,
    encodings,
    generators,
    intervals,
    json_text,
    logic,
    nested,
    numbers,
    patterns,
    strings,
    windows,
)
from workbench.hive.embedded.query.functions.table import Function
from workbench.hive.embedded.query.problems import unsupported

SECTIONS = [
    arithmetic.section,
    logic.comparisons,
    logic.conditionals,
    numbers.section,
    strings.section,
    patterns.section,
    encodings.section,
    dates.section,
    intervals.section,
    nested.section,
    json_text.section,
    aggregates.section,
    windows.section,
    generators.section,
]
FUNCTIONS = {function.name: function for section in SECTIONS for function in section.functions}

CLUSTER_ONLY = frozenset([])
"""Hive's other functions, besides the families below."""
_CLUSTER_ONLY_FAMILIES = ("st_", "ds_", "xpath", "mask", "floor_", "iceberg_")


def look_up(name: str) -> Function:
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    if name in CLUSTER_ONLY or name.startswith(_CLUSTER_ONLY_FAMILIES):
        raise unsupported(f"the function {name}")
    raise QueryError(f"Invalid function {name}")
