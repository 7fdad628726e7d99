#!/usr/bin/env python3
"""movie_id, rating, count (sorted by movie_id) -> movie_id, mean rating, number of ratings, their variance."""

import sys
from itertools import groupby
from math import fsum
from operator import itemgetter

rows = (line.split("\t") for line in sys.stdin)
for movie_id, film_rows in groupby(rows, itemgetter(0)):
    votes = [(float(rating), int(count)) for _, rating, count in film_rows]
    ratings = sum(count for _, count in votes)
    mean = fsum(rating * count for rating, count in votes) / ratings
    variance = fsum((rating - mean) ** 2 * count for rating, count in votes) / ratings
    print(f"{movie_id}\t{mean}\t{ratings}\t{variance}")
