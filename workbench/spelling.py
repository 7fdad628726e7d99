"""Help with a mistyped name."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: object, choices: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=0.5)
    return by_lower_case[close[0]] if close else None


def suggestion(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a space before it, or nothing."""
    return f" Did you mean {choice!r}?" if (choice := nearest(word, choices)) else ""
