"""Whatever stops a statement, the old state or the new one is there, whole, and the next statement works."""

import errno
import itertools
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

import workbench
from workbench.errors import HomeError, QueryError
from workbench.hive.embedded.formats.lines import LineFormat
from workbench.storage.directory import DirectoryStore

SET_UP = """
    CREATE TABLE t (n INT) PARTITIONED BY (p INT);
    INSERT INTO t VALUES (1, 1), (2, 2);
    CREATE TABLE u AS SELECT 5 AS n
"""
CHANGES = [
    "INSERT OVERWRITE TABLE t SELECT n + 10, p + 1 FROM t",
    "FROM t INSERT INTO t SELECT n, p INSERT OVERWRITE TABLE u SELECT n",
    "LOAD DATA INPATH '/inbox' OVERWRITE INTO TABLE u",
    "CREATE TABLE v PARTITIONED BY (p) AS SELECT * FROM t",
    "ALTER TABLE t RENAME TO v",
    "TRUNCATE TABLE t",
    "DROP TABLE t",
]
ENDLESS = """
    SELECT SUM(a.pos * b.pos % (c.pos + 1))
    FROM (SELECT posexplode(split(space(9999), ' '))) a, (SELECT posexplode(split(space(9999), ' '))) b,
         (SELECT posexplode(split(space(9999), ' '))) c
"""


def prepared(monkeypatch, home):
    monkeypatch.setenv("WORKBENCH_HOME", str(home))
    wb = workbench.connect("local")
    wb.sql(SET_UP)
    for name in "ab":
        wb.fs.write_bytes(f"/inbox/{name}", b"7\n")
    return wb


def contents(wb):
    tables = {
        name: sorted(wb.sql(f"SELECT * FROM {name}").to_numpy().tolist()) for name in wb.sql("SHOW TABLES").tab_name
    }
    return tables, [(file.path, file.size) for file in wb.fs.data_files("/")]


def leftovers(home):
    return list((home / "files").glob(".workbench-hive/*"))


@pytest.mark.parametrize("statement", CHANGES)
def test_a_disk_that_fails_from_any_step_on(tmp_path, monkeypatch, statement):
    """Since clearing up fails too, the home is left as `kill -9` would leave it."""
    with prepared(monkeypatch, tmp_path / "whole") as wb:
        before = contents(wb)
        wb.sql(statement)
        after = contents(wb)
    for last_step in itertools.count():
        steps = itertools.count()

        def failing(real, steps=steps, last_step=last_step):
            def step(*arguments):
                if next(steps) >= last_step:
                    raise OSError(errno.ENOSPC, "No space left on device")
                return real(*arguments)

            return step

        wb, failed = prepared(monkeypatch, tmp_path / str(last_step)), False
        with pytest.MonkeyPatch.context() as patch, wb:
            for owner, name in ((DirectoryStore, "rename"), (DirectoryStore, "delete"), (LineFormat, "write")):
                patch.setattr(owner, name, failing(getattr(owner, name)))
            try:
                wb.sql(statement)
            except OSError:
                failed = True
        with workbench.connect("local") as wb:
            assert contents(wb) in (before, after)
        assert leftovers(tmp_path / str(last_step)) == []
        if not failed:
            break
    assert last_step > 0


def test_a_process_killed_between_two_renames(home, monkeypatch):
    prepared(monkeypatch, home).close()
    script = f"""if True:
        import os, workbench
        from workbench.storage.directory import DirectoryStore
        rename = DirectoryStore.rename
        DirectoryStore.rename = lambda *arguments: (rename(*arguments), os.kill(os.getpid(), 9))
        workbench.connect().hive.execute({CHANGES[0]!r})
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    with workbench.connect() as wb:
        assert contents(wb)[0]["t"] == [[1, 1], [11, 2], [12, 3]]
    assert leftovers(home) == []


def interrupt_when(condition):
    def wait():
        deadline = time.monotonic() + 120
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.02)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=wait, daemon=True).start()


@pytest.mark.parametrize("statement", [ENDLESS, f"INSERT OVERWRITE TABLE u {ENDLESS}"], ids=["query", "insert"])
def test_an_interrupt_stops_duckdb(local, statement):
    local.sql(SET_UP)
    start = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        interrupt_when(lambda: time.process_time() > start + 0.5)
        local.sql(statement)
    assert local.sql("SELECT * FROM u").n.tolist() == [5]


def test_an_interrupt_stops_a_script(local, tmp_path):
    local.sql(SET_UP)
    marker = tmp_path / "pid"
    (tmp_path / "slow.sh").write_text(f"#!/bin/sh\necho $$ > {marker}.new; mv {marker}.new {marker}; exec sleep 600\n")
    local.sql(f"ADD FILE {tmp_path}/slow.sh")
    with pytest.raises(KeyboardInterrupt):
        interrupt_when(marker.exists)
        local.sql("INSERT OVERWRITE TABLE u SELECT TRANSFORM (n) USING 'slow.sh' AS n FROM t")
    assert not psutil.pid_exists(int(marker.read_text()))
    assert local.sql("SELECT * FROM u").n.tolist() == [5]


def test_a_failing_script_shows_its_traceback_and_writes_nothing(local, tmp_path):
    local.sql(SET_UP)
    before = contents(local)[0]
    (tmp_path / "bad.py").write_text("import sys\nfor line in sys.stdin:\n    print(1 // (int(line) - 2))\n")
    with pytest.raises(QueryError, match=r"(?s)bad\.py.*line 3.*ZeroDivisionError"):
        local.sql(f"""
            ADD FILE {tmp_path}/bad.py;
            FROM t INSERT OVERWRITE TABLE u SELECT n
            INSERT INTO t SELECT TRANSFORM (n) USING 'python bad.py' AS n, p""")
    assert contents(local)[0] == before


def test_a_damaged_catalog_is_named_and_left_alone(home, local):
    (home / "catalog.sqlite").write_bytes(b"not a database, but somebody's bytes" * 10)
    with pytest.raises(HomeError, match=r"catalog\.sqlite"):
        local.sql("SHOW TABLES")
    assert (home / "catalog.sqlite").read_bytes().startswith(b"not a database")
