"""Refusing a function that cannot be a stage, before any task starts."""

import inspect
from collections.abc import Mapping

from workbench.errors import UsageError

PAIR_STAGES = {"mapper": ["line"], "combiner": ["key", "values"], "reducer": ["key", "values"]}


def check_signatures(stages: Mapping[str, object], parameters: Mapping[str, list[str]]) -> None:
    """Each stage that is given must be callable with the `parameters` of its role."""
    for role, function in stages.items():
        if function is None:
            continue
        wanted = f"{role}({', '.join(parameters[role])})"
        if not callable(function):
            raise UsageError(f"The {role} must be a function, {wanted}, not {function!r}.")
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise UsageError(f"The {role} must be a plain function, {wanted}, not an `async` one.")
        try:
            signature = inspect.signature(function)
        except ValueError:  # Some built-in functions don't say.
            continue
        try:
            signature.bind(*parameters[role])
        except TypeError:
            advice = " A pydoop module runs with `workbench script`." if len(signature.parameters) >= 3 else ""
            raise UsageError(
                f"The {role} is called as {wanted}, but this one is {name_of(function)}{signature}.{advice}"
            ) from None


def name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)
