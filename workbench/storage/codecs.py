"""Compressed files, known by suffix alone as in Hadoop."""

import bz2
import errno
import gzip
import io
import posixpath
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from workbench.storage.paths import path_error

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


@contextmanager
def reporting_damage(path: str) -> Iterator[None]:
    """Each decompressor has errors of its own, and none names the file."""
    try:
        yield
    except (EOFError, zlib.error, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise path_error(errno.EIO, path, f"Cut short, or not compressed as its name says ({error})") from None
