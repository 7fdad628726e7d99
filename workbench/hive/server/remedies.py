"""Settings that steer Hive 4.0.1 around a fault, but slow other statements and so are sent only where needed."""

import re

from workbench.hive.server.views import Run, listed, with_definitions

# The optimizers carry `WHERE year = 2020` past `ROLLUP`, and show 2020 where a subtotal has NULL.
FOR_SUBTOTALS = {
    "hive.cbo.rule.exclusion.regex": ".*(ReduceExpressions|PullUpConstants).*",
    "hive.optimize.constant.propagation": "false",
}
_REMEDIES = {
    r"\b(with\s+(rollup|cube)\b|(by\s+(rollup|cube)|grouping\s+sets)\s*\()": FOR_SUBTOTALS,
    # Outside a job, these two fail on the columns of a text table.
    r"\b(stack|inline)\s*\(": {"hive.fetch.task.conversion": "none"},
}
_MAY_CHANGE_VIEWS = re.compile(r"use\b|(create|alter|drop)\s+(or\s+replace\s+)?view\b", re.IGNORECASE)


class Remedies:
    """Remembers what the server has said of its views: asking each time would slow every query."""

    def __init__(self) -> None:
        self._answers: dict[str, list[str]] = {}

    def settings(self, statement: str, run: Run) -> dict[str, str]:
        def remembered(listing: str) -> list[str]:
            if listing not in self._answers:
                self._answers[listing] = listed(run, listing)
            return self._answers[listing]

        text = "\n".join(with_definitions(statement, remembered))
        needed = (settings for pattern, settings in _REMEDIES.items() if re.search(pattern, text, re.IGNORECASE))
        return {key: value for settings in needed for key, value in settings.items()}

    def note(self, statement: str) -> None:
        if _MAY_CHANGE_VIEWS.match(statement):
            self._answers.clear()
