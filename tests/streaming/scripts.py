"""Small mappers and reducers for tests."""

from pathlib import Path

WORDS = """\
#!/usr/bin/env python3
import sys
for line in sys.stdin:
    for word in line.split():
        print(word, 1, sep="\\t")
"""

SUMS = """\
#!/usr/bin/env python3
import sys
from itertools import groupby
rows = (line.rstrip("\\n").split("\\t") for line in sys.stdin)
for key, group in groupby(rows, lambda row: row[0]):
    print(key, sum(int(row[1]) for row in group), sep="\\t")
"""

TEXT = b"to be or\nnot to be\n\n"
COUNTS = b"be\t2\nnot\t1\nor\t1\nto\t2\n"


def write(name, text):
    """Into the working directory, byte for byte."""
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def output_of(job):
    return b"".join(job.fs.lines(job))
