"""Which type Hive brings two values to, before it compares, mixes or computes with them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

from workbench.errors import QueryError
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.types import (
    BOOLEAN,
    DATE,
    DOUBLE,
    MAX_PRECISION,
    STRING,
    TIMESTAMP,
    VOID,
    HiveType,
    decimal,
)

_WIDENING = ["TINYINT", "SMALLINT", "INT", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE"]
_DIGITS = {"TINYINT": 3, "SMALLINT": 5, "INT": 10, "BIGINT": 19, "VOID": 1}
_KEPT_SCALE = 6


def as_decimal(exact: HiveType) -> HiveType:
    return exact if exact.kind == "DECIMAL" else decimal(_DIGITS[exact.kind])


def fitted_decimal(precision: int, scale: int) -> HiveType:
    """Past 38 digits Hive gives up decimals, down to six of them, to keep the whole part."""
    if precision <= MAX_PRECISION:
        return decimal(precision, scale)
    return decimal(MAX_PRECISION, max(MAX_PRECISION - (precision - scale), min(scale, _KEPT_SCALE)))


def _width(number: HiveType) -> int:
    return _WIDENING.index(number.kind)


def wider_number(left: HiveType, right: HiveType) -> HiveType:
    wider = max(left, right, key=_width)
    if wider.kind != "DECIMAL":
        return wider
    left, right = as_decimal(left), as_decimal(right)
    whole = max(left.precision - left.scale, right.precision - right.scale)
    scale = min(max(left.scale, right.scale), MAX_PRECISION - whole)
    return decimal(whole + scale, scale)


def common_type(types: Iterable[HiveType]) -> HiveType:
    """The type of a `CASE`, `COALESCE` or array with values of these types."""
    return reduce(_common, types, VOID)


def _common(left: HiveType, right: HiveType) -> HiveType:
    if left == right or VOID in (left, right):
        return right if left == VOID else left
    if left.is_numeric and right.is_numeric:
        return wider_number(left, right)
    if left.is_text and right.is_text:
        return max(left, right, key=lambda text: text.length) if left.kind == right.kind else STRING
    if left.is_temporal and right.is_temporal:
        return TIMESTAMP
    for text, other in ((left, right), (right, left)):
        if text.is_text and (other.is_numeric or other.is_temporal):
            if text != STRING:
                raise unsupported(f"mixing {text} with {other}; CAST one of them")
            return STRING
    if left.kind == right.kind == "STRUCT" and left.names == right.names:
        return replace(left, children=tuple(map(_common, left.children, right.children)))
    raise QueryError(f"Argument type mismatch: {left} and {right} have no type in common. CAST one of them.")


def union_type(left: HiveType, right: HiveType) -> HiveType:
    """A `UNION` mixes no strings with numbers or dates, and does not widen a DECIMAL for an integer's sake."""
    if VOID not in (left, right) and (left.is_text != right.is_text or (left.is_nested and left != right)):
        raise QueryError(f"Schema of both sides of union should match: one has {left} where the other has {right}.")
    if left.is_numeric and right.is_numeric and left.kind != right.kind:
        return max(left, right, key=_width)
    return _common(left, right)


def comparison_type(left: HiveType, right: HiveType) -> HiveType:
    for one, other in ((left, right), (right, left)):
        if (one.is_text and other.is_numeric) or (one == BOOLEAN and (other.is_text or other.is_numeric)):
            return DOUBLE
        if one.is_text and other.is_temporal:
            return other
        if one == DATE and (other.is_numeric or other == BOOLEAN):
            raise unsupported(f"comparing a date with {other}")
    return _common(left, right)


def loses_digits(left: HiveType, right: HiveType) -> bool:
    """Whether Hive's type safety forbids comparing the two."""
    kinds = {"STRING" if side.is_text else side.kind for side in (left, right)}
    return kinds in ({"BIGINT", "DOUBLE"}, {"BIGINT", "STRING"}, {"DECIMAL", "STRING"})
