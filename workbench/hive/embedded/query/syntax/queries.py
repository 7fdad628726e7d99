"""Whole queries. Where sqlglot's rule for a clause takes more than Hive's grammar does, the rule is ours."""

from typing import Any

from sqlglot import exp
from sqlglot.errors import TokenError
from sqlglot.tokens import Token, TokenType

from workbench.errors import LimitError, QueryError
from workbench.hive.embedded.query.problems import located, unsupported
from workbench.hive.embedded.query.syntax.expressions import ExpressionParser
from workbench.hive.embedded.query.syntax.nodes import Script
from workbench.hive.embedded.query.syntax.words import DIALECT, Tokenizer
from workbench.hive.types import STRING, Column
from workbench.limits import SQL_NESTING

_SET_OPERATIONS = {"UNION": exp.Union, "INTERSECT": exp.Intersect, "EXCEPT": exp.Except, "MINUS": exp.Except}
_QUERY_STARTS = ("SELECT", "WITH", "FROM", "VALUES", "MAP", "REDUCE")
_OPENING = {TokenType.L_PAREN: 1, TokenType.L_BRACKET: 1, TokenType.R_PAREN: -1, TokenType.R_BRACKET: -1}


def parse(text: str) -> exp.Expr:
    try:
        tokens = Tokenizer(dialect=DIALECT).tokenize(text)
    except TokenError:
        raise QueryError("A quote or a comment is never closed.") from None
    _check_nesting(tokens)
    return QueryParser(tokens, text).whole()


def _check_nesting(tokens: list[Token]) -> None:
    depth = 0
    for token in tokens:
        depth += _OPENING.get(token.token_type, 0)
        if depth > SQL_NESTING:
            raise LimitError(f"The query is nested more than {SQL_NESTING} levels deep. Split it up with WITH.")


class QueryParser(ExpressionParser):
    def whole(self) -> exp.Expr:
        query = self._parse_query()
        if self._curr:
            self.raise_error()
        return query

    def _parse_query(self) -> exp.Expr:
        common_tables = self._parse_csv(self._common_table) if self._take("WITH") else []
        query = self._query_term()
        while operator := self._take(*_SET_OPERATIONS):
            first, distinct = self._prev, self._take("ALL", "DISTINCT") != "ALL"
            operation = _SET_OPERATIONS[operator](this=query, expression=self._query_term(), distinct=distinct)
            query = self._at(first, operation)
        query.set("order", self._parse_order(allow_all=False))
        query.set("cluster", self._parse_sort(exp.Cluster, TokenType.CLUSTER_BY))
        query.set("distribute", self._parse_sort(exp.Distribute, TokenType.DISTRIBUTE_BY))
        query.set("sort", self._parse_sort(exp.Sort, TokenType.SORT_BY))
        if self._take("LIMIT"):
            count, offset = self._count(), 0
            if self._take(","):
                offset, count = count, self._count()
            elif self._take("OFFSET"):
                offset = self._count()
            query.set("limit", exp.Limit(expression=count, offset=offset))
        return exp.With(this=query, expressions=common_tables) if common_tables else query

    def _count(self) -> int:
        word = self._word()
        if not (word.isascii() and word.isdecimal() and len(word) <= 10 and int(word) < 2**31):
            self.raise_error("Expected a whole number.")
        self._advance()
        return int(word)

    def _common_table(self) -> exp.Expr:
        first, name = self._curr, self._name()
        names = self._in_parentheses(self._name) if self._word() == "(" else []
        self._expect("AS")
        return self._at(first, exp.CTE(alias=name, names=names, this=self._subquery()))

    def _query_term(self) -> exp.Expr:
        first = self._curr
        if self._word() == "(":
            return self._at(first, exp.Subquery(this=self._subquery()))
        if self._take("VALUES"):
            return self._at(first, exp.Values(expressions=self._parse_csv(self._row)))
        source = self._from()
        select = self._at(first, self._select_list())
        select.set("from_", source or self._from())
        select.set("where", self._parse_where())
        select.set("group", self._parse_group())
        select.set("having", self._parse_having())
        select.set("windows", self._parse_window_clause())
        select.set("qualify", self._parse_qualify())
        return select

    def _row(self) -> exp.Expr:
        return self._at(self._curr, exp.Tuple(expressions=self._in_parentheses(self._select_item)))

    def _select_list(self) -> exp.Select:
        if self._expect("SELECT", "MAP", "REDUCE") != "SELECT":
            return exp.Select(expressions=[self._script(self._parse_csv(self._select_item))])
        if self._take("TRANSFORM"):
            return exp.Select(expressions=[self._script(self._in_parentheses(self._select_item))])
        distinct = self._take("ALL", "DISTINCT") == "DISTINCT"
        return exp.Select(expressions=self._parse_csv(self._select_item), distinct=distinct)

    def _select_item(self) -> exp.Expr:
        first = self._curr
        if self._take("*"):
            return self._at(first, exp.Star())
        if (self._word(1), self._word(2)) == (".", "*"):
            table = self._name()
            self._advance(2)
            return self._at(first, exp.Star(table=table))
        node = self._parse_disjunction()
        if self._word(1) == "(" and self._take("AS"):
            return self._at(first, exp.Aliases(this=node, expressions=self._in_parentheses(self._name)))
        alias = self._alias()
        return self._at(first, exp.Alias(this=node, alias=alias)) if alias else node

    def _alias(self) -> str:
        starts_clause = self._word() == "LIMIT" and self._word(1).isdecimal()
        return self._name() if self._take("AS") or (self._is_name() and not starts_clause) else ""

    def _script(self, inputs: list[exp.Expr]) -> exp.Expr:
        first, input_format = self._curr, self._row_format()
        self._expect("USING")
        command, columns = self._string(), []
        if self._take("AS"):
            wrapped = self._word() == "("
            columns = self._in_parentheses(self._script_column) if wrapped else self._parse_csv(self._script_column)
        formats = {"input_format": input_format, "output_format": self._row_format()}
        return self._at(first, Script(this=command, expressions=inputs, columns=columns, **formats))

    def _script_column(self) -> Column:
        name = self._name()
        is_typed = self._word().isalpha() and self._word() not in ("FROM", "ROW", "WHERE", "LIMIT", "UNION", "INSERT")
        return Column(name, self._type() if is_typed else STRING)

    def _row_format(self) -> str:
        first = self._curr
        text = self.sql[first.start : self._prev.end + 1] if self._parse_row_format(match_row=True) else ""
        if self._word() in ("RECORDREADER", "RECORDWRITER"):
            with located(self._curr.start):
                raise unsupported(self._word())
        return text

    def _from(self) -> exp.Expr | None:
        return self._joins() if self._take("FROM") else None

    def _joins(self) -> exp.Expr:
        """A left-deep tree of `Join`, whose `this` and `expression` are its sides."""
        if self._word() == "(" and self._word(1) not in _QUERY_STARTS and self._opens_a_join():
            (source,) = self._in_parentheses(self._joins)
        else:
            source = self._source()
        while self._word() in (",", "JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "FULL"):
            first, kind = self._curr, self._join_kind()
            source = self._at(first, exp.Join(this=source, expression=self._source(), kind=kind))
            if self._take("ON"):
                source.set("on", self._parse_disjunction())
            elif self._take("USING"):
                source.set("using", self._in_parentheses(self._name))
        return source

    def _join_kind(self) -> str:
        if self._take(","):
            return "INNER"
        kind = self._take("LEFT", "RIGHT", "FULL")
        if not kind:
            self._take("INNER", "CROSS")
        elif not self._take("OUTER") and kind == "LEFT":
            kind = self._take("SEMI") or kind
        self._expect("JOIN")
        return kind or "INNER"

    def _source(self) -> exp.Expr:
        if self._take("TABLE"):
            source = self._values_table()
        else:
            source = self._derived_table() if self._word() == "(" else self._table()
        while self._take("LATERAL"):
            first = self._prev
            self._expect("VIEW")
            outer, call, alias = bool(self._take("OUTER")), self._function(), self._name()
            names = self._parse_csv(self._name) if self._take("AS") else []
            source = self._at(first, exp.Lateral(this=source, call=call, outer=outer, alias=alias, names=names))
        return source

    def _derived_table(self) -> exp.Expr:
        first, query = self._curr, self._subquery()
        if isinstance(query, exp.Subquery) and not any(query.args.get(clause) for clause in ("order", "limit")):
            self.raise_error("A subquery in FROM has one pair of parentheses.", first)
        alias = self._alias() or self.raise_error("A subquery in FROM needs a name: (SELECT ...) t.")
        return self._at(first, exp.Subquery(this=query, alias=alias, names=[]))

    def _values_table(self) -> exp.Expr:
        first = self._prev
        self._expect("(")
        self._expect("VALUES")
        values = self._at(first, exp.Values(expressions=self._parse_csv(self._row)))
        self._expect(")")
        alias = self._alias() or self.raise_error("Expected a name for the table.")
        names = self._in_parentheses(self._name) if self._word() == "(" else []
        return self._at(first, exp.Subquery(this=values, alias=alias, names=names))

    def _opens_a_join(self) -> bool:
        """Tells `((SELECT ...) a JOIN b)` from `((SELECT ...) UNION ...)` by what follows the inner parentheses."""
        if self._word(1) != "(":
            return True
        ahead, depth = 2, 1
        while depth and self._word(ahead):
            depth += _OPENING.get(self._tokens[self._index + ahead].token_type, 0)
            ahead += 1
        return self._word(ahead) not in (")", "ORDER BY", "LIMIT", *_SET_OPERATIONS)

    def _table(self) -> exp.Expr:
        first, database, name = self._curr, "", self._name()
        if self._take("."):
            database, name = name, self._name()
        sample = self._sample() if self._take("TABLESAMPLE") else None
        return self._at(first, exp.Table(this=name, db=database, sample=sample, alias=self._alias() or name))

    def _sample(self) -> exp.Expr:
        first = self._prev
        self._expect("(")
        if self._word(1) == "ROWS":
            sample = exp.TableSample(size=self._count())
            self._advance()
        elif self._word(5) == "ON" and self._take("BUCKET"):
            bucket = self._count()
            self._expect("OUT")
            self._expect("OF")
            buckets = self._count()
            self._advance()
            sample = exp.TableSample(
                bucket=bucket, buckets=buckets, expressions=self._parse_csv(self._parse_disjunction)
            )
        else:
            with located(first.start):
                raise unsupported("TABLESAMPLE by percentage or size, or by bucket without ON")
        self._expect(")")
        return sample

    def _parse_ordered(self, parse_method: Any = None) -> exp.Ordered:
        key, descending = self._parse_disjunction(), self._take("ASC", "DESC") == "DESC"
        return exp.Ordered(this=key, desc=descending, nulls=self._take("NULLS") and self._expect("FIRST", "LAST"))

    _parse_ordered_with_all = _parse_ordered
