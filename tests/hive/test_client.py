"""`wb.sql`: binding, variables, result types, errors and limits, alike on both back ends."""

import datetime as dt
import math
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hive.strategies import PIECES, awkward_text
from workbench import LimitError, QueryError, UsageError, limits

NUMBERS = "(SELECT explode(array(1, 2, 3, NULL)) AS n) numbers"


def row(wb, text, params=None, **options):
    return wb.sql(text, params, **options).iloc[0].tolist()


def test_only_the_last_statement_gives_rows(wb):
    assert row(wb, "SELECT 1; -- then\nSELECT 2 AS n; /* no more */") == [2]
    assert wb.sql("SELECT 1; SET my.key=1;") is None
    assert wb.sql("-- nothing") is None


def test_result_types(wb):
    frame = wb.sql("""
        SELECT 1Y AS tiny, CAST(NULL AS INT) AS gap, 9007199254740993 AS big, CAST(3.88 AS FLOAT) AS single,
               1.50 AS short, CAST('12345678901234567890.123' AS DECIMAL(30,3)) AS exact,
               CAST(2.5 AS DECIMAL(38,18)) AS wide,
               DATE '1500-02-03' AS day, TIMESTAMP '2001-02-03 04:05:06.5' AS moment, true AS flag, unhex('ff00') AS raw
    """)
    assert frame.dtypes.astype(str).tolist() == [
        *("Int64", "Int64", "Int64", "float64", "float64", "object", "float64"),
        *("datetime64[us]", "datetime64[us]", "boolean", "object"),
    ]
    assert frame.drop(columns="gap").iloc[0].tolist() == [
        *(1, 9007199254740993, 3.88, 1.5, Decimal("12345678901234567890.123"), 2.5),
        *(dt.datetime(1500, 2, 3), dt.datetime(2001, 2, 3, 4, 5, 6, 500_000), True, b"\xff\0"),
    ]
    assert frame.gap.isna().all()


def test_an_empty_result_keeps_its_columns_and_types(wb):
    frame = wb.sql(f"SELECT n, n / 2 AS half, array(n) AS many, DATE '2001-02-03' AS day FROM {NUMBERS} WHERE n > 9")
    assert frame.empty
    assert frame.dtypes.astype(str).to_dict() == {
        "n": "Int64",
        "half": "float64",
        "many": "object",
        "day": "datetime64[us]",
    }


def test_nested_values_are_lists_and_dicts(wb):
    assert row(
        wb,
        r"""SELECT array('a"b', NULL, '{1:\n'), map(1, array(CAST(3.7 AS FLOAT)), 2, array(CAST(NULL AS FLOAT))),
                   named_struct('day', DATE '2001-02-03', 'at', TIMESTAMP '2001-02-03 04:05:10', 'sum', 1.50),
                   IF(false, array(1), NULL), map(true, 12345678901234567890.5)""",
    ) == [
        ['a"b', None, "{1:\n"],
        {1: [3.7], 2: [None]},
        {"day": "2001-02-03", "at": "2001-02-03 04:05:10", "sum": 1.5},
        None,
        {True: Decimal("12345678901234567890.5")},
    ]


def test_names_carry_no_table_prefix(wb):
    frame = wb.sql("SET hive.resultset.use.unique.column.names=true; SELECT * FROM (SELECT 1 AS Id, 2 AS b) t")
    assert list(frame) == ["id", "b"]


def test_values_come_back_as_they_were_bound(wb):
    values = [
        *(-5, 2**63 - 1, -(2**63), 0.1, -1e-300, math.inf, True, b"\0\xff'", "", Decimal("-1234567890123456789.01")),
        *(np.int32(7), np.float32(3.5), np.True_, dt.datetime(2001, 2, 3, 4, 5, 6, 7), pd.Timestamp("2001-02-03")),
    ]
    text = "SELECT " + ", ".join(f"%(v{number})s" for number in range(len(values)))
    assert row(wb, text, {f"v{number}": value for number, value in enumerate(values)}) == values


def test_binding_special_values(wb):
    zoned = dt.datetime(2001, 2, 3, 4, tzinfo=dt.timezone(dt.timedelta(hours=2)))
    params = {"none": None, "na": pd.NA, "nan": math.nan, "n": -1, "day": dt.date(2001, 2, 3), "zoned": zoned}
    text = "SELECT %(none)s IS NULL, %(na)s IS NULL, string(%(nan)s), 1-%(n)s, year(%(day)s), hour(%(zoned)s)"
    assert row(wb, text, params) == [True, True, "NaN", 2, 2001, 2]


def test_no_other_percent_sign_is_special(wb):
    text = "SELECT 7 % 4, 7 %(4), 'a%' LIKE 'a%', '%(n)s %s %%', %(n)s AS `%(n)s` -- %(missing)s"
    assert row(wb, text, {"n": 9}) == [3, 3, True, "%(n)s %s %%", 9]


@pytest.mark.parametrize(
    ("condition", "values", "expected"),
    [
        ("n IN %(v)s AND n IN (%(v)s) AND array_contains(array(%(v)s), n)", np.array([1, 3]), [1, 3]),
        ("n IN %(v)s", [], []),
        ("n NOT IN (%(v)s) AND true", set(), [0, 1, 2, 3]),
    ],
)
def test_binding_lists(wb, condition, values, expected):
    assert sorted(wb.sql(f"SELECT n FROM {NUMBERS} WHERE {condition}", {"v": values}).n.fillna(0)) == expected


def test_awkward_text_stays_text(wb):
    wb.sql("SET hivevar:x=replaced")

    @settings(max_examples=6)
    @given(st.lists(awkward_text, min_size=15, max_size=15))
    def check(values):
        values = [*values, "".join(PIECES)]
        text = "SELECT " + ", ".join(f"%(v{number})s" for number in range(len(values)))
        assert row(wb, text, {f"v{number}": value for number, value in enumerate(values)}) == values

    check()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({}, "No value was given"),
        ({"v": {"a": 1}}, "no literal for a dict"),
        ({"v": []}, "empty list"),
        ([1], "by name"),
    ],
)
def test_a_bad_parameter_stops_a_script_before_it_starts(local, params, message):
    with pytest.raises(UsageError, match=message):
        local.sql("CREATE TABLE early (n INT); SELECT %(v)s", params)
    assert local.tables().empty


def test_variables(wb):
    script = """
        SET hivevar:a=1; SET hivevar:b=${a}+1; SET my.key=text;
        SELECT ${hivevar:b}, '${hiveconf:my.key}', '${unset}', ${given}, '${a}' -- ${hivevar:unset}
    """
    assert row(wb, script, variables={"given": "5"}) == [2, "text", "${unset}", 5, "1"]
    with pytest.raises(QueryError, match=r"\$\{hivevar:given\} is not set"):
        wb.sql("SELECT '${hivevar:given}'")
    with pytest.raises(QueryError, match=r"\$\{hiveconf:no\.such\} is not set"):
        wb.sql("SELECT '${hiveconf:no.such}'")
    with pytest.raises(QueryError, match="refers to itself"):
        wb.sql("SELECT ${loop}", variables={"loop": "${loop}" * 2})


def test_an_error_points_into_the_users_text(wb):
    with pytest.raises(QueryError) as caught:
        wb.sql(
            "SELECT 1;\n\nSELECT %(long)s, -- first\n       %(long)s, nope\nFROM (SELECT 1 AS a) t", {"long": "x\n" * 9}
        )
    sentence, line, caret = str(caught.value).splitlines()
    assert sentence.startswith("Invalid table alias or column reference 'nope'")
    assert line == "  line 4:        %(long)s, nope"
    assert caret.index("^") == line.index("nope")


def test_too_many_rows_are_refused_and_the_session_goes_on(wb, monkeypatch):
    monkeypatch.setattr(limits, "FETCHED_ROWS", 5_000)
    wb.sql("SET hivevar:kept=3")
    many = "SELECT explode(split(space(%(n)s), ' '))"
    with pytest.raises(LimitError, match="more than 5,000 rows"):
        wb.sql(many, {"n": 50_000})
    assert len(wb.sql(many, {"n": 4_999})) == 5_000
    monkeypatch.setattr(limits, "FETCHED_BYTES", 1_000)
    with pytest.raises(LimitError, match="more than 1,000 bytes"):
        wb.sql("SELECT space(2000)")
    assert row(wb, "SELECT ${kept}") == [3]


def test_threads_can_share_a_session(wb):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: row(wb, "SELECT %(n)s", {"n": n})[0], range(8))) == list(range(8))


@pytest.mark.parametrize("value", ["1", "1.5D", "1.5BD", "'a'", "TRUE", "TIMESTAMP '2001-02-03 04:05:06'", "array(1)"])
def test_a_result_can_be_edited(wb, value):
    frame = wb.sql(f"SELECT explode(array({value}, {value})) AS cell")
    frame.iloc[0, 0] = None
    frame.loc[1, "cell"] = None
    assert frame.cell.isna().all()


@pytest.mark.parametrize("name", [None, 7, ["a"]])
def test_a_name_that_is_not_text_is_refused(local, name):
    with pytest.raises(UsageError, match="name of a database"):
        local.use(name)
    with pytest.raises(UsageError, match="name comes first"):
        local.create_table(name, "/", {"n": "INT"})
