"""Puts Python values into a statement as HiveQL literals, so that no value can be read as SQL."""

from __future__ import annotations

import datetime as dt
import math
import numbers
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from workbench.errors import UsageError
from workbench.hive.lexer import Token, quote_string, tokens
from workbench.hive.statements import Edit, Statement
from workbench.hive.table import Table

_DECIMAL_DIGITS = 38


def bind(statement: Statement, params: Mapping[str, object]) -> Statement:
    """Replace each `%(name)s` outside quotes and comments."""
    if "%(" not in statement.text:
        return statement
    return statement.edited(_edits(statement, params))


def _edits(statement: Statement, params: Mapping[str, object]) -> Iterator[Edit]:
    edge = Token("symbol", "", 0, 0)
    padded = [edge, edge, edge, *tokens(statement.text), edge]
    for index, token in enumerate(padded):
        if token.kind != "parameter":
            continue
        name = token.text[2:-2]
        if name not in params:
            raise UsageError(f"No value was given for {token.text}.\n{statement.pointer(token.start)}")
        try:
            value = params[name]
            yield _list_edit(list(value), padded, index) if _is_list(value) else _value_edit(value, token)  # type: ignore[call-overload]
        except UsageError as error:
            raise UsageError(f"Cannot bind {token.text}: {error}\n{statement.pointer(token.start)}") from None


def _value_edit(value: object, token: Token) -> Edit:
    # The spaces keep `1-%(n)s` from becoming a comment, and a neighbouring word from joining the value.
    return Edit(token.start, token.end, f" {literal(value)} ")


def _list_edit(items: list[object], around: list[Token], index: int) -> Edit:
    """Both `IN %(ids)s` and `IN (%(ids)s)` work, and so does `array(%(ids)s)`."""
    first, last = index, index
    if around[index - 1].text == "(" and around[index + 1].text == ")":
        first, last = index - 1, index + 1
    if not items and around[first - 1].keyword == "IN":
        # Hive rejects `IN ()`. Nothing is in an empty list, not even NULL.
        text = "(NULL) IS NOT FALSE " if around[first - 2].keyword == "NOT" else "(NULL) IS TRUE "
    else:
        text = literal(items)
    return Edit(around[first].start, around[last].end, text)


def _is_list(value: object) -> bool:
    is_flat = getattr(value, "ndim", 1) == 1
    return isinstance(value, Iterable) and is_flat and not isinstance(value, str | bytes | bytearray | Mapping)


def literal(value: object) -> str:
    if _is_missing(value):
        return "NULL"
    match value:
        case Table():
            return value.full_name.sql
        case str() | os.PathLike():
            return _string(os.fspath(value))
        case bool():
            return str(value).upper()
        case bytes() | bytearray():
            return f"unhex('{value.hex()}')"
        case numbers.Integral() if abs(int(value)) >= 2**63:
            return _decimal(Decimal(int(value)))
        case numbers.Integral():
            return str(int(value))
        case Decimal():
            return _decimal(value)
        case float():
            return _double(float(value))
        case dt.datetime():
            moment = value.astimezone(dt.UTC).replace(tzinfo=None) if value.tzinfo else value
            return f"TIMESTAMP '{moment.isoformat(sep=' ')}'"
        case dt.date():
            return f"DATE '{value.isoformat()}'"
        case Iterable() if _is_list(value):
            if not (items := [literal(item) for item in value]):
                raise UsageError("an empty list can only follow IN.")
            return f"({', '.join(items)})"
    return literal(_from_numpy(value))


def _is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def _from_numpy(value: object) -> object:
    import numpy as np
    import pandas as pd

    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    if isinstance(value, np.floating):
        return float(str(value))
    if isinstance(value, np.bool_):
        return bool(value)
    raise UsageError(f"HiveQL has no literal for a {type(value).__name__}. Pass a plain value, a list or a Table.")


def _string(value: str) -> str:
    try:
        value.encode()
    except UnicodeEncodeError:
        raise UsageError("the text is not valid Unicode.") from None
    return quote_string(value)


def _double(value: float) -> str:
    if math.isfinite(value):
        return f"{value!r}D"
    return f"CAST('{'NaN' if math.isnan(value) else '-Infinity' if value < 0 else 'Infinity'}' AS DOUBLE)"


def _decimal(value: Decimal) -> str:
    if value.is_finite() and abs(value.adjusted()) <= _DECIMAL_DIGITS:
        text = f"{value:f}"
        if len(text.lstrip("-0").replace(".", "")) <= _DECIMAL_DIGITS:
            return f"{text}BD"
    raise UsageError(f"{value} does not fit the {_DECIMAL_DIGITS} digits of a DECIMAL.")
