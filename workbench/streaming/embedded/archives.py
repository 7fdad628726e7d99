"""Unpacking a shipped archive, with no entry leading out of its folder."""

import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from workbench import limits
from workbench.errors import JobError, LimitError

SUFFIXES = (".zip", ".jar", ".tar", ".tar.gz", ".tgz")

_ENTRY_BYTES = 4096
"""What even an empty entry takes on disk."""


class _Entry(NamedTuple):
    """A file if it can be opened, a symbolic link if it has a target, and otherwise a directory."""

    name: str
    size: int = 0
    open: Callable[[], IO[bytes] | None] | None = None
    link: str | None = None


def unpack(archive: Path, folder: Path) -> None:
    folder.mkdir()
    try:
        if archive.suffix.lower() in (".zip", ".jar"):
            with zipfile.ZipFile(archive) as zipped:
                _write(archive, [_zip_entry(zipped, info) for info in zipped.infolist()], folder)
        else:
            with tarfile.open(archive) as tarred:
                _write(archive, (_tar_entry(tarred, info) for info in tarred), folder)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise JobError(f"The archive {archive.name} cannot be unpacked: {error}") from None


def _zip_entry(zipped: zipfile.ZipFile, info: zipfile.ZipInfo) -> _Entry:
    return _Entry(info.filename, info.file_size, None if info.is_dir() else partial(zipped.open, info))


def _tar_entry(tarred: tarfile.TarFile, info: tarfile.TarInfo) -> _Entry:
    if info.issym():
        return _Entry(info.name, link=info.linkname)
    if info.isdir():
        return _Entry(info.name)
    size = tarred.getmember(info.linkname).size if info.islnk() else info.size
    return _Entry(info.name, size, partial(tarred.extractfile, info))


def _write(archive: Path, listing: Iterable[_Entry], folder: Path) -> None:
    entries, total = [], 0
    for entry in listing:
        entries.append(entry)
        if (total := total + entry.size + _ENTRY_BYTES) > limits.UNPACKED_BYTES:
            raise LimitError(f"{archive.name} unpacks to more than the limit of {limits.UNPACKED_BYTES >> 30} GiB.")
    for entry in entries:
        path = _inside(folder, entry.name.lstrip("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry.link is not None:
            path.symlink_to(entry.link)
        elif entry.open is None:
            path.mkdir(exist_ok=True)
        elif source := entry.open():
            with source, path.open("wb") as file:
                shutil.copyfileobj(source, file)
    for entry in entries:  # Only now is it known where each link leads.
        if entry.link is not None:
            _inside(folder, entry.name.lstrip("/"))


def _inside(folder: Path, name: str) -> Path:
    path = Path(os.path.realpath(folder / name))
    if not path.is_relative_to(folder):
        raise ValueError(f"{name!r} leads out of its folder.")
    return path
