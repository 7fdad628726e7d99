"""Help with a mistyped name."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggestion(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a space before it, or nothing."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
