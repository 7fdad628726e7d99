"""Which type Hive brings two values to, before it compares, mixes or computes with them."""

from collections.abc import Iterable
from functools import reduce

from workbench.errors import QueryError
from workbench.hive.types import (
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


def wider_number(left: HiveType, right: HiveType) -> HiveType:
    wider = max(left, right, key=lambda number: _WIDENING.index(number.kind))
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
    if left.is_text and left.kind == right.kind:
        return max(left, right, key=lambda text: text.length)
    if left.is_temporal and right.is_temporal:
        return TIMESTAMP
    if (left.is_text or right.is_text) and all(t.is_text or t.is_numeric or t.is_temporal for t in (left, right)):
        return STRING
    if left.is_nested and left.kind == right.kind and left.names == right.names:
        children = tuple(map(_common, left.children, right.children))
        return HiveType(left.kind, children=children, names=left.names)
    raise QueryError(f"Argument type mismatch: {left} and {right} have no type in common. CAST one of them.")


def comparison_type(left: HiveType, right: HiveType) -> HiveType:
    for text, other in ((left, right), (right, left)):
        if text.is_text and other.is_numeric:
            return DOUBLE
        if text.is_text and other.is_temporal:
            return other
    return _common(left, right)
