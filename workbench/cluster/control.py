"""Starting, stopping and inspecting the cluster of one home."""

import json
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock

from workbench.cluster import blocks, health, jars, processes, site, state
from workbench.cluster.daemons import Launcher, failure
from workbench.cluster.java import find_java
from workbench.cluster.layout import Layout, free_base_port, is_free, write_whole
from workbench.cluster.processes import running_daemons
from workbench.cluster.profile import client_file
from workbench.cluster.roles import ROLES, daemon_names, role_of
from workbench.cluster.runtime import prepare_runtime
from workbench.errors import ClusterError
from workbench.progress import Progress, silent

NOT_RUNNING = "not running"

_START_SECONDS = 420
_ANSWER_SECONDS = 60
_HDFS_ROLES = ("namenode", "datanode")

Check = Callable[[Layout, str], str | None]


class DaemonStatus(NamedTuple):
    name: str
    pid: int | None
    problem: str | None


def missing_tools() -> str | None:
    """What this machine lacks for `up`, and the fix."""
    try:
        _require_tools(maven=True)
    except ClusterError as error:
        return str(error)
    return None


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
    _require_tools(maven=source is None)
    roles = roles or ROLES
    with _lock(home):
        previous = Layout.stored(home)
        layout = Layout(
            previous.home,
            previous.nodes if nodes is None else nodes,
            previous.base_port if base_port is None else base_port,
        )
        wanted = daemon_names(layout, roles)
        overrides = {**({} if "namenode" in roles else _without_hdfs(layout)), **(settings or {})}
        request = json.dumps([layout.nodes, layout.base_port, overrides, list(java_options)], default=str)
        request_file = layout.directory / "tmp" / "request.json"
        running = running_daemons(previous)
        unchanged = bool(running) and request_file.exists() and request_file.read_text() == request
        absent = [name for name in wanted if not (unchanged and name in running)]
        check = health.problem if verify else health.closed_port
        if not absent:
            _wait(layout, wanted, running, check, _ANSWER_SECONDS)
            return layout

        ours = {port for name in running for port in previous.ports(name)}
        require_free_ports(layout, absent, ours)
        launcher = Launcher(layout, prepare_runtime(source=source, progress=progress), java_options)
        if not unchanged:
            _stop_everything(previous)
            blocks.retire_nodes(layout)
        had_files = (layout.directory / "data" / "namenode").exists()
        configure(launcher, overrides)
        write_whole(request_file, request)
        with progress("starting the cluster"):
            _start(launcher, wanted, check)
            if verify and had_files and site.replication(layout) > site.replication(previous):
                blocks.spread_blocks(launcher)
        return layout


def down(home: Path) -> None:
    with _lock(home):
        _stop_everything(Layout.stored(home))


def stop(home: Path, daemon: str, *, kill: bool = False) -> None:
    """Stop one daemon, such as `datanode-2`. `up` brings it back."""
    processes.stop_processes([running_daemons(Layout.stored(home))[daemon]], kill=kill)


def is_running(home: Path) -> bool:
    layout = Layout.stored(home)
    return running_daemons(layout).keys() >= set(daemon_names(layout))


def status(home: Path) -> list[DaemonStatus]:
    layout = Layout.stored(home)
    running = running_daemons(layout)
    # Containers come and go, so only their masters can list them.
    roles = [name for name, role in ROLES.items() if not (layout.distributed and role.per_node)]

    def examine(name: str) -> DaemonStatus:
        if layout.distributed:
            return DaemonStatus(name, None, health.problem(layout, name))
        if name not in running:
            return DaemonStatus(name, None, NOT_RUNNING)
        return DaemonStatus(name, running[name].pid, health.problem(layout, name))

    with ThreadPoolExecutor() as pool:
        return list(pool.map(examine, daemon_names(layout, roles)))


def configure(launcher: Launcher, overrides: site.Settings) -> None:
    """Write what daemons and clients read."""
    launcher.layout.store()
    site.write_configuration(launcher.layout, launcher.runtime, overrides)
    write_whole(client_file(launcher.layout), json.dumps(launcher.java()))


def _require_tools(*, maven: bool) -> None:
    find_java()
    if maven and not jars.are_fetched():
        jars.find_maven()


def _lock(home: Path) -> FileLock:
    if Layout.stored(home).distributed:
        raise ClusterError("This cluster runs in containers: start and stop it with `docker compose`.")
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
    later = [name for name in absent if ROLES[role_of(name)].needs_hdfs]

    def launch(name: str) -> None:
        running[name] = launcher.spawn(name, launcher.command(name, appender="file"), detached=True)

    try:
        for name in absent:
            state.prepare_daemon(launcher, name)
            if name not in later:
                launch(name)
        datanodes = [name for name in wanted if role_of(name) == "datanode"]
        _wait(layout, datanodes, running, check, _START_SECONDS)
        if datanodes and "namenode" in absent and check is health.problem:
            blocks.leave_safe_mode(launcher)
        for name in later:
            launch(name)
        _wait(layout, wanted, running, check, _START_SECONDS)
    except BaseException:
        processes.stop_processes((running[name] for name in absent if name in running), kill=True)
        raise


def _wait(layout: Layout, names: list[str], running: dict[str, psutil.Process], check: Check, seconds: int) -> None:
    pending = dict.fromkeys(names, "")

    def any_pending() -> bool:
        for name, process in running.items():
            if not processes.is_alive(process):
                raise failure(layout, name, "stopped")
        for name in list(pending):
            if problem := check(layout, name):
                pending[name] = problem
                return True
            del pending[name]
        return False

    if not health.settles(any_pending, seconds):
        name, problem = next(iter(pending.items()))
        raise failure(layout, name, f"is still {problem} after {seconds} seconds")


def _stop_everything(layout: Layout) -> None:
    client_file(layout).unlink(missing_ok=True)
    running = running_daemons(layout)
    # HDFS goes last, since the others write to it as they stop.
    processes.stop_processes(process for name, process in running.items() if role_of(name) not in _HDFS_ROLES)
    processes.stop_processes(running.values())
    processes.stop_processes(processes.cluster_processes(layout), kill=True)
