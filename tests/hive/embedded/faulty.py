"""`python faulty.py FAULT STATEMENT HOME`: run a statement with a real fault at its first step, its second, and so on.

A step is anything that changes the disk or the catalog. Each run is a process of its own, in a copy of the home.
"""

import errno
import itertools
import os
import resource
import shutil
import signal
import sqlite3
import sys

import pyarrow.csv  # noqa: F401

import workbench
import workbench.hive.embedded.engine
import workbench.hive.embedded.query.compiler
import workbench.hive.embedded.scanning
from workbench.cli.common import leave_out
from workbench.hive.embedded import listing

FAULTS = {
    "kill": lambda: signal.raise_signal(signal.SIGKILL),
    "interrupt": lambda: signal.raise_signal(signal.SIGINT),
    "full disk": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY)),
}
NEEDS_ROOM = ("os.mkdir", "os.rename", "os.link")
SPARED, MET = 0, 3


def run(fault, statement, last_step):
    steps = None

    def step():
        nonlocal steps
        if steps is not None and (steps := steps + 1) == last_step:
            FAULTS[fault]()

    def audit(event, arguments):
        is_writing = event == "open" and arguments[2] & os.O_CREAT
        if is_writing or event in (*NEEDS_ROOM, "os.remove", "os.rmdir"):
            step()
        if event in NEEDS_ROOM and resource.getrlimit(resource.RLIMIT_FSIZE)[0] == 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    class Connection(sqlite3.Connection):
        def execute(self, sql, *values):
            if sql.startswith(("BEGIN", "DELETE FROM renames")):
                step()
            return super().execute(sql, *values)

        def __exit__(self, *failure):
            try:
                step()
            except KeyboardInterrupt:
                self.rollback()  # The real one is C, which no interrupt can skip.
                raise
            return super().__exit__(*failure)

    connect = sqlite3.connect
    sqlite3.connect = lambda *arguments, **options: connect(*arguments, **options, factory=Connection)
    sys.addaudithook(audit)
    with workbench.connect("local") as wb:
        hive, steps = wb.hive, 0
        try:
            hive.execute(statement)
        except (KeyboardInterrupt, OSError, workbench.HomeError):
            assert steps >= last_step
        has_met, steps = steps >= last_step, None
        if last_step % 2:  # The session goes on, or it ends on a disk that is still full.
            resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            hive.execute("CREATE TEMPORARY TABLE goes_on (n INT)")
    return MET if has_met else SPARED


if __name__ == "__main__":
    fault, statement, home = sys.argv[1:]
    listing._CLOCK_TICK_NS = 10**18  # Or the steps would change as the files grow older.
    sys.dont_write_bytecode = True
    leave_out("pandas")  # Arrow would load it again in each process.
    for last_step in itertools.count(1):
        os.environ["WORKBENCH_HOME"] = shutil.copytree(home, f"{home}-{last_step}")
        if os.fork() == 0:
            os._exit(run(fault, statement, last_step))
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status == SPARED:
            break
        assert status == (-signal.SIGKILL if fault == "kill" else MET), f"step {last_step}"
