"""The queries that Hive 4.0.1 answers wrongly under any settings. The server's client applies these rules too."""

import math
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Literal

from workbench.errors import UnsupportedError
from workbench.hive.embedded.query.functions.catalog import calls
from workbench.hive.embedded.query.problems import located, mistaken
from workbench.hive.embedded.query.syntax.nodes import (
    Call,
    Constant,
    Expression,
    Frame,
    Name,
    Over,
    Select,
    Subquery,
    Window,
    conjuncts,
    spelling,
    walk,
)

_KEEP_ZERO = ("*", "/", "%", "div", "negative", "abs", "round", "floor", "ceil", "cast")
_KEEP_NULL = (*_KEEP_ZERO, "+", "-")

Outcome = Literal["null", "zero", "other", "unknown"]


def check_distinct(select: Select) -> None:
    """Beside an aggregate Hive drops the `DISTINCT` over subtotals. Otherwise it groups by what is selected."""
    if not (select.distinct and select.group):
        return
    parts = list(walk(select.shown))
    shown, keys = _unqualified(select.shown), _unqualified(select.group.keys)
    is_needless = keys <= shown and any(calls("aggregate", part) for part in parts)
    if any(isinstance(part, Over) for part in parts) or (select.group.modifier and not is_needless):
        raise mistaken("SELECT DISTINCT over subtotals, or over groups with a window. Put it in an outer query")


def _unqualified(nodes: Sequence[Expression]) -> set[Hashable]:
    return {node.name if isinstance(node, Name) else spelling(node) for node in nodes}


def check_frame(frame: Frame) -> None:
    if frame.unit == "RANGE" and frame.low <= frame.high and not frame.low <= 0 <= frame.high:
        raise mistaken("a RANGE that leaves out the current row. Use ROWS, or take one RANGE from another")


def with_nulls_last(window: Window) -> Window:
    """Hive misplaces `n FOLLOWING` for NULL keys that come first. A frame with two ends is the same with them last."""
    match window:
        case Window(order=[key], frame=Frame("RANGE", low, high)) if key.has_nulls_first:
            if -math.inf < low <= 0 < high < math.inf:
                return window._replace(order=[key._replace(nulls="LAST")])
    return window


def taken_for_keys(where: Expression, keys: Collection[Hashable], is_own: Callable[[Name], object]) -> list[Name]:
    """In a subquery's `WHERE`, Hive takes whatever is spelled like a key of the `GROUP BY` around it for that key.

    These are the subquery's own columns there, which it no longer mistakes once their table's name is before them.
    """
    found = []
    for part in walk([where]):
        if spelling(part) in keys and (own := [n for n in walk([part]) if isinstance(n, Name) and is_own(n)]):
            if all(name.table for name in own):
                with located(part.start):
                    raise mistaken(
                        "a subquery whose WHERE repeats a key of the GROUP BY around it. "
                        "Give the subquery's table an alias of its own, and put that before the column"
                    )
            found += [name for name in own if not name.table]
    return found


def if_correlated(subquery: Subquery) -> UnsupportedError | None:
    """The refusal that the subquery earns if it uses the outer row: Hive then makes a join of it."""
    if subquery.query.limit is not None and subquery.test != "EXISTS":
        return mistaken("LIMIT in a correlated subquery. Use min or max, or join on row_number() = 1")
    if is_right_without_rows(subquery) is False:
        return mistaken(
            "a correlated subquery that does more than aggregate, where no row matches. "
            "Select the bare aggregate, and compute or compare outside"
        )
    return None


def is_right_without_rows(subquery: Subquery) -> bool | None:
    """Where its join finds no match, Hive guesses: 0 if the first aggregate counts, else NULL. None: unknown."""
    select = subquery.query.body
    if not isinstance(select, Select) or select.group:
        return True
    aggregates = {spelling(part): part for part in walk(select.shown) if calls("aggregate", part)}
    if select.having:
        if subquery.test != "EXISTS":
            return None
        return not aggregates and any(map(_needs_rows, conjuncts(select.having)))
    if not aggregates or subquery.test == "EXISTS":
        return True
    outcome, each = _without_rows(first := select.shown[0]), list(map(_without_rows, aggregates.values()))
    if subquery.test:  # Hive rejects the others, or fails where no row matches.
        is_right = subquery.test == "IN" and outcome == "null" and "zero" not in each
    elif not (is_right := outcome == ("zero" if each[0] == "zero" else "null")) and outcome != "unknown":
        return False
    may_be_rejected = isinstance(first, Call) and first.name in ("cast", "if", "case")
    return (is_right and not may_be_rejected) or None


def _needs_rows(test: Expression) -> bool:
    """Whether the test surely fails over no rows."""
    match _tested(test):
        case ["isnotnull", "null"] | [">", "zero", _] | [">=" | "=" | "between", "zero", "other", *_]:
            return True
        case ["=" | "<>" | "!=" | "<" | "<=" | ">" | ">=" | "between", *outcomes]:
            return "null" in outcomes
    return False


def _tested(test: Expression) -> list[str]:
    return [test.name, *map(_without_rows, test.arguments)] if isinstance(test, Call) else []


def _without_rows(node: Expression) -> Outcome:
    if isinstance(node, Constant):
        return "null" if node.value.sql == "NULL" else "zero" if node.value.literal == 0 else "other"
    if not isinstance(node, Call):
        return "other"
    if calls("aggregate", node):
        return "zero" if node.name == "count" else "unknown" if node.name.startswith(("collect", "regr")) else "null"
    each = list(map(_without_rows, node.arguments))
    if node.name in ("nvl", "coalesce"):
        return next((outcome for outcome in each if outcome != "null"), "null")
    if node.name in ("if", "case"):
        for test, outcome in zip(node.arguments[:-1:2], each[1::2], strict=False):
            if not _needs_rows(test):
                return outcome if _tested(test) in (["isnull", "null"], ["=", "zero", "zero"]) else "unknown"
        return each[-1] if each else "unknown"
    if node.name not in _KEEP_NULL:
        return "unknown"
    if "null" in each or (node.name == "/" and each[1:] == ["zero"]):
        return "null"
    if node.name in _KEEP_ZERO and "zero" in (each if node.name == "*" else each[:1]):
        return "unknown" if "unknown" in each else "zero"
    return "unknown" if "unknown" in each else "other"
