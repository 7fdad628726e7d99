"""The arguments of `wb.stream`, and how they become a `Job`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

PathArgument = str | os.PathLike[str]
Paths = PathArgument | Sequence[PathArgument]
Stage = PathArgument | Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class StreamRequest:
    """As the user gave them. See `Session.stream`."""

    mapper: Stage | None = None
    reducer: Stage | None = None
    input: Paths
    output: PathArgument | None = None
    combiner: Stage | None = None
    mappers: int | None = None
    reducers: int | None = None
    files: Paths = ()
    archives: Paths = ()
    conf: Mapping[str, object] | None = None
    env: Mapping[str, str] | None = None
    name: str | None = None
    partitioner: str | None = None
    input_format: str | None = None
    python: str | None = None
    overwrite: bool = False


def as_paths(paths: Paths) -> list[PathArgument]:
    """One path or several, as a list."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
