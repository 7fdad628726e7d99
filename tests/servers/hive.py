"""A HiveServer2 of a test's own, with no Hadoop beside it, on a binary port and an HTTP one."""

from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.servers.programs import eventually, free_base_port, free_port, is_open
from workbench.cluster import control
from workbench.cluster.layout import Layout
from workbench.cluster.processes import running_daemons
from workbench.hive.client import Hive
from workbench.hive.server.engine import ServerEngine
from workbench.progress import silent
from workbench.settings import HiveSettings


@dataclass
class HiveServer:
    home: Path
    conf: dict
    java_options: list
    base_port: int = field(default_factory=free_base_port)
    http_port: int = field(default_factory=free_port)

    def start(self):
        conf = {"hive.server2.transport.mode": "all", "hive.server2.thrift.http.port": self.http_port, **self.conf}
        options = {"settings": conf, "java_options": self.java_options, "base_port": self.base_port}
        self.binary_port = control.up(self.home, roles=["hiveserver"], verify=False, **options).port("hiveserver")
        eventually(lambda: is_open(self.http_port))

    @property
    def process(self):
        return running_daemons(Layout.stored(self.home)).get("hiveserver")

    def settings(self, transport="binary", **options):
        port = self.binary_port if transport == "binary" else self.http_port
        return HiveSettings(**{"host": "localhost", "port": port, "transport": transport, **options})


@contextmanager
def running_hive(home, conf, java_options=()):
    server = HiveServer(home, conf, list(java_options))
    try:
        server.start()
        yield server
    finally:
        control.down(home)


def hive_at(settings, wb, progress=silent):
    engine = ServerEngine(settings, wb.fs, wb.scratch, python=wb.profile.python, progress=progress)
    return closing(Hive(engine, wb.fs, wb.scratch, settings.database))
