"""Map, partition and reduce over Python objects on a process pool."""

mapreduce = None
