"""One role in the foreground, as a container runs it."""

import functools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from workbench.cluster import blocks, control, health, processes, state
from workbench.cluster.daemons import Launcher
from workbench.cluster.layout import MAX_NODES, Layout
from workbench.cluster.roles import ROLES
from workbench.cluster.runtime import prepare_runtime
from workbench.errors import ClusterError

PARTS = {**{role: (role,) for role in ROLES}, "worker": ("datanode", "nodemanager")}

_NEEDS = {
    "datanode": ("namenode",),
    "nodemanager": ("resourcemanager",),
    "historyserver": ("namenode",),
    "hiveserver": ("namenode", "resourcemanager"),
}
_POLL_SECONDS = 0.25


def run(home: Path, role: str, announce: Callable[[str], None]) -> int:
    """Returns when one of its daemons ends, with that daemon's exit status."""
    launcher = _configured_launcher(home)
    layout = launcher.layout
    with _claim(layout, role) as names:
        control.require_free_ports(layout, names)
        for name in names:
            state.prepare_daemon(launcher, name)
        if role == "datanode":
            blocks.share_blocks(layout, names[0])
        for part in PARTS[role]:
            # HDFS is not ready without its DataNodes, so the nodes wait for open ports only.
            _wait_for(
                layout, _NEEDS.get(part, ()), health.closed_port if ROLES[part].per_node else health.problem, announce
            )
        started: list[psutil.Popen] = []
        try:
            for name in names:
                started.append(launcher.spawn(name, launcher.command(name), detached=False))
            while not (ended := [process for process in started if process.poll() is not None]):
                time.sleep(_POLL_SECONDS)
            return int(ended[0].returncode)
        finally:
            processes.stop_processes(started)


def join_as_client(home: Path, announce: Callable[[str], None]) -> None:
    """Make the `cluster` profile work here, and return once its services answer."""
    masters = [name for name, role in ROLES.items() if not role.per_node]
    _wait_for(_configured_launcher(home).layout, masters, health.problem, announce)


def _configured_launcher(home: Path) -> Launcher:
    layout = Layout.stored(home)
    launcher = Launcher(layout, prepare_runtime(loopback=not layout.distributed))
    control.configure(launcher, {})
    return launcher


def _wait_for(layout: Layout, daemons: Iterable[str], check: control.Check, announce: Callable[[str], None]) -> None:
    for daemon in daemons:
        announce(f"Waiting for the {ROLES[daemon].title} at {layout.address(daemon)}.")
        health.settles(functools.partial(check, layout, daemon), math.inf)


@contextmanager
def _claim(layout: Layout, role: str) -> Iterator[list[str]]:
    """The daemons' names. Scaled containers share a volume, so each takes the first node that no other holds."""
    parts = PARTS[role]
    if not ROLES[parts[0]].per_node:
        yield list(parts)
        return
    for number in range(1, MAX_NODES + 1):
        lock = FileLock(layout.directory / "tmp" / f"{parts[0]}-{number}.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        try:
            yield [f"{part}-{number}" for part in parts]
        finally:
            lock.release()
        return
    raise ClusterError(f"The cluster already has its limit of {MAX_NODES} nodes.")
