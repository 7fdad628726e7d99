"""The arguments of `wb.stream_frames` as a streaming job."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa

from workbench import limits
from workbench.errors import UsageError
from workbench.storage.codecs import is_compressed
from workbench.storage.filesystem import FileSystem
from workbench.storage.store import FileStatus
from workbench.streaming.inputs import list_input_files
from workbench.streaming.loading import INTEGER, NUMBER, column_type
from workbench.streaming.properties import JOB_NAME, MAPPERS
from workbench.streaming.request import StreamRequest, conf_of, to_job
from workbench.streaming.stages.functions import MAP_KEY_FIELDS, OUTPUT_SEPARATOR, reducer_count, request_from
from workbench.streaming.stages.signatures import check_signatures, name_of
from workbench.streaming.stages.task.columns import Columns
from workbench.streaming.stages.task.failure import brief
from workbench.streaming.stages.task.frames import FrameMapStep, FrameReduceStep
from workbench.streaming.stages.task.text import NULL

_MIN_SPLIT = "mapreduce.input.fileinputformat.split.minsize"
_SPLIT_BYTES = 128 * limits.MIB
_BUCKET_BYTES = 16 * limits.MIB
"""Of input. pandas groups and sorts fastest what fits the processor's cache."""
_MOST_BUCKETS = 31**3
_USUAL_COMPRESSION = 5
_SAMPLED_FILES, _SAMPLED_LINES = 4, 1000
_SPELLINGS = {pa.int64(): INTEGER, pa.float64(): NUMBER, pa.bool_(): "^(True|False|true|false)$"}
_LOOSE_NUMBER = r'^ *"?[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)"? *$'
_GAPS = {"na", "n/a", "#n/a", "null", "none"}
Names = str | Sequence[str]


def frame_request(
    fs: FileSystem,
    mapper: Callable[..., Any] | None,
    reducer: Callable[..., Any] | None,
    *,
    key: Names = (),
    columns: Names | Mapping[str, Any] = "line",
    usecols: Names = (),
    separator: str = "\t",
    combiner: Callable[..., Any] | None = None,
    **options: Any,
) -> StreamRequest:
    functions = {"mapper": mapper, "combiner": combiner, "reducer": reducer}
    check_signatures(functions, {role: ["frame"] for role in functions})
    request = request_from(**options)
    if request.partitioner or request.input_format:
        raise UsageError("stream_frames partitions by `key` and reads lines: it takes no partitioner or input_format.")
    key, reducers = _names(key), reducer_count(request)
    if not key and reducers and (reducer or combiner):
        raise UsageError("Name the columns to group by, as in key='movie_id'.")
    if not key or not reducers:
        key, reducers, combiner, reducer = [], 0, None, None

    files = list_input_files(fs, to_job(request, fs, "/"))
    size = sum(file.size * (_USUAL_COMPRESSION if is_compressed(file.path) else 1) for file in files)
    reading = _columns(columns, _names(usecols), separator, _sample(fs, files))
    if mapper is None and (unknown := [name for name in key if name not in reading.used]):
        raise UsageError(f"The key {unknown[0]!r} is not among the columns: {reading.used}.")
    buckets = _bucket_labels(size, reducers) if reducer else []

    conf = conf_of(request)
    defaults = {JOB_NAME: ", ".join(name_of(function) for function in functions.values() if function) or "frames"}
    if request.mappers is None and MAPPERS not in conf:
        # Each task has pandas to import, so splits are as long as on HDFS.
        defaults[_MIN_SPLIT] = str(min(_SPLIT_BYTES, sum(file.size for file in files) // 2 + 1))
    if key and not reducer:
        defaults[MAP_KEY_FIELDS] = str(len(key))
    elif OUTPUT_SEPARATOR not in conf:
        defaults["stream.reduce.output" if reducer else "stream.map.output"] = "keyonlytext"
    return replace(
        request,
        mapper=FrameMapStep(columns=reading, mapper=mapper, combiner=combiner, key=key, buckets=buckets),
        reducer=FrameReduceStep(reducer, limits.FRAME_BYTES) if reducer else None,
        reducers=reducers,
        conf=defaults | conf,
    )


def _names(names: Names | Mapping[str, Any]) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _bucket_labels(size: int, reducers: int) -> list[bytes]:
    """Numbers in base 31, whose Hadoop hashes are consecutive, so that the reducers get equal shares."""
    wanted = size / _BUCKET_BYTES
    # Every mapper writes to every bucket, so past some dozens they grow in size rather than in number.
    count = min(reducers * math.ceil(max(1, min(wanted, 48), wanted / 16) / reducers), _MOST_BUCKETS)
    return [bytes(ord("A") + number // 31**place % 31 for place in (2, 1, 0)) for number in range(count)]


def _sample(fs: FileSystem, files: Sequence[FileStatus]) -> list[str]:
    sample: list[str] = []
    for file in islice((file for file in files if file.size), _SAMPLED_FILES):
        with closing(fs.lines(file.path)) as lines:
            records = (record for line in lines for record in line.splitlines())
            sample += (record.decode("utf-8-sig", "replace") for record in islice(records, _SAMPLED_LINES))
    return sample


def _columns(columns: Names | Mapping[str, Any], used: list[str], separator: str, sample: list[str]) -> Columns:
    names = _names(columns)
    if not names or len(set(names)) < len(names) or not all(isinstance(name, str) for name in names):
        raise UsageError(f"columns must give each field of the input a name of its own, not {columns!r}.")
    if unknown := [name for name in used if name not in names]:
        raise UsageError(f"usecols has {unknown[0]!r}, which is not among the columns: {names}.")
    if not separator or set(separator) & set("\r\n"):
        raise UsageError(f"{separator!r} cannot be a separator.")
    rows = [line.split(separator) if len(names) > 1 else [line] for line in sample if line]
    if rows and all(len(row) != len(names) for row in rows):
        raise UsageError(
            f"columns has {len(names)} names, but separator={separator!r} cuts the input's first line into "
            f"{len(rows[0])}: {brief(rows[0])}. Name every field; `usecols` picks those to read."
        )
    rows = [row for row in rows if len(row) == len(names)]
    declared = columns if isinstance(columns, Mapping) else {"line": str} if columns == "line" else {}
    types = {name: column_type(name, kind) for name, kind in declared.items() if kind is not None}
    guessed = [at for at, name in enumerate(names) if name not in types]
    _refuse_header(rows, guessed)
    guesses = {names[at]: _guess(row[at] for row in rows) for at in guessed}
    for at in guessed:
        if guesses[names[at]] == pa.large_string() and names[at] in (used or names):
            _refuse_odd_numbers(names[at], [row[at] for row in rows])
    return Columns(
        names=names, types=types | guesses, used=used or names, separator=separator, guessed=frozenset(guesses)
    )


def _guess(texts: Iterable[str]) -> pa.DataType:
    """Made here, once, because tasks that guessed apart could disagree on whether a key is 7 or "007"."""
    present = set(texts) - {"", NULL}
    kind = next((kind for kind, form in _SPELLINGS.items() if all(re.match(form, text) for text in present)), None)
    too_long = kind == pa.int64() and any(not -(2**63) <= int(text) < 2**63 for text in present)
    return kind if present and kind and not too_long else pa.large_string()


def _refuse_header(rows: list[list[str]], guessed: list[int]) -> None:
    """It would make every column text, and a sum of ratings a long string."""
    words_first = len(rows) > 2 and not any(re.match(_LOOSE_NUMBER, text) for text in rows[0])
    if words_first and any(_guess(row[at] for row in rows[1:]) != _guess(row[at] for row in rows) for at in guessed):
        raise UsageError(
            f"The input seems to start with a header line, {rows[0]}. Remove it, as `wb.load_table` does, "
            "or give the columns the type STRING and drop that row in the mapper."
        )


def _refuse_odd_numbers(name: str, texts: list[str]) -> None:
    """As text, their sum would be a long string. Codes such as `007` and `+4412` are rightly text."""
    present = [text for text in texts if text not in ("", NULL)]
    numbers = [text for text in present if text.lower() not in _GAPS]
    odd = [text for text in present if not re.match(NUMBER, text)]
    are_codes = any(re.match(r"\+?[0-9]+$", text) for text in odd)
    if odd and numbers and not are_codes and all(re.match(_LOOSE_NUMBER, text) for text in numbers):
        raise UsageError(
            f"The column {name!r} seems to hold numbers, but has {odd[0]!r}. Numbers take a decimal point and no "
            f"quotes or spaces, and a gap is empty or {NULL}. Read the file with `wb.load_table` first, or give the "
            "column the type STRING."
        )
