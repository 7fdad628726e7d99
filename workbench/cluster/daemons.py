"""The command and environment that each JVM starts with."""

import os
import re
import socket
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from workbench.cluster import site
from workbench.cluster.layout import Layout
from workbench.cluster.paths import plain_alias
from workbench.cluster.processes import MARKER
from workbench.cluster.roles import ROLES, role_of
from workbench.cluster.runtime import OPENS, Runtime
from workbench.errors import ClusterError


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
        if role == "resourcemanager":
            properties["workbench.login"] = site.RESOURCE_MANAGER_LOGIN
        if self.layout.distributed:
            properties["workbench.host"] = socket.gethostbyname(socket.gethostname())
        if role == "hiveserver":
            java = [*self.java("hive", f"WARN,{appender}"), "-Xmx2g", *site.HIVE_OPTIONS]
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

    def run_tool(self, daemon: str, main: Sequence[str]) -> None:
        """Run a program to its end, with the settings and the log of `daemon`."""
        process = self.spawn(daemon, self.command(daemon, main=main), detached=True)
        try:
            status = process.wait()
        except BaseException:
            process.kill()
            raise
        if status:
            raise failure(self.layout, daemon, "could not be set up")

    def _scratch(self, daemon: str) -> Path:
        return self.layout.java_directory / "tmp" / daemon

    def _environment(self) -> dict[str, str]:
        """Not the caller's: its secrets and Hadoop variables are no business of a daemon or of the tasks under it."""
        return {
            "PATH": _search_path(),
            "HOME": str(Path.home()),
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "JAVA_HOME": str(plain_alias(self.runtime.java.home)),
            "HADOOP_HOME": str(self.layout.java_directory),
            MARKER: str(self.layout.java_directory),
        }


def failure(layout: Layout, daemon: str, what: str) -> ClusterError:
    """With the last cause that the daemon logged."""
    log = layout.log(daemon)
    tail = log.read_text(errors="replace")[-20_000:] if log.exists() else ""
    causes = re.findall(r"^(?:Caused by: )?([\w.]+(?:Exception|Error)\b.*)", tail, re.MULTILINE)
    cause = f": {causes[-1].rstrip('.')}" if causes else ""
    return ClusterError(f"{daemon} {what}{cause}. `workbench cluster logs {daemon}` shows more.", detail=tail)


def _search_path() -> str:
    """Scripts that ask for `python3` get ours."""
    return os.pathsep.join([os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin"])
