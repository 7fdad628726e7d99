"""The types that a parameter can declare, and how typed text becomes one of them."""

import ast
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_NOTHING = ("", "none", "null")


@dataclass(frozen=True)
class Kind:
    description: str
    convert: Callable[[Any], Any]
    """Takes text, or the lists, mappings and nulls of a batch file. Raises `ValueError` for what doesn't fit."""


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(value)
    return value


def _positive(value: Any) -> int:
    if (number := int(_text(value))) < 1:
        raise ValueError(value)
    return number


def _finite(value: Any) -> float:
    if not math.isfinite(number := float(_text(value))):
        raise ValueError(value)
    return number


def _seconds(value: Any) -> float:
    time = re.fullmatch(r"([\d.]+) *(s|m|min|h|)", _text(value).strip())
    if not time or not float(time[1]):
        raise ValueError(value)
    return float(time[1]) * {"m": 60, "min": 60, "h": 3600}.get(time[2], 1)


def _truth(value: Any) -> bool:
    if (word := _text(value).strip().lower()) not in _TRUTH:
        raise ValueError(value)
    return _TRUTH[word]


def _nothing(value: Any) -> None:
    if value is not None and _text(value).strip().lower() not in _NOTHING:
        raise ValueError(value)


def _guess(value: Any) -> Any:
    """With no type to go by, text becomes a number only if the number prints as that text: `007` is not one."""
    if isinstance(value, list):
        return [_guess(item) for item in value]
    if isinstance(value, dict):
        return {key: _guess(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\[.*\]|\{.*\}", value, re.DOTALL):
        with suppress(ValueError):
            return _guess(_structure(value))
    for read in (int, _finite):
        with suppress(ValueError):
            if str(number := read(value)) == value:
                return number
    return {"true": True, "false": False, "none": None, "null": None}.get(value.lower(), value)


def _structure(text: str) -> Any:
    import yaml

    from workbench.reporting import plain_yaml

    try:
        return plain_yaml.load(text)
    except yaml.YAMLError:
        raise ValueError(text) from None


ANY = Kind("any value", _guess)
NONE = Kind("None", _nothing)
TEXT = Kind("text", _text)
COUNT = Kind("a whole number above 0", _positive)
DURATION = Kind("a time such as 90, 90s, 15m or 2h", _seconds)
_BY_NAME = {
    "str": TEXT,
    "Path": TEXT,
    "int": Kind("a whole number", lambda value: int(_text(value))),
    "PositiveInt": COUNT,
    "float": Kind("a number", _finite),
    "bool": Kind("true or false", _truth),
}


def _list_of(item: Kind) -> Kind:
    def convert(value: Any) -> list[Any]:
        if isinstance(value, str) and value.lstrip().startswith("["):
            value = _structure(value)
        elif isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        if not isinstance(value, list):
            raise ValueError(value)
        return [item.convert(part) for part in value]

    return Kind("a list" if item is ANY else f"a list, each item {item.description}", convert)


def _mapping_of(key: Kind, item: Kind) -> Kind:
    def convert(value: Any) -> dict[Any, Any]:
        if not isinstance(pairs := _structure(value) if isinstance(value, str) else value, dict):
            raise ValueError(value)
        return {key.convert(name): item.convert(part) for name, part in pairs.items()}

    return Kind("a mapping such as {a: 1}", convert)


def _either(kinds: Sequence[Kind]) -> Kind:
    def convert(value: Any) -> Any:
        for kind in sorted(kinds, key=lambda kind: (kind is not NONE, kind is TEXT)):  # Text would take anything.
            with suppress(ValueError):
                return kind.convert(value)
        raise ValueError(value)

    return Kind(" or ".join(kind.description for kind in kinds), convert)


def _exactly(choice: object) -> Kind:
    def convert(value: Any) -> object:
        if (NONE if choice is None else of_value(choice)).convert(value) != choice:
            raise ValueError(value)
        return choice

    return Kind(repr(choice), convert)


def of_value(default: object) -> Kind:
    """The type that a default declares when it has no annotation."""
    if isinstance(default, list | tuple | set):
        alike = len({type(item) for item in default}) == 1
        return _list_of(of_value(next(iter(default))) if alike else ANY)
    if isinstance(default, dict):
        return _mapping_of(TEXT, ANY)
    return _BY_NAME.get(type(default).__name__, ANY)


def of_annotation(node: ast.expr) -> Kind:
    """Read, never evaluated: nothing in a notebook runs before its parameters are checked."""
    match node:
        case ast.Constant(None):
            return NONE
        case ast.Constant(str(quoted)):
            return of_annotation(ast.parse(quoted, mode="eval").body)
        case ast.BinOp(left, ast.BitOr(), right):
            return _either([of_annotation(left), of_annotation(right)])
        case ast.Subscript(generic, ast.Tuple(arguments)):
            return _named(generic, arguments)
        case ast.Subscript(generic, argument):
            return _named(generic, [argument])
    return _named(node, [])


def _named(node: ast.expr, arguments: list[ast.expr]) -> Kind:
    name = ast.unparse(node).rpartition(".")[2]
    if name == "Literal":
        return _either([_exactly(ast.literal_eval(choice)) for choice in arguments])
    if name in ("Annotated", "Final") and arguments:
        return of_annotation(arguments[0])
    kinds = [of_annotation(argument) for argument in arguments if ast.unparse(argument) != "..."]
    match name.lower():
        case "optional":
            return _either([*kinds, NONE])
        case "union":
            return _either(kinds)
        case "list" | "sequence" | "tuple" | "set":
            return _list_of(kinds[0] if len(set(kinds)) == 1 else ANY)
        case "dict" | "mapping":
            return _mapping_of(*(kinds if len(kinds) == 2 else (TEXT, ANY)))
    return _BY_NAME.get(name, ANY)
