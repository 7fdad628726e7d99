"""Getting a user's text file to where a job can read it."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.errors import DataError, UsageError
from workbench.limits import MIB
from workbench.saving import record
from workbench.storage.codecs import decompressed

if TYPE_CHECKING:
    from workbench.session import Session


def upload_text(wb: Session, name: str, encoding: str = "utf-8") -> str:
    """Copy a local file, compressed or not, to scratch as UTF-8, and return its path. `hdfs:///path` needs no copy."""
    if name.startswith("hdfs://"):
        record("data", name=name, origin="Text in the profile's file system.", rows={})
        return name
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise UsageError(f"There is no encoding {encoding!r}. Common ones are utf-8, cp1252 and utf-16.") from None
    path, copy = Path(name).expanduser(), wb.scratch.new_path("text")
    wb.fs.store.create(copy, _as_utf8(path, encoding))
    record("data", name=path.name, origin=f"A text file of {path.stat().st_size:,} bytes.", rows={})
    return copy


def _as_utf8(path: Path, encoding: str) -> Iterator[bytes]:
    advice = "Name its encoding, as in `-p encoding cp1252` or `-p encoding utf-16`."
    with path.open("rb") as file, io.TextIOWrapper(decompressed(file, path.name), encoding) as text:
        try:
            while piece := text.read(MIB):
                if "\0" in piece:
                    raise DataError(f"{path} holds zero bytes, so it is not {encoding} text. {advice}")
                yield piece.encode()
        except UnicodeError as error:
            raise DataError(f"{path} is not {encoding} text ({error}). {advice}") from None
