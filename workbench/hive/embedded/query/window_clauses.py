"""What stands inside `OVER (...)`."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from workbench.errors import QueryError
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.syntax.nodes import Constant
from workbench.hive.types import DATE, INT

if TYPE_CHECKING:
    from workbench.hive.embedded.query.expressions import Translator


_FRAMELESS = ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead")


def window_clause(window: exp.Expr, translator: Translator) -> str:
    parts = _inherited(window, {named.name: named for named in translator.named_windows})
    partition = [translator.value(key) for key in parts.get("partition_by", [])]
    order = parts["order"].expressions if "order" in parts else []
    keys = [translator.value(ordered.this) for ordered in order]
    sql = f"PARTITION BY {', '.join(f'({key})' for key in partition)}" if partition else ""
    if order:
        sql += f" ORDER BY {', '.join(map(translator.sort_key, order, keys))}"
    if not (frame := parts.get("spec")):
        return sql
    kind = frame.args["kind"].upper()
    start = _bound(frame.args["start"], frame.args.get("start_side"))
    end = _bound(frame.args.get("end") or "CURRENT ROW", frame.args.get("end_side"))
    if kind == "GROUPS" or frame.args.get("exclude") or start > end or math.inf in (start, -end):
        raise QueryError("Window range invalid: a frame is ROWS or RANGE BETWEEN a start AND an end not before it.")
    if window.this.this in _FRAMELESS and (start, end) != (-math.inf, math.inf):
        raise QueryError(f"{window.this.this} takes no ROWS or RANGE: it sees its whole partition.")
    if kind == "RANGE" and {abs(start), abs(end)} - {0, math.inf}:
        if len(keys) != 1:
            raise QueryError("A RANGE with an amount needs exactly one ORDER BY key.")
        if not (keys[0].type.is_numeric or keys[0].type == DATE) or keys[0].type.scale:  # Hive drops the decimals
            raise unsupported(f"a RANGE with an amount over {keys[0].type}")
    unit = " DAYS" if kind == "RANGE" and keys and keys[0].type == DATE else ""
    return f"{sql} {kind} BETWEEN {_spelled(start, unit)} AND {_spelled(end, unit)}"


def window_keys(window: exp.Expr, translator: Translator) -> Hashable:
    """Equal for windows that differ at most in their frames."""
    parts = _inherited(window, {named.name: named for named in translator.named_windows})
    partition = tuple(map(translator.signature, parts.get("partition_by", [])))
    order = parts["order"].expressions if "order" in parts else []
    return partition, *((translator.signature(key.this), key.args["desc"], key.args["nulls"]) for key in order)


def _inherited(window: exp.Expr, named: dict[str, exp.Expr]) -> dict[str, Any]:
    own = {key: window.args[key] for key in ("partition_by", "order", "spec") if window.args.get(key)}
    if not window.alias:
        return own
    if window.alias not in named:
        raise QueryError(f"Window {window.alias} is not defined in a WINDOW clause.")
    return _inherited(named.pop(window.alias), named) | own


def _bound(amount: str | exp.Expr, side: str | None) -> float:
    """The distance from the current row; negative before it."""
    if isinstance(amount, str) and amount == "CURRENT ROW":
        return 0
    is_count = isinstance(amount, Constant) and amount.this.type == INT
    if not side or not (is_count or isinstance(amount, str)):
        raise QueryError("A frame's bound is CURRENT ROW, or UNBOUNDED or a number of rows PRECEDING or FOLLOWING.")
    distance = amount.this.literal if isinstance(amount, Constant) else math.inf
    return -distance if side.upper() == "PRECEDING" else distance


def _spelled(bound: float, unit: str) -> str:
    if not bound:
        return "CURRENT ROW"
    amount = "UNBOUNDED" if math.isinf(bound) else f"INTERVAL {abs(bound)}{unit}" if unit else abs(bound)
    return f"{amount} {'PRECEDING' if bound < 0 else 'FOLLOWING'}"
