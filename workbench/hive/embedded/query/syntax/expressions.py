"""Expressions, with Hive's precedence. Each rule either gives a node or raises: nothing is parsed twice."""

import math

from workbench.hive.embedded.query.problems import located
from workbench.hive.embedded.query.syntax.nodes import (
    Call,
    Constant,
    Expression,
    Frame,
    Name,
    Over,
    Query,
    SortKey,
    Subquery,
    Window,
)
from workbench.hive.embedded.query.syntax.reader import Reader
from workbench.hive.embedded.query.syntax.words import NUMBER, number
from workbench.hive.embedded.query.values import NULL, constant, null
from workbench.hive.types import BOOLEAN

_ARITHMETIC = {"|": 1, "&": 2, "||": 3, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5, "DIV": 5, "^": 6}
_RESERVED_FUNCTIONS = {"IF", "ARRAY", "MAP", "FLOOR", "GROUPING", "CURRENT_DATE", "CURRENT_TIMESTAMP"}
_TYPE_FUNCTIONS = {"BIGINT", "BINARY", "BOOLEAN", "DATE", "DOUBLE", "FLOAT", "INT", "SMALLINT", "TIMESTAMP"}
_UNITS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_FIELDS = {unit: unit.lower() for unit in (*_UNITS, "QUARTER")} | {"WEEK": "weekofyear", "DAYOFWEEK": "dayofweek"}
_LITERALS = {"NULL": NULL, "TRUE": constant(True, BOOLEAN), "FALSE": constant(False, BOOLEAN)}
_WINDOW_ORDERS = {"PARTITION BY": "ORDER BY", "DISTRIBUTE BY": "SORT BY"}


class ExpressionParser(Reader):
    def subquery(self) -> Query:
        """A query in parentheses."""
        raise NotImplementedError

    def expression(self, operator: str = "OR") -> Expression:
        start, operands = self.start, list[Expression]()
        while not operands or self.take(operator):
            operands.append(self.expression("AND") if operator == "OR" else self._negation())
        return Call(start, operator.lower(), operands) if operands[1:] else operands[0]

    def _negation(self) -> Expression:
        start = self.start
        if self.take("NOT", "!"):
            return Call(start, "not", [self._negation()])
        node = self._equality()
        if self.take("IS"):
            negated = self.take("NOT")
            test = self.expect("NULL", "TRUE", "FALSE", "UNKNOWN").replace("UNKNOWN", "NULL")
            node = Call(start, f"is{negated}{test}".lower(), [node])
        return node

    def _equality(self) -> Expression:
        start, node = self.start, self._comparison()
        while True:
            if operator := self.take("=", "==", "<>", "!=", "<=>"):
                node = self._quantified(operator, node) or Call(start, operator, [node, self._comparison()])
            elif self.take_all("IS", "NOT", "DISTINCT", "FROM"):
                node = Call(start, "<=>", [node, self._comparison()])
            elif self.take_all("IS", "DISTINCT", "FROM"):
                node = Call(start, "not", [Call(start, "<=>", [node, self._comparison()])])
            else:
                return node

    def _comparison(self) -> Expression:
        start = self.start
        if self.take("EXISTS"):
            return Subquery(start, self.subquery(), "EXISTS")
        node = self._arithmetic()
        negated = self.word(1) in ("IN", "BETWEEN", "LIKE", "RLIKE", "REGEXP") and self.take("NOT", "!")
        if self.take("IN"):
            if self.word(1) in ("SELECT", "FROM"):
                return Subquery(start, self.subquery(), "NOT IN" if negated else "IN", node)
            node = Call(start, "in", [node, *self.listed(self.expression)])
        elif self.take("BETWEEN"):
            low = self._arithmetic()
            self.expect("AND")
            node = Call(start, "between", [node, low, self._arithmetic()])
        elif self.word(1) in ("ANY", "ALL") and self.take("LIKE"):
            node = Call(start, f"like {self.next().lower()}", [node, *self.listed(self.expression)])
        elif operator := self.take("<", "<=", ">", ">=", "LIKE", "RLIKE", "REGEXP"):
            quantified = None if operator.isalpha() else self._quantified(operator, node)
            node = quantified or Call(start, operator.lower(), [node, self._arithmetic()])
        return Call(start, "not", [node]) if negated else node

    def _quantified(self, operator: str, subject: Expression) -> Expression | None:
        if operator == "<=>" or self.word(1) != "(" or not (quantifier := self.take("ALL", "ANY", "SOME")):
            return None
        return Subquery(subject.start, self.subquery(), f"{operator} {quantifier}", subject)

    def _arithmetic(self, tighter_than: int = 0) -> Expression:
        start, node = self.start, self._operand()
        while _ARITHMETIC.get(operator := self.word(), 0) > tighter_than:
            node = Call(start, self.next().lower(), [node, self._arithmetic(_ARITHMETIC[operator])])
        return node

    def _operand(self) -> Expression:
        start = self.start
        if sign := self.take("-", "+", "~"):
            if self.word() in ("-", "+"):
                self.fail("Put a second sign in parentheses.")
            return Call(start, {"-": "negative", "+": "positive", "~": "~"}[sign], [self._operand()])
        node = self._atom()
        while suffix := self.take("[", "."):
            if suffix == ".":
                node = Call(start, ".", [node, Constant(start, constant(self.name()))])
            else:
                node = Call(start, "[]", [node, self.expression()])
                self.expect("]")
        return node

    def _atom(self) -> Expression:
        start, word = self.start, self.word()
        if self.sees_string():
            return self._interval_unit(Constant(start, constant(self.string())))
        if NUMBER.fullmatch(word):
            with located(start):
                return self._interval_unit(Constant(start, number(self.next())))
        if self.take(*_LITERALS):
            return Constant(start, _LITERALS[word])
        if word == "(":
            return self._parenthesized()
        if self.take("CASE"):
            return self._case(start)
        if self.take("INTERVAL"):
            amount = self._atom()
            is_whole = isinstance(amount, Call) and amount.name.startswith("interval ")
            return amount if is_whole else self._interval_unit(amount, required=True)
        if self.sees_string(1) and self.take("DATE", "TIMESTAMP"):
            return Call(start, f"{word.lower()} literal", [Constant(start, constant(self.string()))])
        if self.word(1) == "(":
            return self.function()
        if self.take("CURRENT_DATE", "CURRENT_TIMESTAMP"):
            return Call(start, word.lower(), [])
        name = self.name()
        return Name(start, name, self.name()) if self.word(1) != "*" and self.take(".") else Name(start, "", name)

    def _parenthesized(self) -> Expression:
        start = self.start
        if self.word(1) in ("SELECT", "FROM"):
            return Subquery(start, self.subquery())
        items = self.listed(self.expression)
        return Call(start, "()", items) if items[1:] else items[0]

    def _interval_unit(self, amount: Expression, required: bool = False) -> Expression:
        """`INTERVAL '2' DAY`, or just `2 DAYS`."""
        unit = self.word().removesuffix("S")
        if unit not in _UNITS:
            return self.fail("Expected a unit, such as DAY.") if required else amount
        self.next()
        if self.take("TO"):
            unit += f" TO {self.expect('MONTH' if unit == 'YEAR' else 'SECOND')}"
        return Call(amount.start, f"interval {unit.lower()}", [amount])

    def _case(self, start: int) -> Call:
        subject = [] if self.word() == "WHEN" else [self.expression()]
        branches: list[Expression] = []
        while not branches or self.word() == "WHEN":
            for keyword in ("WHEN", "THEN"):
                self.expect(keyword)
                branches.append(self.expression())
        otherwise = self.expression() if self.take("ELSE") else Constant(start, NULL)
        self.expect("END")
        return Call(start, "case value" if subject else "case", [*subject, *branches, otherwise])

    def function(self) -> Expression:
        start = self.start
        name = self.take("CAST", "EXTRACT", *_RESERVED_FUNCTIONS, *_TYPE_FUNCTIONS).lower() or self.name()
        self.expect("(")
        call = self._keyword_arguments(start, name) or self._arguments(start, name)
        ignores_nulls = self._ignores_nulls()
        self.expect(")")
        if self._ignores_nulls() or ignores_nulls:
            call = call._replace(arguments=[*call.arguments, Constant(start, _LITERALS["TRUE"])])
        if self.take_all("WITHIN", "GROUP", "(", "ORDER BY"):
            keys = self.separated(self.sort_key)
            if name != "percentile_cont" or [key.descending for key in keys] != [False]:
                self.refuse("WITHIN GROUP, except for percentile_cont in ascending order")
            self.expect(")")
            call = call._replace(arguments=[keys[0].key, *call.arguments])
        return Over(start, call, self.window()) if self.take("OVER") else call

    def _ignores_nulls(self) -> bool:
        self.take_all("RESPECT", "NULLS")
        return self.take_all("IGNORE", "NULLS")

    def _keyword_arguments(self, start: int, name: str) -> Call | None:
        if name == "cast":
            value = self.expression()
            self.expect("AS")
            return Call(start, "cast", [value, Constant(start, null(self.type()))])
        if name == "extract":
            field = _FIELDS[self.expect(*_FIELDS)]
            self.expect("FROM")
            return Call(start, field, [self.expression()])
        if name == "trim" and (side := self.take("LEADING", "TRAILING", "BOTH")):
            characters = [] if self.word() == "FROM" else [self.expression()]
            self.expect("FROM")
            name = {"LEADING": "ltrim", "TRAILING": "rtrim", "BOTH": "trim"}[side]
            return Call(start, name, [self.expression(), *characters])
        return None

    def _arguments(self, start: int, name: str) -> Call:
        if self.take("*"):
            return Call(start, name, [], "*")
        modifier = self.take("DISTINCT", "ALL").replace("ALL", "")
        arguments = [] if self.word() == ")" else self.separated(self.expression)
        if name == "floor" and self.take("TO"):
            name += f"_{self.expect(*_UNITS, 'QUARTER', 'WEEK').lower()}"
        if name == "trim" and len(arguments) == 1 and self.take("FROM"):
            arguments.insert(0, self.expression())
        return Call(start, name, arguments, modifier)

    def sort_key(self) -> SortKey:
        key, descending = self.expression(), self.take("ASC", "DESC") == "DESC"
        return SortKey(key, descending, self.take("NULLS") and self.expect("FIRST", "LAST"))

    def window(self) -> Window:
        if not self.take("("):
            return Window(self.name())
        base = self.name() if self.sees_name() else ""
        clause = self.take("CLUSTER BY", *_WINDOW_ORDERS)
        partition = self.separated(self.expression) if clause else []
        orders = [order for before, order in _WINDOW_ORDERS.items() if clause in ("", before)]
        order = self.separated(self.sort_key) if self.take(*orders) else []
        frame = self._frame(unit) if (unit := self.take("ROWS", "RANGE")) else None
        self.expect(")")
        return Window(base, partition, order, frame)

    def _frame(self, unit: str) -> Frame:
        if not self.take("BETWEEN"):
            return Frame(unit, self._bound(), 0)
        low = self._bound()
        self.expect("AND")
        return Frame(unit, low, self._bound())

    def _bound(self) -> float:
        if self.take_all("CURRENT", "ROW"):
            return 0
        distance = math.inf if self.take("UNBOUNDED") else self.count()
        return -distance if self.expect("PRECEDING", "FOLLOWING") == "PRECEDING" else distance
