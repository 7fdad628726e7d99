"""Where one cluster's files and services are."""

import json
import os
import random
import socket
from dataclasses import dataclass
from pathlib import Path

from workbench.cluster.paths import plain_alias
from workbench.errors import UsageError

LOOPBACK = "127.0.0.1"
MAX_NODES = 16

_USUAL_PORTS = {
    "namenode": 9000,
    "namenode-web": 9870,
    "resourcemanager": 8032,
    "resourcemanager-scheduler": 8030,
    "resourcemanager-tracker": 8031,
    "resourcemanager-admin": 8033,
    "resourcemanager-web": 8088,
    "historyserver": 10020,
    "historyserver-web": 19888,
    "historyserver-admin": 10033,
    "hiveserver": 10000,
}
# The DataNodes count down, away from the NameNode's pages.
for _index in range(MAX_NODES):
    _USUAL_PORTS |= {f"datanode-{_index + 1}-web": 9864 - _index, f"nodemanager-{_index + 1}-web": 8042 + _index}
_OFFSETS = {name: offset for offset, name in enumerate(_USUAL_PORTS)}


@dataclass(frozen=True)
class Layout:
    home: Path
    nodes: int = 1
    base_port: int = 0
    """The first of a run of ports, or 0 for Hadoop's usual ones."""
    distributed: bool = False
    """Each role has a host of its own name, as in `docker/`. Otherwise all are on loopback."""

    def __post_init__(self) -> None:
        if not 1 <= self.nodes <= MAX_NODES:
            raise UsageError(f"A cluster has 1 to {MAX_NODES} nodes, not {self.nodes}.")
        highest = 65536 - len(_OFFSETS)
        if self.base_port and not 1024 <= self.base_port <= highest:
            raise UsageError(f"The base port is 1024 to {highest}, or 0 for the usual ports, not {self.base_port}.")

    @classmethod
    def stored(cls, home: Path) -> "Layout":
        """As the cluster of this home last ran."""
        home = home.resolve()
        file = home / "cluster" / "cluster.json"
        shape = json.loads(file.read_text()) if file.exists() else {}
        return cls(home, **shape, distributed=bool(os.environ.get("WORKBENCH_DISTRIBUTED")))

    def store(self) -> None:
        write_whole(self.directory / "cluster.json", json.dumps({"nodes": self.nodes, "base_port": self.base_port}))

    @property
    def directory(self) -> Path:
        return self.home / "cluster"

    @property
    def java_directory(self) -> Path:
        """`directory`, under a name that Hadoop can use."""
        return plain_alias(self.directory)

    def log(self, daemon: str) -> Path:
        return self.directory / "logs" / f"{daemon}.log"

    def host(self, service: str) -> str:
        return service.partition("-")[0] if self.distributed else LOOPBACK

    def port(self, service: str) -> int:
        if self.distributed and service.startswith(("datanode", "nodemanager")):
            service = f"{service.partition('-')[0]}-1-web"
        return self.base_port + _OFFSETS[service] if self.base_port else _USUAL_PORTS[service]

    def address(self, service: str) -> str:
        return f"{self.host(service)}:{self.port(service)}"

    def url(self, daemon: str) -> str:
        return f"http://{self.address(f'{daemon}-web')}"

    def ports(self, daemon: str) -> list[int]:
        return [self.port(service) for service in _OFFSETS if f"{service}-".startswith(f"{daemon}-")]


def write_whole(path: Path, text: str) -> None:
    """Others may be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}-{os.urandom(4).hex()}")
    draft.write_text(text)
    draft.replace(path)


def is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def free_base_port() -> int:
    """Below the range that the system hands out itself."""
    bases = random.SystemRandom().sample(range(20000, 32700, 50), 50)
    return next(base for base in bases if all(is_free(base + offset) for offset in _OFFSETS.values()))
