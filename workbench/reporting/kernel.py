"""A Jupyter kernel on this interpreter, whatever kernels are installed, which can be stopped from another thread."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop, run_sync

from workbench.streaming.guardian import on_leaving

# An interrupt kills the cell's job or query, which on a busy cluster takes a while. One that comes between two cells
# is lost, hence the second.
_SIGNALS_AND_PATIENCE = ((signal.SIGINT, 10), (signal.SIGINT, 5), (signal.SIGKILL, 0))
_SECONDS_TO_EXIT = 15


class _ThisInterpreter(KernelSpecManager):
    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=[*launch, "--HistoryManager.enabled=False"], language="python", display_name="Python")


class Kernel:
    """Starts at once, so that it boots while the caller imports papermill."""

    def __init__(self, private: Path, cwd: Path, environment: Mapping[str, str]) -> None:
        self.stop_reason = ""
        self._log = private / "log"
        # Unix sockets in a private folder: no other user can listen in, and kernels can't race for a port.
        self.manager = AsyncKernelManager(
            kernel_name="python3",
            kernel_spec_manager=_ThisInterpreter(),
            transport="ipc",
            ip=str(private / "socket"),
            connection_file=str(private / "connection.json"),
        )
        path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
        env = {**os.environ, "PATH": path, "MPLBACKEND": "module://matplotlib_inline.backend_inline", **environment}
        with self._log.open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            run_sync(self.manager.start_kernel)(cwd=str(cwd), env=env, **streams)
        self._process: subprocess.Popen[bytes] = self.manager.provisioner.process  # type: ignore[union-attr]
        self.pid = self._process.pid

    def death(self) -> str:
        """Why the kernel is gone."""
        status = self._process.poll() or 0
        how = f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
        hint = " It may have run out of memory." if status == -signal.SIGKILL else ""
        return f"The kernel {how}.{hint}\n{self._log.read_text(errors='replace')[-2000:]}".strip()

    @contextmanager
    def watched(self, stop: threading.Event, timeout: float | None) -> Iterator[None]:
        """Interrupt the running cell once `stop` is set or `timeout` seconds have passed, and set `stop_reason`."""
        done, started = threading.Event(), time.monotonic()

        def watch() -> None:
            while not self.stop_reason:
                if done.wait(0.05):
                    return
                if stop.is_set():
                    self.stop_reason = "The run was told to stop."
                elif timeout and time.monotonic() - started > timeout:
                    self.stop_reason = f"The run passed its timeout of {timeout:g} s."
            for number, patience in _SIGNALS_AND_PATIENCE:
                self._signal(number)
                if done.wait(patience):
                    return

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def close(self) -> None:
        """Let the notebook's sessions remove their scratch, then end whatever the notebook left running."""
        if self._process.poll() is None:
            # Not a shutdown request: ipykernel 7 often hangs on one, in a race between its threads.
            client = self.manager.blocking_client()
            client.execute("get_ipython().ask_exit()", silent=True)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_SECONDS_TO_EXIT)
            client.stop_channels()
        self._signal(signal.SIGKILL)
        self._process.wait()
        run_sync(self.manager.cleanup_resources)()
        ensure_event_loop().close()  # The one that `run_sync` made for this thread.

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)


@contextmanager
def running_kernel(cwd: Path, environment: Mapping[str, str]) -> Iterator[Kernel]:
    # Not in TMPDIR, since a socket's path can be only about a hundred bytes long.
    private = tempfile.mkdtemp(prefix="workbench-kernel-", dir="/tmp")
    with on_leaving('rm -rf "$1"', private):
        kernel = Kernel(Path(private), cwd, environment)
        with on_leaving('kill -s KILL -- "-$1"', str(kernel.pid)), closing(kernel):
            yield kernel
