"""Turning the functions among a job's stages into ordinary streaming commands."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from workbench.errors import UsageError
from workbench.storage.paths import AnyPath
from workbench.streaming.properties import REDUCERS, Properties
from workbench.streaming.request import StreamRequest, as_paths, conf_of
from workbench.streaming.stages.bundle import bundled, command_for
from workbench.streaming.stages.signatures import PAIR_STAGES, check_signatures, name_of
from workbench.streaming.stages.task.steps import MapStep, ReduceStep, Step
from workbench.streaming.stages.task.text import KEY_END, PlainText
from workbench.streaming.stages.task.typed import TypedText

MAP_SEPARATOR = "stream.map.output.field.separator"
MAP_KEY_FIELDS = "stream.num.map.output.key.fields"
REDUCE_INPUT_SEPARATOR = "stream.reduce.input.field.separator"
REDUCE_SEPARATOR = "stream.reduce.output.field.separator"
REDUCE_KEY_FIELDS = "stream.num.reduce.output.key.fields"
OUTPUT_SEPARATOR = "mapreduce.output.textoutputformat.separator"

TYPED_SHUFFLE = {MAP_SEPARATOR: KEY_END, MAP_KEY_FIELDS: "1", REDUCE_INPUT_SEPARATOR: KEY_END}


def as_commands(request: StreamRequest, keep: Callable[[bytes], AnyPath]) -> StreamRequest:
    """The same job with commands for its functions. `keep` stores their bundle, and says where."""
    request = as_steps(request)
    steps = {role: stage for role, stage in stages_of(request).items() if isinstance(stage, Step)}
    if not steps:
        return request
    commands: dict[str, Any] = {role: command_for(role) for role in steps}
    return replace(request, files=[keep(bundled(steps)), *as_paths(request.files)], **commands)


def as_steps(request: StreamRequest) -> StreamRequest:
    """The same job with a `Step` for each function, set to read and write what its neighbours do."""
    functions = {
        role: stage for role, stage in stages_of(request).items() if callable(stage) and not isinstance(stage, Step)
    }
    if not functions:
        return request
    check_signatures(functions, PAIR_STAGES)
    conf = conf_of(request)
    if reducer_count(request) == 0:
        request = replace(request, combiner=None, reducer=None, reducers=0)
        functions = {"mapper": functions["mapper"]} if "mapper" in functions else {}
    stages, settings = _plan(request, functions, conf)
    name = request.name or conf.get("mapreduce.job.name") or ", ".join(map(name_of, functions.values())) or None
    return replace(request, conf=conf | settings, name=name, **stages)


def request_from(**options: Any) -> StreamRequest:
    """For the calls that pass `wb.stream`'s arguments on."""
    try:
        return StreamRequest(**options)
    except TypeError as error:
        raise UsageError(f"The call {str(error).partition(' ')[2]}.") from None


def stages_of(request: StreamRequest) -> dict[str, Any]:
    return {"mapper": request.mapper, "combiner": request.combiner, "reducer": request.reducer}


def reducer_count(request: StreamRequest) -> int:
    if request.reducer == "NONE":
        return 0
    return Properties(conf_of(request)).integer(REDUCERS, 1) if request.reducers is None else request.reducers


def _plan(
    request: StreamRequest, functions: Mapping[str, Any], conf: Mapping[str, str]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The stages to replace, and the properties to set."""
    mapper, combiner, reducer = map(functions.get, PAIR_STAGES)
    properties = Properties(conf)
    final = PlainText(properties.text(REDUCE_SEPARATOR, "\t"))
    no_script_combines = combiner or request.combiner is None
    if mapper and reducer and no_script_combines:
        steps = {"mapper": MapStep(mapper, TypedText(), combiner), "reducer": ReduceStep(reducer, TypedText(), final)}
        return {**steps, "combiner": None}, TYPED_SHUFFLE

    stages: dict[str, Any] = {}
    settings = {}
    map_separator, separator = properties.text(MAP_SEPARATOR, "\t"), properties.text(REDUCE_INPUT_SEPARATOR, "\t")
    key_fields = properties.integer(MAP_KEY_FIELDS, 1) if map_separator == separator else 1
    shuffled = PlainText(separator, key_fields=key_fields)
    if mapper:
        # Left to itself, Hadoop would take only the first column of a tuple for the key.
        whole_key = no_script_combines and request.reducers != 0 and not conf.keys() & {MAP_SEPARATOR, MAP_KEY_FIELDS}
        if whole_key:
            settings[MAP_SEPARATOR] = KEY_END
        stages["mapper"] = MapStep(mapper, PlainText(map_separator, KEY_END if whole_key else None), combiner)
        if combiner:
            stages["combiner"] = None
    elif combiner:
        stages["combiner"] = ReduceStep(combiner, shuffled, final, "combiner")
        if key_fields > 1 and REDUCE_KEY_FIELDS not in conf:
            settings[REDUCE_KEY_FIELDS] = str(key_fields)
    if reducer:
        stages["reducer"] = ReduceStep(reducer, shuffled, final)
    return stages, settings
