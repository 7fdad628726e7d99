"""The stored views that a statement reads, which may hide what Hive gets wrong."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from workbench.errors import QueryError
from workbench.hive.engine import QueryResult
from workbench.hive.lexer import quote_name, tokens

Run = Callable[..., QueryResult | None]
Listed = Callable[[str], list[str]]


def listed(run: Run, listing: str) -> list[str]:
    with suppress(QueryError):  # A server may let users read what they cannot list.
        if result := run(listing):
            return [row[0].strip() for row in result.tuples()]
    return []


def named_views(text: str, listed: Listed) -> list[str]:
    """Also a view whose name is used for something else."""
    if not re.search(r"\bfrom\b", text, re.IGNORECASE):
        return []
    names = {word.text.strip("`").lower() for word in tokens(text)}
    views = [quote_name(view) for view in names.intersection(listed("SHOW VIEWS"))]
    for database in map(quote_name, names.intersection(listed("SHOW DATABASES")) if "." in names else ()):
        views += [f"{database}.{quote_name(view)}" for view in names.intersection(listed(f"SHOW VIEWS IN {database}"))]
    return views


def with_definitions(statement: str, listed: Listed) -> Iterator[str]:
    """The statement, and then the text of each view under it."""
    waiting, seen = [statement], set[str]()
    while waiting:
        yield (text := waiting.pop())
        views = set(named_views(text, listed)) - seen
        seen |= views
        waiting += ["\n".join(listed(f"SHOW CREATE TABLE {view}")) for view in views]
