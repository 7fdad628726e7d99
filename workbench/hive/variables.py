"""`${hivevar:x}`, `${hiveconf:x}` and `${x}`, which Hive replaces as plain text, even inside quotes."""

import re
from collections.abc import Callable, Mapping

from workbench.errors import QueryError
from workbench.hive.statements import Edit, Statement

_REFERENCE = re.compile(r"\$\{([^}$ ]+)\}")
_SET = re.compile(r"set\s+([^=\s]+)\s*=(.*)", re.IGNORECASE | re.DOTALL)
_NAMESPACES = ("hivevar:", "hiveconf:", "system:", "env:")
_DEEPEST = 40  # hive.variable.substitute.depth
_MOST_INNER_REFERENCES = 1000


def assignment(statement: str) -> tuple[str, str] | None:
    """The key and value of `SET key=value`. A setting's key comes without `hiveconf:`."""
    found = _SET.fullmatch(statement)
    return (found[1].removeprefix("hiveconf:"), found[2].strip()) if found else None


class Variables:
    """What a session has `SET`. `ask_engine` looks up the settings that it has not."""

    def __init__(self, ask_engine: Callable[[str], str | None]) -> None:
        self._ask_engine = ask_engine
        self._values: dict[str, str] = {}

    def note(self, statement: str) -> None:
        """Follow a statement that has run."""
        if pair := assignment(statement):
            self._values[pair[0]] = pair[1]
        elif statement[:5].lower() == "reset":
            keys = statement.split()[1:] or [key for key in self._values if not key.startswith("hivevar:")]
            for key in keys:
                self._values.pop(key, None)

    def substitute(self, statement: Statement, extra: Mapping[str, str]) -> Statement:
        """`extra` holds the hivevars of one call."""
        most = statement.text.count("${") + _MOST_INNER_REFERENCES
        for _ in range(_DEEPEST):
            edits = [
                Edit(*reference.span(), value)
                for reference in _REFERENCE.finditer(statement.text)
                if (value := self._value(reference, statement, extra)) is not None
            ]
            if not edits:
                return statement
            if len(edits) > most:
                break
            statement = statement.edited(edits)
        raise QueryError(f"A variable refers to itself without end.\n{statement.pointer(0)}")

    def _value(self, reference: re.Match[str], statement: Statement, extra: Mapping[str, str]) -> str | None:
        key = reference[1]
        if not key.startswith(_NAMESPACES):
            # Unset, it stays as it is: it may be a shell variable in a TRANSFORM command, or just text.
            return extra.get(key, self._values.get(f"hivevar:{key}"))
        name = key.partition(":")[2]
        if key.startswith("hivevar:"):
            value = extra.get(name, self._values.get(key))
        else:
            value = self._values.get(key.removeprefix("hiveconf:"))
            value = self._ask_engine(key.removeprefix("hiveconf:")) if value is None else value
        if value is None:
            # Hive would leave the reference in place, and a filter on it would quietly match nothing.
            option = f" or --hivevar {name}=..." if key.startswith("hivevar:") else ""
            raise QueryError(
                f"{reference[0]} is not set. Give it a value with `SET {key}=...`{option}.\n"
                + statement.pointer(reference.start())
            )
        return value
