"""Job properties: their old names, and their values as Hadoop's `Configuration` reads them."""

import getpass
import re
from collections.abc import Iterable, Mapping

from workbench.errors import UsageError

JOB_NAME = "mapreduce.job.name"
MAPPERS = "mapreduce.job.maps"
REDUCERS = "mapreduce.job.reduces"

CURRENT_NAMES = {
    "map.output.key.field.separator": "mapreduce.map.output.key.field.separator",
    "key.value.separator.in.input.line": "mapreduce.input.keyvaluelinerecordreader.key.value.separator",
    "io.sort.mb": "mapreduce.task.io.sort.mb",
    "map.input.file": "mapreduce.map.input.file",
    "map.input.length": "mapreduce.map.input.length",
    "map.input.start": "mapreduce.map.input.start",
    "mapred.cache.archives": "mapreduce.job.cache.archives",
    "mapred.cache.files": "mapreduce.job.cache.files",
    "mapred.compress.map.output": "mapreduce.map.output.compress",
    "mapred.input.dir": "mapreduce.input.fileinputformat.inputdir",
    "mapred.input.dir.recursive": "mapreduce.input.fileinputformat.input.dir.recursive",
    "mapred.input.pathFilter.class": "mapreduce.input.pathFilter.class",
    "mapred.job.id": "mapreduce.job.id",
    "mapred.job.map.memory.mb": "mapreduce.map.memory.mb",
    "mapred.job.name": JOB_NAME,
    "mapred.job.queue.name": "mapreduce.job.queuename",
    "mapred.job.reduce.memory.mb": "mapreduce.reduce.memory.mb",
    "mapred.line.input.format.linespermap": "mapreduce.input.lineinputformat.linespermap",
    "mapred.linerecordreader.maxlength": "mapreduce.input.linerecordreader.line.maxlength",
    "mapred.map.child.env": "mapreduce.map.env",
    "mapred.map.max.attempts": "mapreduce.map.maxattempts",
    "mapred.map.output.compression.codec": "mapreduce.map.output.compress.codec",
    "mapred.map.tasks": MAPPERS,
    "mapred.mapoutput.key.class": "mapreduce.map.output.key.class",
    "mapred.mapoutput.value.class": "mapreduce.map.output.value.class",
    "mapred.max.map.failures.percent": "mapreduce.map.failures.maxpercent",
    "mapred.max.reduce.failures.percent": "mapreduce.reduce.failures.maxpercent",
    "mapred.min.split.size": "mapreduce.input.fileinputformat.split.minsize",
    "mapred.output.compress": "mapreduce.output.fileoutputformat.compress",
    "mapred.output.compression.codec": "mapreduce.output.fileoutputformat.compress.codec",
    "mapred.output.dir": "mapreduce.output.fileoutputformat.outputdir",
    "mapred.output.key.comparator.class": "mapreduce.job.output.key.comparator.class",
    "mapred.output.value.groupfn.class": "mapreduce.job.output.group.comparator.class",
    "mapred.reduce.child.env": "mapreduce.reduce.env",
    "mapred.reduce.max.attempts": "mapreduce.reduce.maxattempts",
    "mapred.reduce.tasks": REDUCERS,
    "mapred.task.id": "mapreduce.task.attempt.id",
    "mapred.task.is.map": "mapreduce.task.ismap",
    "mapred.task.partition": "mapreduce.task.partition",
    "mapred.task.timeout": "mapreduce.task.timeout",
    "mapred.text.key.comparator.options": "mapreduce.partition.keycomparator.options",
    "mapred.text.key.partitioner.options": "mapreduce.partition.keypartitioner.options",
    "mapred.textoutputformat.separator": "mapreduce.output.textoutputformat.separator",
    "mapred.tip.id": "mapreduce.task.id",
    "mapred.work.output.dir": "mapreduce.task.output.dir",
    "user.name": "mapreduce.job.user.name",
}

_REFERENCE = re.compile(r"\$\{([^}$ ]+)\}")
_MAX_SUBSTITUTIONS = 20


def with_current_names(settings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The last setting of a property wins, under whichever name."""
    return {CURRENT_NAMES.get(name.strip(), name.strip()): value for name, value in settings}


class Properties:
    def __init__(self, conf: Mapping[str, str]) -> None:
        self._conf = conf

    def text(self, name: str, default: str = "") -> str:
        return self.expand(self._conf.get(name, default))

    def expand(self, value: str) -> str:
        """Fill in each `${other}`, up to the first that names no property."""
        for _ in range(_MAX_SUBSTITUTIONS):
            reference = _REFERENCE.search(value)
            if reference is None:
                return value
            replacement = getpass.getuser() if reference[1] == "user.name" else self._lookup(reference[1])
            if replacement is None or reference[0] in replacement:
                return value
            value = value[: reference.start()] + replacement + value[reference.end() :]
        raise UsageError(f"The ${{...}} references in {value!r} go more than {_MAX_SUBSTITUTIONS} deep.")

    def integer(self, name: str, default: int) -> int:
        value = self.text(name, str(default)).strip()
        if not re.fullmatch(r"[-+]?[0-9]{1,18}", value):
            raise UsageError(f"{name} must be a whole number, not {value!r}.")
        return int(value)

    def flag(self, name: str, default: bool = False) -> bool:
        return {"true": True, "false": False}.get(self.text(name).strip().lower(), default)

    def _lookup(self, name: str) -> str | None:
        return self._conf.get(CURRENT_NAMES.get(name, name))
