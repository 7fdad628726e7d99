"""The two back ends side by side, where answers hold paths and times, or where one reads what the other wrote."""

import re
import uuid

import pytest

import workbench

COLUMNS = (
    "n BIGINT, m DECIMAL(6,3), s STRING, c CHAR(3), d DATE, t TIMESTAMP, a ARRAY<FLOAT>, mp MAP<STRING,STRUCT<x:INT>>"
)
ROW = """
    SELECT 1, 0.5, 'é', 'a', DATE '1950-02-03', TIMESTAMP '2001-02-03 04:05:06.5', array(CAST(3.7 AS FLOAT)),
           map('k', named_struct('x', 2))
"""
STATISTICS = re.compile("COLUMN_STATS|num[A-Z]|rawDataSize|totalSize|SORTBUCKET|Expanded Query")


@pytest.fixture
def both(home, cluster, monkeypatch):
    monkeypatch.setenv("WORKBENCH_HOME", str(home))
    name = f"test_{uuid.uuid4().hex[:12]}"
    with workbench.connect("local") as local:
        for wb in (local, cluster):
            wb.sql(f"CREATE DATABASE {name} COMMENT 'about'; USE {name}")
        yield local, cluster


def test_descriptions_differ_only_in_statistics_hosts_and_times(both):
    def described(wb):
        wb.sql(r"""
            CREATE TABLE t (id INT COMMENT 'the key', s STRUCT<a:INT,b:MAP<STRING,INT>>, m DECIMAL(4,2))
            COMMENT 'about t' PARTITIONED BY (yr INT) CLUSTERED BY (id) SORTED BY (id DESC) INTO 2 BUCKETS
            ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' COLLECTION ITEMS TERMINATED BY '\002'
            TBLPROPERTIES ('x'='y');
            CREATE EXTERNAL TABLE o (id INT) STORED AS PARQUET;
            CREATE VIEW v AS SELECT id
            FROM o""")
        statements = [f"{verb} {table}" for verb in ("DESCRIBE FORMATTED", "SHOW CREATE TABLE") for table in "to"]
        statements += ["SHOW TBLPROPERTIES o", f"DESCRIBE DATABASE {wb.hive.current_database()}"]
        rows = [str(row) for sql in statements for row in wb.hive.execute(sql).rows.to_pylist()]
        return [
            re.sub(r"hdfs://[^/]*|\d{10}|\w+ \w+ \d\d [\d:]+ UTC", "", row)
            for row in rows
            if not STATISTICS.search(row)
        ]

    assert described(both[0]) == described(both[1])


@pytest.mark.parametrize("stored_as", ["ORC", "PARQUET", "AVRO"])
def test_each_reads_the_files_that_the_other_wrote(both, root, stored_as):
    for wb in both:
        wb.sql(f"CREATE TABLE t ({COLUMNS}) STORED AS {stored_as} LOCATION '{root}'; INSERT INTO t {ROW}")
    files = [wb.fs.read_bytes(f"{root}/000000_0") for wb in both]
    for wb, others in zip(both, reversed(files), strict=True):
        wb.fs.write_bytes(f"{root}/other", others)
    ours, hives = (wb.sql("SELECT * FROM t").to_numpy().tolist() for wb in both)
    assert ours == hives == [hives[0]] * 2
