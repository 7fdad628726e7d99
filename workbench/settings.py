"""A profile as data: where each service is and how to reach it."""

import getpass
import sys
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class HdfsSettings:
    urls: tuple[str, ...]
    """The WebHDFS address of each NameNode."""
    user: str = field(default_factory=getpass.getuser)


@dataclass(frozen=True, kw_only=True)
class YarnSettings:
    resource_manager: str
    history_server: str | None = None
    streaming_command: tuple[str, ...] = ()
    """What stands for `hadoop jar hadoop-streaming.jar`. Found on the cluster when empty."""
    conf: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class HiveSettings:
    host: str
    port: int = 10000
    user: str = field(default_factory=getpass.getuser)
    conf: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Profile:
    """With no services, the embedded back end."""

    name: str
    hdfs: HdfsSettings | None = None
    yarn: YarnSettings | None = None
    hive: HiveSettings | None = None
    python: str = sys.executable
    """The interpreter that tasks run."""
    shared: bool = False
    """Other people use this cluster, so the databases that we name carry the user's name."""
