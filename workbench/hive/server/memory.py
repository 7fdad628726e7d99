"""What a session has set up, so that a new session can be given the same after a reconnect."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress

from workbench.errors import QueryError
from workbench.hive.lexer import tokens
from workbench.hive.table import TableName
from workbench.hive.variables import assignment

_NAME = r"(?:`?(?P<database>\w+)`?\s*\.\s*)?`?(?P<name>\w+)`?"
_FLAGS = re.IGNORECASE | re.DOTALL
_USE = re.compile(r"use\s*`?(\w+)`?", _FLAGS)
_RESET = re.compile(r"reset\b(.*)", _FLAGS)
_RESOURCE = re.compile(r"(add|delete)\s+(\w+\s+\S+)", _FLAGS)
_ROUTINE = re.compile(rf"(create|drop)\s+temporary\s+(?:function|macro)\s+(?:if\s+exists\s+)?{_NAME}", _FLAGS)
_CREATE = re.compile(rf"create\s+temporary\s+(external\s+)?table\s+(?:if\s+not\s+exists\s+)?{_NAME}", _FLAGS)
_CHANGE = re.compile(rf"(drop|alter)\s+table\s+(?:if\s+exists\s+)?{_NAME}", _FLAGS)
_RENAME = re.compile(rf"\s+rename\s+to\s+{_NAME}", _FLAGS)


class SessionMemory:
    """Holds only statements that write nothing."""

    def __init__(self, database: str) -> None:
        self._first_database = self._database = database
        self._settings: dict[str, str] = {}
        self._additions: dict[str, str] = {}
        self._tables: dict[TableName, list[str]] = {}
        """How to make each temporary table again. Empty for one whose rows were in the session itself."""
        self._lost: set[TableName] = set()

    def note(self, statement: str) -> None:
        """Follow a statement that has run."""
        if pair := assignment(statement):
            self._settings[pair[0]] = statement
        elif found := _RESET.match(statement):
            for key in found[1].split() or [key for key in self._settings if not key.startswith("hivevar:")]:
                self._settings.pop(key, None)
        elif found := _USE.fullmatch(statement):
            self._database = found[1].lower()
        elif found := _RESOURCE.match(statement):
            self._note_addition(found[2], statement, is_added=found[1].lower() == "add")
        elif found := _ROUTINE.match(statement):
            self._note_addition(found["name"].lower(), statement, is_added=found[1].lower() == "create")
        elif found := _CREATE.match(statement):
            words = {token.keyword for token in tokens(statement)}
            only_points_at_files = found[1] and "LOCATION" in words and "SELECT" not in words
            recipe = [f"USE `{self._database}`", statement] if only_points_at_files else []
            self._tables.setdefault(self._name(found), recipe)
            self._lost.discard(self._name(found))
        elif (found := _CHANGE.match(statement)) and self._name(found) in self._tables:
            del self._tables[self._name(found)]
            if found[1].lower() == "alter":
                self._tables[self._name(_RENAME.match(statement, found.end()) or found)] = []

    def restore_settings(self, run: Callable[[str], object]) -> None:
        for statement in self._settings.values():
            run(statement)

    def restore(self, run: Callable[[str], object]) -> None:
        self.restore_settings(run)
        for statement in self._additions.values():
            with suppress(QueryError):  # An added file may be gone; what needs it will say so.
                run(statement)
        for name, recipe in list(self._tables.items()):
            with suppress(QueryError):
                for statement in recipe:
                    run(statement)
                if recipe:
                    continue
            del self._tables[name]
            self._lost.add(name)
        try:
            run(f"USE `{self._database}`")
        except QueryError as error:
            self._database = self._first_database
            raise QueryError(
                f"{error}. It was the current one; after the reconnect that is {self._database}."
            ) from None

    def is_settled_by_loss(self, statement: str) -> bool:
        """True for the `DROP` of a temporary table that is lost. Any other use of one is an error.

        Sent on, either would reach a lasting table of the same name.
        """
        if not self._lost or _CREATE.match(statement):
            return False
        if (found := _CHANGE.match(statement)) and found[1].lower() == "drop" and self._name(found) in self._lost:
            self._lost.remove(self._name(found))
            return True
        words = {token.text.strip("`").lower() for token in tokens(statement)}
        for name in self._lost:
            if name.table in words and (name.database == self._database or name.database in words):
                raise QueryError(
                    f"The temporary table {name} was lost with the earlier connection to HiveServer2. "
                    "Create it again, or DROP it."
                )
        return False

    def _note_addition(self, key: str, statement: str, *, is_added: bool) -> None:
        self._additions.pop(key, None)
        if is_added:
            self._additions[key] = statement

    def _name(self, found: re.Match[str]) -> TableName:
        return TableName((found["database"] or self._database).lower(), found["name"].lower())
