"""What the recordings cannot show: refusals, safeguards, files on disk, and any text at all."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hive import conformance
from workbench.errors import QueryError, UnsupportedError, UsageError, WorkbenchError
from workbench.hive.embedded.duck import Duck

AWKWARD = st.lists(
    st.sampled_from([*"a '\"`;%#=/\\\n\t,|é日$*?[", "..", "${x}", "$1", "%2F", "\x01"]), min_size=1, max_size=6
).map("".join)
names = (f"t{number}" for number in itertools.count())


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE x (a INT) STORED AS SEQUENCEFILE",
        "CREATE TABLE x (a INT) ROW FORMAT SERDE 'com.example.SerDe'",
        "CREATE TABLE x (a INT) STORED BY 'org.apache.hadoop.hive.hbase.HBaseStorageHandler'",
        "CREATE TABLE x (a UNIONTYPE<INT,STRING>)",
        "CREATE TABLE x (a INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY 'þ'",
        "CREATE EXTERNAL TABLE x (a INT) LOCATION 's3a://bucket/x'",
        "CREATE EXTERNAL TABLE x (a INT) LOCATION 'file:///x'",
        "CREATE TEMPORARY FUNCTION f AS 'com.example.F'",
        "CREATE MATERIALIZED VIEW v AS SELECT 1",
        "EXPLAIN SELECT 1",
        "SHOW FUNCTIONS",
        "SET hive.mapred.mode=strict",
        "SET hive.lazysimple.extended_boolean_literal=true",
        "SET hive.exec.default.partition.name=none",
        "SET hive.txn.manager=org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
        "SET textinputformat.record.delimiter=|",
        "SET fs.defaultFS",
    ],
)
def test_what_only_the_cluster_can_answer_is_refused(local, statement):
    with pytest.raises(UnsupportedError, match="`cluster` profile"):
        local.sql(statement)
    assert local.sql("SHOW TABLES").empty


def test_tuning_settings_and_defaults_are_accepted(local):
    local.sql("""
        SET hive.auto.convert.join=false; SET hive.vectorized.execution.enabled=true; SET hive.cli.print.header=true;
        SET hive.execution.engine=tez; SET mapreduce.job.reduces=4; SET hive.enforce.bucketing=true;
        SET hive.lazysimple.extended_boolean_literal=FALSE; SET hive.merge.mapfiles=false; RESET""")
    assert local.sql("SET hive.merge.mapfiles").iloc[0, 0] == "hive.merge.mapfiles=true"


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("CREATE TABLE x (a INT) LOCATION '/'; DROP TABLE x", UsageError),
        ("CREATE TABLE x (a INT) LOCATION '/user/hive'; INSERT OVERWRITE TABLE x SELECT 1", UsageError),
        ("INSERT OVERWRITE DIRECTORY '/user' SELECT 1", UsageError),
        ("INSERT OVERWRITE DIRECTORY '/user/hive/warehouse/t' SELECT 1 WHERE false", UnsupportedError),
        ("LOAD DATA INPATH '/user/hive/warehouse/t/000000_0' OVERWRITE INTO TABLE t", QueryError),
        ("CREATE TABLE x (a INT) LOCATION '/../outside'", QueryError),
        ("ALTER TABLE t RENAME TO x trailing words", QueryError),
    ],
)
def test_a_slip_loses_nothing(local, statement, error):
    local.sql("CREATE TABLE t AS SELECT 1 AS n")
    with pytest.raises(error):
        local.sql(statement)
    assert local.sql("SELECT * FROM t").n.tolist() == [1]


@pytest.mark.parametrize(
    "sql", ["FROM read_text('{}')", "COPY (SELECT 1) TO '{}'", "SET enable_external_access = true"]
)
def test_duckdb_itself_is_locked_into_the_workspace(tmp_path, sql):
    (secret := tmp_path / "secret").write_text("mine")
    duck = Duck(tmp_path / "workspace", print)
    with pytest.raises(UnsupportedError, match=r"disabled by configuration|configuration has been locked"):
        duck.run(sql.format(secret))
    assert secret.read_text() == "mine"


def test_a_link_does_not_lead_a_table_out_of_the_namespace(local, tmp_path):
    (tmp_path / "secret").write_text("mine\n")
    local.sql("CREATE EXTERNAL TABLE t (line STRING) LOCATION '/t'")
    local.fs.local_path("/t").joinpath("link").symlink_to(tmp_path / "secret")
    with pytest.raises(PermissionError):
        local.sql("SELECT * FROM t")


@settings(max_examples=20)
@given(text=AWKWARD)
def test_text_stays_text_in_values_partitions_and_comments(local, text):
    name = next(names)
    escaped = r"ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' ESCAPED BY '\\'"
    local.sql(
        f"""
        CREATE TABLE {name} (s STRING COMMENT %(text)s, a ARRAY<STRING>) PARTITIONED BY (p STRING) {escaped}
        TBLPROPERTIES ('serialization.escape.crlf'='true', 'note'=%(text)s);
        INSERT INTO {name} PARTITION (p = %(text)s) SELECT %(text)s, array(%(text)s);
        INSERT INTO {name} SELECT * FROM {name}""",
        {"text": text},
    )
    assert local.sql(f"SELECT * FROM {name}").to_numpy().tolist() == [[text, [text], text]] * 2
    assert len(local.fs.ls(f"/user/hive/warehouse/{name}")) == 1
    assert local.sql(f"DESCRIBE {name}").comment[0] == text
    assert local.sql(f"SHOW TBLPROPERTIES {name}('note')").prpt_value[0] == text


RECORDED = [
    step["sql"]
    for name, suite in conformance.load("hive_tables.json").items()
    for step in suite["steps"]
    if name in ("definitions", "partitions")
]


@settings(max_examples=400)
@given(sql=st.sampled_from(RECORDED), data=st.data())
def test_a_garbled_statement_gets_one_of_our_errors(local, sql, data):
    local.sql(
        "CREATE TABLE IF NOT EXISTS c (a INT); CREATE TABLE IF NOT EXISTS pp (a INT) PARTITIONED BY (p STRING, q INT)"
    )
    words = re.findall(r"'[^']*'|\w+|\S", sql)
    start = data.draw(st.integers(0, len(words) - 1))
    words[start : start + data.draw(st.sampled_from([0, 1, 2, 99]))] = data.draw(
        st.lists(st.sampled_from(words), max_size=1)
    )
    try:
        result = local.hive.execute(" ".join(words))
    except WorkbenchError as error:
        assert "Parser Error" not in str(error) and "Binder Error" not in str(error)
    else:
        assert result is None or len(result.columns) == result.rows.num_columns


def test_files_are_named_and_compressed_as_hive_does_it(local):
    local.sql("""
        CREATE TABLE t (n INT) PARTITIONED BY (p STRING) LOCATION '/t';
        INSERT INTO t VALUES (1, 'a/b'), (2, NULL);
        INSERT INTO t VALUES (3, 'a/b');
        SET hive.exec.compress.output=true;
        INSERT INTO t VALUES (4, 'z')""")
    assert [file.path for file in local.fs.data_files("/t")] == [
        "/t/p=__HIVE_DEFAULT_PARTITION__/000000_0",
        "/t/p=a%2Fb/000000_0",
        "/t/p=a%2Fb/000000_0_copy_1",
        "/t/p=z/000000_0.deflate",
    ]
    assert local.fs.head("/t") == "2\n1\n3\n4\n"


def test_several_inserts_split_the_same_random_rows(local):
    local.sql("""
        CREATE TABLE train (n INT); CREATE TABLE test (n INT);
        FROM (SELECT pos, rand() AS draw FROM (SELECT posexplode(split(space(499), ' '))) numbers) drawn
        INSERT INTO train SELECT pos WHERE draw < 0.8
        INSERT INTO test SELECT pos WHERE draw >= 0.8""")
    assert sorted(local.sql("SELECT n FROM train UNION ALL SELECT n FROM test").n) == list(range(500))


def test_two_inserts_that_meet_in_one_directory_both_arrive(local):
    local.sql("""
        CREATE TABLE t (n INT) PARTITIONED BY (p INT);
        FROM (SELECT 1 AS n) one INSERT INTO t PARTITION (p = 1) SELECT n INSERT INTO t SELECT n + 1, 1""")
    assert sorted(local.sql("SELECT n FROM t").n) == [1, 2]


def test_an_error_far_into_a_query_is_ours_and_writes_nothing(local):
    local.fs.write_bytes("/numbers/f", b"1\n" * 5_000_000 + b"\\N\n")
    local.sql("CREATE TABLE numbers (n INT) LOCATION '/numbers'; CREATE TABLE t (n INT NOT NULL)")
    with pytest.raises(QueryError, match="NOT NULL constraint"):
        local.sql("INSERT INTO t SELECT n FROM numbers")
    assert local.sql("SELECT * FROM t").empty


def test_many_partitions_keep_their_rows_in_order(local):
    local.sql("""
        SET hive.exec.max.dynamic.partitions.pernode=300;
        CREATE TABLE t PARTITIONED BY (p) LOCATION '/t' AS
        SELECT pos, pos % 300 AS p FROM (SELECT posexplode(split(space(899), ' '))) numbers ORDER BY pos DESC;
        ALTER TABLE t DROP PARTITION (p >= 200)""")
    assert len(local.sql("SHOW PARTITIONS t")) == len(local.fs.ls("/t")) == 200
    assert local.fs.head("/t/p=7") == "607\n307\n7\n"
    assert local.sql("SELECT COUNT(*) FROM t").iloc[0, 0] == 600
