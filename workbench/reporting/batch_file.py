"""A batch file, checked whole before anything runs."""

import itertools
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from workbench import limits
from workbench.errors import LimitError, ReportError, UsageError
from workbench.reporting import kinds, plain_yaml, secrets
from workbench.reporting.notebooks import Notebook, find_notebook
from workbench.spelling import suggestion

_BATCH_KEYS = ("title", "profile", "out", "jobs", "timeout", "keep", "parameters", "reports")
_REPORT_KEYS = ("notebook", "parameters", "matrix", "timeout")
_DEFAULT_TIMEOUT, _DEFAULT_KEEP = 3600.0, 14
_HINTS = {
    "'\\t'": "Indent with spaces, not tabs.",
    "\xa0": "The file has no-break spaces, as text copied from a web page does. Type ordinary ones.",
    "mapping values": "Check the indentation, and put quotes around a value that has a colon.",
}


@dataclass(frozen=True)
class Entry:
    """One run of a batch."""

    name: str
    notebook: Notebook
    values: Mapping[str, Any]
    timeout: float


@dataclass(frozen=True, kw_only=True)
class Batch:
    path: Path
    title: str
    profile: str | None
    out: Path
    jobs: int
    keep: int
    entries: list[Entry]


def read_batch(path: Path, overrides: Mapping[str, str]) -> Batch:
    """Paths in the file start from its own folder. `overrides` apply to each notebook that has such a parameter."""
    path = path.resolve()
    try:
        return _batch(path, plain_yaml.load(path.read_bytes()), overrides)
    except yaml.reader.ReaderError as error:
        raise ReportError(f"{path} is not UTF-8 text ({error.reason}, at byte {error.position}).") from None
    except yaml.MarkedYAMLError as error:
        raise ReportError(_syntax_problem(path, error)) from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _syntax_problem(path: Path, error: yaml.MarkedYAMLError) -> str:
    mark = error.problem_mark
    evidence = f"{error.problem} {mark.buffer if mark else ''}"
    hint = next((hint for sign, hint in _HINTS.items() if sign in evidence), "")
    return f"{path}{f', line {mark.line + 1}' if mark else ''}: {error.problem}. {hint}".strip()


def _batch(path: Path, document: Any, overrides: Mapping[str, str]) -> Batch:
    settings = _mapping(document, "The file", _BATCH_KEYS)
    if not isinstance(settings.get("reports"), list) or not settings["reports"]:
        raise UsageError("`reports` must be a list with a line such as `- notebook: top_movies` for each notebook.")
    shared = _mapping(settings.get("parameters"), "`parameters`")
    timeout = _setting(settings, "timeout", kinds.DURATION, _DEFAULT_TIMEOUT)
    entries: list[Entry] = []
    for number, report in enumerate(settings["reports"], 1):
        try:
            _add_entries(entries, report, path.parent, shared, overrides, timeout)
        except UsageError as error:
            raise UsageError(f"report {number}: {error}") from None
    declared = {name for entry in entries for name in entry.notebook.parameters}
    for name in [*shared, *overrides]:
        if name not in declared:
            raise UsageError(f"None of the notebooks has a parameter {name!r}.{suggestion(name, declared)}")
    return Batch(
        path=path,
        title=_setting(settings, "title", kinds.TEXT, path.stem),
        profile=_setting(settings, "profile", kinds.TEXT, None),
        out=path.parent / Path(_setting(settings, "out", kinds.TEXT, path.stem)).expanduser(),
        jobs=_setting(settings, "jobs", kinds.COUNT, min(4, os.cpu_count() or 1)),
        keep=_setting(settings, "keep", kinds.COUNT, _DEFAULT_KEEP),
        entries=entries,
    )


def _add_entries(
    entries: list[Entry],
    report: Any,
    folder: Path,
    shared: Mapping[str, Any],
    overrides: Mapping[str, str],
    timeout: float,
) -> None:
    settings = _mapping({"notebook": report} if isinstance(report, str) else report, "A report", _REPORT_KEYS)
    if not settings.get("notebook"):
        raise UsageError("`notebook` is missing.")
    notebook = find_notebook(_setting(settings, "notebook", kinds.TEXT, None), folder)
    own = _mapping(settings.get("parameters"), "`parameters`")
    matrix = {name: options for name, options in _matrix(settings.get("matrix"), own) if name not in overrides}
    if len(entries) + math.prod(map(len, matrix.values())) > limits.BATCH_RUNS:
        raise LimitError(f"A batch can hold {limits.BATCH_RUNS:,} runs, and this one has more. Split it.")
    shared, overrides = ({k: v for k, v in given.items() if k in notebook.parameters} for given in (shared, overrides))
    for combination in itertools.product(*matrix.values()):
        values = notebook.checked({**shared, **own, **dict(zip(matrix, combination, strict=True)), **overrides})
        name = _folder_name([notebook.name, *(secrets.public(values)[key] for key in matrix)], entries)
        entries.append(Entry(name, notebook, values, _setting(settings, "timeout", kinds.DURATION, timeout)))


def _matrix(value: Any, fixed: Mapping[str, Any]) -> list[tuple[str, list[Any]]]:
    matrix = _mapping(value, "`matrix`")
    for name, options in matrix.items():
        if not isinstance(options, list) or not options:
            raise UsageError(f"In `matrix`, {name} needs a list of values, such as `{name}: [a, b]`.")
        if name in fixed:
            raise UsageError(f"{name} is in both `parameters` and `matrix`.")
    return list(matrix.items())


def _folder_name(parts: list[Any], earlier: list[Entry]) -> str:
    """Safe in a path and a link, and distinct even on a file system that ignores case."""
    words = re.findall(r"[^\W_]+(?:_[^\W_]+)*", " ".join(map(str, parts)))
    stem = "-".join(words).encode()[:100].decode(errors="ignore") or "report"
    taken = {entry.name.casefold() for entry in earlier}
    names = itertools.chain([stem], (f"{stem}.{number}" for number in itertools.count(2)))
    return next(name for name in names if name.casefold() not in taken)


def _mapping(value: Any, what: str, keys: tuple[str, ...] = ()) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise UsageError(f"{what} must hold `name: value` lines, with a space after each colon, not {value!r:.60}.")
    for key in value or {}:
        if keys and key not in keys:
            raise UsageError(f"{key!r} is not a setting.{suggestion(key, keys)} Here they are {', '.join(keys)}.")
    return value or {}


def _setting(settings: Mapping[str, Any], name: str, kind: kinds.Kind, default: Any) -> Any:
    try:
        return default if settings.get(name) is None else kind.convert(settings[name])
    except ValueError:
        raise UsageError(f"`{name}` takes {kind.description}, not {settings[name]!r}.") from None
