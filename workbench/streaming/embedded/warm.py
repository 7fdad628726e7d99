"""Starting function and frame stages by a fork, from processes that have done their imports and last for the session.

Whatever a new interpreter would do differently gets a new interpreter.
"""

import itertools
import os
import pickle
import signal
import site
import socket
import subprocess
import sys
import threading
import time
import weakref
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from workbench.streaming.commands import BUNDLE_MARK, FUNCTION_BUNDLE
from workbench.streaming.embedded.workspace import PLAIN_ENV

_PROGRAM = str(Path(__file__).with_name("forkserver.py"))
_SERVERS = 2
"""Forks share their seed for `hash`. With two, a job that counts on it goes wrong here as it would on a cluster."""
_READ_LATER = {"PATH", "PWD", "TMPDIR", "CONTAINER_ID", "USER", "LOGNAME"}
"""Any other variable in capitals may be one that Python or a library reads as it starts."""


class _Server:
    def __init__(self, bundle: Path, modules: Sequence[str]) -> None:
        self._asking = threading.Lock()
        self._socket, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", _PROGRAM, str(bundle), *modules],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={**PLAIN_ENV, "OPENBLAS_NUM_THREADS": "1"},
                process_group=0,  # Out of an interrupt's way.
            )
        self.stop = weakref.finalize(self, _stop, self.process, self._socket)

    def ask(self, request: object, streams: Sequence[int] = ()) -> int | None:
        """Raises `OSError` if the server has ended."""
        with self._asking:
            socket.send_fds(self._socket, [b"?"], streams)
            self._socket.sendall(pickle.dumps(request))
            if not (answer := self._socket.recv(64)):
                raise ConnectionResetError
        return pickle.loads(answer)


def _stop(process: subprocess.Popen[bytes], connection: socket.socket) -> None:
    connection.close()
    process.kill()
    process.wait()


class Fork:
    """A task's process, with the part of `Popen` that a command needs."""

    def __init__(self, server: _Server, pid: int) -> None:
        self._server = server
        self._pid = pid
        self._status: int | None = None

    def poll(self) -> int | None:
        if self._status is None:
            try:
                self._status = self._server.ask(self._pid)
            except OSError:
                self._status = -signal.SIGKILL
        return self._status

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self._pid, signal.SIGKILL)

    def wait(self) -> None:
        while self.poll() is None:
            time.sleep(0.001)


class WarmStarts:
    def __init__(self) -> None:
        self._choosing = threading.Lock()
        self._servers: dict[bytes, list[_Server]] = {}
        self._circumstances: object = None

    def start(
        self, words: list[str], folder: Path, env: Mapping[str, str], group: int, streams: Sequence[int]
    ) -> Fork | None:
        """None if this command needs a process of its own."""
        if sys.platform != "linux" or words[:2] != [sys.executable, FUNCTION_BUNDLE] or not _is_plain(env):
            return None
        bundle = (folder / FUNCTION_BUNDLE).resolve()
        with suppress(OSError, zipfile.BadZipFile):  # A new interpreter can say what is wrong.
            with zipfile.ZipFile(bundle) as archive:
                label = archive.comment
            if label.startswith(BUNDLE_MARK):
                server = self._server(bundle, label)
                if pid := server.ask({"words": words, "folder": str(folder), "env": env, "group": group}, streams):
                    return Fork(server, pid)
        return None

    def close(self) -> None:
        for server in itertools.chain(*self._servers.values()):
            server.stop()
        self._servers.clear()

    def _server(self, bundle: Path, label: bytes) -> _Server:
        # A fork of the session must not share its sockets, and `pip install` must reach the next job.
        libraries = filter(os.path.isdir, [*site.getsitepackages(), site.getusersitepackages()])
        circumstances = os.getpid(), [{*os.listdir(folder), "__pycache__"} for folder in libraries]
        with self._choosing:
            if circumstances != self._circumstances:
                self._servers, self._circumstances = {}, circumstances
            servers = [server for server in self._servers.get(label, []) if server.process.poll() is None]
            servers += [_Server(bundle, label.decode().split()[2:]) for _ in range(_SERVERS - len(servers))]
            self._servers[label] = [*servers[1:], servers[0]]
            return servers[0]


def _is_plain(env: Mapping[str, str]) -> bool:
    usual = {**PLAIN_ENV, "PYTHONPATH": "."}
    return all(usual.get(name) == env[name] for name in env.keys() - _READ_LATER if name[:1].isupper())
