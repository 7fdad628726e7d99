"""Hive 4.0.1's optimizer believes that `a / b` is NULL only if `a` or `b` is, and forgets division by zero.

It acts on that belief in `IS NULL` and `coalesce`, and not in their synonyms.
"""

import re
from collections.abc import Callable

from workbench.errors import QueryError
from workbench.hive.engine import QueryResult
from workbench.hive.lexer import tokens
from workbench.hive.statements import Edit, apply
from workbench.hive.variables import assignment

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
    for at, word in enumerate(words):
        match keywords[at : at + 3]:
            case ["COALESCE", "(", _]:
                edits.append(Edit(word.start, word.end, "nvl"))
            case ["IS", "NULL", *_]:
                edits.append(Edit(word.start, words[at + 1].end, "IS NOT DISTINCT FROM NULL"))
            case ["IS", "NOT", "NULL"]:
                edits.append(Edit(word.start, words[at + 2].end, "IS DISTINCT FROM NULL"))
    return apply(statement, edits)
