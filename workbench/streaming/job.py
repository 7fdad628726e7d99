"""A streaming job as data. Python arguments and Hadoop's command line both become a `Job`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from workbench.streaming import properties


@dataclass(frozen=True)
class Shipped:
    """A file, folder or archive that appears in each task's working directory."""

    source: str
    """An absolute path: on this machine, or in the profile's file system if `remote`."""
    name: str
    """What tasks call it."""
    remote: bool = False
    archive: bool = False
    """Tasks see a folder with the unpacked contents."""


@dataclass(frozen=True, kw_only=True)
class Job:
    inputs: tuple[str, ...]
    """One Hadoop glob each."""
    output: str
    mapper: str | None = None
    """A command as Hadoop splits it, with no shell; or a Java class. So are `combiner` and `reducer`."""
    combiner: str | None = None
    reducer: str | None = None
    shipped: tuple[Shipped, ...] = ()
    conf: Mapping[str, str] = field(default_factory=dict)
    """Job properties under their current names, the job's name and task counts among them."""
    env: Mapping[str, str] = field(default_factory=dict)
    partitioner: str | None = None
    input_format: str | None = None
    lazy_output: bool = False
    java_options: Mapping[str, str] = field(default_factory=dict)
    """Options that only Hadoop interprets, such as `-libjars` and `-outputformat`, with their values."""
    python: str | None = None
    """The interpreter for Python scripts, if not the profile's."""

    @property
    def name(self) -> str | None:
        return self.conf.get(properties.JOB_NAME)

    @property
    def reducers(self) -> int:
        return properties.Properties(self.conf).integer(properties.REDUCERS, 1)

    @property
    def stages(self) -> dict[str, str]:
        """The stages that the job names, by field: `mapper`, `combiner`, `reducer`."""
        named = {"mapper": self.mapper, "combiner": self.combiner, "reducer": self.reducer}
        return {stage: command for stage, command in named.items() if command is not None}
