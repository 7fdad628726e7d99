"""Queries that stock Hive 4.0.1 answers wrongly: both back ends give the right rows, or the same refusal."""

import pytest

import workbench
from workbench.errors import QueryError, UnsupportedError

SALES = "1\t2019\t1\t5\n2\t2020\t1\t10\n3\t2020\t2\t20\n4\t2020\t2\t30\n5\t\\N\t3\t1\n"
BY_MONTH = [(2020, 1, 10), (2020, 2, 50), (2020, None, 60), (None, None, 60)]
ROLLUP = "SELECT year, month, sum(n) AS n FROM sales WHERE year = 2020 GROUP BY year, month WITH ROLLUP"
LARGER = "FROM sales x WHERE x.n > s.n"


@pytest.fixture
def sales(wb, database, root):
    wb.fs.write_bytes(f"{root}/sales/part-0", SALES.encode())
    wb.create_table("sales", f"{root}/sales", dict.fromkeys(["id", "year", "month", "n"], "INT"))
    return wb


def rows(session, query):
    return sorted(session.hive.execute(query).tuples(), key=str)


RIGHT = {
    "rollup": (ROLLUP, BY_MONTH),
    "cube and having": (
        "SELECT year, month, count(*) FROM sales WHERE year IN (2020) GROUP BY CUBE (year, month) HAVING year IS NULL",
        [(None, 1, 1), (None, 2, 2), (None, None, 3)],
    ),
    "constant key": (
        "SELECT k, coalesce(k, 'all'), k IS NULL FROM (SELECT 'a' k FROM sales) t GROUP BY k GROUPING SETS (k, ())",
        [("a", "a", False), (None, "all", True)],
    ),
    "rollup that the optimizer skips": (ROLLUP.replace("sales", "sales TABLESAMPLE (9 ROWS)"), BY_MONTH),
    "needless distinct": (ROLLUP.replace("SELECT", "SELECT DISTINCT"), BY_MONTH),
    "rollup with grouping sets": (f"{ROLLUP} GROUPING SETS (year, month)", BY_MONTH),
    "distinct outside": (f"SELECT DISTINCT year FROM ({ROLLUP}) t", [(2020,), (None,)]),
    "null keys first": (
        """SELECT id, sum(n) OVER (ORDER BY year DESC RANGE BETWEEN CURRENT ROW AND 1 FOLLOWING),
        count(*) OVER (ORDER BY year NULLS FIRST RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM sales""",
        [(1, 5, 4), (2, 65, 4), (3, 65, 4), (4, 65, 4), (5, 1, 1)],
    ),
    "repeated key": (
        "SELECT year FROM sales GROUP BY year HAVING sum(n) > (SELECT sum(n) FROM sales WHERE year = 2019)",
        [(2020,)],
    ),
    "repeated key of a common table": (
        """WITH t AS (SELECT * FROM sales)
        SELECT month % 2, (SELECT count(*) FROM t WHERE month % 2 = 0) FROM t GROUP BY month % 2""",
        [(0, 2), (1, 2)],
    ),
    "outer key": (
        "SELECT month, (SELECT m FROM (SELECT id, n AS m FROM sales) t WHERE id = month) FROM sales GROUP BY month",
        [(1, 5), (2, 10), (3, 20)],
    ),
    "what hive guesses rightly": (
        f"""SELECT id, (SELECT coalesce(count(*), 0) * 2 {LARGER}), (SELECT sum(x.n) / count(*) {LARGER})
        FROM sales s WHERE id IN (2, 4)""",
        [(2, 4, 25), (4, 0, None)],
    ),
    "having that needs rows": (
        f"SELECT id FROM sales s WHERE EXISTS (SELECT 1 {LARGER} HAVING count(*) > 2)",
        [(1,), (5,)],
    ),
    "an alias that is a column's name": (
        "SELECT s.year AS year, sum(n) AS n FROM sales s GROUP BY year HAVING year > 1 AND sum(n) > 5 ORDER BY n",
        [(2020, 60)],
    ),
    "stack": ("SELECT stack(2, 'm', month, 'n', n) FROM sales WHERE id = 1", [("m", 1), ("n", 5)]),
    "not correlated": (
        """SELECT id FROM sales WHERE id = (SELECT count(*) + 1 FROM sales WHERE year = 2020)
        AND n = (SELECT n FROM sales x WHERE x.id > 0 AND month > 0 ORDER BY n DESC LIMIT 1)""",
        [(4,)],
    ),
}


@pytest.mark.parametrize("case", RIGHT)
def test_the_answer_is_right(sales, case):
    query, expected = RIGHT[case]
    assert rows(sales, query) == expected


def test_subtotals_are_right_under_views_of_another_session(sales, database):
    assert len(sales.sql("SELECT * FROM sales")) == 5
    sales.sql(f"CREATE VIEW totals AS {ROLLUP}; CREATE VIEW report AS SELECT * FROM totals")
    assert rows(sales, "SELECT * FROM report") == BY_MONTH
    with workbench.connect() as other:
        assert rows(other, f"SELECT * FROM {database}.report") == BY_MONTH


def test_inline_reads_a_text_table(wb, database, root):
    wb.fs.write_bytes(f"{root}/pairs/part-0", b"a:1|b:2\n")
    wb.sql(f"""CREATE EXTERNAL TABLE pairs (p ARRAY<STRUCT<k:STRING,n:INT>>) ROW FORMAT DELIMITED
        COLLECTION ITEMS TERMINATED BY '|' MAP KEYS TERMINATED BY ':' LOCATION '{root}/pairs'""")
    assert rows(wb, "SELECT inline(p) FROM pairs") == [("a", 1), ("b", 2)]


def test_subtotals_read_only_their_partition(cluster, root):
    name = f"parts_{root.rpartition('/')[2]}"
    cluster.sql(f"CREATE EXTERNAL TABLE {name} (month INT, n INT) PARTITIONED BY (year INT) LOCATION '{root}'")
    cluster.sql(f"ALTER TABLE {name} ADD PARTITION (year = 2019) PARTITION (year = 2020)")
    [(inputs,)] = rows(cluster, f"EXPLAIN DEPENDENCY {ROLLUP.replace('sales', name)}")
    cluster.sql(f"DROP TABLE {name}")
    assert "year=2020" in inputs
    assert "year=2019" not in inputs


BEFORE = "SELECT sum(n) OVER (ORDER BY id RANGE BETWEEN 7 PRECEDING AND 1 PRECEDING) AS n FROM sales"
REFUSED = [
    (BEFORE, "a RANGE that"),
    (f"CREATE TABLE kept STORED AS TEXTFILE AS {BEFORE}", "a RANGE that"),
    (f"CREATE VIEW kept AS {BEFORE}", "a RANGE that"),
    (f"WITH t AS ({BEFORE}) INSERT INTO sales SELECT n, n, n, n FROM t", "a RANGE that"),
    (
        "SELECT sum(n) OVER w FROM sales WINDOW w AS (ORDER BY id RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)",
        "a RANGE that",
    ),
    ("SELECT DISTINCT year FROM sales GROUP BY year, month WITH ROLLUP", "SELECT DISTINCT"),
    ("SELECT DISTINCT year, count(*) FROM sales GROUP BY CUBE (year, month)", "SELECT DISTINCT"),
    ("SELECT DISTINCT year, rank() OVER (ORDER BY year) FROM sales GROUP BY year", "SELECT DISTINCT"),
    (
        "SELECT s.year FROM sales s GROUP BY s.year HAVING count(*) > (SELECT count(*) FROM sales s WHERE s.year = 1)",
        "a subquery whose WHERE",
    ),
    (f"SELECT (SELECT count(*) + 1 {LARGER}) FROM sales s", "a correlated subquery"),
    (f"SELECT (SELECT count(x.year) / count(*) {LARGER}) FROM sales s", "a correlated subquery"),
    (f"SELECT (SELECT if(sum(x.n) IS NULL, 0, sum(x.n)) {LARGER}) FROM sales s", "a correlated subquery"),
    (f"SELECT (SELECT CASE WHEN count(*) > 0 THEN sum(x.n) END {LARGER}) FROM sales s", "a correlated subquery"),
    (f"SELECT (SELECT nvl(sum(x.n), 0) {LARGER}) FROM sales s", "a correlated subquery"),
    (f"SELECT (SELECT if(sum(x.n) > 9, 1, 0) {LARGER}) FROM sales s", "a correlated subquery"),
    ("SELECT (SELECT count(*) + 1 FROM sales WHERE n > m) FROM (SELECT n AS m FROM sales) t", "a correlated subquery"),
    (f"SELECT id FROM sales s WHERE EXISTS (SELECT 1 {LARGER} HAVING count(*) < 2)", "a correlated subquery"),
    (f"SELECT id FROM sales s WHERE EXISTS (SELECT max(x.n) {LARGER} HAVING max(x.n) > 9)", "a correlated subquery"),
    (f"SELECT (SELECT x.id {LARGER} ORDER BY x.id LIMIT 1) FROM sales s", "LIMIT in a correlated"),
]


def test_the_rest_is_refused(sales):
    for statement, what in REFUSED:
        with pytest.raises(UnsupportedError, match=f"^Refused, because Hive 4.0.1 gives wrong answers for {what}"):
            sales.sql(statement)


@pytest.mark.parametrize(
    "item", [f"(SELECT CAST(max(x.n) AS STRING) {LARGER})", f"(SELECT max(x.n) > 1 {LARGER})", "lead(n, 0) OVER ()"]
)
def test_what_hive_fails_on_gets_no_embedded_answer(local, item):
    with pytest.raises(UnsupportedError, match="does not support"):
        local.sql(f"WITH sales AS (SELECT 1 AS n) SELECT {item} FROM sales s")


def test_what_hive_rejects_is_rejected(sales):
    for query in [
        "SELECT 1 FROM sales HAVING 1 > 0",
        f"SELECT (SELECT if(isnotnull(), if(), count(*)) {LARGER}) FROM sales s",
        "SELECT sum(n) AS n FROM sales GROUP BY year HAVING sum(n) > 1 ORDER BY sum(n)",
        "SELECT sum(n) AS n FROM sales GROUP BY year HAVING n > 1 ORDER BY max(n) + 1",
        "SELECT s.year AS y FROM sales s GROUP BY year HAVING y > 1",
        "SELECT year + 1 AS y FROM sales s GROUP BY s.year + 1 HAVING y > 1",
        "SELECT id FROM sales WHERE id IN (SELECT FROM)",
        "SELECT (SELECT count(*) + 1 FROM nowhere WHERE k = 1) FROM sales",
    ]:
        with pytest.raises(QueryError):
            sales.sql(query)


def test_sorting_an_array_leaves_the_column_as_it_is(wb, root):
    wb.fs.write_bytes(f"{root}/rows", b"3|1|2\n")
    table = {"t": wb.create_table(f"arrays_{root[-8:]}", root, {"a": "ARRAY<INT>"})}
    assert wb.sql("SELECT sort_array(a), a FROM %(t)s", table).to_numpy().tolist() == [[[1, 2, 3], [3, 1, 2]]]
