"""Expressions, with Hive's precedence. Each rule either gives a node or raises: nothing is parsed twice."""

import re
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from sqlglot import exp
from sqlglot.parsers.hive import HiveParser
from sqlglot.tokens import Token, TokenType

from workbench.errors import QueryError, UsageError
from workbench.hive.embedded.query.problems import located, unsupported
from workbench.hive.embedded.query.syntax.nodes import Call, Constant
from workbench.hive.embedded.query.syntax.words import DIALECT, NUMBER, RESERVED, number
from workbench.hive.embedded.query.values import NULL, Value, constant, null
from workbench.hive.lexer import unescape
from workbench.hive.types import BOOLEAN, HiveType

Node = TypeVar("Node", bound=exp.Expr)
Item = TypeVar("Item")

_NAME = re.compile("[A-Z0-9][A-Z0-9_]*")
_ARITHMETIC = {"|": 1, "&": 2, "||": 3, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5, "DIV": 5, "^": 6}
_RESERVED_FUNCTIONS = {"IF", "ARRAY", "MAP", "FLOOR", "GROUPING", "CURRENT_DATE", "CURRENT_TIMESTAMP"}
_TYPE_FUNCTIONS = {"BIGINT", "BINARY", "BOOLEAN", "DATE", "DOUBLE", "FLOAT", "INT", "SMALLINT", "TIMESTAMP"}
_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_FIELDS = {unit: unit.lower() for unit in (*_UNITS, "QUARTER")} | {"WEEK": "weekofyear", "DAYOFWEEK": "dayofweek"}
_LITERALS = {"NULL": NULL, "TRUE": constant(True, BOOLEAN), "FALSE": constant(False, BOOLEAN)}


class ExpressionParser(HiveParser):
    def __init__(self, tokens: list[Token], text: str) -> None:
        super().__init__(dialect=DIALECT)
        self.sql, self._chunks = text, [tokens]
        self._words = [" ".join(self._spelling(token).upper().split()) for token in tokens]
        self._advance_chunk()

    def _parse_query(self) -> exp.Expr:
        raise NotImplementedError

    def raise_error(self, message: str = "", token: Token | None = None) -> NoReturn:
        token = token or self._curr
        found = repr(self._spelling(token)[:40]) if token else "the end of the query"
        with located(token.start if token else len(self.sql.rstrip())):
            raise QueryError(f"cannot recognize input near {found}. {message}".strip())

    def _spelling(self, token: Token) -> str:
        """As typed. Strings and quoted names keep their quotes, so they never pass for keywords."""
        return self.sql[token.start : token.end + 1] if token else ""

    def _word(self, ahead: int = 0) -> str:
        index = self._index + ahead
        return self._words[index] if index < len(self._words) else ""

    def _take(self, *words: str) -> str:
        """Consume the next token if it is one of these."""
        word = self._word()
        if word not in words:
            return ""
        self._advance()
        return word

    def _expect(self, *words: str) -> str:
        return self._take(*words) or self.raise_error(f"Expected {' or '.join(words)}.")

    def _in_parentheses(self, parse: Callable[[], Item]) -> list[Item]:
        self._expect("(")
        items = self._parse_csv(parse)
        self._expect(")")
        return items

    def _at(self, token: Token, node: Node) -> Node:
        node.meta["start"] = token.start
        return node

    def _call(self, token: Token, name: str, *arguments: exp.Expr | Value) -> exp.Expr:
        nodes = [Constant(this=argument) if isinstance(argument, Value) else argument for argument in arguments]
        return self._at(token, Call(this=name, expressions=nodes))

    def _is_name(self) -> bool:
        if self._curr.token_type == TokenType.IDENTIFIER:
            return True
        word = self._word()
        return bool(_NAME.fullmatch(word)) and not (word in RESERVED or NUMBER.fullmatch(word))

    def _name(self) -> str:
        if not self._is_name():
            reserved = self._word() in RESERVED
            self.raise_error("It is a reserved word: as a name it needs backticks." if reserved else "")
        self._advance()
        return self._prev.text.lower()

    def _parse_id_var(self, any_token: bool = True, tokens: Any = None) -> exp.Expr | None:
        return exp.Identifier(this=self._name()) if self._is_name() else None

    def _string(self) -> str:
        if self._curr.token_type != TokenType.STRING:
            self.raise_error("Expected a string in quotes.")
        pieces = []
        while self._match(TokenType.STRING):
            pieces.append(unescape(self._spelling(self._prev)))
        return "".join(pieces)

    def _type(self) -> HiveType:
        first, depth = self._curr, 0
        while self._curr and (depth or self._word() not in (")", ",", "ROW", "FROM", "FORMAT")):
            depth += {"(": 1, "<": 1, ")": -1, ">": -1}.get(self._word(), 0)
            self._advance()
            if not depth and self._word() not in ("(", "<", "PRECISION"):
                break
        if self._word() in ("WITH", "FORMAT") or first.text.upper() in ("UNIONTYPE", "TIMESTAMPLOCALTZ"):
            with located(first.start):
                raise unsupported("time zone and union types, or CAST with FORMAT")
        try:
            return HiveType.parse(self.sql[first.start : self._prev.end + 1])
        except UsageError as error:
            self.raise_error(f"{error}.", first)

    def _parse_disjunction(self) -> exp.Expr:
        return self._chain("OR", lambda: self._chain("AND", self._negation))

    _parse_assignment = _parse_bitwise = _parse_disjunction

    def _chain(self, operator: str, parse: Callable[[], exp.Expr]) -> exp.Expr:
        first, operands = self._curr, [parse()]
        while self._take(operator):
            operands.append(parse())
        return self._call(first, operator.lower(), *operands) if operands[1:] else operands[0]

    def _negation(self) -> exp.Expr:
        first = self._curr
        if self._take("NOT", "!"):
            return self._call(first, "not", self._negation())
        node = self._equality()
        if self._take("IS"):
            negated = self._take("NOT")
            test = self._expect("NULL", "TRUE", "FALSE", "UNKNOWN").replace("UNKNOWN", "NULL")
            node = self._call(first, f"is{negated}{test}".lower(), node)
        return node

    def _equality(self) -> exp.Expr:
        first, node = self._curr, self._comparison()
        while True:
            if operator := self._take("=", "==", "<>", "!=", "<=>"):
                node = self._quantified(first, operator, node) or self._call(first, operator, node, self._comparison())
            elif self._match_text_seq("IS", "NOT", "DISTINCT", "FROM"):
                node = self._call(first, "<=>", node, self._comparison())
            elif self._match_text_seq("IS", "DISTINCT", "FROM"):
                node = self._call(first, "not", self._call(first, "<=>", node, self._comparison()))
            else:
                return node

    def _comparison(self) -> exp.Expr:
        first = self._curr
        if self._take("EXISTS"):
            return self._at(first, exp.Exists(this=self._subquery()))
        node = self._arithmetic()
        negated = self._word(1) in ("IN", "BETWEEN", "LIKE", "RLIKE", "REGEXP") and self._take("NOT", "!")
        if self._take("IN"):
            if self._word(1) in ("SELECT", "FROM"):
                node = self._at(first, exp.In(this=node, query=self._subquery(), test="IN"))
            else:
                node = self._call(first, "in", node, *self._in_parentheses(self._parse_disjunction))
        elif self._take("BETWEEN"):
            low = self._arithmetic()
            self._expect("AND")
            node = self._call(first, "between", node, low, self._arithmetic())
        elif self._word() == "LIKE" and self._word(1) in ("ANY", "ALL"):
            self._advance()
            name = f"like {self._expect('ANY', 'ALL').lower()}"
            node = self._call(first, name, node, *self._in_parentheses(self._parse_disjunction))
        elif operator := self._take("<", "<=", ">", ">=", "LIKE", "RLIKE", "REGEXP"):
            quantified = None if operator.isalpha() else self._quantified(first, operator, node)
            node = quantified or self._call(first, operator.lower(), node, self._arithmetic())
        return self._call(first, "not", node) if negated else node

    def _quantified(self, first: Token, operator: str, value: exp.Expr) -> exp.Expr | None:
        """`> ALL (SELECT ...)`, which is `IN` with another test."""
        if operator == "<=>" or self._word(1) != "(" or not (quantifier := self._take("ALL", "ANY", "SOME")):
            return None
        return self._at(first, exp.In(this=value, query=self._subquery(), test=f"{operator} {quantifier}"))

    def _subquery(self) -> exp.Expr:
        self._expect("(")
        query = self._parse_query()
        self._expect(")")
        return query

    def _arithmetic(self, tighter_than: int = 0) -> exp.Expr:
        first, node = self._curr, self._operand()
        while _ARITHMETIC.get(operator := self._word(), 0) > tighter_than:
            self._advance()
            node = self._call(first, operator.lower(), node, self._arithmetic(_ARITHMETIC[operator]))
        return node

    def _operand(self) -> exp.Expr:
        first = self._curr
        if sign := self._take("-", "+", "~"):
            if self._word() in ("-", "+"):
                self.raise_error("Put a second sign in parentheses.")
            return self._call(first, {"-": "negative", "+": "positive", "~": "~"}[sign], self._operand())
        node = self._atom()
        while suffix := self._take("[", "."):
            if suffix == ".":
                node = self._call(first, ".", node, constant(self._name()))
            else:
                node = self._call(first, "[]", node, self._parse_disjunction())
                self._expect("]")
        return node

    def _atom(self) -> exp.Expr:
        first, word = self._curr, self._word()
        if first.token_type == TokenType.STRING:
            return self._interval_unit(first, self._at(first, Constant(this=constant(self._string()))))
        if spelling := NUMBER.fullmatch(word):
            self._advance()
            with located(first.start):
                node = self._at(first, Constant(this=number(spelling)))
            return self._interval_unit(first, node)
        if self._take(*_LITERALS):
            return self._at(first, Constant(this=_LITERALS[word]))
        if word == "(":
            return self._parenthesized()
        if self._take("CASE"):
            return self._case(first)
        if self._take("INTERVAL"):
            amount = self._atom()
            is_whole = isinstance(amount, Call) and amount.this.startswith("interval ")
            return amount if is_whole else self._interval_unit(first, amount, required=True)
        if word in ("DATE", "TIMESTAMP") and self._next.token_type == TokenType.STRING:
            self._advance()
            return self._call(first, f"{word.lower()} literal", constant(self._string()))
        if self._word(1) == "(":
            return self._function()
        if self._take("CURRENT_DATE", "CURRENT_TIMESTAMP"):
            return self._call(first, word.lower())
        name = self._name()
        if self._word(1) != "*" and self._take("."):
            return self._at(first, exp.Column(this=self._name(), table=name))
        return self._at(first, exp.Column(this=name))

    def _parenthesized(self) -> exp.Expr:
        first = self._curr
        if self._word(1) in ("SELECT", "FROM"):
            return self._at(first, exp.Subquery(this=self._subquery()))
        if self._word(1) == ")":  # the empty grouping set
            self._advance(2)
            return self._call(first, "()")
        items = self._in_parentheses(self._parse_disjunction)
        return self._call(first, "()", *items) if items[1:] else items[0]

    def _interval_unit(self, first: Token, amount: exp.Expr, required: bool = False) -> exp.Expr:
        """`INTERVAL '2' DAY`, or just `2 DAYS`."""
        unit = self._word().removesuffix("S")
        if unit not in _UNITS:
            return self.raise_error("Expected a unit, such as DAY.") if required else amount
        self._advance()
        if self._take("TO"):
            unit += f" TO {self._expect('MONTH' if unit == 'YEAR' else 'SECOND')}"
        return self._call(first, f"interval {unit.lower()}", amount)

    def _case(self, first: Token) -> exp.Expr:
        subject = [] if self._word() == "WHEN" else [self._parse_disjunction()]
        branches: list[exp.Expr] = []
        while not branches or self._word() == "WHEN":
            for keyword in ("WHEN", "THEN"):
                self._expect(keyword)
                branches.append(self._parse_disjunction())
        otherwise = self._parse_disjunction() if self._take("ELSE") else NULL
        self._expect("END")
        return self._call(first, "case value" if subject else "case", *subject, *branches, otherwise)

    def _function(self) -> exp.Expr:
        first = self._curr
        keyword = self._take("CAST", "EXTRACT", *_RESERVED_FUNCTIONS, *_TYPE_FUNCTIONS)
        name = keyword.lower() or self._name()
        self._expect("(")
        call = self._keyword_arguments(first, name) or self._arguments(first, name)
        ignores_nulls = self._ignores_nulls()
        self._expect(")")
        if self._ignores_nulls() or ignores_nulls:
            call.append("expressions", Constant(this=_LITERALS["TRUE"]))
        if self._match_text_seq("WITHIN", "GROUP"):
            (order,) = self._in_parentheses(self._parse_order)
            if name != "percentile_cont" or not order or [key.args["desc"] for key in order.expressions] != [False]:
                with located(first.start):
                    raise unsupported("WITHIN GROUP, except for percentile_cont in ascending order")
            call.set("expressions", [order.expressions[0].this, *call.expressions])
        return self._at(first, self._parse_window(call) or call) if self._word() == "OVER" else call

    def _ignores_nulls(self) -> bool:
        self._match_text_seq("RESPECT", "NULLS")
        return bool(self._match_text_seq("IGNORE", "NULLS"))

    def _keyword_arguments(self, first: Token, name: str) -> exp.Expr | None:
        if name == "cast":
            value = self._parse_disjunction()
            self._expect("AS")
            return self._call(first, "cast", value, null(self._type()))
        if name == "extract":
            field = _FIELDS[self._expect(*_FIELDS)]
            self._expect("FROM")
            return self._call(first, field, self._parse_disjunction())
        if name == "trim" and (side := self._take("LEADING", "TRAILING", "BOTH")):
            characters = [] if self._word() == "FROM" else [self._parse_disjunction()]
            self._expect("FROM")
            name = {"LEADING": "ltrim", "TRAILING": "rtrim", "BOTH": "trim"}[side]
            return self._call(first, name, self._parse_disjunction(), *characters)
        return None

    def _arguments(self, first: Token, name: str) -> exp.Expr:
        if self._take("*"):
            return self._at(first, Call(this=name, star=True))
        distinct = self._take("DISTINCT", "ALL") == "DISTINCT"
        arguments = [] if self._word() == ")" else self._parse_csv(self._parse_disjunction)
        if name == "floor" and self._word() == "TO":
            with located(first.start):
                raise unsupported("FLOOR of a timestamp; there is trunc")
        if name == "trim" and len(arguments) == 1 and self._take("FROM"):
            arguments.insert(0, self._parse_disjunction())
        return self._at(first, Call(this=name, expressions=arguments, distinct=distinct))

    def _parse_partition_and_order(self) -> tuple[list[exp.Expr], exp.Expr | None]:
        if self._take("CLUSTER BY"):
            return self._parse_csv(self._parse_disjunction), None
        return super()._parse_partition_and_order()
