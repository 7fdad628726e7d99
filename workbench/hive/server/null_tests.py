"""Hive 4.0.1's optimizer believes that `a / b` is NULL only if `a` or `b` is, and forgets division by zero.

It acts on that belief in `IS NULL`, `isnull` and `coalesce`, and not in their synonyms.
"""

import re
from collections.abc import Callable

from workbench.errors import QueryError
from workbench.hive.engine import QueryResult
from workbench.hive.lexer import tokens
from workbench.hive.statements import Edit, apply
from workbench.hive.variables import assignment

_NULL_TESTS = {"ISNULL": "IS NOT DISTINCT FROM NULL", "ISNOTNULL": "IS DISTINCT FROM NULL"}
_DID_NOT_COMPILE = re.compile(r"Error while compiling statement: FAILED: \w+Exception")


def run_with_safe_null_tests(statement: str, run: Callable[..., QueryResult | None]) -> QueryResult | None:
    """The synonyms take no arrays, and without the optimizer some joins and subqueries are rejected.

    So each way is tried in turn, which is safe: a statement that does not compile has done nothing.
    """
    if (reworded := _with_synonyms(statement)) != statement:
        for text, conf in ((reworded, None), (statement, {"hive.cbo.enable": "false"})):
            try:
                return run(text, conf=conf)
            except QueryError as error:
                if not _DID_NOT_COMPILE.match(error.detail):
                    raise
    return run(statement)


def _with_synonyms(statement: str) -> str:
    words = list(tokens(statement)) if "/" in statement and not assignment(statement) else []
    if not any(word.text == "/" for word in words):
        return statement
    keywords = [word.keyword for word in words]
    edits = []
    endings = []
    for at, word in enumerate(words):
        if word.text == "(":
            endings.append(_NULL_TESTS.get(keywords[at - 1]))
            if endings[-1]:
                edits.append(Edit(words[at - 1].start, word.end, "(("))
        elif word.text == ")" and endings and (ending := endings.pop()):
            edits.append(Edit(word.start, word.end, f") {ending})"))
        match keywords[at : at + 3]:
            case ["COALESCE", "(", _]:
                edits.append(Edit(word.start, word.end, "nvl"))
            case ["IS", "NULL", *_]:
                edits.append(Edit(word.start, words[at + 1].end, _NULL_TESTS["ISNULL"]))
            case ["IS", "NOT", "NULL"]:
                edits.append(Edit(word.start, words[at + 2].end, _NULL_TESTS["ISNOTNULL"]))
    return apply(statement, edits)
