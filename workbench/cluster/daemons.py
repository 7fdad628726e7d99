"""The cluster's processes: their commands, and finding and stopping them."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from workbench.cluster import site
from workbench.cluster.layout import Layout
from workbench.cluster.runtime import OPENS, Runtime
from workbench.errors import UsageError


class Role(NamedTuple):
    title: str
    main_class: str
    per_node: bool = False
    needs_hdfs: bool = False


ROLES = {
    "namenode": Role("NameNode", "org.apache.hadoop.hdfs.server.namenode.NameNode"),
    "datanode": Role("DataNode", "org.apache.hadoop.hdfs.server.datanode.DataNode", per_node=True),
    "resourcemanager": Role("ResourceManager", "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"),
    "nodemanager": Role("NodeManager", "org.apache.hadoop.yarn.server.nodemanager.NodeManager", per_node=True),
    "historyserver": Role("JobHistory", "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer", needs_hdfs=True),
    "hiveserver": Role("HiveServer2", "org.apache.hive.service.server.HiveServer2", needs_hdfs=True),
}

_STOP_SECONDS = 20


def role_of(daemon: str) -> str:
    """A daemon is named for its role, and for its node where there is one: `namenode`, `datanode-2`."""
    return daemon.partition("-")[0]


def daemon_names(layout: Layout, roles: Collection[str] = ROLES) -> list[str]:
    if unknown := set(roles) - ROLES.keys():
        raise UsageError(f"There is no role {min(unknown)!r}. The roles are: {', '.join(ROLES)}.")
    nodes = [f"-{number}" for number in range(1, layout.nodes + 1)]
    return [name + node for name, role in ROLES.items() if name in roles for node in (nodes if role.per_node else [""])]


@dataclass(frozen=True)
class Launcher:
    layout: Layout
    runtime: Runtime
    java_options: Sequence[str] = ()

    def java(self, product: str = "hadoop", logger: str = "INFO,console") -> list[str]:
        """A JVM with the cluster's settings, still without its main class."""
        return [
            self.runtime.java.executable,
            *site.java_options(self.layout),
            self.runtime.archive_option(product),
            *self.java_options,
            f"-Dhadoop.root.logger={logger}",
            *("-cp", f"{self.runtime.class_path(product)}{os.pathsep}{self.layout.java_directory}/conf"),
        ]

    def command(self, daemon: str, *, appender: str = "console", main: Sequence[str] = ()) -> list[str]:
        """The daemon, or in its place a tool that works on its files."""
        role = role_of(daemon)
        properties: dict[str, object] = {
            "workbench.daemon": daemon,
            "workbench.log": self.layout.log(daemon),
            "workbench.path": _search_path(),
            "java.io.tmpdir": self._scratch(daemon),
        }
        if ROLES[role].per_node:
            properties["workbench.port"] = self.layout.port(f"{daemon}-web")
        if self.layout.distributed:
            properties["workbench.host"] = socket.gethostbyname(socket.gethostname())
        if role == "hiveserver":
            java = [*self.java("hive", f"WARN,{appender}"), "-Xmx2g", "-Duser.timezone=UTC"]
        else:
            java = [*self.java("hadoop", f"INFO,{appender}"), "-Xmx512m"]
        definitions = [f"-D{key}={value}" for key, value in properties.items()]
        return [*java, "-Xms64m", *OPENS, *definitions, *(main or [ROLES[role].main_class])]

    def spawn(self, daemon: str, command: list[str], *, detached: bool) -> psutil.Popen:
        """Detached, it outlives us and writes to its log."""
        scratch = self._scratch(daemon)
        scratch.mkdir(parents=True, exist_ok=True)
        options = {"cwd": scratch, "env": self._environment(), "stdin": subprocess.DEVNULL}
        if not detached:
            return psutil.Popen(command, **options)
        self.layout.log(daemon).parent.mkdir(exist_ok=True)
        with self.layout.log(daemon).open("ab") as log:
            return psutil.Popen(command, **options, stdout=log, stderr=log, start_new_session=True)

    def _scratch(self, daemon: str) -> Path:
        return self.layout.java_directory / "tmp" / daemon

    def _environment(self) -> dict[str, str]:
        """Not the caller's: its secrets and Hadoop variables are no business of a daemon or of the tasks under it."""
        return {
            "PATH": _search_path(),
            "HOME": str(Path.home()),
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "JAVA_HOME": str(self.runtime.java.home),
            "HADOOP_HOME": str(self.layout.java_directory),
            site.MARKER: str(self.layout.java_directory),
        }


def _search_path() -> str:
    """Scripts that ask for `python3` get ours."""
    return os.pathsep.join([os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin"])


def cluster_processes(layout: Layout) -> list[psutil.Process]:
    """Its daemons, and the containers and scripts that they started."""
    if not layout.directory.exists():
        return []
    marker = str(layout.java_directory)
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(site.MARKER) == marker and process.pid != os.getpid()
    ]


def running_daemons(layout: Layout) -> dict[str, psutil.Process]:
    """Read from the process table, which unlike a pid file cannot go stale."""
    found: dict[str, psutil.Process] = {}
    main_classes = {role.main_class for role in ROLES.values()}
    for process in cluster_processes(layout):
        with contextlib.suppress(psutil.Error):
            words = process.cmdline()
            names = [word.partition("=")[2] for word in words if word.startswith("-Dworkbench.daemon=")]
            if names and words[-1] in main_classes:
                found.setdefault(names[0], process)
    return found


def is_alive(process: psutil.Process) -> bool:
    """A dead daemon stays in the process table until its parent, which may be any program, collects it."""
    try:
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False


def stop_processes(processes: Iterable[psutil.Process], *, kill: bool = False) -> None:
    left = list(processes)
    for process in left:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL if kill else signal.SIGTERM)
            process.resume()
    deadline = time.monotonic() + _STOP_SECONDS
    while (left := list(filter(is_alive, left))) and time.monotonic() < deadline:
        time.sleep(0.05)
    if left and not kill:
        stop_processes(left, kill=True)
