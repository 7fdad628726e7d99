"""A job's options as the embedded engine acts on them. What it cannot honour is refused here, before any task runs."""

import re
from dataclasses import replace
from typing import NoReturn

from workbench.errors import UnsupportedError, UsageError
from workbench.streaming import classes
from workbench.streaming.commands import is_java_class
from workbench.streaming.embedded.comparing import KeyFieldComparator
from workbench.streaming.embedded.keyfields import KeySpec, parse_specs
from workbench.streaming.embedded.partitioning import KeyFieldPartitioner, Partitioner, offset_hash, text_hash
from workbench.streaming.embedded.records import KeyRule, Layout
from workbench.streaming.embedded.runs import Sorter
from workbench.streaming.embedded.shuffle import Routing
from workbench.streaming.job import Job
from workbench.streaming.properties import Properties

VALUE_ORDER = "workbench.embedded.value.order"
"""`arrival`, `reversed`, or `shuffled` with an optional `:SEED`."""

_COMPARATOR = "mapreduce.job.output.key.comparator.class"
_PARTITIONER = "mapred.partitioner.class"
_NEEDS_HADOOP = re.compile(
    r"(mapred|mapreduce|stream)\..*(class|streamprocessor|failures\.maxpercent|line\.maxlength)"
    r"|mapreduce\.(map|reduce)\.skip\.max.*|mapred\.skip\..*|stream\.recordreader\..*|stream\.minRecWritten.*"
    r"|aggregate\.max\.num\.unique\.values|tmp(files|archives)|mapreduce\.job\.cache\.(files|archives)"
)
_IGNORED_BY_STREAMING = {"mapred.input.format.class", "mapred.output.format.class", "mapreduce.job.partitioner.class"}


class Plan:
    def __init__(self, job: Job) -> None:
        # A property with an empty value doesn't survive the trip to Hadoop's tasks.
        self.job = job = replace(job, conf={name: value for name, value in job.conf.items() if value})
        self.conf = conf = Properties(job.conf)
        self.reducers = job.reducers
        _refuse_java(job)

        self.input_format = job.input_format or classes.TEXT_INPUT
        self.delimiter = conf.text("textinputformat.record.delimiter").encode()
        self.mapper_input = self._layout("map")
        ignores_keys = conf.flag("stream.map.input.ignoreKey", self.input_format == classes.TEXT_INPUT)
        self.sends_input_keys = self.mapper_input.separator is None or not ignores_keys
        self.line_rule = None
        if self.input_format == classes.KEY_VALUE_INPUT:
            self.line_rule = KeyRule(
                self._separator("mapreduce.input.keyvaluelinerecordreader.key.value.separator")[:1]
            )

        self.mapper = _command(job.mapper, classes.IDENTITY_MAPPER)
        self.reducer = _command(job.reducer, classes.IDENTITY_REDUCER) if self.reducers else None
        self.aggregates = self.reducer is not None and self.reducer.lower() == "aggregate"
        combines = self.reducers and not self.aggregates
        self.combiner = _command(job.combiner, classes.IDENTITY_REDUCER) if combines else None
        self.map_rule, self.reduce_rule = self._rule("map"), self._rule("reduce")

        self.output = Layout(conf.text("mapreduce.output.textoutputformat.separator", "\t").encode())
        self.reduce_input = self._layout("reduce")
        self.shuffled = self.output if self.reducer is None else Layout(b"\t") if self.aggregates else self.reduce_input
        """Records wait in the form in which they leave the shuffle, so that they need no rewriting after it."""
        self.codec_suffix = self._codec_suffix()
        self.routing = Routing(self.reducers, self._partitioner(), self._comparator(), self._sorter())
        self._refuse_combinations()

    @property
    def sorts_offsets(self) -> bool:
        """With no mapper, the keys are the lines' byte offsets, which Hadoop holds as numbers."""
        return self.mapper is None and self.line_rule is None

    def type_mismatch(self) -> str | None:
        """Why Hadoop would fail the first record that reaches the shuffle, if it would."""
        expects_text = self.reducer is not None and not self.aggregates
        if self.mapper is None and self.reducers and self.sorts_offsets == expects_text:
            return "Type mismatch in key from map"
        if self.combiner and (self.map_rule.separator is None) != (self.reduce_rule.separator is None):
            return "wrong value class"
        return None

    def _separator(self, name: str) -> bytes:
        separator = self.conf.text(name, "\t").encode()
        if not separator or b"\n" in separator or b"\r" in separator:
            _refuse(f"an empty separator, or a line break in one ({name})")
        return separator

    def _keys_only(self, name: str) -> bool:
        encoding = self.conf.text(name).lower()
        if encoding in ("rawbytes", "typedbytes"):
            _refuse(f"{name}={encoding}")
        return encoding == "keyonlytext"

    def _rule(self, kind: str) -> KeyRule:
        if self._keys_only(f"stream.{kind}.output"):
            return KeyRule(None)
        fields = self.conf.integer(f"stream.num.{kind}.output.key.fields", 1)
        return KeyRule(self._separator(f"stream.{kind}.output.field.separator"), max(fields, 1))

    def _layout(self, kind: str) -> Layout:
        if self._keys_only(f"stream.{kind}.input"):
            return Layout(None)
        separator = self.conf.text(f"stream.{kind}.input.field.separator", "\t").encode()
        return Layout(separator, no_value=separator + b"(null)")

    def _codec_suffix(self) -> str:
        if not self.conf.flag("mapreduce.output.fileoutputformat.compress"):
            return ""
        codec = self.conf.text("mapreduce.output.fileoutputformat.compress.codec", classes.DEFAULT_CODEC).strip()
        return classes.CODEC_SUFFIXES.get(codec) or _refuse(f"the codec {codec}")

    def _key_field_separator(self) -> bytes:
        name = "mapreduce.map.output.key.field.separator"
        if len(separator := self._separator(name)) > 1:
            _refuse(f"a {name} of more than one byte, which makes Hadoop miscount the fields")
        return separator

    def _partitioner(self) -> Partitioner:
        name = self.job.partitioner or self.conf.text(_PARTITIONER, classes.HASH_PARTITIONER).strip()
        if name == classes.HASH_PARTITIONER or self.reducers <= 1:
            return offset_hash if self.sorts_offsets else text_hash
        if name != classes.KEY_FIELD_PARTITIONER or self.sorts_offsets:
            _refuse(f"the partitioner {name}")
        if "num.key.fields.for.partition" in self.job.conf:
            fields = self.conf.integer("num.key.fields.for.partition", 0)
            specs = [KeySpec(end_field=fields)] if fields >= 1 else []
        else:
            specs = parse_specs(self.conf.text("mapreduce.partition.keypartitioner.options"))
        return KeyFieldPartitioner(specs, self._key_field_separator())

    def _comparator(self) -> KeyFieldComparator | None:
        name = self.conf.text(_COMPARATOR).strip()
        if not name or not self.reducers:
            return None
        if name not in classes.KEY_FIELD_COMPARATORS or self.sorts_offsets or self.aggregates:
            _refuse(f"the comparator {name}" + (" with `aggregate`" if self.aggregates else ""))
        specs = parse_specs(self.conf.text("mapreduce.partition.keycomparator.options"))
        return KeyFieldComparator(specs, self._key_field_separator()) if specs else None

    def _sorter(self) -> Sorter:
        order = re.fullmatch(r"(arrival|reversed|shuffled)(?::([0-9]+))?", self.conf.text(VALUE_ORDER, "arrival"))
        if order is None:
            raise UsageError(f"{VALUE_ORDER} is arrival, reversed, shuffled or shuffled:SEED.")
        return Sorter(order[1], int(order[2] or 0))

    def _refuse_combinations(self) -> None:
        declared = {"stream.map.output", "stream.reduce.output"} & self.job.conf.keys()
        if self.mapper is None and self.reducers and (declared or self.combiner or self.aggregates):
            _refuse("a combiner, `aggregate` or a declared output type in a job with no mapper; `cat` is one")
        if self.aggregates and self.map_rule.separator is None:
            _refuse("`aggregate` over keyonlytext")


def _command(stage: str | None, identity: str) -> str | None:
    if stage is not None and stage != identity and is_java_class(stage):
        _refuse(f"the Java class {stage}")
    return None if stage == identity else stage


def _refuse_java(job: Job) -> None:
    if job.input_format not in (None, classes.TEXT_INPUT, classes.KEY_VALUE_INPUT, classes.N_LINE_INPUT):
        _refuse(f"the input format {job.input_format}")
    if job.java_options.get("-outputformat", classes.TEXT_OUTPUT) != classes.TEXT_OUTPUT:
        _refuse(f"the output format {job.java_options['-outputformat']}")
    if "-inputreader" in job.java_options:
        _refuse("-inputreader")
    for name in job.conf.keys() - {_COMPARATOR, _PARTITIONER} - _IGNORED_BY_STREAMING:
        if _NEEDS_HADOOP.fullmatch(name):
            _refuse(f"the property {name}")


def _refuse(what: str) -> NoReturn:
    raise UnsupportedError(
        f"The embedded engine cannot run a job with {what}. The `cluster` profile runs Hadoop itself."
    )
