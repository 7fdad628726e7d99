"""Subqueries in expressions that Hive rejects, or answers wrongly."""

from collections.abc import Collection, Sequence

from workbench.errors import QueryError
from workbench.hive.embedded.query.functions.catalog import calls
from workbench.hive.embedded.query.mistakes import if_correlated, is_right_without_rows
from workbench.hive.embedded.query.problems import located, unsupported
from workbench.hive.embedded.query.scope import Scope
from workbench.hive.embedded.query.syntax.nodes import (
    Call,
    Expression,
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

_SEE_NULL = ("or", "isnull", "<=>")


def check_places(select: Select, parts: Sequence[Expression]) -> None:
    """`parts` are those of every clause after `WHERE`, the select list among them."""
    if select.distinct and any(isinstance(part, Subquery) for part in walk(select.shown)):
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
    shown = map(spelling, first.query.body.shown if isinstance(first.query.body, Select) else [])
    is_ambiguous = isinstance(first.subject, Name) and not first.subject.table and spelling(first.subject) in shown
    if (
        others
        or is_ambiguous
        or first.test not in ("IN", "EXISTS")
        or not any(term is first for term in conjuncts(where))
    ):
        with located(first.start):
            raise QueryError("Unsupported SubQuery Expression beside LATERAL VIEW. Put the LATERAL VIEW in a WITH.")


def check_correlated(subquery: Subquery) -> None:
    if error := if_correlated(subquery):
        raise error
    select = subquery.query.body
    if isinstance(select, Select) and any(isinstance(part, Over) for part in walk(select.shown)):
        raise unsupported("a window function in a correlated subquery")
    if not is_right_without_rows(subquery):
        raise unsupported("a correlated subquery that does this with an aggregate")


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
