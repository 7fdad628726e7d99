"""Two ways in which Hive 4.0.1's `OVERWRITE` leaves the wrong files."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workbench.errors import QueryError
from workbench.hive.definition import Description
from workbench.hive.engine import QueryResult
from workbench.hive.lexer import STRING, tokens, unescape
from workbench.storage.filesystem import FileSystem
from workbench.storage.paths import is_within

_LOAD = re.compile(rf"load\s+data\s+inpath\s*({STRING})\s*overwrite\s+into\s+table\s+([\w.`]+)\s*", re.IGNORECASE)
_EXPORT = re.compile(r"(insert|from|with)\b.*\bdirectory\b", re.IGNORECASE | re.DOTALL)
_SURELY_OURS = re.compile(r"(hdfs://)?/(?!/)[^:%]+")


def refuse_load_from_own_table(statement: str, fs: FileSystem, run: Callable[[str], QueryResult | None]) -> None:
    """Hive would empty the table first, and the file with it."""
    if (load := _LOAD.fullmatch(statement)) and _SURELY_OURS.fullmatch(source := unescape(load[1])):
        described = run(f"DESCRIBE FORMATTED {load[2]}")
        if described and is_within(fs.absolute(source), Description.parse(described.tuples()).location):
            raise QueryError(f"{source} is inside the table, so OVERWRITE would delete it. Move it out first.")


@contextmanager
def emptying_directories(statement: str, fs: FileSystem) -> Iterator[None]:
    """With no rows to write, Hive leaves the last result in the directory, as if it were this one."""
    words = list(tokens(statement)) if _EXPORT.match(statement) else []
    targets = [
        unescape(path.text)
        for first, second, path in zip(words, words[1:], words[2:], strict=False)
        if (first.keyword, second.keyword, path.kind) == ("OVERWRITE", "DIRECTORY", "string")
    ]
    before = {path: fs.data_files(path) for path in targets if _SURELY_OURS.fullmatch(path) and fs.is_dir(path)}
    yield
    for path, files in before.items():
        if fs.data_files(path) == files:
            for file in files:
                fs.rm(file)
