"""The classic MovieLens tutorial, typed as people type it, with the same bytes on both back ends."""

from collections import defaultdict

MAPPER = """#!/usr/bin/env python3
import sys

for line in sys.stdin:
    user, movie, rating, _ = line.strip().split("\\t")
    print(f"{movie}\\t{rating}")
"""
REDUCER = """#!/usr/bin/env python3
import sys
from itertools import groupby

for movie, rows in groupby((line.split() for line in sys.stdin), lambda row: row[0]):
    ratings = [int(rating) for _, rating in rows]
    print(f"{movie}\\t{sum(ratings) / len(ratings):.2f}")
"""


def test_the_classic_tutorial(wb, cli, root, database, shared_data, tmp_path):
    u_data = shared_data / "ml-100k" / "u.data"
    mapper, reducer = tmp_path / "mapper.py", tmp_path / "reducer.py"
    mapper.write_text(MAPPER)
    reducer.write_text(REDUCER)

    cli("fs", "-put", u_data, f"{root}/input/movieratings.csv")
    stages = ["-file", mapper, "-mapper", mapper, "-file", reducer, "-reducer", reducer]
    cli("stream", *stages, "-input", f"{root}/input/movieratings.csv", "-output", f"{root}/output")
    cli(
        "sql",
        "-e",
        f"USE {database}; CREATE EXTERNAL TABLE movie_avg_rating (movie_id STRING, avg_rating FLOAT) "
        f"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' LOCATION '{root}/output';",
    )
    query = f"USE {database}; SELECT * FROM movie_avg_rating ORDER BY avg_rating DESC LIMIT 4;"
    header, *best = cli("sql", "--format", "csv", "-e", query).stdout.split()

    ratings = defaultdict(list)
    for _, movie, rating, _ in map(str.split, u_data.read_text().splitlines()):
        ratings[movie].append(int(rating))
    expected = [f"{movie}\t{sum(stars) / len(stars):.2f}\n" for movie, stars in sorted(ratings.items())]
    assert len(expected) == 1682
    assert cli("fs", "-cat", f"{root}/output/part-00000").stdout == "".join(expected)
    assert header == "movie_id,avg_rating"
    assert len(set(best)) == 4
    assert set(best) <= {f"{movie},5.0" for movie, stars in ratings.items() if set(stars) == {5}}
