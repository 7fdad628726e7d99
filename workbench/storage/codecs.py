"""Compressed files, known by suffix alone as in Hadoop."""

import bz2
import gzip
import io
import posixpath
from typing import BinaryIO, cast

SUFFIXES = (".gz", ".bz2", ".deflate", ".zst", ".snappy", ".lz4")


def is_compressed(path: str) -> bool:
    return path.endswith(SUFFIXES)


def decompressed(stream: BinaryIO, path: str) -> BinaryIO:
    """The contents of the file `path`, given its raw bytes. The caller still closes `stream`."""
    match posixpath.splitext(path)[1]:
        case ".gz":
            return cast(BinaryIO, gzip.open(stream))
        case ".bz2":
            return cast(BinaryIO, bz2.open(stream))
        case ".deflate" | ".zst" as suffix:
            import pyarrow as pa

            # Arrow's gzip reader also takes the bare zlib streams that Hadoop calls deflate.
            return io.BufferedReader(pa.CompressedInputStream(stream, "zstd" if suffix == ".zst" else "gzip"))
        case ".snappy" | ".lz4" as suffix:
            from workbench.storage.blocks import BlockReader

            return io.BufferedReader(BlockReader(stream, suffix))
    return stream
