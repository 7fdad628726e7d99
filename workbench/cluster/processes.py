"""Finding and stopping the processes of a cluster."""

import contextlib
import os
import signal
import time
from collections.abc import Iterable

import psutil

from workbench.cluster.layout import Layout
from workbench.cluster.roles import ROLES, role_of

MARKER = "WORKBENCH_CLUSTER_PROCESS"
"""In the environment of everything that a cluster starts, so that `down` finds orphaned tasks too."""

_STOP_SECONDS = 20


def cluster_processes(layout: Layout) -> list[psutil.Process]:
    """Its daemons, and the containers and scripts that they started."""
    if not layout.directory.exists():
        return []
    marker = str(layout.java_directory)
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(MARKER) == marker and process.pid != os.getpid()
    ]


def running_daemons(layout: Layout) -> dict[str, psutil.Process]:
    """Read from the process table, which unlike a pid file cannot go stale."""
    found: dict[str, psutil.Process] = {}
    for process in cluster_processes(layout):
        with contextlib.suppress(psutil.Error):
            words = process.cmdline()
            names = [word.partition("=")[2] for word in words if word.startswith("-Dworkbench.daemon=")]
            if names and words[-1] == ROLES[role_of(names[0])].main_class:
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
