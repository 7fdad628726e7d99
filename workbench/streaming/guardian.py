"""Clean-up that happens even if this process is killed outright.

A small shell waits on a pipe that only we hold, and acts when the pipe closes, for whatever reason.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def temporary_folder() -> Iterator[Path]:
    folder = tempfile.mkdtemp(prefix="workbench-job-")
    # The second try is for read-only folders, and for tasks that were still writing.
    with on_leaving('[ ! -e "$1" ] || rm -rf "$1" || { chmod -R u+rwX "$1"; sleep 0.1; rm -rf "$1"; }', folder):
        yield Path(folder).resolve()
        shutil.rmtree(folder, ignore_errors=True)  # Quicker than starting `rm`.


@contextmanager
def process_group() -> Iterator[int]:
    """The id of a new process group, all of which is killed afterwards."""
    with on_leaving("kill -s KILL 0") as leader:
        yield leader


@contextmanager
def on_leaving(script: str, *arguments: str) -> Iterator[int]:
    """Run a shell script when the block or this process ends. Gives the shell's id, which is also its group's."""
    with subprocess.Popen(
        ["/bin/sh", "-c", f"trap '' INT TERM HUP; read _; {script}", "workbench-guardian", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": "/usr/bin:/bin"},
        process_group=0,
    ) as shell:
        yield shell.pid
