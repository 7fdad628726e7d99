"""Finding a release's files in a local zip or folder, however deep and in whatever letter case."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO, cast

from workbench import limits
from workbench.errors import DataError, LimitError
from workbench.movielens.releases import RELEASES, Release
from workbench.storage.store import chunks

_REQUIRED = ("ratings", "movies")
_FOLDER_DEPTH = 4


@dataclass(frozen=True)
class Member:
    size: int
    crc: int
    open: Callable[[], IO[bytes]]


@contextmanager
def members(source: Path, release: Release) -> Iterator[dict[str, Member]]:
    """The file for each of the release's tables that `source` holds."""
    if source.is_dir():
        found = _choose(list(_files_below(source)), source, release)
        yield {table: _plain_member(source / name) for table, name in found.items()}
        return
    if not source.exists():
        raise DataError(f"There is nothing at {source}. The source is the zip of {release.name}, or its folder.")
    try:
        with zipfile.ZipFile(source) as archive:
            names = _choose(archive.namelist(), source, release)
            infos = {table: archive.getinfo(name) for table, name in names.items()}
            if sum(info.file_size for info in infos.values()) > limits.UNPACKED_BYTES:
                raise LimitError(f"{source} unpacks to more than {limits.UNPACKED_BYTES // limits.GIB} GiB, the limit.")
            if any(info.flag_bits & 1 for info in infos.values()):
                raise DataError(f"{source} has a password. Unpack it, and pass the folder.")
            yield {
                table: Member(info.file_size, info.CRC, partial(archive.open, info)) for table, info in infos.items()
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise DataError(
            f"{source} is no zip archive, or a damaged one ({error}). "
            f"Pass the whole zip of {release.name}, or the folder that holds {release.layouts['ratings'].file}."
        ) from error


def _plain_member(path: Path) -> Member:
    with path.open("rb") as file:
        crc = reduce(lambda so_far, chunk: zlib.crc32(chunk, so_far), chunks(cast(BinaryIO, file)), 0)
    return Member(path.stat().st_size, crc, lambda: path.open("rb"))


def _files_below(folder: Path) -> Iterator[str]:
    for directory, subfolders, files in os.walk(folder, followlinks=True):
        relative = Path(directory).relative_to(folder)
        subfolders[:] = [name for name in subfolders if len(relative.parts) < _FOLDER_DEPTH and name[0] != "."]
        yield from (str(relative / name) for name in files)


def _choose(names: list[str], source: Path, release: Release) -> dict[str, str]:
    folders: dict[PurePosixPath, dict[str, str]] = {}
    for name in names:
        path = PurePosixPath(name.replace("\\", "/").lower())
        folders.setdefault(path.parent, {})[path.name] = name
    required = [release.layouts[table].file for table in _REQUIRED]
    whole = [folder for folder, files in folders.items() if files.keys() >= set(required)]
    best = [folder for folder in whole if not folder.parts] or [f for f in whole if f.name == release.name] or whole
    if len(best) > 1:
        raise DataError(f"{source} holds several releases ({', '.join(sorted(map(str, best)))}). Pass one's folder.")
    if not best:
        present = {file for files in folders.values() for file in files}
        missing = [file for file in required if file not in present] or required
        others = [other.name for other in RELEASES.values() if other.layouts["ratings"].file in present]
        hint = (
            f" Its files are named like those of {' or '.join(others)}."
            if others and release.name not in others
            else ""
        )
        raise DataError(f"{source} has no folder with {' and '.join(missing)}, which {release.name} needs.{hint}")
    files = folders[best[0]]
    return {table: files[layout.file] for table, layout in release.layouts.items() if layout.file in files}
