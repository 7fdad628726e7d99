"""A piece of DuckDB SQL with its Hive type, and the means to combine such pieces."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from hashlib import blake2s
from typing import Any

from workbench.errors import LimitError
from workbench.hive.embedded.query.problems import unsupported
from workbench.hive.types import BOOLEAN, STRING, VOID, HiveType, decimal

REJECTED, REFUSED, MISTAKEN = "<hive rejects>", "<hive only>", "<hive errs>"
"""These start the messages of run-time errors, so that `runtime.explain` knows them for ours."""

_SLOT = re.compile(r"\$(\d+)")
_CHEAP_TO_REPEAT = 32
_DEEPEST_TYPE = 30
"""Arrow stops at 64 levels, of which a map takes two."""
_DUCKDB_NAMES = {
    "VOID": '"NULL"',
    "STRING": "VARCHAR",
    "CHAR": "VARCHAR",
    "BINARY": "BLOB",
    "INTERVAL_DAY_TIME": "BIGINT",  # microseconds
    "INTERVAL_YEAR_MONTH": "BIGINT",  # months
}


@dataclass(frozen=True, slots=True)
class Value:
    sql: str
    """Binds as tightly as a function call does, so it needs no parentheses as an operand."""
    type: HiveType
    literal: Any = None
    """The Python value, where it is known while compiling and is not NULL."""
    is_constant: bool = False
    moment: str = ""
    """For text printed from a timestamp, that timestamp's SQL: date functions need not parse it back."""
    unrounded: Value | None = None
    """Hive shows `1.0 / 3` with six decimals, but goes on computing with these eleven."""
    unwrapped: str = ""
    """A sum of small integers as a BIGINT. Overflowing once, after the last term, gives the same bits."""
    products: int = 0
    """How many integer products and quotients lie one within another. DuckDB plans them in cubic time."""

    def __str__(self) -> str:
        return self.sql

    @property
    def is_column(self) -> bool:
        return bool(re.fullmatch(r"n\d+", self.sql))


NULL = Value("NULL", VOID, is_constant=True)


def check_depth(hive_type: HiveType, depth: int = 0) -> None:
    if depth > _DEEPEST_TYPE:
        raise LimitError(f"Arrays, maps and structs are nested more than {_DEEPEST_TYPE} levels deep.")
    for child in hive_type.children:
        check_depth(child, depth + 1)


def duckdb_type(hive_type: HiveType) -> str:
    check_depth(hive_type)
    inner = [duckdb_type(child) for child in hive_type.children]
    match hive_type.kind:
        case "DECIMAL":
            return f"DECIMAL({hive_type.precision},{hive_type.scale})"
        case "ARRAY":
            return f"{inner[0]}[]"
        case "MAP":
            return f"MAP({inner[0]}, {inner[1]})"
        case "STRUCT":
            fields = (f"{field_name(name)} {child}" for name, child in zip(hive_type.names, inner, strict=True))
            return f"STRUCT({', '.join(fields)})"
    return _DUCKDB_NAMES.get(hive_type.kind, hive_type.kind)


def field_name(name: str) -> str:
    if not re.fullmatch(r"[\w .-]+", name):
        raise unsupported(f"the field name {name!r}")
    return f'"{name}"'


def quote(text: str) -> str:
    """A DuckDB string. It never holds anything that `fill` would take for a slot."""
    body = text.replace("'", "''")
    pieces = re.sub(r"\x00|\$(?=\d)", lambda match: f"' || chr({ord(match[0])}) || '", body)
    return f"'{body}'" if pieces == body else f"('{pieces}')"


def constant(literal: str | bool | int | float | Decimal, hive_type: HiveType = STRING) -> Value:
    if hive_type.is_text:
        sql = quote(str(literal))
    elif hive_type == BOOLEAN or (hive_type.kind == "INT" and isinstance(literal, int) and literal >= 0):
        sql = str(literal)
    else:
        sql = f"'{literal:{'f' if isinstance(literal, Decimal) else ''}}'::{duckdb_type(hive_type)}"
    return Value(sql, hive_type, literal, is_constant=True)


def decimal_constant(number: Decimal) -> Value:
    """In the smallest DECIMAL that holds it."""
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    whole, fraction = whole.lstrip("0"), fraction.rstrip("0")
    smallest = Decimal(f"0{whole}.{fraction}").copy_sign(number)
    return constant(smallest, decimal(len(whole + fraction) or 1, len(fraction)))


def null(hive_type: HiveType) -> Value:
    return Value(f"NULL::{duckdb_type(hive_type)}", hive_type, is_constant=True)


def fill(template: str, *operands: Value | str) -> str:
    """Put operands into the slots `$0`, `$1`, ... of a template, so that each is computed once.

    An operand that is used twice is bound to a lambda's parameter; pasting it would double the SQL at every level of
    nesting. So is one that DuckDB forbids or would recompute inside a lambda: a subquery or a random number.
    """
    texts = [str(operand) for operand in operands]
    uses = Counter(int(slot) for slot in _SLOT.findall(template))
    fragile = {slot for slot in uses if "SELECT " in texts[slot] or "random()" in texts[slot]}
    bound = {slot for slot in uses if uses[slot] > 1 and (slot in fragile or len(texts[slot]) > _CHEAP_TO_REPEAT)}
    if bound or "lambda " in template:
        bound |= fragile
    names = {slot: variable(f"{slot} {texts[slot]}") for slot in sorted(bound)}
    body = _SLOT.sub(lambda match: names.get(int(match[1]), texts[int(match[1])]), template)
    if not names:
        return f"({body})"
    return f"invoke(lambda {', '.join(names.values())}: {body}, {', '.join(texts[slot] for slot in names)})"


def variable(sql: str) -> str:
    """A lambda parameter named after what it stands for: equal expressions give equal SQL, and none hides another."""
    return "v" + blake2s(sql.encode(), digest_size=5).hexdigest()


def reject_at_run_time(message: str) -> str:
    return _failure(REJECTED + message)


def refuse_at_run_time(what: str) -> str:
    return _failure(REFUSED + what)


def mistaken_at_run_time(what: str) -> str:
    return _failure(MISTAKEN + what)


def _failure(message: str) -> str:
    """A cast that cannot succeed. DuckDB's `error()` is volatile, which bars it from window keys and hash joins."""
    return f"(CASE WHEN CAST({quote(message)} AS BOOLEAN) THEN NULL END)"
