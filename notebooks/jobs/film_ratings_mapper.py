#!/usr/bin/env python3
"""user_id, movie_id, rating, rated_at -> movie_id, rating, how many times it was given.

Counting here, and not printing a line for each rating, leaves the shuffle ten lines a film at most.
RATED_FROM and RATED_BEFORE, in Unix seconds, narrow the ratings to a period.
"""

import os
import sys
from collections import Counter

start = float(os.environ.get("RATED_FROM", "-inf"))
end = float(os.environ.get("RATED_BEFORE", "inf"))

rows = (line.split("\t") for line in sys.stdin)
votes = Counter((movie_id, rating) for _, movie_id, rating, rated_at in rows if start <= float(rated_at) < end)
for (movie_id, rating), count in votes.items():
    print(f"{movie_id}\t{rating}\t{count}")
