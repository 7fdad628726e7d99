"""A query reads only the partitions and rows that it needs, and still gives the whole table's answer."""

import pytest

import workbench
from workbench.errors import QueryError
from workbench.hive.embedded import snapshot
from workbench.hive.embedded.formats import lines


@pytest.fixture
def days(local):
    local.sql("""
        CREATE TABLE flat (n INT, `#` INT, kind STRING, day INT);
        INSERT INTO flat VALUES (1, 3, 'a', 1), (2, 2, 'a', 2), (3, 1, 'b', 10), (4, 0, 'b', NULL), (9, 0, 'b', 2);
        CREATE TABLE parted PARTITIONED BY (kind, day) LOCATION '/parted' AS SELECT * FROM flat;
        CREATE TABLE other AS SELECT n AS m FROM flat WHERE n < 5""")
    return local


def rows(wb, query):
    return sorted(wb.hive.execute(query).tuples(), key=repr)


def test_the_answer_is_that_of_an_unpartitioned_table(days):
    conditions = ["day = 2", "t.day > '9'", "day IS NULL", "day = 1 OR n = 3", "`#` = 0 AND kind <> 'a'", "day = 7"]
    joins = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
    sources = ["{} t", "{} t LATERAL VIEW explode(array(1, 2)) e AS m", "{} t LEFT SEMI JOIN other ON n = m"]
    sources += [form for join in joins for form in (f"{{}} t {join} other ON n = m", f"other {join} {{}} t ON n = m")]
    queries = [f"SELECT * FROM {source} WHERE {condition}" for source in sources for condition in conditions]
    queries += [
        "SELECT a.n, b.n FROM {0} a, {0} b WHERE a.day = 1 AND b.day = 2",
        "SELECT n FROM {0} WHERE day = 1 UNION ALL SELECT n FROM {0}",
        "SELECT n FROM {0} WHERE day = (SELECT max(day) FROM {0})",
        "SELECT n FROM {0} a WHERE EXISTS (SELECT 1 FROM {0} b WHERE a.day = 2 AND b.day = a.n)",
    ]
    for query in queries:
        assert rows(days, query.format("parted")) == rows(days, query.format("flat")), query


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        ("BIGINT", "9", "10"),
        ("DOUBLE", "-0.5", "1e10"),
        ("DECIMAL(5,2)", "9.5", "10"),
        ("BOOLEAN", "false", "true"),
        ("DATE", "'1999-12-31'", "'2000-01-01'"),
        ("TIMESTAMP", "'2000-01-01 09:00:00'", "'2000-01-01 09:00:00.5'"),
        ("CHAR(3)", "'a'", "'é$1'"),
    ],
)
def test_partitions_are_chosen_by_their_typed_values(local, kind, low, high):
    local.sql(f"""
        CREATE TABLE flat AS SELECT 1 AS n, CAST({low} AS {kind}) AS p UNION ALL SELECT 2, CAST({high} AS {kind});
        CREATE TABLE parted PARTITIONED BY (p) AS SELECT * FROM flat""")
    assert rows(local, "SELECT * FROM parted") == rows(local, "SELECT * FROM flat")
    assert rows(local, f"SELECT n FROM parted WHERE p > CAST({low} AS {kind})") == [(2,)]


def test_a_damaged_file_matters_only_to_those_who_need_it(days):
    days.fs.write_bytes("/parted/kind=b/day=10/broken.gz", b"no gzip")
    assert rows(days, "SELECT n FROM parted JOIN other ON n = m WHERE day < 10 AND n > 1") == [(2,)]
    with pytest.raises(QueryError, match=r"broken\.gz"):
        days.sql("SELECT n FROM parted WHERE day <= 10")


def test_a_random_test_is_made_for_each_row(local):
    local.sql("""
        CREATE TABLE t PARTITIONED BY (p) AS
        SELECT pos, pos % 40 AS p FROM (SELECT posexplode(split(space(3999), ' '))) numbers""")
    assert rows(local, "SELECT COUNT(DISTINCT p) FROM t WHERE rand() + 0 * p < 0.5") == [(40,)]


def test_two_parts_of_a_table_are_of_one_moment(days, monkeypatch):
    def rows_then_change(*arguments):
        monkeypatch.setattr(snapshot.Snapshot, "rows", read)
        with workbench.connect("local") as other:
            other.sql("INSERT OVERWRITE TABLE parted SELECT -n, `#`, kind, day FROM flat")
        return read(*arguments)

    read = snapshot.Snapshot.rows
    monkeypatch.setattr(snapshot.Snapshot, "rows", rows_then_change)
    assert rows(days, "SELECT a.n, b.n FROM parted a, parted b WHERE a.day = 1 AND b.day = 10") == [(-1, -3)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT n FROM t LIMIT 1, 2", [1, 1]),
        ("SELECT  DISTINCT n FROM t LIMIT 2", [1, 2]),
        ("SELECT n FROM t UNION SELECT n FROM t LIMIT 2", [1, 2]),
        ("SELECT n FROM two EXCEPT SELECT n FROM t LIMIT 1", []),
        ("SELECT n FROM t WHERE n > 1 LIMIT 1", [2]),
        ("SELECT n FROM t ORDER BY n DESC LIMIT 1", [2]),
        ("SELECT 1 + COUNT(*) FROM t LIMIT 1", [11]),
        ("SELECT MAX(n) OVER () FROM t LIMIT 1", [2]),
        ("SELECT COUNT(*) FROM (SELECT n FROM t LIMIT 2) few, t", [20]),
    ],
)
def test_a_limit_cuts_a_large_table_short_only_where_it_may(local, monkeypatch, query, expected):
    monkeypatch.setattr(snapshot, "LARGE_TABLE_BYTES", 0)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 4)
    local.fs.write_bytes("/t/f", b"1\n" * 9 + b"2\n")
    local.sql("CREATE EXTERNAL TABLE t (n INT) LOCATION '/t'; CREATE TABLE two AS SELECT 2 AS n")
    assert rows(local, query) == [(n,) for n in expected]
