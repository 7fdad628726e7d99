"""The arguments of `hadoop jar hadoop-streaming.jar`, to and from a `Job`."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

from workbench.errors import UsageError
from workbench.spelling import suggestion
from workbench.streaming import properties
from workbench.streaming.inputs import split_patterns
from workbench.streaming.job import Job, Shipped
from workbench.streaming.shipping import parse_shipped, shipped_uri, without_clashes

_GENERIC_JAVA = ("-libjars", "-tokenCacheFile")
_STREAMING_JAVA = ("-outputformat", "-inputreader", "-mapdebug", "-reducedebug")
_MANY_VALUES = ("-input", "-file", "-cacheFile", "-cacheArchive")
_ONE_VALUE = (
    *("-D", "-conf", "-fs", "-jt", "-files", "-archives", "-cmdenv", "-jobconf", "-dfs", "-additionalconfspec"),
    *("-output", "-mapper", "-combiner", "-reducer", "-numReduceTasks", "-inputformat", "-partitioner", "-io"),
    *(*_GENERIC_JAVA, *_STREAMING_JAVA, "-python"),
)
_FLAGS = ("-lazyOutput", "-background", "-verbose", "-debug", "-overwrite")
_OPTIONS = (*_MANY_VALUES, *_ONE_VALUE, *_FLAGS)
_SHIPPED_KINDS = {"files": False, "archives": True}


@dataclass(frozen=True)
class CommandLine:
    job: Job
    overwrite: bool
    cached: tuple[Shipped, ...]
    """What `-cacheFile` and `-cacheArchive` ship, for which Hadoop has an exit status of its own."""


def parse_arguments(arguments: Sequence[str]) -> CommandLine:
    """As Hadoop reads them, but in any order, and with `-overwrite` and `-python` besides."""
    given = _by_option(arguments)
    first = {option: values[0] for option, values in given.items()}
    for required in ("-input", "-output"):
        if not first.get(required):
            raise UsageError(f"{required} is required. See `workbench stream -help`.")
    for option in ("-fs", "-dfs"):
        if first.get(option, "").startswith(("file:", "local")):
            raise UsageError(f"{option} {first[option]}: jobs use the profile's files. See `workbench fs -put`.")
    conf = properties.with_current_names(_settings(given))
    # Hadoop joins these with spaces and splits them again, so a value ends at its first space.
    variables = " ".join([conf.pop("stream.addenvironment", ""), *given["-cmdenv"]]).split(" ")
    cached = tuple(_cached(given))
    job = Job(
        inputs=tuple(pattern for value in given["-input"] for pattern in split_patterns(value)),
        output=first["-output"],
        mapper=first.get("-mapper"),
        combiner=first.get("-combiner"),
        reducer=None if first.get("-reducer") == "NONE" else first.get("-reducer"),
        shipped=without_clashes([*_shipped(given, conf), *cached]),
        conf=conf,
        env=dict(_pairs(variables)),
        partitioner=first.get("-partitioner"),
        input_format=first.get("-inputformat"),
        lazy_output="-lazyOutput" in first,
        java_options={option: first[option] for option in (*_GENERIC_JAVA, *_STREAMING_JAVA) if option in first},
        python=first.get("-python"),
    )
    return CommandLine(job, overwrite="-overwrite" in first, cached=cached)


def to_arguments(job: Job) -> list[str]:
    """Generic options first, as Hadoop requires."""
    conf, env = dict(job.conf), dict(job.env)
    for name, value in job.env.items():
        if " " in value:  # -cmdenv would cut it, but a property reaches the task's environment whole.
            conf[name] = env.pop(name)
    options: list[tuple[str, str | None]] = [("-D", f"{name}={value}") for name, value in conf.items()]
    for kind, archive in _SHIPPED_KINDS.items():
        items = [item for item in job.shipped if item.archive == archive]
        uris = ",".join(map(shipped_uri, items))
        if "%" in uris:  # -files drops a URI's escapes and then cannot read it, so its property is set directly.
            options.append(("-D", f"tmp{kind}=" + ",".join(map(_as_property, items))))
        elif uris:
            options.append((f"-{kind}", uris))
    options += [(option, job.java_options.get(option)) for option in _GENERIC_JAVA]
    options += [("-input", pattern) for pattern in job.inputs]
    options += [("-output", job.output), *((f"-{stage}", command) for stage, command in job.stages.items())]
    options += [("-partitioner", job.partitioner), ("-inputformat", job.input_format)]
    options += [(option, job.java_options.get(option)) for option in _STREAMING_JAVA]
    options += [("-cmdenv", f"{name}={value}") for name, value in env.items()]
    words = [word for option, value in options if value is not None for word in (option, value)]
    return [*words, "-lazyOutput"] if job.lazy_output else words


def hadoop_command(job: Job) -> str:
    """For a shell, one option a line."""
    lines = ["mapred streaming"]
    words = iter(to_arguments(job))
    for option in words:
        lines.append(option if option in _FLAGS else f"{option} {shlex.quote(next(words))}")
    return " \\\n  ".join(lines)


def _as_property(item: Shipped) -> str:
    """Hadoop unescapes the name twice for a file that it uploads."""
    alias = quote(item.name)
    return f"{shipped_uri(item).partition('#')[0]}#{alias if item.remote else quote(alias)}"


def _by_option(arguments: Sequence[str]) -> defaultdict[str, list[str]]:
    given: defaultdict[str, list[str]] = defaultdict(list)
    option = ""
    words = iter(arguments)
    for word in words:
        if option in _MANY_VALUES and not word.startswith("-"):
            given[option].append(word)
            continue
        option = word[1:] if word.startswith("--") else word
        if option in _FLAGS:
            given[option].append("")
        elif option in _OPTIONS:
            value = next(words, None)
            if value is None or value in _OPTIONS:
                raise UsageError(f"{option} needs a value.")
            given[option].append(value)
        elif option.startswith("-D"):
            given["-D"].append(option[2:])
        else:
            raise UsageError(_unexpected(word))
    return given


def _unexpected(word: str) -> str:
    if not word.startswith("-"):
        return (
            f"Unexpected argument {word!r}. Quote a command that has several words, "
            "and join the paths after -files with commas."
        )
    return f"Unknown option {word}.{suggestion(word, _OPTIONS) or ' See `workbench stream -help`.'}"


def _settings(given: defaultdict[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Weakest first."""
    for path in given["-conf"]:
        yield from read_configuration(path)
    yield from _pairs(given["-D"] + given["-jobconf"])
    for encoding in given["-io"][:1]:
        yield from ((f"stream.{task}.{end}", encoding) for task in ("map", "reduce") for end in ("input", "output"))
    for count in given["-numReduceTasks"][:1]:
        yield properties.REDUCERS, count
    if given["-reducer"][:1] == ["NONE"]:
        yield properties.REDUCERS, "0"


def _pairs(words: list[str]) -> Iterator[tuple[str, str]]:
    for word in words:
        name, equals, value = word.partition("=")
        if name.strip() and equals:
            yield name, value


def read_configuration(path: str) -> list[tuple[str, str]]:
    from xml.etree import ElementTree

    try:
        settings = ElementTree.parse(path).iter("property")
    except ElementTree.ParseError as error:
        raise UsageError(f"-conf {path} is not Hadoop's XML configuration: {error}.") from None
    return [(name, value) for item in settings if (name := item.findtext("name")) and (value := item.findtext("value"))]


def _shipped(given: defaultdict[str, list[str]], conf: dict[str, str]) -> Iterator[Shipped]:
    """Takes the properties that name shipped files out of `conf`."""
    for kind, archive in _SHIPPED_KINDS.items():
        for specs in given[f"-{kind}"][:1]:
            yield from (parse_shipped(spec, archive=archive) for spec in specs.split(","))
        for spec in filter(None, conf.pop(f"tmp{kind}", "").split(",")):
            item = parse_shipped(spec, archive=archive)
            yield item if item.remote else replace(item, name=unquote(item.name))
    yield from map(parse_shipped, given["-file"])


def _cached(given: defaultdict[str, list[str]]) -> Iterator[Shipped]:
    for option, archive in (("-cacheFile", False), ("-cacheArchive", True)):
        for specs in given[option]:
            yield from (parse_shipped(spec, archive=archive, remote=True) for spec in specs.split(","))
