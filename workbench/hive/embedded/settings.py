"""`SET`. A setting is heeded, or known not to change any answer, or refused."""

import re
from functools import cache
from importlib.resources import files

from workbench.errors import QueryError
from workbench.hive.embedded.query.problems import unsupported

_HEEDED = re.compile(
    r"""hive\.( exec\.(dynamic\.partition(\.mode)? | max\.dynamic\.partitions(\.pernode)? | drop\.ignorenonexistent)
              | exec\.compress\.output | default\.fileformat | msck\.path\.validation
              | strict\.checks\.type\.safety | metastore\.disallow\.incompatible\.col\.type\.changes
              | (groupby|orderby|groupby\.orderby)\.position\.alias | resultset\.use\.unique\.column\.names )""",
    re.VERBOSE,
)
_TUNING = re.compile(
    r"""hive\.( (auto|cbo|cli|compactor|convert|explain|fetch|hashtable|intermediate|join|limit\.(optimize|row|pushdown)
                 |llap|log|map|mapjoin|materializedview|merge|optimize|orc|ppd|prewarm|querylog|skewjoin|smbjoin|stats
                 |tez|vectorized|server2\.(logging|in\.place|tez)|query\.(results\.cache|reexecution)
                 |exec\.(orc|reducers|parallel|mode\.local|max\.created|counters|job\.debug|copyfile))\b.*
              | enforce\..* | execution\.(engine|mode) | compute\.query\.using\.stats | compute\.splits\.in\.am
              | groupby\.(skewindata|mapaggr\.checkinterval) | multigroupby\.singlereducer | input\.format
              | exec\.(compress\.intermediate|stagingdir|scratchdir|submitviachild|check\.crossproducts)
              | mapred\.(reduce\.tasks\.speculative\.execution|local\.mem) | query\.(name|tag) | jobname\.length
              | ignore\.mapjoin\.hint | support\.concurrency | msck\.repair\..*
              | new\.job\.grouping\.set\.cardinality )""",
    re.VERBOSE,
)
_CHOICES = {
    "hive.execution.engine": ("mr", "tez"),
    "hive.fetch.task.conversion": ("none", "minimal", "more"),
    "hive.default.fileformat": ("textfile", "sequencefile", "rcfile", "orc", "parquet"),
    "hive.msck.path.validation": ("throw", "skip", "ignore"),
}
_ONLY_AS = {
    "hive.mapred.mode": "nonstrict",
    "hive.mapred.supports.subdirectories": "true",
    "mapred.input.dir.recursive": "true",
    "mapreduce.input.fileinputformat.input.dir.recursive": "true",
    "orc.force.positional.evolution": "true",
    "parquet.column.index.access": "false",
    "hive.local.time.zone": "utc",
    "textinputformat.record.delimiter": None,
    "fs.defaultFS": None,
    "fs.default.name": None,
}
"""Settings that would change answers, each with the value that describes what we do."""

_NEW_NAMES = {
    "mapred.reduce.tasks": "mapreduce.job.reduces",
    "mapred.map.tasks": "mapreduce.job.maps",
    "mapred.job.name": "mapreduce.job.name",
    "mapred.output.compression.codec": "mapreduce.output.fileoutputformat.compress.codec",
}
_CODECS = {"GzipCodec": ".gz", "BZip2Codec": ".bz2", "DefaultCodec": ".deflate", "DeflateCodec": ".deflate"}
_HADOOP_NAME = re.compile(r"(mapred|mapreduce|dfs|fs|io|yarn|tez|hadoop|javax|datanucleus|system|env)[.:]")


class Settings:
    def __init__(self) -> None:
        self.given: dict[str, str] = {}
        """Variables too, as `hivevar:name`."""

    def set(self, name: str, value: str) -> None:
        name = _plain(name)
        if name.startswith("env:"):
            raise QueryError("env:* variables can not be set.")
        if name.startswith("hive.") and name not in _defaults():
            raise QueryError(f"hive configuration {name} does not exists.")
        if value.lower() not in _CHOICES.get(name, [value.lower()]):
            raise QueryError(
                f"'SET {name}={value}' FAILED in validation: it expects one of {', '.join(_CHOICES[name])}."
            )
        if (_defaults().get(name) or "").isdecimal() and not re.fullmatch(r"-?\d+(\.\d+)?[a-zA-Z]{0,3}", value):
            raise QueryError(f"'SET {name}={value}' FAILED because {name} expects a number.")
        if name in _ONLY_AS:
            allowed = value.lower() == _ONLY_AS[name]
        else:
            is_safe = not name.startswith("hive.") or _HEEDED.fullmatch(name) or _TUNING.fullmatch(name)
            allowed = bool(is_safe) or value.lower() == (_defaults()[name] or "\n").lower()
        if not allowed:
            raise unsupported(f"{name}={value}, which could change an answer")
        self.given[name] = value

    def show(self, name: str) -> str:
        """The row that `SET name` gives."""
        plain = _plain(name)
        value = self.given.get(plain, _defaults().get(plain))
        if value is not None:
            return f"{name}={value}"
        if plain in _defaults() or _HADOOP_NAME.match(plain):
            raise unsupported(f"showing {name}, which depends on the installation")
        if name.startswith(("hivevar:", "hiveconf:")):
            raise QueryError(f"{name} is undefined.")
        return f"{name} is undefined"

    def text(self, name: str) -> str:
        return (self.given.get(name) or _defaults()[name] or "").lower()

    def number(self, name: str) -> int:
        return int(re.sub(r"[.a-z].*", "", self.text(name)))

    def is_on(self, name: str) -> bool:
        return self.text(name) == "true"

    def output_suffix(self) -> str:
        """Says how text output is compressed."""
        if not self.is_on("hive.exec.compress.output"):
            return ""
        codec = self.given.get(_NEW_NAMES["mapred.output.compression.codec"], "DefaultCodec")
        if suffix := _CODECS.get(codec.removeprefix("org.apache.hadoop.io.compress.")):
            return suffix
        raise unsupported(f"writing with {codec}")


def _plain(name: str) -> str:
    name = name.removeprefix("hiveconf:")
    return _NEW_NAMES.get(name, name)


@cache
def _defaults() -> dict[str, str | None]:
    lines = files(__package__).joinpath("hive_settings.txt").read_text().splitlines()[1:]
    return {name: default or None for name, _, default in (line.partition("=") for line in lines)}
