"""Running an action in a child process that meets a fault at one of its file operations."""

import itertools
import subprocess
import sys
import textwrap

FAULTS = {
    "kill": "os.kill(os.getpid(), signal.SIGKILL)",
    "interrupt": "raise KeyboardInterrupt",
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
{action}
"""


def at_each_step(fault, action):
    """Run `action` with the fault at its first step, then its second, and so on. Yields after each run."""
    for step in itertools.count():
        program = _PROGRAM.format(step=step, fault=FAULTS[fault], action=textwrap.dedent(action))
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        if "fault" not in done.stdout:
            assert done.returncode == 0, done.stderr
            assert step > 1
            return
        yield step
