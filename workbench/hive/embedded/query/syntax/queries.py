"""Whole queries, by Hive's grammar."""

from collections.abc import Sequence

from workbench.hive.embedded.query.syntax.expressions import ExpressionParser
from workbench.hive.embedded.query.syntax.nodes import (
    Call,
    Expression,
    Group,
    Item,
    Join,
    LateralView,
    NamedQuery,
    Query,
    Sample,
    Script,
    Select,
    SetOperation,
    Source,
    Star,
    Table,
    Values,
    Window,
)
from workbench.hive.embedded.query.syntax.reader import BRACKETS
from workbench.hive.types import STRING, Column

_SET_OPERATIONS = ("UNION", "INTERSECT", "EXCEPT", "MINUS")
_SORTS = ("ORDER BY", "CLUSTER BY", "DISTRIBUTE BY", "SORT BY")
_QUERY_STARTS = ("SELECT", "WITH", "FROM", "VALUES", "MAP", "REDUCE")
_ROW_FORMAT_WORDS = """DELIMITED FIELDS TERMINATED BY ESCAPED COLLECTION ITEMS MAP KEYS LINES NULL DEFINED AS
    SERDE""".split()  # noqa: SIM905


def parse(text: str) -> Query:
    parser = _QueryParser(text)
    query = parser.query()
    return parser.fail() if parser.word() else query


class _QueryParser(ExpressionParser):
    def query(self) -> Query:
        common_tables = self.separated(self._common_table) if self.take("WITH") else []
        body = self._term()
        while operator := self.take(*_SET_OPERATIONS):
            operation = f"{operator.replace('MINUS', 'EXCEPT')} {self.take('ALL', 'DISTINCT') or 'DISTINCT'}"
            if not (isinstance(body, SetOperation) and body.operation == operation):
                body = SetOperation(self.start, operation, [Query(body)])
            body.sides.append(Query(self._term()))
        sorts = [(clause, self.separated(self.sort_key)) for clause in _SORTS if self.take(clause)]
        limit, offset = self.count() if self.take("LIMIT") else None, 0
        if limit is not None and self.take(","):
            offset, limit = limit, self.count()
        elif limit is not None and self.take("OFFSET"):
            offset = self.count()
        return Query(body, common_tables, sorts, limit, offset)

    def subquery(self) -> Query:
        self.expect("(")
        query = self.query()
        self.expect(")")
        return query

    def _common_table(self) -> NamedQuery:
        start, name, names = self.start, self.name(), self._names()
        self.expect("AS")
        return NamedQuery(start, self.subquery(), name, names)

    def _names(self) -> list[str]:
        return self.listed(self.name) if self.word() == "(" else []

    def _term(self) -> Select | Values | SetOperation | Query:
        if self.word() == "(":
            return self.subquery()
        return self._values() if self.word() == "VALUES" else self._select()

    def _values(self) -> Values:
        start = self.start
        self.expect("VALUES")
        return Values(start, self.separated(lambda: self.listed(self._item)))

    def _select(self) -> Select:
        start, source, distinct = self.start, self._from(), False
        verb, hint = self.expect("SELECT", "MAP", "REDUCE"), self.word().startswith("/*+") and self.next()
        if verb != "SELECT":
            items, script = self.separated(self._item_or_star), self._script()
        elif self.take("TRANSFORM"):
            items, script = self.listed(self._item_or_star), self._script()
        else:
            distinct = self.take("ALL", "DISTINCT") == "DISTINCT"
            items, script = self.separated(self._item_or_star), None
        source = source or self._from()
        where = self._after("WHERE")
        group = self._group() if self.take("GROUP BY") else None
        having = self._after("HAVING")
        windows = dict(self.separated(self._named_window) if self.take("WINDOW") else [])
        qualify = self._after("QUALIFY")
        return Select(start, bool(hint), distinct, items, script, source, where, group, having, windows, qualify)

    def _after(self, keyword: str) -> Expression | None:
        return self.expression() if self.take(keyword) else None

    def _item_or_star(self) -> Item | Star:
        start = self.start
        if self.take("*"):
            return Star(start, "")
        if (self.word(1), self.word(2)) != (".", "*"):
            return self._item()
        star = Star(start, self.name())
        self.take_all(".", "*")
        return star

    def _item(self) -> Item:
        start, expression = self.start, self.expression()
        if self.word(1) == "(" and self.take("AS"):
            return Item(start, expression, aliases=self._names())
        return Item(start, expression, self._alias())

    def _alias(self) -> str:
        starts_clause = self.word() == "LIMIT" and self.word(1).isdecimal()
        return self.name() if self.take("AS") or (self.sees_name() and not starts_clause) else ""

    def _group(self) -> Group:
        if modifier := self.take("ROLLUP", "CUBE"):
            return Group(self.listed(self.expression), modifier)
        if self.take_all("(", ")"):
            return Group([])
        keys = self.separated(self.expression)
        if modifier := self.take("GROUPING SETS"):
            return Group(keys, modifier, self.listed(self._grouping_set))
        modifier = self.take("WITH") and self.expect("ROLLUP", "CUBE")
        if self.take("GROUPING SETS"):  # Hive ignores them here.
            self.listed(self._grouping_set)
        return Group(keys, modifier)

    def _grouping_set(self) -> Sequence[Expression]:
        if self.take_all("(", ")"):
            return []
        node = self.expression()
        return node.arguments if isinstance(node, Call) and node.name == "()" else [node]

    def _named_window(self) -> tuple[str, Window]:
        name = self.name()
        self.expect("AS")
        return name, self.window()

    def _script(self) -> Script:
        input_format = self._row_format()
        self.expect("USING")
        command, columns = self.string(), []
        if self.take("AS"):
            after = self.word(2 if self.word() == "(" else 1)
            is_typed = after.isalpha() and after not in ("FROM", "ROW", "WHERE", "LIMIT", "UNION", "INSERT")
            read = self.listed if self.word() == "(" else self.separated
            columns = read(lambda: Column(self.name(), self.type() if is_typed else STRING))
        return Script(command, columns, input_format, self._row_format())

    def _row_format(self) -> str:
        """Only its extent: the clause is that of `CREATE TABLE`, and is read there."""
        start, text = self.start, ""
        if self.take_all("ROW", "FORMAT"):
            while self.sees_string() or self.word() in _ROW_FORMAT_WORDS:
                self.next()
            if self.take_all("WITH", "SERDEPROPERTIES"):
                self.listed(lambda: (self.string(), self.expect("="), self.string()))
            text = self.since(start)
        if self.word() in ("RECORDREADER", "RECORDWRITER"):
            self.refuse(self.word())
        return text

    def _from(self) -> Source | None:
        return self._joins() if self.take("FROM") else None

    def _joins(self) -> Source:
        if self.word() == "(" and self.word(1) not in _QUERY_STARTS and self._opens_a_join():
            (source,) = self.listed(self._joins)
        else:
            source = self._source()
        while self.word() in (",", "JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL"):
            start, kind, right, on = self.start, self._join_kind(), self._source(), self._after("ON")
            using = self.listed(self.name) if not on and self.take("USING") else []
            source = Join(start, kind, source, right, on, using)
        return source

    def _opens_a_join(self) -> bool:
        """Tells `((SELECT ...) a JOIN b)` from `((SELECT ...) UNION ...)` by what follows the inner parentheses."""
        if self.word(1) != "(":
            return True
        ahead, depth = 2, 1
        while depth and self.word(ahead):
            depth += BRACKETS.get(self.word(ahead), 0)
            ahead += 1
        return self.word(ahead) not in (")", "ORDER BY", "LIMIT", *_SET_OPERATIONS)

    def _join_kind(self) -> str:
        if self.take(","):
            return "INNER"
        kind = self.take("LEFT", "RIGHT", "FULL")
        if not kind:
            self.take("INNER", "CROSS")
        elif not self.take("OUTER") and kind == "LEFT":
            kind = self.take("SEMI") or kind
        self.expect("JOIN")
        return kind or "INNER"

    def _source(self) -> Source:
        start, source = self.start, self._table()
        while self.take("LATERAL"):
            self.expect("VIEW")
            is_outer, call, alias = bool(self.take("OUTER")), self.function(), self.name()
            names = self.separated(self.name) if self.take("AS") else []
            source = LateralView(start, source, is_outer, call, alias, names)
        return source

    def _table(self) -> Source:
        start = self.start
        if self.take_all("TABLE", "("):
            values = Query(self._values())
            self.expect(")")
            return NamedQuery(
                start, values, self._alias() or self.fail("Expected a name for the table."), self._names()
            )
        if self.word() == "(":
            query = self.subquery()
            if isinstance(query.body, Query) and query == Query(query.body, [], []):
                self.fail("A subquery in FROM has one pair of parentheses.")
            return NamedQuery(start, query, self._alias() or self.fail("A subquery in FROM needs a name: (...) t."))
        database, name = "", self.name()
        if self.take("."):
            database, name = name, self.name()
        sample = self._sample() if self.take("TABLESAMPLE") else None
        return Table(start, database, name, sample, self._alias() or name)

    def _sample(self) -> Sample:
        self.expect("(")
        if self.word(1) == "ROWS":
            sample = Sample(self.count())
            self.next()
        elif self.word(5) == "ON" and self.take("BUCKET"):
            bucket = self.count()
            self.expect("OUT")
            self.expect("OF")
            buckets = self.count()
            self.next()
            sample = Sample(buckets, bucket, self.separated(self.expression))
        else:
            self.refuse("TABLESAMPLE by percentage or size, or by bucket without ON")
        self.expect(")")
        return sample
