"""Functions that exist only over a window."""

from functools import partial

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast
from workbench.hive.embedded.query.functions.table import Fold, Section
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import NULL, Value
from workbench.hive.types import DOUBLE, INT

section = Section("Window functions", "window")


def _place(function: str, fold: Fold, *values: Value) -> Value:
    return Value(f"CAST({fold(function, *values)} AS INT)", INT)


for _name in ("row_number", "rank", "dense_rank"):
    section.function(_name, "")(partial(_place, _name))


@section.function("ntile", "int!")
def _ntile(fold: Fold, buckets: Value) -> Value:
    if buckets.literal < 1:
        raise QueryError("ntile needs at least one bucket.")
    return _place("ntile", fold, buckets)


def _share(function: str, fold: Fold) -> Value:
    return Value(fold(function), DOUBLE)


for _name in ("percent_rank", "cume_dist"):
    section.function(_name, "")(partial(_share, _name))


def _neighbour(function: str, fold: Fold, value: Value, distance: Value | None = None, default: Value = NULL) -> Value:
    if distance and distance.literal < 0:
        raise QueryError(f"The amount of {function} must not be negative.")
    if distance and distance.literal == 0 and function == "lead":
        raise unsupported("lead by 0 rows, on which Hive may fail")
    if default.type.is_text and value.type.is_numeric:
        raise unsupported(f"text as the default of {function} over numbers")
    return Value(fold(function, value, distance or "1", cast(default, value.type)), value.type)


for _name in ("lag", "lead"):
    section.function(_name, "any int!? any?")(partial(_neighbour, _name))


def _end(function: str, fold: Fold, value: Value, skips_nulls: Value | None = None) -> Value:
    return Value(fold(function, f"{value} IGNORE NULLS" if skips_nulls and skips_nulls.literal else value), value.type)


for _name in ("first_value", "last_value"):
    section.function(_name, "any boolean!?")(partial(_end, _name))
