"""A job taken apart, so that map, combine, shuffle and reduce can each be run by themselves on a few records.

Each is a small job on the embedded engine, in a file system of its own.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count, groupby
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any

from workbench.progress import silent
from workbench.storage.directory import DirectoryStore
from workbench.storage.filesystem import FileSystem
from workbench.storage.scratch import Scratch
from workbench.streaming.embedded.engine import EmbeddedEngine
from workbench.streaming.guardian import temporary_folder
from workbench.streaming.inspection.sampling import Line
from workbench.streaming.request import StreamRequest, as_paths, conf_of, to_job
from workbench.streaming.runner import JobRunner
from workbench.streaming.stages import functions
from workbench.streaming.stages.bundle import bundled, command_for
from workbench.streaming.stages.task.calls import described, unchanged
from workbench.streaming.stages.task.steps import MapStep, ReduceStep, Step
from workbench.streaming.stages.task.text import KEY_END, PlainText, lines_of
from workbench.streaming.stages.task.typed import TypedText

Record = str
"""A key, `KEY_END` and a value."""

_READ_RECORDS = {functions.MAP_SEPARATOR: KEY_END, functions.MAP_KEY_FIELDS: "1", "stream.map.output": "text"}
_WRITE_RECORDS = {functions.OUTPUT_SEPARATOR: KEY_END}
_ALWAYS = {"mapreduce.output.fileoutputformat.compress": "false", "workbench.embedded.value.order": "arrival"}


def key_of(record: Record) -> str:
    return record.partition(KEY_END)[0]


class Bench:
    def __init__(self, request: StreamRequest, runner: JobRunner, fs: FileSystem) -> None:
        request = functions.as_steps(request)
        self.reducers = functions.reducer_count(request)
        self._runner, self._fs, self._numbers = runner, fs, count()
        self._results: dict[str, list[list[str]]] = {}
        self._conf = conf_of(request) | _ALWAYS
        stages = functions.stages_of(request) | {"feeder": "cat"}
        if not self.reducers or str(request.reducer).lower() == "aggregate":
            stages["combiner"] = None
        mapper = request.mapper
        if mapper is None and request.reducer:
            stages["mapper"] = "cat"
        self._typed = isinstance(mapper, MapStep) and bool(mapper.combiner or isinstance(mapper.writes, TypedText))
        if self._typed and isinstance(mapper, MapStep):
            stages |= _typed_stages(mapper)
        self.has_combiner = stages["combiner"] is not None
        # One bundle serves every run, so that all agree on the classes that travel with it.
        steps = {name: stage for name, stage in stages.items() if isinstance(stage, Step)}
        files = [runner.keep_bundle(bundled(steps))] if steps else []
        self._stages = stages | {name: command_for(name) for name in steps}
        self._request = replace(request, files=[*files, *as_paths(request.files)], combiner=None, output=None)

    def split(self, sample: Sequence[Line], mappers: int | None) -> list[list[str]]:
        """The lines that each mapper reads."""
        return self._on_sample(sample, "cat", mappers, {"stream.map.output": "keyonlytext"})

    def map(self, sample: Sequence[Line], mappers: int | None) -> list[list[Record]]:
        """What each mapper gives. In a map-only job, these are the output's lines."""
        conf = (functions.TYPED_SHUFFLE if self._typed else {}) | (_WRITE_RECORDS if self.reducers else {})
        return self._on_sample(sample, self._stages["mapper"], mappers, conf)

    def combine(self, records: Sequence[Record]) -> list[Record]:
        if not records:
            return []  # Hadoop starts no combiner for none.
        conf = _READ_RECORDS | _WRITE_RECORDS
        if self._typed:
            conf |= functions.TYPED_SHUFFLE | {functions.REDUCE_SEPARATOR: KEY_END, functions.REDUCE_KEY_FIELDS: "1"}
            conf |= {"stream.reduce.output": "text"}
        return self._on_records(records, "cat", self._stages["combiner"], 1, conf)[0]

    def shuffle(self, records: Sequence[Record], reducers: int) -> list[list[Record]]:
        """What each reducer is given. The values of a key keep their order."""
        return self._on_records(records, "cat", None, reducers, _READ_RECORDS | _WRITE_RECORDS)

    def reduce(self, records: Sequence[Record], reducers: int) -> list[list[str]]:
        """Shuffle and reduce, and give the lines of each part file."""
        feeder = self._stages["feeder"]
        return self._on_records(
            records, feeder, self._stages["reducer"], reducers, _READ_RECORDS if feeder == "cat" else {}
        )

    def readable(self, records: Sequence[Record]) -> list[tuple[str, str]]:
        """Each key and value: as text, or as Python would print them where they keep their types."""
        if self._typed:
            records = self._on_records(records, self._stages["describer"], None, 0, _READ_RECORDS | _WRITE_RECORDS)[0]
        return [record.partition(KEY_END)[::2] for record in records]

    def forget(self) -> None:
        """Have the next runs made afresh. Otherwise one that was made before is not made again."""
        self._results.clear()
        self._runner.close()  # New processes have another seed for `hash`.

    def _on_sample(
        self, sample: Sequence[Line], mapper: Any, mappers: int | None, conf: Mapping[str, str]
    ) -> list[list[str]]:
        files = [(path, b"".join(line.data for line in lines)) for path, lines in groupby(sample, attrgetter("path"))]
        return self._run(files, conf, mapper=mapper, reducer=None, mappers=mappers, reducers=0)

    def _on_records(
        self, records: Sequence[Record], mapper: Any, reducer: Any, reducers: int, conf: Mapping[str, str]
    ) -> list[list[str]]:
        files = [("/bench/records", "".join(f"{record}\n" for record in records).encode(errors="surrogateescape"))]
        as_lines = dict.fromkeys(["stream.map.input.ignoreKey", "textinputformat.record.delimiter"])
        return self._run(
            files, {**conf, **as_lines}, input_format=None, mapper=mapper, reducer=reducer, mappers=1, reducers=reducers
        )

    def _run(self, files: list[tuple[str, bytes]], conf: Mapping[str, str | None], **changes: Any) -> list[list[str]]:
        run = repr((files, conf, changes))
        if run not in self._results:
            for path, data in files:
                self._fs.write_bytes(path, data, overwrite=True)
            inputs, output = [PurePosixPath(path) for path, _ in files], f"/bench/output-{next(self._numbers)}"
            request = replace(self._request, input=inputs, output=output, conf={**self._conf, **conf}, **changes)
            parts = map(self._fs.read_bytes, self._fs.glob(f"{self._runner.stream(request)}/part-*"))
            self._results[run] = [lines_of(part) if part else [] for part in parts]
        return self._results[run]


def _typed_stages(mapper: MapStep) -> dict[str, Step | None]:
    typed = TypedText()
    stages: dict[str, Step | None] = {
        "mapper": MapStep(mapper.mapper, typed),
        "combiner": ReduceStep(mapper.combiner, typed, typed, "combiner") if mapper.combiner else None,
        "describer": ReduceStep(described, typed, PlainText(key_end=KEY_END)),
    }
    if not isinstance(mapper.writes, TypedText):
        stages["feeder"] = ReduceStep(unchanged, typed, mapper.writes, "mapper")
    return stages


@contextmanager
def open_bench(source: FileSystem, request: StreamRequest) -> Iterator[Bench]:
    """`source` is only read, for the side files that are kept there."""
    with temporary_folder() as folder:
        fs = FileSystem(DirectoryStore(folder / "files"), locks=folder / "locks")
        side_files = StreamRequest(input=(), files=request.files, archives=request.archives)
        for item in to_job(side_files, source, "/").shipped:
            if item.remote:
                fs.put(source.get(item.source, tempfile.mkdtemp(dir=folder)), item.source, overwrite=True)
        if request.python and not shutil.which(request.python):
            request = replace(request, python=None)  # It is one that the cluster's nodes have.
        with closing(Scratch(fs)) as scratch:
            runner = JobRunner(fs, EmbeddedEngine(fs), python=sys.executable, scratch=scratch, progress=silent)
            with closing(runner):
                yield Bench(request, runner, fs)
