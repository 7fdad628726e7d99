"""Copying a file or a tree into, out of or within a store."""

import errno
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from workbench.limits import MIB
from workbench.storage.paths import absolute, path_error
from workbench.storage.store import FileStatus, Store, chunks

Item = TypeVar("Item")


def upload(store: Store, source: Path, target: str) -> None:
    def send(names: tuple[str, str]) -> None:
        with open(names[0], "rb") as content:
            store.create(names[1], chunks(content))

    if not source.is_dir():
        send((str(source), target))
        return
    files = []
    for directory, names in _walk_local(str(source), ()):
        remote = absolute(f"{target}/{os.path.relpath(directory, source)}", "/")
        files += [(f"{directory}/{name}", absolute(f"{remote}/{name}", "/")) for name in names]
        if not names:
            store.make_directories(remote)
    _for_each(store, send, files)


def download(store: Store, tree: Iterable[FileStatus], target: Path) -> None:
    def fetch(names: tuple[str, str]) -> None:
        with store.open(names[0]) as content, open(names[1], "xb") as file:
            shutil.copyfileobj(content, file, MIB)

    _for_each(store, fetch, _mirror(tree, str(target), os.mkdir))


def copy(store: Store, tree: Iterable[FileStatus], target: str) -> None:
    def duplicate(names: tuple[str, str]) -> None:
        with store.open(names[0]) as content:
            store.create(names[1], chunks(content))

    _for_each(store, duplicate, _mirror(tree, target, store.make_directories))


@contextmanager
def replacing_local(target: Path, is_dir: bool, overwrite: bool) -> Iterator[Path]:
    """A path to create, which becomes `target`. Files of a local folder are overwritten but never deleted."""
    if target.exists() and not (overwrite and target.is_dir() == is_dir):
        raise path_error(errno.EEXIST, str(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".workbench-", dir=target.parent) as folder:
        draft = Path(folder, "draft")
        yield draft
        if target.is_dir():
            shutil.copytree(draft, target, copy_function=os.replace, dirs_exist_ok=True)
        else:
            draft.replace(target)


def _walk_local(directory: str, ancestors: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    """Each folder with its files' names. Links are followed, as by `hdfs dfs -put`."""
    real = os.path.realpath(directory)
    if real in ancestors:
        raise path_error(errno.ELOOP, directory)
    entries = list(os.scandir(directory))
    yield directory, [entry.name for entry in entries if not entry.is_dir()]
    for entry in entries:
        if entry.is_dir():
            yield from _walk_local(entry.path, (*ancestors, real))


def _mirror(tree: Iterable[FileStatus], target: str, make_directory: Callable[[str], None]) -> list[tuple[str, str]]:
    """Create the tree's directories at `target`, and pair each file with its new name."""
    entries = list(tree)
    top = entries[0].path.rstrip("/")
    files = []
    for entry in entries:
        new = target + entry.path.removeprefix(top)
        if entry.is_dir:
            make_directory(new)
        else:
            files.append((entry.path, new))
    return files


def _for_each(store: Store, action: Callable[[Item], None], items: list[Item]) -> None:
    if store.transfers == 1 or len(items) == 1:
        for item in items:
            action(item)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(store.transfers) as pool:
        list(pool.map(action, items))
