"""Hive 4.0.1's optimizer believes that `a / b` is NULL only if `a` or `b` is, and forgets division by zero.

It acts on that belief in `IS NULL`, `isnull` and `coalesce`, and not in their synonyms. The bundled cluster is
patched; this is for other servers. Likewise it believes that a constant key is never NULL, and forgets subtotals.
"""

import re
from functools import partial

from workbench.errors import QueryError
from workbench.hive.engine import QueryResult
from workbench.hive.lexer import Token, tokens
from workbench.hive.server.remedies import FOR_SUBTOTALS
from workbench.hive.server.views import Run, listed, named_views
from workbench.hive.statements import Edit, apply
from workbench.hive.variables import assignment

_NULL_TESTS = {"ISNULL": "IS NOT DISTINCT FROM NULL", "ISNOTNULL": "IS DISTINCT FROM NULL"}
_MAY_TEST = re.compile("null|coalesce", re.IGNORECASE)
_DID_NOT_COMPILE = re.compile(r"Error while compiling statement: FAILED: \w+Exception")


def run_with_safe_null_tests(statement: str, run: Run, settings: dict[str, str]) -> QueryResult | None:
    """The synonyms take no arrays, and without the optimizer some joins and subqueries are rejected.

    So each way is tried in turn, which is safe: a statement that does not compile has done nothing.
    """
    words = list(tokens(statement)) if _MAY_TEST.search(statement) and not assignment(statement) else []
    edits = _synonyms(words)
    has_subtotals = FOR_SUBTOTALS.items() <= settings.items()
    if edits and (has_subtotals or _divides(words) or named_views(statement, partial(listed, run))):
        for text, conf in ((apply(statement, edits), settings), (statement, settings | {"hive.cbo.enable": "false"})):
            try:
                return run(text, conf=conf)
            except QueryError as error:
                if not _DID_NOT_COMPILE.match(error.detail):
                    raise
    return run(statement, conf=settings)


def _divides(words: list[Token]) -> bool:
    return any(word.keyword in ("/", "DIV") for word in words)


def _synonyms(words: list[Token]) -> list[Edit]:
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
    return edits
