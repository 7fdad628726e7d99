"""Several sessions on one home."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import workbench
from workbench.errors import QueryError
from workbench.hive.embedded import scanning
from workbench.hive.embedded.statements import insert


def test_eight_sessions_write_and_read_at_once(local):
    def work(number):
        with workbench.connect("local") as wb:
            wb.sql("""
                CREATE DATABASE IF NOT EXISTS d; USE d;
                CREATE TABLE IF NOT EXISTS log (who INT) PARTITIONED BY (turn INT);
                CREATE TABLE IF NOT EXISTS latest (who INT) PARTITIONED BY (p INT)""")
            wb.sql(f"CREATE TABLE own_{number} AS SELECT {number} AS n")
            for turn in range(3):
                wb.sql(f"INSERT INTO log VALUES ({number}, {turn})")
                wb.sql(f"INSERT OVERWRITE TABLE latest VALUES ({number}, 1), ({number}, 2), ({number}, 3)")
                assert wb.sql("SELECT COUNT(*), COUNT(DISTINCT who) FROM latest").iloc[0].tolist() == [3, 1]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert sorted(local.sql("SELECT * FROM d.log").to_numpy().tolist()) == [[n, t] for n in range(8) for t in range(3)]
    assert len(local.sql("SHOW TABLES IN d")) == 10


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
        monkeypatch.setattr(scanning, "_link", link)
        link(*arguments)
        write(2)

    write(1)
    local.sql("CREATE EXTERNAL TABLE t (n INT) LOCATION '/output'")
    link = scanning._link
    monkeypatch.setattr(scanning, "_link", link_and_replace)
    assert local.sql("SELECT n FROM t").n.tolist() == [2, 2]


def test_a_home_can_be_moved(home, tmp_path, monkeypatch):
    with workbench.connect("local") as wb:
        wb.sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS n, 'a' AS p; CREATE VIEW v AS SELECT * FROM t")
    assert str(home).encode() not in (home / "catalog.sqlite").read_bytes()
    monkeypatch.setenv("WORKBENCH_HOME", shutil.move(home, str(tmp_path / "it's [a] *new* $1 home")))
    monkeypatch.setattr(scanning, "LARGE_TABLE_BYTES", 0)
    monkeypatch.setattr(scanning, "LARGE_FILE_BYTES", 0)
    with workbench.connect("local") as wb:
        assert wb.sql("SELECT * FROM v").to_numpy().tolist() == [[1, "a"]]
