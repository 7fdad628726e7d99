"""What stands inside `OVER (...)`."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING

from workbench.errors import QueryError
from workbench.hive.embedded.query.mistakes import check_frame, with_nulls_last
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.syntax.nodes import Frame, Over, SortKey, Window
from workbench.hive.embedded.query.values import Value, fill, mistaken_at_run_time
from workbench.hive.types import DATE, VOID

if TYPE_CHECKING:
    from workbench.hive.embedded.query.expressions import Translator


_FRAMELESS = ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead")
_PLANNED_NAMES = {"std": "stddev_pop", "stddev": "stddev_pop", "variance": "var_pop"}


def window_clause(over: Over, translator: Translator) -> str:
    name, (_, partition, order, frame) = over.call.name, _as_sent(over, translator)
    keys = [translator.value(ordered.key) for ordered in order]
    if name not in _FRAMELESS and any(key.type == VOID for key in keys):
        raise unsupported(f"{name} over ORDER BY NULL")
    bounds = ""
    if frame:
        kind, start, end = frame
        if start > end or math.inf in (start, -end):
            raise QueryError("Window range invalid: a frame is ROWS or RANGE BETWEEN a start AND an end not before it.")
        if name in _FRAMELESS and (start, end) != (-math.inf, math.inf):
            raise QueryError(f"{name} takes no ROWS or RANGE: it sees its whole partition.")
        check_frame(frame)
        if kind == "RANGE" and {abs(start), abs(end)} - {0, math.inf}:
            if len(keys) != 1:
                raise QueryError("A RANGE with an amount needs exactly one ORDER BY key.")
            keys = [_measured(keys[0], order[0], frame)]
        unit = " DAYS" if kind == "RANGE" and keys and keys[0].type == DATE else ""
        bounds = f" {kind} BETWEEN {_spelled(start, unit)} AND {_spelled(end, unit)}"
    sql = f"PARTITION BY {', '.join(f'({translator.value(key)})' for key in partition)}" if partition else ""
    return sql + (f" ORDER BY {', '.join(map(sorted_by, order, keys))}" if keys else "") + bounds


def _measured(key: Value, order: SortKey, frame: Frame) -> Value:
    """The key of a `RANGE` with an amount."""
    if not (key.type.is_numeric or key.type == DATE) or key.type.scale:  # Hive drops the decimals
        raise unsupported(f"a RANGE with an amount over {key.type}")
    if not (order.has_nulls_first and 0 < frame.high < math.inf):
        return key
    refusal = mistaken_at_run_time("RANGE ... n FOLLOWING where NULL keys come first. Add NULLS LAST")
    return Value(fill(f"CASE WHEN $0 IS NULL THEN {refusal} ELSE $0 END", key), key.type)


def as_planned(over: Over, translator: Translator) -> tuple[str, Hashable]:
    """The function's name in Hive's plan, and something equal for windows that differ at most in their frames.

    There the last value of a whole partition is the first in the opposite order.
    """
    window = _as_sent(over, translator)
    is_whole = window.frame[1:] == (-math.inf, math.inf) if window.frame else not window.order
    turned = is_whole and over.call.name == "last_value"
    order = [
        (translator.signature(by.key), by.descending != turned, by.has_nulls_first != turned) for by in window.order
    ]
    name = "first_value" if turned else _PLANNED_NAMES.get(over.call.name, over.call.name)
    return name, (tuple(map(translator.signature, window.partition)), *order)


def sorted_by(order: SortKey, value: Value) -> str:
    if "map<" in str(value.type):
        raise unsupported("sorting by a map")
    return f"({value}) {'DESC' if order.descending else 'ASC'} NULLS {'FIRST' if order.has_nulls_first else 'LAST'}"


def _as_sent(over: Over, translator: Translator) -> Window:
    return _inherited(with_nulls_last(over.window), dict(translator.named_windows))


def _inherited(window: Window, named: dict[str, Window]) -> Window:
    if not window.base:
        return window
    if window.base not in named:
        raise QueryError(f"Window {window.base} is not defined in a WINDOW clause.")
    base = _inherited(named.pop(window.base), named)
    return Window("", window.partition or base.partition, window.order or base.order, window.frame or base.frame)


def _spelled(bound: float, unit: str) -> str:
    if not bound:
        return "CURRENT ROW"
    amount = "UNBOUNDED" if math.isinf(bound) else f"INTERVAL {abs(bound)}{unit}" if unit else abs(bound)
    return f"{amount} {'PRECEDING' if bound < 0 else 'FOLLOWING'}"
