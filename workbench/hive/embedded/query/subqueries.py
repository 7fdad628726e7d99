"""Subqueries in expressions that Hive rejects, or answers wrongly."""

from collections.abc import Collection, Hashable, Sequence

from workbench.errors import QueryError
from workbench.hive.embedded.query.functions.catalog import calls
from workbench.hive.embedded.query.problems import located, mistaken, unsupported
from workbench.hive.embedded.query.scope import Scope
from workbench.hive.embedded.query.syntax.nodes import (
    Call,
    Expression,
    Item,
    LateralView,
    Name,
    Over,
    Select,
    Subquery,
    conjuncts,
    spelling,
    walk,
)
from workbench.hive.embedded.query.values import Value, mistaken_at_run_time

_KEEP_NULL = ("+", "-", "*", "/", "%", "div", "negative", "abs", "round", "floor", "ceil", "cast")
_SEE_NULL = ("or", "isnull", "<=>")


def check_places(select: Select, parts: Sequence[Expression]) -> None:
    """`parts` are those of every clause after `WHERE`, the select list among them."""
    selected = walk(item.expression for item in select.items if isinstance(item, Item))
    if select.distinct and any(isinstance(part, Subquery) for part in selected):
        raise QueryError("Unsupported SubQuery Expression: SELECT DISTINCT takes none. Join the subquery instead.")
    if select.where and isinstance(select.source, LateralView):
        _check_beside_lateral_view(select.where)
    # Hive overlooks the aggregate in `count(*) IN (SELECT ...)`.
    subjects = walk(part.subject for part in parts if isinstance(part, Subquery) and part.subject)
    overlooked = {id(part): part for part in subjects if calls("aggregate", part)}
    seen = {spelling(part) for part in parts if overlooked and calls("aggregate", part) and id(part) not in overlooked}
    if any(spelling(call) not in seen for call in overlooked.values()):
        raise QueryError("Not yet supported place for UDAF: to compare it with a subquery's rows, select it too.")


def _check_beside_lateral_view(where: Expression) -> None:
    """Hive's optimizer gives up here, and its older planner knows one plain `IN` or `EXISTS`."""
    if not (subqueries := [part for part in walk([where]) if isinstance(part, Subquery)]):
        return
    first, *others = subqueries
    items = first.query.body.items if isinstance(first.query.body, Select) else []
    shown = [spelling(item.expression) for item in items if isinstance(item, Item)]
    is_ambiguous = isinstance(first.subject, Name) and not first.subject.table and spelling(first.subject) in shown
    if (
        others
        or is_ambiguous
        or first.test not in ("IN", "EXISTS")
        or not any(term is first for term in conjuncts(where))
    ):
        with located(first.start):
            raise QueryError("Unsupported SubQuery Expression beside LATERAL VIEW. Put the LATERAL VIEW in a WITH.")


def check_filter(where: Expression, scope: Scope, outer_keys: Collection[Hashable]) -> None:
    """In a subquery's `WHERE`, Hive takes whatever is spelled like a key of the `GROUP BY` around it for that key."""
    for part in walk([where]):
        is_own = (isinstance(node, Name) and scope.find(node.table, node.name) for node in walk([part]))
        if spelling(part) in outer_keys and any(is_own):
            with located(part.start):
                raise mistaken(
                    "a subquery whose WHERE repeats a key of the GROUP BY around it. "
                    "Give the subquery's table an alias of its own, and put that before the column"
                )


def check_correlated(subquery: Subquery) -> None:
    """Hive makes a join of it, and then has to guess what it gives for no rows: 0 if it counts, and otherwise NULL."""
    select = subquery.query.body
    if subquery.query.limit is not None and subquery.test != "EXISTS":
        raise unsupported("LIMIT in a correlated subquery, which Hive applies to all the outer rows together")
    if not isinstance(select, Select):
        return
    shown = [item.expression for item in select.items if isinstance(item, Item)]
    if any(isinstance(part, Over) for part in walk(shown)):
        raise unsupported("a window function in a correlated subquery")
    if select.group or not (select.having or any(calls("aggregate", part) for part in walk(shown))):
        return
    is_count = not subquery.test and all(isinstance(node, Call) and node.name == "count" for node in shown)
    is_null = subquery.test in ("", "IN") and all(map(_is_null_without_rows, shown))
    if select.having or not (is_count or is_null or subquery.test == "EXISTS"):
        raise mistaken(
            "a correlated subquery that does more than aggregate, where no row matches. "
            "Select the bare aggregate, and compute or compare outside"
        )


def guard_nulls(sql: str, subquery: Subquery, outer: Scope, lent: Collection[Value]) -> str:
    """In that join an outer NULL matches nothing, whatever the subquery's `WHERE` would make of it."""
    where = subquery.query.body.where if isinstance(subquery.query.body, Select) else None
    lenient = (part for part in walk([where] if where else []) if isinstance(part, Call) and part.name in _SEE_NULL)
    names = {(part.table, part.name) for part in walk(lenient) if isinstance(part, Name)}
    columns = [field.value for field in outer.fields if {("", field.name), (field.table, field.name)} & names]
    if not (tests := [f"{column} IS NULL" for column in columns if column in lent]):
        return sql
    refusal = mistaken_at_run_time("a correlated subquery that uses OR or IS NULL on an outer NULL. Write it as a join")
    return f"(CASE WHEN {' OR '.join(tests)} THEN {refusal} ELSE {sql} END)"


def _is_null_without_rows(node: Expression) -> bool:
    if not isinstance(node, Call):
        return False
    if calls("aggregate", node):
        return "count" not in node.name and not node.name.startswith("collect")
    counts = any(isinstance(part, Call) and part.name == "count" for part in walk([node]))
    return node.name in _KEEP_NULL and not counts and any(map(_is_null_without_rows, node.arguments))
