"""Several sessions on one home."""

import shutil
import sys
from contextlib import ExitStack
from subprocess import PIPE, Popen

import pytest

import workbench
from workbench.errors import QueryError
from workbench.hive.embedded import listing, snapshot
from workbench.hive.embedded.statements import insert

WORK = """
import sys, workbench
from workbench.cli.common import leave_out
leave_out("pandas")
number = int(sys.argv[1])
with workbench.connect("local") as wb:
    run = wb.hive.execute
    print(run("SELECT 1").tuples(), flush=True)
    sys.stdin.read()
    run(f'''
        CREATE DATABASE IF NOT EXISTS d; USE d;
        CREATE TABLE IF NOT EXISTS log (who INT) PARTITIONED BY (turn INT);
        CREATE TABLE IF NOT EXISTS latest (who INT) PARTITIONED BY (p INT);
        CREATE TABLE IF NOT EXISTS winner AS SELECT {number} AS n''')
    for turn in range(3):
        run(f'''
            CREATE TABLE new_{number} AS SELECT {number} AS n, {turn} AS turn;
            INSERT INTO log SELECT * FROM new_{number};
            DROP TABLE IF EXISTS own_{number};
            ALTER TABLE new_{number} RENAME TO own_{number};
            INSERT OVERWRITE TABLE latest VALUES ({number}, 1), ({number}, 2), ({number}, 3)''')
        assert run("SELECT COUNT(*), COUNT(DISTINCT who) FROM latest").tuples() == [(3, 1)]
        assert run("SELECT a.who - b.who FROM latest a, latest b WHERE a.p = 1 AND b.p = 3").tuples() == [(0,)]
"""


def test_eight_processes_create_write_and_read_at_once(local, home):
    """They also start on a home that has no catalog yet."""
    with ExitStack() as stack:
        commands = ([sys.executable, "-c", WORK, str(number)] for number in range(8))
        children = [stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE)) for command in commands]
        for child in children:
            child.stdout.readline()
        for child in children:
            child.stdin.close()
    assert [child.returncode for child in children] == [0] * 8
    assert list(home.glob("files/.workbench-hive/*")) == []
    assert sorted(local.sql("SELECT * FROM d.log").to_numpy().tolist()) == [[n, t] for n in range(8) for t in range(3)]
    assert [local.sql(f"SELECT * FROM d.own_{n}").to_numpy().tolist() for n in range(8)] == [[[n, 2]] for n in range(8)]
    assert len(local.sql("SELECT * FROM d.winner")) == 1
    assert len(local.sql("SHOW TABLES IN d")) == len(local.fs.ls("/user/hive/warehouse/d.db")) == 11


def test_temporary_tables_settings_and_the_database_belong_to_one_session(local):
    with workbench.connect("local") as other:
        other.sql("CREATE DATABASE d; USE d; SET x=1; CREATE TEMPORARY TABLE default.t AS SELECT 1 AS n")
        location = next(row[1] for row in other.sql("DESCRIBE FORMATTED default.t").to_numpy() if "Location" in row[0])
        assert local.fs.exists(location)
        assert local.sql("SHOW TABLES").empty
        assert local.sql("SET x").iloc[0, 0] == "x is undefined"
        assert local.sql("SELECT current_database()").iloc[0, 0] == "default"
    assert not local.fs.exists(location)


def test_rows_are_not_written_to_a_table_that_changed_meanwhile(local, monkeypatch):
    local.sql("CREATE TABLE t (n INT)")
    stage = insert.stage

    def stage_while_another_replaces(*arguments):
        with workbench.connect("local") as other:
            other.sql("DROP TABLE t; CREATE TABLE t (s STRING) STORED AS ORC")
        return stage(*arguments)

    monkeypatch.setattr(insert, "stage", stage_while_another_replaces)
    with pytest.raises(QueryError, match="dropped or altered"):
        local.sql("INSERT INTO t VALUES (1)")
    assert local.sql("SELECT * FROM t").empty


def test_a_directory_that_is_replaced_while_it_is_opened_is_read_whole(local, monkeypatch):
    def write(number):
        with local.fs.replacing("/output") as draft:
            for name in "ab":
                local.fs.write_bytes(f"{draft}/{name}", b"%d\n" % number)

    def link_and_replace(*arguments):
        monkeypatch.setattr(listing, "_link", link)
        link(*arguments)
        write(2)

    write(1)
    local.sql("CREATE EXTERNAL TABLE t (n INT) LOCATION '/output'")
    link = listing._link
    monkeypatch.setattr(listing, "_link", link_and_replace)
    assert local.sql("SELECT n FROM t").n.tolist() == [2, 2]


def test_a_home_can_be_moved(home, tmp_path, monkeypatch):
    with workbench.connect("local") as wb:
        wb.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS n, 'a' AS p; CREATE VIEW v AS SELECT * FROM t")
    assert str(home).encode() not in (home / "catalog.sqlite").read_bytes()
    monkeypatch.setenv("WORKBENCH_HOME", shutil.move(home, str(tmp_path / "it's [a] *new* $1 home")))
    monkeypatch.setattr(snapshot, "LARGE_TABLE_BYTES", 0)
    monkeypatch.setattr(listing, "SMALL_FILE_BYTES", 0)
    with workbench.connect("local") as wb:
        assert wb.sql("SELECT * FROM v").to_numpy().tolist() == [[1, "a"]]
