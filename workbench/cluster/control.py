"""Starting, stopping and inspecting the cluster of one home."""

import dataclasses
import json
import re
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock

from workbench.cluster import daemons, health, jars, site, state
from workbench.cluster.daemons import ROLES, Launcher, daemon_names, role_of, running_daemons
from workbench.cluster.java import find_java
from workbench.cluster.layout import Layout, free_base_port, is_free, write_whole
from workbench.cluster.profile import client_file
from workbench.cluster.runtime import prepare_runtime
from workbench.errors import ClusterError
from workbench.progress import Progress, silent

START_SECONDS = 420
_POLL_SECONDS = 0.1

Check = Callable[[Layout, str], str | None]


class DaemonStatus(NamedTuple):
    name: str
    pid: int | None
    problem: str | None


def missing_tools() -> str | None:
    """What this machine lacks for `up`, and the fix."""
    try:
        find_java()
    except ClusterError as error:
        return str(error)
    return None if shutil.which("mvn") or jars.are_fetched() else jars.MAVEN_MISSING


def up(
    home: Path,
    *,
    nodes: int | None = None,
    base_port: int | None = None,
    source: Path | None = None,
    roles: Collection[str] | None = None,
    settings: site.Settings | None = None,
    java_options: Sequence[str] = (),
    verify: bool = True,
    progress: Progress = silent,
) -> Layout:
    """Start what is not running, and return once each service answers. Other nodes, ports or settings restart it all.

    `nodes` and `base_port` default to those of the last time. `source` is a folder of jars to use in place of Maven.
    `settings` override ours, in any site file. Without `verify` an open port counts as an answer, which suits
    services that want credentials.
    """
    find_java()
    roles = roles or ROLES
    with _lock(home):
        previous = Layout.stored(home)
        shape = {"nodes": nodes, "base_port": base_port}
        layout = dataclasses.replace(previous, **{key: value for key, value in shape.items() if value is not None})
        wanted = daemon_names(layout, roles)
        overrides = {**({} if "namenode" in roles else _without_hdfs(layout)), **(settings or {})}
        request = json.dumps([layout.nodes, layout.base_port, overrides, list(java_options)], default=str)
        request_file = layout.directory / "tmp" / "request.json"
        running = running_daemons(previous)
        unchanged = bool(running) and request_file.exists() and request_file.read_text() == request
        absent = [name for name in wanted if not (unchanged and name in running)]
        check = health.problem if verify else health.closed_port
        if not absent:
            _wait(layout, wanted, running, check)
            return layout

        ours = {port for name in running for port in previous.ports(name)}
        require_free_ports(layout, absent, ours)
        launcher = Launcher(layout, prepare_runtime(source=source, progress=progress), java_options)
        if not unchanged:
            _stop_everything(previous)
            state.retire_nodes(layout)
        had_files = (layout.directory / "data" / "namenode").exists()
        configure(launcher, overrides)
        write_whole(request_file, request)
        with progress("starting the cluster"):
            _start(launcher, wanted, check)
            if had_files and site.replication(layout) > site.replication(previous):
                state.spread_blocks(launcher)
        return layout


def down(home: Path) -> None:
    with _lock(home):
        _stop_everything(Layout.stored(home))


def stop(home: Path, daemon: str, *, kill: bool = False) -> None:
    """Stop one daemon, such as `datanode-2`. `up` brings it back."""
    daemons.stop_processes([running_daemons(Layout.stored(home))[daemon]], kill=kill)


def is_running(home: Path) -> bool:
    layout = Layout.stored(home)
    return running_daemons(layout).keys() >= set(daemon_names(layout))


def status(home: Path) -> list[DaemonStatus]:
    layout = Layout.stored(home)
    running = running_daemons(layout)

    def examine(name: str) -> DaemonStatus:
        if name not in running:
            return DaemonStatus(name, None, "not running")
        return DaemonStatus(name, running[name].pid, health.problem(layout, name))

    with ThreadPoolExecutor() as pool:
        return list(pool.map(examine, daemon_names(layout)))


def configure(launcher: Launcher, overrides: site.Settings) -> None:
    """Write what daemons and clients read."""
    launcher.layout.store()
    site.write_configuration(launcher.layout, launcher.runtime, overrides)
    write_whole(client_file(launcher.layout), json.dumps(launcher.java()))


def _lock(home: Path) -> FileLock:
    (home / "cluster").mkdir(parents=True, exist_ok=True)
    return FileLock(home / "cluster" / "lock")


def _without_hdfs(layout: Layout) -> site.Settings:
    return {"fs.defaultFS": "file:///", "hive.metastore.warehouse.dir": layout.java_directory / "data" / "warehouse"}


def require_free_ports(layout: Layout, names: list[str], ours: Collection[int] = ()) -> None:
    for name in names:
        for port in layout.ports(name):
            if port not in ours and not is_free(port):
                raise ClusterError(
                    f"Port {port}, which the {ROLES[role_of(name)].title} needs, is in use: stop the program that has "
                    f"it, or move the cluster with `workbench cluster up --base-port {free_base_port()}`."
                )


def _start(launcher: Launcher, wanted: list[str], check: Check) -> None:
    """A start that fails or is interrupted leaves nothing of its own running."""
    layout = launcher.layout
    running = running_daemons(layout)
    absent = [name for name in wanted if name not in running]
    started: dict[str, psutil.Process] = {}

    def launch(names: list[str]) -> None:
        for name in names:
            started[name] = launcher.spawn(name, launcher.command(name, appender="file"), detached=True)

    later = [name for name in absent if ROLES[role_of(name)].needs_hdfs]
    try:
        for name in absent:
            state.prepare_daemon(launcher, name)
            if name not in later:
                launch([name])
        _wait(layout, [name for name in wanted if role_of(name) in ("namenode", "datanode")], running | started, check)
        launch(later)
        _wait(layout, wanted, running | started, check)
    except BaseException:
        daemons.stop_processes(started.values(), kill=True)
        raise


def _wait(layout: Layout, names: list[str], processes: dict[str, psutil.Process], check: Check) -> None:
    deadline = time.monotonic() + START_SECONDS
    for name in names:
        while problem := check(layout, name):
            for other, process in processes.items():
                if not daemons.is_alive(process):
                    raise _failure(layout, other, "stopped")
            if time.monotonic() > deadline:
                raise _failure(layout, name, f"is {problem} after {START_SECONDS} seconds")
            time.sleep(_POLL_SECONDS)


def _failure(layout: Layout, daemon: str, what: str) -> ClusterError:
    log = layout.log(daemon)
    tail = log.read_text(errors="replace")[-20_000:] if log.exists() else ""
    causes = re.findall(r"^(?:Caused by: )?([\w.]+(?:Exception|Error)\b.*)", tail, re.MULTILINE)
    cause = f": {causes[-1]}" if causes else ""
    return ClusterError(f"{daemon} {what}{cause}. `workbench cluster logs {daemon}` shows more.", detail=tail)


def _stop_everything(layout: Layout) -> None:
    client_file(layout).unlink(missing_ok=True)
    running = running_daemons(layout)
    # HDFS goes last, since the others write to it as they stop.
    daemons.stop_processes(
        process for name, process in running.items() if role_of(name) not in ("namenode", "datanode")
    )
    daemons.stop_processes(running.values())
    daemons.stop_processes(daemons.cluster_processes(layout), kill=True)
