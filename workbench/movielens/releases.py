"""GroupLens' releases as data: where each is, and how its files are laid out."""

from collections.abc import Mapping
from dataclasses import dataclass

TABLES = {
    "ratings": {"user_id": "INT", "movie_id": "INT", "rating": "DOUBLE", "rated_at": "BIGINT"},
    "movies": {"movie_id": "INT", "title": "STRING", "year": "INT", "genres": "ARRAY<STRING>"},
    "users": {"user_id": "INT", "age": "INT", "gender": "STRING", "occupation": "STRING", "zip_code": "STRING"},
    "tags": {"user_id": "INT", "movie_id": "INT", "tag": "STRING", "tagged_at": "BIGINT"},
}

GENRE_FLAGS = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War", "Western"),
)
"""ml-100k has a 0/1 column for each."""

OCCUPATION_CODES = (
    *("other", "academic/educator", "artist", "clerical/admin", "college/grad student", "customer service"),
    *("doctor/health care", "executive/managerial", "farmer", "homemaker", "K-12 student", "lawyer", "programmer"),
    *("retired", "sales/marketing", "scientist", "self-employed", "technician/engineer", "tradesman/craftsman"),
    *("unemployed", "writer"),
)
"""ml-1m gives a position in this list."""


@dataclass(frozen=True)
class Layout:
    """One file of a release."""

    file: str
    separator: str
    fields: tuple[str, ...]
    encoding: str = "utf-8-sig"
    header: tuple[str, ...] = ()
    """How the first line names `fields`. Only files with a header quote their cells."""


@dataclass(frozen=True)
class Release:
    name: str
    checksum: str
    layouts: Mapping[str, Layout]


_RATINGS = tuple(TABLES["ratings"])
_TAGS = tuple(TABLES["tags"])
_MOVIES = ("movie_id", "title", "genres")

_ML_100K = {
    "ratings": Layout("u.data", "\t", _RATINGS),
    "movies": Layout("u.item", "|", ("movie_id", "title", "released", "on_video", "url", *GENRE_FLAGS), "latin-1"),
    "users": Layout("u.user", "|", tuple(TABLES["users"])),
}
_ML_1M = {
    "ratings": Layout("ratings.dat", "::", _RATINGS),
    "movies": Layout("movies.dat", "::", _MOVIES, "latin-1"),
    "users": Layout("users.dat", "::", ("user_id", "gender", "age", "occupation_code", "zip_code")),
}
_ML_10M = {
    "ratings": _ML_1M["ratings"],
    "movies": Layout("movies.dat", "::", _MOVIES),
    "tags": Layout("tags.dat", "::", _TAGS),
}
_CSV = {
    "ratings": Layout("ratings.csv", ",", _RATINGS, header=("userId", "movieId", "rating", "timestamp")),
    "movies": Layout("movies.csv", ",", _MOVIES, header=("movieId", "title", "genres")),
    "tags": Layout("tags.csv", ",", _TAGS, header=("userId", "movieId", "tag", "timestamp")),
}

RELEASES = {
    release.name: release
    for release in (
        Release("ml-100k", "sha256:50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229", _ML_100K),
        Release("ml-1m", "sha256:a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20", _ML_1M),
        Release("ml-10m", "md5:ce571fd55effeba0271552578f2648bd", _ML_10M),
        Release("ml-20m", "sha256:96f243c338a8665f6bcc89c53edf6ee39162a846940de6b7c8c48aeada765ff3", _CSV),
        Release("ml-25m", "sha256:8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa", _CSV),
        Release("ml-32m", "sha256:e4a68655d7386b8f95f2f2424b2ff975dfdd15ffd59e0d864a14dca43e99d6ee", _CSV),
        Release("ml-latest-small", "sha256:696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436", _CSV),
    )
}
