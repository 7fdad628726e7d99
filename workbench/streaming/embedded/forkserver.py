"""A program that imports a bundle's task runner once, and forks a task for each request. See `warm.py`.

It never runs a job's code itself, so each task starts from the same state. It ends when its socket closes.
"""

import atexit
import gc
import importlib
import os
import pickle
import pkgutil  # noqa: F401 (runpy would import it in each task)
import runpy
import signal
import socket
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any


def serve(bundle: str, modules: list[str]) -> None:
    statuses: list[object] = []
    atexit.register(_exit_quickly, statuses)  # The first to be registered is the last to run.
    gc.disable()
    sys.path.insert(0, bundle)
    for module in modules:
        importlib.import_module(module)
    del sys.path[0]
    packages = [sys.modules[name] for name in sys.modules if name.startswith(("workbench", "cloudpickle"))]
    packages = [module for module in packages if hasattr(module, "__path__")]
    gc.freeze()
    if task := _answer_requests():
        try:
            _run(packages, **task)
        except SystemExit as ending:
            statuses.append(ending.code)
            raise
    os._exit(0)


def _answer_requests() -> dict[str, Any] | None:
    """A request describes a task to start, or is the id of one to ask after. Returns its task to each child."""
    running = set()
    with socket.socket(fileno=os.dup(0)) as engine, engine.makefile("rb") as requests, suppress(OSError, EOFError):
        while (header := socket.recv_fds(engine, 1, 3))[0]:
            request, streams = pickle.load(requests), header[1]
            answer: int | None = None
            if streams:
                if not (answer := os.fork()):
                    return {**request, "streams": streams}
                running.add(answer)
            elif (ended := os.waitpid(request, os.WNOHANG))[0]:
                running.remove(request)
                answer = os.waitstatus_to_exitcode(ended[1])
            for stream in streams:
                os.close(stream)
            engine.sendall(pickle.dumps(answer))
    for pid in running:
        os.kill(pid, signal.SIGKILL)
    return None


def _run(
    packages: list[ModuleType], words: list[str], folder: str, env: dict[str, str], group: int, streams: list[int]
) -> None:
    """Become what a new interpreter would be."""
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.setpgid(0, group)
    os.chdir(folder)
    shipped = [name.removesuffix(".py") for name in os.listdir()]
    if any(name in sys.modules or name in ("sitecustomize", "usercustomize") for name in shipped):
        os.execve(words[0], words, env)  # A shipped module takes the place of one that is loaded here.
    os.environ.clear()
    os.environ.update(env)
    bundle = os.path.abspath(words[1])
    for package in packages:  # The bundle that they came from has gone with its job.
        package.__path__ = [os.path.join(bundle, *package.__name__.split("."))]
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()  # Python's own generator sees to this by itself.
    sys.argv = words[1:]
    runpy.run_path(bundle, run_name="__main__")


def _exit_quickly(statuses: list[object]) -> None:
    """Taking pandas apart lasts longer than a small task, and matters only to files that are left open."""
    has_open_files = any(os.path.isfile(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd"))
    if statuses == [0] and not has_open_files:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2:])
