"""What the servers that tests start on loopback have in common."""

import itertools
import os
import random
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from workbench.cluster.layout import is_free


def program(name, *, package):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        cannot_run(f"{name} is missing (Debian's package is {package}).")
    return path


def cannot_run(reason):
    """Skips the test, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def _runs_of_ports(first, count, length):
    """Each xdist worker has ports of its own, below those that the system gives to outgoing connections."""
    first += int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 4 * count * length
    starts = itertools.cycle(random.SystemRandom().sample(range(first, first + count * length, length), count))
    return (start for start in starts if all(map(is_free, range(start, start + length))))


free_port = _runs_of_ports(11000, 250, 1).__next__
free_base_port = _runs_of_ports(12000, 35, 50).__next__


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=180):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {seconds} seconds: {condition}"
        time.sleep(0.1)
    return value


@contextmanager
def serving(command, *, port, log, **options):
    """Run a server for the length of the block, which starts once its port is open."""
    with open(log, "ab") as output:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)
    try:
        eventually(lambda: is_open(port) or server.poll() is not None)
        assert server.poll() is None, log.read_text()[-5000:]
        yield server
    finally:
        server.kill()
        server.wait()
