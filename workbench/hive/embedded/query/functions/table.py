"""How a function is declared: its names, the arguments that Hive accepts for it, and the SQL that it becomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeVar

from workbench.errors import QueryError
from workbench.hive.embedded.query.casts import cast
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.embedded.query.values import Value, fill
from workbench.hive.types import BIGINT, BINARY, BOOLEAN, DATE, DOUBLE, INT, STRING, TIMESTAMP, VOID, HiveType

Build = TypeVar("Build", bound=Callable[..., Any])
Kind = Literal["scalar", "aggregate", "window", "generator"]


@dataclass(frozen=True)
class Parameter:
    meaning: str
    accepts: Callable[[HiveType], bool]
    becomes: HiveType | None = None


PARAMETERS = {
    "any": Parameter("any type", lambda t: True),
    "primitive": Parameter("any type but ARRAY, MAP or STRUCT", lambda t: not t.is_nested),
    "boolean": Parameter("a BOOLEAN", lambda t: t == BOOLEAN, BOOLEAN),
    "text": Parameter("any primitive, as a string", lambda t: not t.is_nested, STRING),
    "printable": Parameter(
        "a string, number, date or timestamp, as a string", lambda t: t.is_text or t.is_numeric or t.is_temporal, STRING
    ),
    "string": Parameter("a STRING, VARCHAR or CHAR", lambda t: t.is_text, STRING),
    "bytes": Parameter("a string or BINARY", lambda t: t.is_text or t == BINARY, BINARY),
    "data": Parameter("BINARY or anything printable", lambda t: not t.is_nested and t != BOOLEAN),
    "number": Parameter("a number, or a string that holds one", lambda t: t.is_numeric or t.is_text),
    "numeric": Parameter("a number of any type, as a DOUBLE", lambda t: t.is_numeric, DOUBLE),
    "double": Parameter("a number or string, as a DOUBLE", lambda t: t.is_numeric or t.is_text, DOUBLE),
    "integer": Parameter("any integer type", lambda t: t.is_integer),
    "int": Parameter("a TINYINT, SMALLINT or INT", lambda t: t.is_integer and t != BIGINT, INT),
    "bigint": Parameter("any integer type, as a BIGINT", lambda t: t.is_integer, BIGINT),
    "date": Parameter("a date, timestamp or string, as a DATE", lambda t: t.is_temporal or t.is_text, DATE),
    "timestamp": Parameter(
        "a date, timestamp or string, as a TIMESTAMP", lambda t: t.is_temporal or t.is_text, TIMESTAMP
    ),
    "array": Parameter("an ARRAY", lambda t: t.kind == "ARRAY"),
    "map": Parameter("a MAP", lambda t: t.kind == "MAP"),
}


_NO_BARE_NULL = frozenset(
    """abs avg bround date_add date_format date_sub datediff encode initcap lpad mid months_between negative regexp
    regexp_extract rlike round rpad sha2 shiftleft shiftright shiftrightunsigned sign split str_to_map substr substring
    substring_index sum""".split()  # noqa: SIM905
)
"""Hive rejects a NULL of no type in these, or makes an odd type of it."""


class Fold(Protocol):
    """Computes one DuckDB aggregate over the group or window, and gives the name of the column that holds it."""

    def __call__(self, function: str, *arguments: Value | str) -> str: ...


@dataclass(frozen=True)
class Function:
    """`signature` lists keys of `PARAMETERS`. A suffix marks one optional (`?`), repeated (`*`) or constant (`!`)."""

    name: str
    signature: str
    kind: Kind
    build: Callable[..., Any]

    def bind(self, arguments: Sequence[Value], evaluate: Callable[[Value], Value]) -> list[Value]:
        """Check the arguments as Hive does, and convert them."""
        declared = self.signature.split()
        required = sum(not word.endswith(("?", "*")) for word in declared)
        if len(arguments) < required or (len(arguments) > len(declared) and not self.signature.endswith("*")):
            raise QueryError(f"Wrong number of arguments: the form is {self.usage}.")
        bound = []
        for index, argument in enumerate(arguments):
            word = declared[min(index, len(declared) - 1)]
            parameter = PARAMETERS[word.rstrip("!?*")]
            if argument.type == VOID and (self.name in _NO_BARE_NULL or word.startswith(("array", "map"))):
                raise unsupported(f"a bare NULL as an argument of {self.name}; CAST it to a type")
            if argument.type == TIMESTAMP and self.kind == "aggregate" and not parameter.accepts(TIMESTAMP):
                raise unsupported(f"{self.name} of a timestamp; there is unix_timestamp")
            if argument.type != VOID and not parameter.accepts(argument.type):
                raise QueryError(
                    f"Argument type mismatch: argument {index + 1} of {self.name} must be {parameter.meaning}, "
                    f"not {argument.type}."
                )
            value = cast(argument, parameter.becomes or argument.type)
            if "!" in word and (value := evaluate(value)).literal is None:
                raise unsupported(f"{self.name} unless argument {index + 1} is a constant other than NULL")
            bound.append(value)
        return bound

    @property
    def usage(self) -> str:
        words = [
            {"?": "[{}]", "*": "{}..."}.get(word[-1], "{}").format(("constant " * ("!" in word)) + word.rstrip("!?*"))
            for word in self.signature.split()
        ]
        return f"{self.name}({', '.join(words)})"


@dataclass
class Section:
    """The functions under one heading of the manual. Names are separated by commas."""

    title: str
    kind: Kind = "scalar"
    functions: list[Function] = field(default_factory=list)

    def function(self, names: str, signature: str) -> Callable[[Build], Build]:
        """Declare a function that takes `Value`s. An aggregate's or window function's first argument is a `Fold`."""

        def declare(build: Build) -> Build:
            self.functions += [Function(name, signature, self.kind, build) for name in names.split(", ")]
            return build

        return declare

    def sql(self, names: str, signature: str, result: HiveType, template: str) -> None:
        """Declare a function that is one template for `fill`."""
        self.function(names, signature)(lambda *arguments: Value(fill(template, *arguments), result))
