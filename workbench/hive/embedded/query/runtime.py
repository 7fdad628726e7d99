"""The DuckDB side of a compiled query: settings, functions written in Python, and errors while it runs."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from inspect import Parameter, Signature
from typing import Any

import duckdb

from workbench.errors import LimitError, QueryError, WorkbenchError
from workbench.hive.embedded.query.problems import mistaken, unsupported
from workbench.hive.embedded.query.values import MISTAKEN, REFUSED, REJECTED, Value, duckdb_type
from workbench.hive.types import HiveType

_EXPRESSION_DEPTH = 3000
"""One level of HiveQL becomes several of DuckDB's."""

_python_functions: dict[str, tuple[Callable[..., Any], list[str], str]] = {}


def prepare(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(f"SET max_expression_depth = {_EXPRESSION_DEPTH}")


def in_python(result: HiveType, *parameters: HiveType) -> Callable[[Callable[..., Any]], Callable[..., Value]]:
    """Turn a Python function into one that makes the SQL to call it. A NULL argument gives NULL.

    This is for what DuckDB cannot do as Java does. It costs about a microsecond a row, so the usual cases of a
    function go through SQL.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Value]:
        def guarded(*arguments: Any) -> Any:
            try:
                return None if None in arguments else function(*arguments)
            except WorkbenchError as error:
                raise ValueError(f"{REJECTED if isinstance(error, QueryError) else REFUSED}{error}") from None

        # DuckDB counts the parameters.
        slots = [Parameter(f"argument{index}", Parameter.POSITIONAL_ONLY) for index in range(len(parameters))]
        vars(guarded)["__signature__"] = Signature(slots)
        name = f"hive_{function.__name__.strip('_')}"
        _python_functions[name] = guarded, [duckdb_type(parameter) for parameter in parameters], duckdb_type(result)
        return lambda *arguments: Value(f"{name}({', '.join(map(str, arguments))})", result)

    return decorate


def register_functions(connection: duckdb.DuckDBPyConnection, sql: str) -> None:
    """Give DuckDB the Python functions that `sql` calls. Doing so on demand keeps a session's start short."""
    for name in _python_functions.keys() & re.findall(r"hive_\w+", sql):
        function, parameters, result = _python_functions[name]
        with suppress(duckdb.NotImplementedException, duckdb.CatalogException):  # it is there already
            connection.create_function(name, function, parameters, result, null_handling="special")  # type: ignore[call-overload]


def explain(error: duckdb.Error) -> WorkbenchError:
    """Our error for a query that failed in DuckDB. Unless we raised it ourselves, Hive may well have an answer."""
    message = str(error).partition("\n")[0].partition("' to BOOL")[0]
    explained: WorkbenchError
    if REJECTED in message:
        explained = QueryError(message.partition(REJECTED)[2])
    elif REFUSED in message:
        what = message.partition(REFUSED)[2]
        explained = unsupported(what.removeprefix("The embedded back end does not support ").partition(". Run this")[0])
    elif MISTAKEN in message:
        explained = mistaken(message.partition(MISTAKEN)[2])
    elif "More than one row returned by a subquery" in message:
        explained = QueryError("Scalar subquery expression returns more than one row.")
    elif "expression depth" in message:
        explained = LimitError("An expression is nested too deeply for the embedded back end. Split it into steps.")
    elif isinstance(error, duckdb.OutOfMemoryException):
        explained = LimitError("The query ran out of memory. Make it smaller, or run it on the `cluster` profile.")
    else:
        explained = unsupported(f"this query ({message})")
    explained.detail = str(error)
    return explained
