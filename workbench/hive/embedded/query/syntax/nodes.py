"""The tree nodes that we add to sqlglot's. Each node's `meta["start"]` is its offset in the query."""

from typing import ClassVar

from sqlglot import exp


class Constant(exp.Expression):
    """`this` is a `Value`."""


class Call(exp.Expression):
    """Every function, operator, `CAST` and `CASE`, under its name in the function table.

    sqlglot's own nodes for these reorder arguments and drop types to suit other dialects.
    """

    arg_types: ClassVar = {"this": True, "expressions": False, "distinct": False, "star": False}


class Script(exp.Expression):
    """`TRANSFORM (expressions) USING this AS columns`."""

    arg_types: ClassVar = {
        "this": True,
        "expressions": True,
        "columns": False,
        "input_format": False,
        "output_format": False,
    }


def start_of(node: exp.Expr) -> int | None:
    return node.meta.get("start")
