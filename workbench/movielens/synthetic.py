"""`synthetic`: seeded, made-up ratings of any size, with MovieLens' long tails."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from workbench.movielens.releases import GENRE_FLAGS
from workbench.progress import Advance

_SEED = 1997
_USERS_IN_BATCH = 2000
_YEAR_SECONDS = 31_556_952
_FIRST_YEAR, _LAST_YEAR = 1996, 2020
_STARS = [f"{halves / 2:.1f}" for halves in range(11)]


def tables(rows: int, advance: Advance) -> dict[str, Iterable[pa.Table]]:
    random = np.random.default_rng(_SEED)
    count = max(50, 10 * math.isqrt(rows))
    years = np.maximum(1920, _LAST_YEAR - 1 - random.exponential(18, count).astype(int))
    genres = [sorted(set(random.integers(1, len(GENRE_FLAGS), random.integers(1, 4)))) for _ in range(count)]
    movies = {
        "movie_id": np.arange(1, count + 1),
        "title": [f"Synthetic Film {number} ({year})" for number, year in enumerate(years, 1)],
        "year": years,
        "genres": ["|".join(GENRE_FLAGS[index] for index in indexes) for indexes in genres],
    }
    return {"ratings": _ratings(rows, years, random, advance), "movies": [pa.table(movies)]}


def _ratings(rows: int, years: np.ndarray, random: np.random.Generator, advance: Advance) -> Iterator[pa.Table]:
    films = len(years)
    quality = random.normal(3.5, 0.45, films)
    earliest = (np.maximum(years, _FIRST_YEAR) - 1970) * _YEAR_SECONDS + 86_400
    latest = (_LAST_YEAR - 1970) * _YEAR_SECONDS
    made, first_user = 0, 1
    while made < rows:
        activity = 20 + np.minimum(random.lognormal(4.1, 1.2, _USERS_IN_BATCH), films).astype(int)
        users = np.repeat(np.arange(_USERS_IN_BATCH), activity)
        pairs = np.sort(users * films + (films * random.random(len(users)) ** 4).astype(int))
        # Nobody rates a film twice.
        users, movies = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0][: rows - made], films)
        stars = quality[movies] + random.normal(0, 0.4, _USERS_IN_BATCH)[users] + random.normal(0, 0.8, len(users))
        yield pa.table(
            {
                "user_id": users + first_user,
                "movie_id": movies + 1,
                "rating": pa.array(_STARS).take(np.clip(np.rint(stars * 2), 1, 10).astype(int)),
                "rated_at": random.integers(earliest[movies], latest),
            }
        )
        made += len(users)
        first_user += _USERS_IN_BATCH
        advance(made / rows)
