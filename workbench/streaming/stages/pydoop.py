"""A `pydoop script` module as a streaming job."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.errors import UsageError
from workbench.streaming.failures import MissingFileError
from workbench.streaming.properties import JOB_NAME
from workbench.streaming.request import StreamRequest, as_paths, conf_of
from workbench.streaming.stages.functions import TYPED_SHUFFLE, reducer_count
from workbench.streaming.stages.pickling import local_sources
from workbench.streaming.stages.task.pydoop import Script, ScriptStep


def script_request(
    module: str,
    *,
    map_fn: str = "mapper",
    reduce_fn: str = "reducer",
    combine_fn: str | None = None,
    separator: str = "\t",
    python_zips: Sequence[str] = (),
    **options: Any,
) -> StreamRequest:
    """`options` are those of `wb.stream`."""
    request = StreamRequest(**options)
    path = Path(module).absolute()
    if not path.is_file():
        raise MissingFileError(f"There is no module at {module}.")
    map_only = reducer_count(request) == 0
    if map_only and combine_fn:
        raise UsageError("A job with no reducers cannot have a combiner.")
    functions = {"mapper": map_fn, "combiner": combine_fn, "reducer": None if map_only else reduce_fn}
    conf = {JOB_NAME: path.name, **conf_of(request), "stream.map.input.ignoreKey": "false"}
    script = Script(
        file=path.name,
        functions={stage: name for stage, name in functions.items() if name},
        separator=separator,
        conf={name: str(value) for name, value in (request.conf or {}).items()},
        keys_are_offsets="KeyValue" not in (request.input_format or ""),
        python_zips=list(map(os.path.basename, python_zips)),
    )
    conf |= (
        {"stream.map.output": "keyonlytext"} if map_only else {**TYPED_SHUFFLE, "stream.reduce.output": "keyonlytext"}
    )
    neighbours = {name.partition("/")[0] for name in local_sources({path.stem}, [str(path.parent)])} - {path.name}
    return replace(
        request,
        mapper=ScriptStep(script, "mapper"),
        reducer=None if map_only else ScriptStep(script, "reducer"),
        conf=conf,
        files=[path, *as_paths(request.files), *python_zips, *(path.parent / name for name in sorted(neighbours))],
    )
