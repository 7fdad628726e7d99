"""One role in the foreground, as a container runs it."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from workbench.cluster import control, daemons, health, state
from workbench.cluster.daemons import ROLES, Launcher
from workbench.cluster.layout import Layout
from workbench.cluster.runtime import prepare_runtime
from workbench.errors import UsageError

PARTS = {**{role: (role,) for role in ROLES}, "worker": ("datanode", "nodemanager")}

_POLL_SECONDS = 0.25


def run(home: Path, role: str, announce: Callable[[str], None]) -> int:
    """Returns when one of its daemons ends, with that daemon's exit status."""
    if role not in PARTS:
        raise UsageError(f"There is no role {role!r}. The roles are: {', '.join(PARTS)}.")
    layout = Layout.stored(home)
    launcher = Launcher(layout, prepare_runtime(loopback=not layout.distributed))
    with _claim(layout, role) as names:
        control.require_free_ports(layout, names)
        control.configure(launcher, {})
        for name in names:
            state.prepare_daemon(launcher, name)
        if any(ROLES[part].needs_hdfs for part in PARTS[role]):
            wait_for(layout, "namenode", announce)
        started: list[psutil.Popen] = []
        try:
            for name in names:
                started.append(launcher.spawn(name, launcher.command(name), detached=False))
            while not (ended := [process for process in started if process.poll() is not None]):
                time.sleep(_POLL_SECONDS)
            return int(ended[0].returncode)
        finally:
            daemons.stop_processes(started)


def wait_for(layout: Layout, daemon: str, announce: Callable[[str], None]) -> None:
    announce(f"Waiting for the {ROLES[daemon].title} at {layout.address(daemon)}.")
    while health.problem(layout, daemon):
        time.sleep(_POLL_SECONDS)


@contextmanager
def _claim(layout: Layout, role: str) -> Iterator[list[str]]:
    """The daemons' names. Scaled containers share a volume, so each takes the first node that no other holds."""
    parts = PARTS[role]
    if not ROLES[parts[0]].per_node:
        yield list(parts)
        return
    for number in itertools.count(1):
        lock = FileLock(layout.directory / "tmp" / f"{parts[0]}-{number}.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            continue
        with lock:
            yield [f"{part}-{number}" for part in parts]
        return
