"""A query as a tree. `start` is a node's offset in the text."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from workbench.hive.embedded.query.values import Value
from workbench.hive.types import Column


class Constant(NamedTuple):
    start: int
    value: Value


class Name(NamedTuple):
    start: int
    table: str
    name: str


class Call(NamedTuple):
    """Every function, operator, `CAST` and `CASE`, under its name in the function table."""

    start: int
    name: str
    arguments: Sequence[Expression]
    modifier: str = ""
    """`DISTINCT`, or `*` in place of the arguments."""


class SortKey(NamedTuple):
    key: Expression
    descending: bool
    nulls: str

    @property
    def has_nulls_first(self) -> bool:
        """By default NULL is larger than anything."""
        return self.nulls == "FIRST" if self.nulls else self.descending


class Frame(NamedTuple):
    """The bounds are distances from the current row: negative before it, and infinite for `UNBOUNDED`."""

    unit: str
    low: float
    high: float


class Window(NamedTuple):
    base: str
    partition: Sequence[Expression] = ()
    order: Sequence[SortKey] = ()
    frame: Frame | None = None


class Over(NamedTuple):
    start: int
    call: Call
    window: Window


class Subquery(NamedTuple):
    start: int
    query: Query
    test: str = ""
    """`EXISTS`, or how `subject` is compared with the rows: `IN`, `> ALL`, ... A scalar subquery has none."""
    subject: Expression | None = None


Expression = Constant | Name | Call | Over | Subquery


class Star(NamedTuple):
    start: int
    table: str


class Item(NamedTuple):
    start: int
    expression: Expression
    alias: str = ""
    aliases: Sequence[str] = ()
    """`AS (a, b)`"""


class Script(NamedTuple):
    command: str
    columns: Sequence[Column]
    input_format: str
    output_format: str


class Sample(NamedTuple):
    """`size` rows, or with `keys` one bucket out of `size`."""

    size: int
    bucket: int = 0
    keys: Sequence[Expression] = ()


class Table(NamedTuple):
    start: int
    database: str
    name: str
    sample: Sample | None
    alias: str


class NamedQuery(NamedTuple):
    """A subquery in `FROM` or `WITH`."""

    start: int
    query: Query
    alias: str
    names: Sequence[str] = ()


class Join(NamedTuple):
    start: int
    kind: str
    left: Source
    right: Source
    on: Expression | None
    using: Sequence[str]


class LateralView(NamedTuple):
    start: int
    base: Source
    is_outer: bool
    call: Expression
    alias: str
    names: Sequence[str]


Source = Table | NamedQuery | Join | LateralView


class Group(NamedTuple):
    keys: Sequence[Expression]
    modifier: str = ""
    """`ROLLUP`, `CUBE` or `GROUPING SETS`."""
    sets: Sequence[Sequence[Expression]] = ()


class Select(NamedTuple):
    start: int
    has_hint: bool
    distinct: bool
    items: Sequence[Item | Star]
    script: Script | None
    source: Source | None
    where: Expression | None
    group: Group | None
    having: Expression | None
    windows: dict[str, Window]
    qualify: Expression | None

    @property
    def shown(self) -> list[Expression]:
        return [item.expression for item in self.items if isinstance(item, Item)]


class Values(NamedTuple):
    start: int
    rows: Sequence[Sequence[Item]]


class SetOperation(NamedTuple):
    """A whole run of one operation: scripts chain hundreds of `UNION ALL`."""

    start: int
    operation: str
    sides: list[Query]


class Query(NamedTuple):
    body: Select | Values | SetOperation | Query
    common_tables: Sequence[NamedQuery] = ()
    sorts: Sequence[tuple[str, Sequence[SortKey]]] = ()
    """`ORDER BY` and its kin, each with its keys."""
    limit: int | None = None
    offset: int = 0


def spelling(node: Expression) -> Hashable:
    """Equal for expressions that are written alike."""
    if isinstance(node, Call):
        return node.name, node.modifier, *[spelling(argument) for argument in node.arguments]
    if isinstance(node, Name):
        return node.table, node.name
    return node.value.sql if isinstance(node, Constant) else id(node)


def conjuncts(test: Expression) -> list[Expression]:
    if isinstance(test, Call) and test.name == "and":
        return [term for part in test.arguments for term in conjuncts(part)]
    return [test]


def walk(roots: Iterable[Expression]) -> Iterator[Expression]:
    """Parents first and from left to right, leaving out the insides of subqueries and the call before an `OVER`."""
    waiting = list(roots)[::-1]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Call):
            waiting += reversed(node.arguments)
        elif isinstance(node, Over):
            waiting += [*node.call.arguments, *node.window.partition, *(key.key for key in node.window.order)]
        elif isinstance(node, Subquery) and node.subject:
            waiting.append(node.subject)
