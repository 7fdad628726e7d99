"""Whatever stops a statement, the old state or the new one is there, whole, and the next statement works."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

import workbench
from workbench.errors import HomeError, QueryError

SET_UP = """
    CREATE TABLE t (n INT) PARTITIONED BY (p INT);
    INSERT INTO t VALUES (1, 1), (2, 2);
    CREATE TABLE u AS SELECT 5 AS n
"""
CHANGES = {
    "insert": "INSERT INTO u VALUES (6)",
    "overwrite": "INSERT OVERWRITE TABLE u SELECT n FROM t",
    "dynamic": "INSERT OVERWRITE TABLE t SELECT n + 10, p + 1 FROM t",
    "create-as": "CREATE TABLE v PARTITIONED BY (p) AS SELECT * FROM t",
    "load": "LOAD DATA INPATH '/inbox' OVERWRITE INTO TABLE u",
    "rename": "ALTER TABLE t RENAME TO v",
    "drop": "DROP TABLE t",
}
MORE_CHANGES = {
    "several": "FROM t INSERT INTO t SELECT n, p INSERT OVERWRITE TABLE u SELECT n",
    "parquet": "CREATE TABLE v STORED AS PARQUET AS SELECT * FROM t",
    "orc": "CREATE TABLE v STORED AS ORC AS SELECT * FROM t",
    "truncate": "TRUNCATE TABLE t",
    "add-partition": "ALTER TABLE t ADD PARTITION (p = 7) PARTITION (p = 8)",
    "rename-partition": "ALTER TABLE t PARTITION (p = 1) RENAME TO PARTITION (p = 7)",
    "drop-partition": "ALTER TABLE t DROP PARTITION (p > 0)",
}
ENDLESS = """
    SELECT SUM(a.pos * b.pos % (c.pos + 1))
    FROM (SELECT posexplode(split(space(9999), ' '))) a, (SELECT posexplode(split(space(9999), ' '))) b,
         (SELECT posexplode(split(space(9999), ' '))) c
"""


def contents(wb):
    """Every directory and file, as a job would find them before any statement has run, and then the catalog."""
    files = {entry.path: entry.is_dir or wb.fs.read_bytes(entry.path) for entry in wb.fs.walk("/")}
    names = [name for (name,) in wb.hive.execute("SHOW TABLES").tuples()]
    partitioned = [name for name in names if len(wb.hive.execute(f"DESCRIBE {name}").rows) > 2]
    partitions = [wb.hive.execute(f"SHOW PARTITIONS {name}").tuples() for name in partitioned]
    return files, names, partitions


def faulty_writes():
    for name, statement in (CHANGES | MORE_CHANGES).items():
        for fault in ("kill", "interrupt", "full disk"):
            is_usual = name in CHANGES and (fault == "kill" or name not in ("insert", "overwrite", "create-as"))
            yield pytest.param(statement, fault, id=f"{name}-{fault}", marks=[] if is_usual else pytest.mark.exhaustive)


@pytest.mark.parametrize(("statement", "fault"), list(faulty_writes()))
def test_a_fault_at_each_step_of_a_write(home, tmp_path, monkeypatch, statement, fault):
    with workbench.connect("local") as wb:
        wb.sql(SET_UP)
        for name in "ab":
            wb.fs.write_bytes(f"/inbox/{name}", b"7\n")
        before = contents(wb)
        shutil.copytree(home, tmp_path / "home", ignore=shutil.ignore_patterns(".workbench-*"))
        wb.sql(statement)
        after = contents(wb)
    program = Path(__file__).with_name("faulty.py")
    subprocess.run([sys.executable, program, fault, statement, tmp_path / "home"], check=True)
    outcomes = []
    for copy in sorted(tmp_path.glob("home-*")):
        monkeypatch.setenv("WORKBENCH_HOME", str(copy))
        with workbench.connect("local") as wb:
            outcomes.append(contents(wb))
            assert outcomes[-1] in (before, after), copy.name
            if outcomes[-1] == before:
                wb.sql(statement)
                assert contents(wb) == after, copy.name
        assert list(copy.glob("files/.workbench-hive/*")) == []
    assert before in outcomes and outcomes.count(after) > 1


@pytest.mark.parametrize(
    "statement",
    [
        f"INSERT INTO named VALUES (1, 'a'), (2, '{'x' * 300}')",
        "INSERT INTO named VALUES (1, 'a'), (2, 'file')",
        "ALTER TABLE named ADD PARTITION (s = 'a') PARTITION (s = 'b') LOCATION '/named/s=file/below'",
    ],
    ids=["long", "file", "below-a-file"],
)
def test_a_directory_that_cannot_be_made_stops_the_whole_statement(local, statement):
    local.sql("CREATE TABLE named (n INT) PARTITIONED BY (s STRING) LOCATION '/named'")
    local.fs.write_bytes("/named/s=file", b"")
    before = contents(local)
    with pytest.raises(QueryError, match="directory"):
        local.sql(statement)
    assert contents(local) == before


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
    (tmp_path / "bad.py").write_text("import sys\nfor line in sys.stdin:\n    print(1 // (int(line) - 2))\n")
    local.sql(f"ADD FILE {tmp_path}/bad.py")
    before = contents(local)
    with pytest.raises(QueryError, match=r"(?s)bad\.py.*line 3.*ZeroDivisionError"):
        local.sql("""
            FROM t INSERT OVERWRITE TABLE u SELECT n
            INSERT INTO t SELECT TRANSFORM (n) USING 'python bad.py' AS n, p""")
    assert contents(local) == before


def test_a_damaged_catalog_is_named_and_left_alone(home, local):
    (home / "catalog.sqlite").write_bytes(b"not a database, but somebody's bytes" * 10)
    with pytest.raises(HomeError, match=r"catalog\.sqlite"):
        local.sql("SHOW TABLES")
    assert (home / "catalog.sqlite").read_bytes().startswith(b"not a database")
