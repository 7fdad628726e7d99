"""Running Python in a child process whose memory the kernel caps."""

import subprocess
import sys
import textwrap

from workbench.limits import GIB

_START = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, ({cap}, {cap}))
import pytest, workbench
"""


def run_capped(code, *, gib=2.0):
    """What `code` prints. It has `pytest` and `workbench` and the test's home, and must end well.

    The cap is on what a process may write to, and each process that it starts gets one of the same size.
    """
    program = _START.format(cap=int(gib * GIB)) + textwrap.dedent(code)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, f"exit {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr[-4000:]}"
    return done.stdout
