"""What no recording shows: errors, limits, growth with nesting, and that a query's text stays text."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.capped import run_capped
from tests.hive.embedded.query import generator, manual
from workbench.errors import LimitError, QueryError, UnsupportedError, WorkbenchError
from workbench.hive.embedded.query.compiler import compile_query
from workbench.hive.embedded.query.runtime import prepare
from workbench.hive.lexer import quote_name, quote_string
from workbench.limits import SQL_NESTING


class NoTables:
    connection = duckdb.connect()
    prepare(connection)
    database = "default"
    within_views = ()

    def setting(self, name):
        return None

    def table(self, database, name, need):
        return None


def rows(text):
    return NoTables.connection.execute(compile_query(text, NoTables()).sql).fetchall()


def nested(form, core, depth):
    before, after = form.split("{}")
    return before * depth + core + after * depth


def test_the_manual_is_current():
    assert manual.PAGE.read_text() == manual.page()


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("SELECT 1,\n  nothing", QueryError, "line 2:2 Invalid table alias or column reference 'nothing'"),
        ("SELECT 1 FROM\nnowhere", QueryError, "line 2:0 Table not found 'nowhere'"),
        ("SELECT 1 + median(2)", QueryError, "line 1:11 Invalid function median"),
        ("SELECT 1 AS date", QueryError, "line 1:12 cannot recognize input near 'date'. It is a reserved word"),
        ("SELECT substr('a')", QueryError, "line 1:7 Wrong number of arguments: the form is substr("),
        ("SELECT (1", QueryError, "line 1:9 cannot recognize input near the end of the query"),
        ("SELECT sentences('a')", UnsupportedError, "sentences. Run this on the `cluster` profile."),
    ],
)
def test_an_error_says_what_and_where(text, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        rows(text)


def test_failures_while_running_keep_their_kind(local):
    with pytest.raises(QueryError, match="has no group 2"):
        local.sql("SELECT regexp_extract(s, '(a)', 2) FROM (SELECT 'a' s) t")
    with pytest.raises(UnsupportedError, match=r"^The embedded back end does not support the character set 'x'\. Run"):
        local.sql("SELECT encode('a', 'x')")
    with pytest.raises(UnsupportedError, match="Overflow"):
        local.sql("SELECT 9223372036854775807 + 1")


@pytest.mark.parametrize(
    "form",
    [
        "SELECT * FROM read_text('{}')",
        "SELECT * FROM '{}'",
        "SELECT * FROM `{}`",
        "SELECT * FROM glob('{}')",
        "SELECT read_blob('{}')",
        "SELECT `read_text`('{}')",
        "SELECT x FROM (SELECT 1) t LATERAL VIEW read_csv('{}') r AS x",
        "SELECT named_struct('a\" := (FROM read_text(\\'{}\\')), \"b', 1)",
        "SELECT current_setting('temp_directory')",
    ],
)
def test_a_query_cannot_name_a_file_or_a_duckdb_function(form, tmp_path):
    secret = tmp_path / "secret.csv"
    secret.write_text("secret\n")
    with pytest.raises((QueryError, UnsupportedError)):
        compile_query(form.format(secret), NoTables())


AWKWARD = st.lists(st.sampled_from([*"'\"`\\$01%_{}();é\n\0 ", "$0", "--", "SELECT ", "lambda ", "random()"])).map(
    "".join
)


@given(AWKWARD)
def test_text_stays_text(text):
    literal, name = quote_string(text), quote_name(f"x{text}".replace("${", ""))
    found = rows(
        f"SELECT {name}, substr({name}, -1000 % 1000), CASE {name} WHEN {literal} THEN {literal} END, "
        f"{name} IN ('other', {literal}), map({literal}, 1)[{name}] FROM (SELECT {literal} AS {name}) t"
    )
    assert found == [(text, text, text, True, 1)]


@pytest.mark.parametrize(
    ("form", "core", "expected"),
    [
        ("({})", "k", 7),
        ("nullif({}, 0)", "k", 7),
        ("greatest({}, 0)", "k", 7),
        ("round({}, 2)", "k / 1", 7),
        ("upper({})", "'a'", "A"),
        ("substr({}, -1)", "k", "7"),
        ("CAST({} || '' AS INT)", "k", 7),
        ("CAST({} AS STRING) + 0", "k", 7),
        ("CASE {} WHEN 1 THEN 1 WHEN 7 THEN 7 END", "k", 7),
        ("IF({} BETWEEN 1 AND 9, 7, 0)", "k", 7),
        ("({} IN (TRUE, k > 1))", "TRUE", True),
    ],
)
def test_nesting_up_to_the_limit_does_not_multiply_the_work(form, core, expected):
    def query(depth):
        return f"SELECT {nested(form, core, depth)} FROM (SELECT 7 k) t"

    half, whole = (len(compile_query(query(depth), NoTables()).sql) for depth in (SQL_NESTING // 2, SQL_NESTING - 1))
    assert whole < 2.2 * half
    assert rows(query(SQL_NESTING // 3)) == [(expected,)]


def test_a_common_table_is_compiled_once_however_often_it_is_named():
    steps = "".join(f", t{n + 1} AS (SELECT max(a.k + b.k) k FROM t{n} a JOIN t{n} b)" for n in range(20))
    assert rows(f"WITH t0 AS (SELECT 1 k){steps} SELECT k FROM t20") == [(2**20,)]


def test_long_flat_queries_are_answered_under_a_memory_cap():
    run_capped("""
        def each(form, count, separator):
            return separator.join(map(form.format, range(count)))

        with workbench.connect("local") as wb:
            for expression, expected in [
                (each("k = {}", 5000, " OR "), True),
                (f"k IN ({each('{}', 10_000, ', ')})", True),
                (f"CASE k {each('WHEN {0} THEN -{0}', 2000, ' ')} END", -7),
                (each("k", 500, " + "), 3500),
            ]:
                assert wb.sql(f"SELECT {expression} FROM (SELECT 7 k) t").iloc[0, 0] == expected
            assert sorted(wb.sql(each("SELECT {} k", 500, " UNION ALL "))["k"]) == list(range(500))
            assert len(wb.sql("VALUES " + each("({}, 'a')", 10_000, ", "))) == 10_000
    """)


def test_deeper_nesting_is_refused_under_a_memory_cap():
    run_capped("""
        from workbench.errors import LimitError
        from workbench.limits import SQL_NESTING as LIMIT

        def nested(before, core, after, depth):
            return before * depth + core + after * depth

        with workbench.connect("local") as wb:
            assert wb.sql(nested("SELECT k + 1 k FROM (", "SELECT 0 k", ") t", LIMIT)).iloc[0, 0] == LIMIT
            assert wb.sql(nested("SELECT (", "SELECT 1", ")", LIMIT)).iloc[0, 0] == 1
            assert wb.sql("SELECT 2" + " * 1" * LIMIT).iloc[0, 0] == 2
            for text in [
                "SELECT " + nested("(", "1", ")", LIMIT + 1),
                "SELECT " + nested("(", "1", ")", 1_000_000),
                nested("SELECT * FROM (", "SELECT 1", ") t", LIMIT + 1),
                "SELECT " + nested("CASE WHEN TRUE THEN ", "1", " END", 5000),
                "SELECT " + nested("array(", "1", ")", LIMIT),
                "SELECT " + "NOT " * 20_000 + "TRUE",
                "SELECT 1" + " + 1" * 20_000,
                "SELECT 1" + " % 2" * 1000,
                "SELECT 1" + " * 1" * (LIMIT + 1),
                "SELECT (1" + " DIV 1" * LIMIT + " + 1) * 2",
                "WITH " + "".join(f"t{n + 1} AS (SELECT * FROM t{n}), " for n in range(5000))
                + "t0 AS (SELECT 1) SELECT * FROM t5000",
            ]:
                with pytest.raises(LimitError, match="nested"):
                    wb.sql(text)
    """)


def test_the_recursion_limit_is_left_as_it_was():
    before, deep = sys.getrecursionlimit(), "SELECT " + nested("abs({})", "1", SQL_NESTING)
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(lambda _: compile_query(deep, NoTables()).sql, range(40)))) == 1
    with pytest.raises(LimitError):
        rows("SELECT " + "NOT " * 20_000 + "TRUE")
    assert sys.getrecursionlimit() == before


def test_damaged_queries_fail_with_our_errors():
    random, failures = Random(0), 0
    tables = "WITH v AS (SELECT 1 id, 2 i, 'a' s), shows AS (SELECT 1 show_id), votes AS (SELECT 1 show_id) "
    for _ in range(600):
        words = re.findall(r"'[^']*'|\w+|\S", generator.query(random))
        place = random.randrange(len(words))
        words[place : place + random.randrange(3)] = random.sample(words, random.randrange(3))
        try:
            compile_query(tables + " ".join(words), NoTables())
        except WorkbenchError:
            failures += 1
    assert failures
