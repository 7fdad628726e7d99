"""What the servers that tests start on loopback have in common."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest


def program(name, *, package):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        cannot_run(f"{name} is missing (Debian's package is {package}).")
    return path


def cannot_run(reason):
    """Skips the test, except in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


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
