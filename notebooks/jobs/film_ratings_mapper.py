#!/usr/bin/env python3
"""user_id, movie_id, rating, rated_at -> movie_id, rating, how many times it was given.

Counting here, and not printing a line for each rating, leaves the shuffle ten lines a film at most.
RATED_FROM and RATED_BEFORE, in Unix seconds, narrow the ratings to a period.
"""

import os
import sys
from collections import Counter

lines = sys.stdin
if "RATED_FROM" in os.environ or "RATED_BEFORE" in os.environ:
    start, end = float(os.environ.get("RATED_FROM", "-inf")), float(os.environ.get("RATED_BEFORE", "inf"))
    lines = (line for line in lines if start <= float(line.rpartition("\t")[2]) < end)

# The middle two fields, as one string, are far quicker to count than a pair.
votes = Counter(line.partition("\t")[2].rpartition("\t")[0] for line in lines)
for film_and_rating, count in votes.items():
    print(f"{film_and_rating}\t{count}")
