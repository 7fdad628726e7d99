"""Small tables full of awkward values, and a back end's answers over them in a form that JSON holds."""

import math
import re
from contextlib import contextmanager
from datetime import date
from decimal import Decimal

from workbench.errors import QueryError, UnsupportedError
from workbench.hive.results import column_names, to_frame

TABLES = {
    "v": (
        "id INT, y TINYINT, i INT, l BIGINT, f FLOAT, d DOUBLE, m DECIMAL(6,2), b BOOLEAN, s STRING, n STRING, "
        "w STRING, dt DATE, ts TIMESTAMP, c CHAR(4), vc VARCHAR(6), a ARRAY<STRING>, ai ARRAY<INT>, "
        "mp MAP<STRING,INT>, st STRUCT<x:INT,y:STRING>",
        """
1;1;7;891234567;3.7;2.675;2.50;true;Toy Story (1995);42;1998-03-30 05:09:27;1998-03-30;\
1998-03-30 05:09:27;ab;abc;b|a|b;3|1|2;k:1|j:2;1|p
2;-3;-7;-5;-0.5;-2.5;-0.05;false;  a,b,,c ; 3.9 ;2000-02-29;2000-02-29;2000-02-29 23:59:59.12;abcd;ab ;x;5;k:\\N;\\N|q
3;0;0;0;0;0;0;true;;;junk;1969-12-31;1969-12-31 23:59:59.5;;;;;;0|
4;127;2147483647;9007199254740993;1e10;1.5e-5;9999.99;false;Élan straße;1e3;2021-1-3T10:00:00;2021-01-03;\
2021-01-03 00:00:00;é;Élan;\\N|z;\\N|4|4;z:0;2|r
5;2;3;2;4.5;12345678.9;1.25;true;ab;abc;1999-01-31 12:30;1999-01-31;1999-01-31 12:30:00;7;7;ab|ab;2|3;a:7|k:3;1|p
6""",
    ),
    "votes": (
        "who STRING, show_id INT, score FLOAT, fee DECIMAL(4,2), seen DATE",
        """
ann;1;4.5;1.50;2001-01-05
ann;2;3;2.25;2001-01-05
ann;3;\\N;\\N;2001-02-01
bob;1;4.5;0.10;2001-01-07
bob;2;2;9.99;2001-03-09
cy;1;3.5;1.50;2001-02-12
cy;9;5;3.00;\\N
\\N;2;1;0.00;2001-01-06""",
    ),
    "shows": (
        "show_id INT, name STRING, kinds ARRAY<STRING>",
        """
1;Alder;Drama|War
2;birch;Comedy
3;Cedar;
4;Élan;\\N""",
    ),
    "emp": (
        "empno INT, ename STRING, job STRING, mgr INT, hired STRING, sal DOUBLE, bonus DECIMAL(7,2), deptno INT",
        """
1;ada king;BOSS;\\N;2011-11-17;5000;\\N;10
2;Bo Lund;MANAGER;1;2012-05-01;2850.5;\\N;30
3;CY OAKS;MANAGER;1;2012-06-09;2450;100;10
4;Di Park;ANALYST;3;2017-04-19;3000;0;20
5;Ed Ray;SALES;2;2013-02-20;1600;300.25;30
6;Flo Sato;SALES;2;2013-02-22;1250;500;30
7;Gil Tam;CLERK;4;2010-12-31;1250;\\N;20
8;Hal Uy;CLERK;\\N;2019-01-01;\\N;\\N;\\N""",
    ),
    "dept": ("deptno INT, dname STRING, loc STRING", "10;Books;Oslo\n20;Labs;Lima\n30;Sales;Oslo\n40;Yard;\\N"),
    "orders": (
        "oid BIGINT, uid STRING, placed STRING, amount DECIMAL(10,2), qty INT, tags STRING, info STRING, url STRING",
        """
1;u1;2021-01-01 08:00:00;10.50;1;a,b;{"os":"ios","n":2,"p":1.50,"geo":{"city":"Oslo"},"l":[{"k":1},{"k":2}]};\
http://shop.example/a/b?id=7&src=ad#top
2;u1;2021-01-02 08:20:30;99.99;3;b;{"os":"web","n":null,"p":20,"l":[]};https://www.shop.example:8080/?src=
3;u1;2021-01-03 23:59:59;0.00;0;;{"os": "ios", "ok": true};https://shop.example/cart
4;u2;2021-01-03 10:00:00;250.00;2;c,a,c;not json;/relative?id=9
5;u2;2021-02-28 10:25:00;33.33;7;k1:v1,k2:v2;[{"os":"tv"},{"os":"car"}];http://10.1.2.3/x.html?id=1&id=2
6;u3;2022-12-31 00:00:01;\\N;\\N;\\N;\\N;\\N
7;u1;2021-01-05 12:00:00;10.50;1;a;{};shop.example/home""",
    ),
}
REJECTED, REFUSED = {"rejected": True}, {"refused": True}
_BATCH = 40
_PRECISION = re.compile(r"(?<=^decimal\()\d+")


@contextmanager
def sample_tables(session, root):
    for name, (columns, text) in TABLES.items():
        session.fs.write_bytes(f"{root}/{name}/rows", f"{text.strip()}\n".encode(), overwrite=True)
        session.sql(
            f"CREATE TEMPORARY EXTERNAL TABLE {name} ({columns}) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\073' "
            f"COLLECTION ITEMS TERMINATED BY '|' MAP KEYS TERMINATED BY ':' LOCATION '{root}/{name}'"
        )
    yield session
    session.fs.rm(root, recursive=True)


def query_answer(session, sql):
    try:
        result = session.hive.execute(sql)
    except UnsupportedError:
        return REFUSED
    except QueryError:
        return REJECTED
    finally:
        for setting in re.findall(r"^SET ([\w.]+)=", sql):
            session.sql(f"RESET {setting}")
    frame = to_frame(result)
    columns = [
        frame.iloc[:, index] if column.type.is_nested or column.type.kind == "FLOAT" else values.to_pylist()
        for index, (column, values) in enumerate(zip(result.columns, result.rows.columns, strict=True))
    ]
    for index, column in enumerate(result.columns):
        if column.type.kind == "FLOAT":  # the frame has the printed digits, but NaN for NULL
            known = result.rows.column(index).is_valid().to_pylist()
            columns[index] = [
                value if is_known else None for value, is_known in zip(columns[index], known, strict=True)
            ]
    return {
        "names": column_names(result),
        "types": [str(column.type) if column.type.precision else column.type.kind.lower() for column in result.columns],
        "rows": [_plain(list(row)) for row in zip(*columns, strict=True)],
    }


def expression_answers(session, expressions):
    """Each expression's type and values over `v`. Many share a query, which is halved when it fails."""
    if len(expressions) <= _BATCH:
        answer = query_answer(session, f"SELECT {', '.join(expressions)} FROM v")
        if "rows" in answer:
            columns = zip(answer["types"], zip(*answer["rows"], strict=True), strict=True)
            return [{"type": kind, "values": list(values)} for kind, values in columns]
        if len(expressions) == 1:
            return [answer]
    half = len(expressions) // 2
    return expression_answers(session, expressions[:half]) + expression_answers(session, expressions[half:])


def _plain(value):
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, Decimal | date) else value


def agree(ours, hives, sql=""):
    """Floats may differ in their last digits, and rows in their order unless the query ends in ORDER BY.

    A DECIMAL's precision is left out: Hive's optimizer narrows it at times, which changes no value.
    """
    if "rows" in ours and "rows" in hives and ")" in f"){sql}".rpartition("ORDER BY")[2]:
        ours, hives = ({**answer, "rows": sorted(answer["rows"], key=_rounded)} for answer in (ours, hives))
    return _close(ours, hives)


def _rounded(row):
    return [f"{value:.6g}" if isinstance(value, float) else repr(value) for value in row]


def _close(left, right):
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_close(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_close, left, right))
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-12)
    if isinstance(left, str) and isinstance(right, str):
        return _PRECISION.sub("", left) == _PRECISION.sub("", right)
    return left == right
