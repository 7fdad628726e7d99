"""Running an action in a child process that meets a fault at one of its file operations or statements."""

import itertools
import subprocess
import sys
import textwrap

FAULTS = {
    "kill": "os.kill(os.getpid(), signal.SIGKILL)",
    "interrupt": "signal.raise_signal(signal.SIGINT)",
    "full disk": "raise OSError(errno.ENOSPC, 'No space left on device')",
}

_PROGRAM = """
import errno, itertools, os, signal, sys
import workbench

wb = workbench.connect()
steps = itertools.count()

def step():
    if next(steps) == {step}:
        print("fault", flush=True)
        {fault}

def faulty(operation):
    def run(*arguments, **options):
        step()
        return operation(*arguments, **options)
    return run

def create(path, content, create=wb.fs.store.create):
    def cut_short():
        for chunk in content:
            yield chunk[:2]
            step()
            yield chunk[2:]
    create(path, cut_short())

wb.fs.store.create = create
for name in ("make_directories", "rename", "delete"):
    setattr(wb.fs.store, name, faulty(getattr(wb.fs.store, name)))
if {sql}:
    wb.hive._engine.execute = faulty(wb.hive._engine.execute)
{action}
"""


def at_each_step(fault, action, *, sql=False):
    """Run `action` with the fault at its first step, then its second, and so on. Yields after each run."""
    for step in itertools.count():
        program = _PROGRAM.format(step=step, fault=FAULTS[fault], action=textwrap.dedent(action), sql=sql)
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        if "fault" not in done.stdout:
            assert done.returncode == 0, done.stderr
            assert step > 1
            return
        yield step


def fails_with_little_room(action, size):
    """The kernel refuses to let any file grow past `size`, temporary ones and the catalog included."""
    program = (
        "import resource, pytest, workbench; wb = workbench.connect(); "
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))\n"
        f"with pytest.raises((OSError, workbench.WorkbenchError)): {action}"
    )
    done = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
