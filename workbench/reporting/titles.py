"""Titles as people say and type them, whichever way the release spells them."""

import re
import unicodedata
from difflib import get_close_matches

import pandas as pd

from workbench.errors import UsageError

_YEAR = re.compile(r"\s*\((\d{4})\)\s*$")
_ARTICLE = re.compile(r"^(the|an?|l[ae]s?|el|il|d(?:er|ie|as)) |^l'|, (the|an?|l[ae]s?|l'|el|il|d(?:er|ie|as))$")


def spoken(title: str) -> str:
    """For a sentence: `Godfather, The (1972)` as `The Godfather (1972)`."""
    return re.sub(r"^([^(]+), (The|An?)(?=$| \()", r"\2 \1", title, flags=re.IGNORECASE)


def find_film(movies: pd.DataFrame, title: str) -> pd.Series:
    """The row of `movies` (movie_id, title, year) that `title` names. `id:123` names a film by its id.

    Case, accents, punctuation and the place of an article don't matter. A year in brackets tells remakes apart.
    """
    if by_id := re.fullmatch(r"\s*id:(\d+)\s*", title):
        found = movies[movies["movie_id"] == int(by_id[1])]
    else:
        found = _matches(movies.dropna(subset="title"), title)
    if len(found) == 1:
        return found.iloc[0]
    if len(found):
        raise UsageError(f"{len(found)} films are called {title!r}. Add the year, or give the id: {_list(found)}.")
    raise UsageError(f"No film is called {title!r}.{_near_misses(movies.dropna(subset='title'), title)}")


def _matches(movies: pd.DataFrame, title: str) -> pd.DataFrame:
    if year := _YEAR.search(title):
        movies = movies[movies["year"].eq(int(year[1])).fillna(False).astype(bool)]
    whole, name = _whole_name(title), _names(title)[0]
    exact = movies.loc[[_whole_name(known) == whole for known in movies["title"]]]
    return exact if len(exact) else movies.loc[[name in _names(known) for known in movies["title"]]]


def _whole_name(title: str) -> str:
    """With its article, by which `Storm, The` is not `Storm`."""
    return spoken(_YEAR.sub("", title).strip()).casefold()


def _names(title: str) -> list[str]:
    """`Seven (a.k.a. Se7en) (1995)` goes by two names."""
    decomposed = unicodedata.normalize("NFKD", _YEAR.sub("", title).casefold())
    plain = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    parts = (part.strip().removeprefix("a.k.a. ") for part in re.split(r"[()]", plain))
    return [name for part in parts if (name := re.sub(r"[\W_]", "", _ARTICLE.sub("", part)))] or [plain]


def _near_misses(movies: pd.DataFrame, title: str) -> str:
    wanted = _names(title)[0]
    names = pd.Series([_names(known)[0] for known in movies["title"]], index=movies.index, dtype=object)
    close = get_close_matches(wanted, set(names), n=3, cutoff=0.75)
    near = pd.concat([movies[names.isin(close)], movies[names.map(lambda name: wanted in name).astype(bool)]])
    return f" The nearest are {_list(near.drop_duplicates('movie_id').head(5))}." if len(near) else ""


def _list(films: pd.DataFrame) -> str:
    def described(movie_id: int, title: str, year: int) -> str:
        dated = title if _YEAR.search(title) or pd.isna(year) else f"{title} ({year})"
        return f"{dated}, id:{movie_id}"

    return "; ".join(map(described, films["movie_id"], films["title"], films["year"]))
