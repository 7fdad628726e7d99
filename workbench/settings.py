"""A profile as data: where each service is and how to reach it. `workbench.toml` has the same fields."""

import getpass
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal
from urllib.parse import urlsplit

from workbench.errors import ProfileError

ENVIRONMENT_NAME = "environment"
"""The folder in which a task finds the profile's packed environment."""


@dataclass(frozen=True, kw_only=True)
class ServiceSettings:
    # Read by pydantic, which is not imported until there is a file to check.
    __pydantic_config__: ClassVar = {"extra": "forbid", "coerce_numbers_to_str": True}

    user: str = field(default_factory=getpass.getuser)
    ca_file: Path | None = None
    """The authority that signed the server's certificate, if it is not a public one."""
    timeout: float = 60
    """Seconds to wait for one reply."""

    def __post_init__(self) -> None:
        _require(self.user.strip() != "", "`user` is empty")
        _require(0 < self.timeout < 1e6, "`timeout` is a number of seconds above 0")


@dataclass(frozen=True, kw_only=True)
class WebSettings(ServiceSettings):
    kerberos: bool = False
    hosts: dict[str, str] = field(default_factory=dict)
    """Where to connect in place of a `host` or `host:port` that the cluster names. Keys may hold `*`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for target in self.hosts.values():
            _require(_is_address(target), f"`hosts` maps to {target!r}, which is neither `host` nor `host:port`")


@dataclass(frozen=True, kw_only=True)
class HdfsSettings(WebSettings):
    urls: tuple[str, ...]
    """The WebHDFS address of each NameNode."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(self.urls, "`urls` is empty")
        for url in self.urls:
            _require_url("urls", url, example="http://namenode:9870")


@dataclass(frozen=True, kw_only=True)
class YarnSettings(WebSettings):
    resource_manager: str
    history_server: str | None = None
    """Asked of the cluster when not given."""
    submit: tuple[str, ...] = ()
    """What leads to a machine with Hadoop's client, such as `ssh host` or `docker exec name`."""
    hadoop: str = "hadoop"
    streaming_jar: str | None = None
    """Found on the submitting machine when not given."""
    streaming_command: tuple[str, ...] = ()
    """What stands for `hadoop jar hadoop-streaming.jar`, where there is no `hadoop` script."""
    queue: str | None = None
    environment: str | None = None
    """A packed Python environment, on this machine or as an `hdfs://` URI."""
    conf: dict[str, str] = field(default_factory=dict, repr=False)
    """Properties for every job. A job's own take priority."""

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_url("resource_manager", self.resource_manager, example="http://resourcemanager:8088")
        if self.history_server is not None:
            _require_url("history_server", self.history_server, example="http://historyserver:19888")
        _require(
            self.environment is None or self.environment.endswith((".zip", ".tar", ".tar.gz", ".tgz")),
            "`environment` must be a .zip, .tar, .tar.gz or .tgz file, since YARN unpacks no other kind",
        )


@dataclass(frozen=True, kw_only=True)
class HiveSettings(ServiceSettings):
    host: str
    port: int = 10000
    """A file that chooses `http` and gives no port gets 10001."""
    transport: Literal["binary", "http"] = "binary"
    http_path: str = "cliservice"
    auth: Literal["none", "nosasl", "password", "kerberos"] = "none"
    password_env: str | None = None
    """The environment variable that holds the password, so that no settings object ever does."""
    kerberos_service: str = "hive"
    tls: bool = False
    database: str = "default"
    conf: dict[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(
            re.fullmatch(r"[\w.-]+|[0-9a-fA-F:]*:[0-9a-fA-F]*:[0-9a-fA-F]*", self.host),
            "`host` is a bare name or address: the port goes in `port`, and there is no `jdbc:hive2://`",
        )
        _require(0 < self.port < 65536, "`port` is a number from 1 to 65535")
        _require(
            (self.auth == "password") == (self.password_env is not None),
            '`auth = "password"` and `password_env` go together',
        )
        _require(
            self.password_env is None or re.fullmatch(r"[A-Za-z_]\w*", self.password_env),
            "`password_env` is the name of an environment variable, not the password",
        )
        _require(self.tls or self.ca_file is None, "`ca_file` has no effect without `tls = true`")

    def password(self) -> str | None:
        if self.password_env is None:
            return None
        if not os.environ.get(self.password_env):
            raise ProfileError(
                "The environment variable that the profile's `password_env` names is not set. "
                "Put Hive's password in it, then connect again."
            )
        return os.environ[self.password_env]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """With no services, the embedded back end."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    name: str
    hdfs: HdfsSettings | None = None
    yarn: YarnSettings | None = None
    hive: HiveSettings | None = None
    python: str = sys.executable
    """The interpreter that tasks run."""
    shared: bool = False
    """Other people use this cluster, so the databases that we name carry the user's name."""


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _require_url(key: str, url: str, *, example: str) -> None:
    """The address is never quoted back, since it may hold a password."""
    _require("@" not in url, f"`{key}` may not hold a user or a password")
    parts = urlsplit(url)
    # A gateway may put the service under a path, but one of the service's own pages is not its address.
    is_page = re.search(r"\.html$|[^/]/(cluster|cluster/apps|jobhistory|webhdfs/v1)/?$|[\s;,?#]", url)
    _require(
        parts.scheme in ("http", "https") and _is_address(parts.netloc) and not is_page,
        f"`{key}` takes the service's web address, such as {example}",
    )


def _is_address(text: str) -> bool:
    address = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?", text)
    return address is not None and 0 < int(address[1] or 80) < 65536
