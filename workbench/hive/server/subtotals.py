"""Hive 4.0.1's optimizers carry `WHERE year = 2020` past `ROLLUP`, and show 2020 where a subtotal has NULL."""

import re

from workbench.hive.server.views import Run, listed, with_definitions

_KEEPING_NULLS = {
    "hive.cbo.rule.exclusion.regex": ".*(ReduceExpressions|PullUpConstants).*",
    "hive.optimize.constant.propagation": "false",
}
"""Partitions are still pruned, but other plans get worse, so only statements with subtotals run with these."""

_SUBTOTALS = re.compile(r"\b(with\s+(rollup|cube)\b|(by\s+(rollup|cube)|grouping\s+sets)\s*\()", re.IGNORECASE)
_MAY_CHANGE_VIEWS = re.compile(r"use\b|(create|alter|drop)\s+(or\s+replace\s+)?view\b", re.IGNORECASE)


class Subtotals:
    """Remembers what the server has said of its views: asking each time would slow every query."""

    def __init__(self) -> None:
        self._answers: dict[str, list[str]] = {}

    def settings(self, statement: str, run: Run) -> dict[str, str]:
        def remembered(listing: str) -> list[str]:
            if listing not in self._answers:
                self._answers[listing] = listed(run, listing)
            return self._answers[listing]

        return _KEEPING_NULLS if any(map(_SUBTOTALS.search, with_definitions(statement, remembered))) else {}

    def note(self, statement: str) -> None:
        if _MAY_CHANGE_VIEWS.match(statement):
            self._answers.clear()
