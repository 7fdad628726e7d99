"""HDFS's rules for names, which the embedded file system follows too."""

import errno
import os
import re
from pathlib import Path

from workbench.errors import UsageError, show_briefly

AnyPath = str | os.PathLike[str]

_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):(?://[^/]*|(?=/))(.*)", re.DOTALL)


def path_error(code: int, path: str, reason: str | None = None) -> OSError:
    """The standard `OSError` subclass for an errno."""
    error = OSError(code, reason or os.strerror(code), path)
    show_briefly(error, f"{error.strerror}: {path!r}")
    return error


def absolute(path: AnyPath, home: str) -> str:
    """The one spelling of a path or `hdfs:` URI. Relative paths start at `home`."""
    given = text = _text(path)
    if not text:
        raise path_error(errno.EINVAL, given, "The path is empty")
    if uri := _URI.fullmatch(text):
        if uri[1].lower() != "hdfs":
            raise path_error(errno.EINVAL, given, "Only paths and hdfs: URIs work here; `put` copies a local file in")
        text = uri[2] or "/"
    names: list[str] = []
    for name in (text if text.startswith("/") else f"{home}/{text}").split("/"):
        if ":" in name or "\0" in name:
            raise path_error(errno.EINVAL, given, "HDFS allows no ':' or NUL in a name")
        if name == "..":
            if not names:
                raise path_error(errno.EINVAL, given, "The path leads above the root")
            names.pop()
        elif name not in ("", "."):
            names.append(name)
    return "/" + "/".join(names)


def local_path(path: AnyPath) -> Path:
    if not (text := _text(path)) or "\0" in text:
        raise path_error(errno.EINVAL, text, "The path is empty or holds a NUL")
    return Path(os.path.expanduser(text))


def _text(path: AnyPath) -> str:
    if isinstance(path, str | os.PathLike) and isinstance(text := os.fspath(path), str):
        return text
    raise UsageError(f"A path is given as text or as a Path, not as a {type(path).__name__}.")


def is_hidden(path: str) -> bool:
    """Whether jobs and tables skip this file, as they do `_SUCCESS`."""
    return path.rpartition("/")[2].startswith(("_", "."))


def is_within(path: str, directory: str) -> bool:
    """Whether `path` is `directory` or lies below it. Both are absolute."""
    return path == directory or path.startswith(directory.rstrip("/") + "/")
