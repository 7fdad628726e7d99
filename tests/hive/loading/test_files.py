"""`load_table`: a file as people save it gives the clean file's table, or a message that names the cause."""

import csv
import datetime as dt
import gzip
import io
import warnings
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.capped import run_capped
from tests.hive.strategies import awkward_text
from workbench import DataError, UsageError, limits
from workbench.hive.loading import rows
from workbench.hive.loading.records import Records

CLEAN = 'id,title,price,day\n1,"Amélie, la suite",1234.5,2024-01-15\n2,"Say ""hi""\nagain",-0.25,2024-02-03\n3,,7,\n'
AT = dt.datetime
COLUMNS = {"id": "bigint", "title": "string", "price": "double", "day": "date"}
ROWS = [
    [1, "Amélie, la suite", 1234.5, dt.datetime(2024, 1, 15)],
    [2, 'Say "hi"\nagain', -0.25, dt.datetime(2024, 2, 3)],
    [3, None, 7.0, None],
]
GERMAN = 'id;title;price;day\n1;Amélie, la suite;1.234,5;15.01.2024\n2;"Say ""hi""\nagain";-0,25;3.2.2024\n3;;7;\n'


def values(table):
    frame = table.frame()
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


@pytest.fixture
def load(local, tmp_path):
    def load(content, name="my [1].csv", **options):
        (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = local.load_table("t", path, overwrite=True, **options)
        load.notes = "\n".join(str(warning.message) for warning in caught)
        return table

    return load


def test_a_loaded_table_serves_queries_and_jobs(wb, database, tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN.replace("\nagain", ""))
    table = wb.load_table("films", tmp_path / "a.csv")
    assert wb.sql("SELECT sum(price) AS total, max(year(day)) AS year FROM films").iloc[0].tolist() == [1241.25, 2024]
    assert wb.fs.head(table, 2) == '1\tAmélie, la suite\t1234.5\t2024-01-15\n2\tSay "hi"\t-0.25\t2024-02-03\n'
    with pytest.raises(UsageError, match="already exists"):
        wb.load_table("films", tmp_path / "a.csv")
    wb.sql("DROP TABLE films")
    assert wb.fs.exists(table)


@pytest.mark.parametrize(
    ("content", "options", "note"),
    [
        (CLEAN, {}, ""),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}, ""),
        (CLEAN.replace("\n", "\r").rstrip(), {}, ""),
        (GERMAN, {}, ""),
        ("sep=;\n" + GERMAN, {}, ""),
        (GERMAN.replace(";", "\t"), {}, ""),
        (GERMAN.encode("cp1252"), {"encoding": "cp1252"}, ""),
        (GERMAN.encode("utf-16"), {"encoding": "utf-16"}, ""),
        (gzip.compress(CLEAN.encode(), mtime=0), {"name": "a.CSV.gz"}, ""),
        ("Films of 2024\n\n" + CLEAN, {}, "Skipped a title above the header: 'Films of 2024'"),
        ("Films of 2024;;;\n;;;\n" + GERMAN, {}, "Skipped a title"),
        ("Exported,today\n" + CLEAN, {"skip": 1}, ""),
        (CLEAN.replace("\n2,", "\n\n  \n,,,\n2,") + ",,,\n\n", {}, "Skipped 2 rows with no values"),
        (CLEAN.replace("day\n", "day,\n").replace("15\n", "15,\n"), {}, ""),
        (CLEAN.replace("id,title", "ID , Title").replace(',"', ', "').replace(",7,", ",7 ,"), {}, "Removed spaces"),
        (
            CLEAN.replace("1234.5", '"1,234.5"').replace("2024-01-15", "1/15/2024").replace("2024-02-03", "2/3/2024"),
            {},
            "",
        ),
        (CLEAN.replace("2024-01-15", "15-Jan-2024").replace("2024-02-03", "3 February 2024"), {}, ""),
        (CLEAN.replace("7,\n", "7,N/A\n"), {}, "Column 'day': NULL stands for 1 marked as missing"),
        (CLEAN + "Total,,1241.25,\n", {"footer": 1}, ""),
        (CLEAN + "\nSource: our own count\n,,,\n", {"footer": 1}, ""),
        (CLEAN.replace("day\n", "day\n\n,,EUR,\n"), {"units": 1}, ""),
        (CLEAN.replace("7,\n", "7,?\n"), {"missing": ["?"]}, ""),
        (CLEAN.replace("15\n", "15,\n"), {}, ""),
        (CLEAN.partition("\n")[2], {"names": list(COLUMNS)}, ""),
    ],
    ids=lambda value: None if isinstance(value, dict) else "",
)
def test_forms_that_give_the_clean_table(load, content, options, note):
    table = load(content, **options)
    assert (table.columns, values(table)) == (COLUMNS, ROWS)
    assert note in load.notes and bool(note) == bool(load.notes)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It is empty"),
        (GERMAN.encode("cp1252"), "encoding is not utf-8.*cp1252"),
        (GERMAN.encode("utf-16"), "encoding is not utf-8.*utf-16"),
        (CLEAN + "4,too,many,2024-01-01,cells\n", "Line 6 has 5 fields"),
        (CLEAN + "4,few\n", "Line 6 has 2 fields"),
        (CLEAN + '4,x,1,"2024-01-01\n5,y,2,2024-01-02\n', "quote in the row at line 6 is not closed"),
        ("Exported,today\n" + CLEAN, "skip=LINES"),
        ("Film,,Sale,\n" + CLEAN, "upper row of a header"),
        (CLEAN + "Total,,1241.25,\n", "totals row"),
        (CLEAN.replace("day\n", "day\n,,EUR,\n"), "units, such as 'EUR'.*units=1"),
        ("n,m\nm2,CO2\n1,2\n", "units, such as 'm2'"),
        (CLEAN.replace(",7,", ",about 7,"), "'price' holds numbers, but data row 3 has 'about 7'.*missing=.*types="),
        ("n\n1\n?\n?\n?\n2\n", "data row 2 has '\\?'"),
        (CLEAN.replace("7,\n", "7,2024-02-30\n"), "'day' holds dates, but data row 3 has '2024-02-30'"),
        ("ok\ntrue\nfalse\nmaybe\n", "holds booleans"),
        ("a,price\nx,$5.50\n", "as in '\\$5.50'.*'DOUBLE'} to read that as 5.50"),
        ("a,n\nx,3\ny,(4)\n", "as in '\\(4\\)'.*as -4"),
        ("a,born\nx,1/31/55\n", "two digits.*as 2055-01-31"),
        ("a,date\nx,45306\n", "serial dates.*as 2024-01-15"),
        ('a,b\n"1,2",x\n', "decimal commas, or else lists"),
        (CLEAN.encode("utf-16-le").replace(b"\xe9", b"e"), "encoding is not utf-8"),
        (CLEAN + '4,"Great" Cats,1,\n', "line 6 is not closed, or has text after it"),
        ("price\n1,5\n2,5\n", "one column.*delimiter="),
        ("1,2,3\n", "looks like data"),
        ("1\t2.5\tx\n2\t3.5\ty\n", "looks like data"),
        ("a,day\nx,01/02/2024\n", "'01/02/2024' could be 2024-02-01 or 2024-01-02.*day_first"),
        ("a;n\nx;1.234\n", "'1.234' could be 1.234 or 1234.*decimal"),
        ("a;n\nx;1,234\n", "'1,234' could be 1234 or 1.234.*decimal"),
    ],
    ids=lambda value: "",
)
def test_forms_that_are_refused_lose_nothing(load, content, message):
    table = load(CLEAN)
    with pytest.raises(DataError, match=f"Cannot load .*csv. .*{message}"):
        load(content)
    assert values(table) == ROWS


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a;b\n1,234;2,5\n", {}, [1.234, 2.5]),
        ("a;b\n1.234;2,5\n", {}, [1234, 2.5]),
        ("a;b\n1.234;x\n", {"decimal": "."}, [1.234, "x"]),
        ("a,b\n1.234,x\n", {}, [1.234, "x"]),
        ('a,b\n"1,2",x\n', {"decimal": ","}, [1.2, "x"]),
        (
            "a,b\n1/31/2024 9:05 PM,31.01.2024 09:30:00.25\n",
            {},
            [AT(2024, 1, 31, 21, 5), AT(2024, 1, 31, 9, 30, 0, 250000)],
        ),
        ("a,b,c\n1.2.10,31/02/2024,1e999\n", {}, ["1.2.10", "31/02/2024", "1e999"]),
        ("a,b\n9007199254740993,-inf\n", {}, [9007199254740993, float("-inf")]),
        ("a,b,c\n$5.5,(3),007\n", {"types": {"a": "DOUBLE", "b": "INT", "c": "INT"}}, [5.5, -3, 7]),
        ("a,b\n1/31/24,45306.5\n", {"types": {"a": "DATE", "b": "TIMESTAMP"}}, [AT(2024, 1, 31), AT(2024, 1, 15, 12)]),
        ("a,b\n-,x\n", {"missing": ["-"]}, [None, "x"]),
        ('a,b\n5" nail,x\n', {}, ['5" nail', "x"]),
        ("a¦b\n1¦x\n", {"delimiter": "¦"}, [1, "x"]),
        ("a,b\n01/02/2024,13/02/2024 9:05\n", {}, [dt.datetime(2024, 2, 1), dt.datetime(2024, 2, 13, 9, 5)]),
        ("a,b\n01/02/2024,x\n", {"day_first": False}, [dt.datetime(2024, 1, 2), "x"]),
        ("a,b\n2024-01-01T01:00:00+01:00,TRUE\n", {}, [dt.datetime(2024, 1, 1), True]),
        ("a,b,c,d\n007,+4420,0x10,12345678901234567890\n", {}, ["007", "+4420", "0x10", "12345678901234567890"]),
        ("a,b,c\nNA,\\N,2024-02-30\n", {}, ["NA", "\\N", "2024-02-30"]),
        ("a,b\n12,1.10\n", {"types": {"A": "STRING", "b": "DECIMAL(4,2)"}}, ["12", 1.1]),
        ('a\tb\n"Great" Cats\t"x\n', {"quotes": False}, ['"Great" Cats', '"x']),
        ("a,b\n x ,y\n", {"trim": False}, [" x ", "y"]),
    ],
)
def test_how_cells_are_read(load, content, options, expected):
    assert values(load(content, **options)) == [expected]


@pytest.mark.parametrize(
    "cells",
    [
        ["1984", "Brazil", "2012", "300"],
        ["94043", "10115", "32067", "85711", "T8H1N"],
        ["94043", "10115", "32067", "85711", "05201"],
        ["12", "14", "16", "18", "12a"],
        ["250.01", "401.9", "272.4", "V58.69", "E849.7"],
        ["1.5", "2.5", "12345678901234567", "12345678901234568"],
        ["192.168.100.200", "172.217.168.110"],
        ["612 345 678", "698 765 432"],
        ["3 rooms", "12 Main St", "5th"],
    ],
    ids=lambda cells: cells[-1],
)
def test_codes_and_names_stay_text(load, cells):
    assert values(load("n,x\n" + "".join(f"1,{cell}\n" for cell in cells))) == [[1, cell] for cell in cells]


def test_types_come_from_every_row(load, monkeypatch):
    monkeypatch.setattr(rows, "_BYTES_IN_MEMORY", 2 * limits.MIB)
    many = "n,m,at\n" + "1,1,2024-01-31\n" * 150_000
    table = load(many + "2.5,A3,2024-01-31 09:30\n")
    assert table.columns == {"n": "double", "m": "string", "at": "timestamp"}
    assert "data row 150,001 holds 'A3'" in load.notes
    assert table.frame().iloc[[0, -1]].to_numpy().tolist() == [
        [1, "1", AT(2024, 1, 31)],
        [2.5, "A3", AT(2024, 1, 31, 9, 30)],
    ]
    with pytest.raises(DataError, match="data row 150,001 has 'about 3'"):
        load(many + "2.5,about 3,\n")
    with pytest.raises(DataError, match="Line 150002 has 2 fields"):
        load(many + "2.5,3\n")


def test_names_become_ones_that_hive_allows(load):
    table = load(",Sepal.Length,Unit Price,a,A,select\n0,1,2,3,4,5\n")
    assert list(table.frame()) == ["_c0", "sepal_length", "unit price", "a", "a_1", "select"]
    assert list(load(f"{'q' * 200},{'q' * 201}\n1,2\n").columns) == ["q" * 128, "q" * 120 + "_1"]


def test_one_column_and_no_rows(load):
    assert values(load('name\nAnn\n"Lee, Bo"\n')) == [["Ann"], ["Lee, Bo"]]
    assert values(load("n\n1\n2\n")) == [[1], [2]]
    empty = load("a;b\n")
    assert (empty.columns, values(empty)) == ({"a": "string", "b": "string"}, [])


def test_arrow_and_pythons_csv_agree_wherever_the_blocks_end():
    @settings(max_examples=300)
    @given(st.lists(st.text('a,"\n\ufeff', max_size=6).map("{}\n".format), max_size=4))
    def check(blocks):
        try:
            expected = [row for row in csv.reader(io.StringIO("".join(blocks)), strict=True) if any(row)]
        except csv.Error:
            expected = [[]]
        batches = Records(",", ["x", "y"], line=0, trim=False).batches(iter(blocks))
        if any(len(row) < 2 or "".join(row[2:]).strip() for row in expected if "".join(row).strip() or not row):
            with pytest.raises(DataError):
                list(batches)
        else:
            found = [
                row for batch in batches for row in zip(*(c.fill_null("").to_pylist() for c in batch), strict=True)
            ]
            assert [row for row in found if "".join(row).strip()] == [
                tuple(row[:2]) for row in expected if "".join(row).strip()
            ]

    check()


def test_awkward_text_stays_text(load):
    @settings(max_examples=15)
    @given(st.lists(awkward_text, min_size=1, max_size=10), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    def check(texts, quoting):
        texts = [f"<{text}>".replace("\r", "") for text in texts]
        csv.writer(file := io.StringIO(), quoting=quoting).writerows([("n", "text"), *enumerate(texts)])
        assert values(load(file.getvalue())) == [list(row) for row in enumerate(texts)]

    check()


def test_parquet(load):
    frame = pd.DataFrame({"Film.Id": [1, 2, 3], "kinds": [["a", "b"], None, []]}).iloc[[0, 2, 1]]
    table = load(frame.to_parquet(), name="no-suffix")
    assert table.columns == {"film_id": "bigint", "kinds": "array<string>"}
    assert values(table) == [[1, ["a", "b"]], [3, []], [2, None]]
    with pytest.raises(DataError, match="not a whole Parquet file"):
        load(frame.to_parquet()[:-9], name="cut.parquet")


def test_parquet_with_nested_decimal_and_zoned_columns(load):
    row = {"at": pd.Timestamp("2001-02-03 04:00+02:00"), "cost": Decimal("1.50"), "who": {"id": 1, "tags": ["x"]}}
    table = load(pd.DataFrame([row]).to_parquet(), name="a.parquet")
    assert table.columns == {"at": "timestamp", "cost": "decimal(3,2)", "who": "struct<id:bigint,tags:array<string>>"}
    assert values(table) == [[AT(2001, 2, 3, 2), 1.5, row["who"]]]


@pytest.mark.parametrize(
    "options",
    [
        *({"sep": ";"}, {"decimal": "x"}, {"delimiter": "::"}, {"delimiter": 9}, {"encoding": "klingon"}),
        *({"encoding": None}, {"skip": "1"}, {"footer": -1}, {"header": 0}, {"names": "abcd"}),
        *({"types": ["INT"]}, {"types": {"id": int}}, {"types": {"id": "ARRAY<INT>"}}, {"missing": [0]}),
    ],
    ids=str,
)
def test_unusable_options(load, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        load(CLEAN, **options)


@pytest.mark.parametrize("content", [CLEAN.encode(), gzip.compress(CLEAN.encode())[:-12]], ids=["plain", "cut"])
def test_a_damaged_archive(load, content):
    with pytest.raises(DataError, match="cut short, or not compressed"):
        load(content, name="a.csv.gz")


def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "line.csv").open("wb") as file:
        file.write(b"a,b\n" + b"1,2\n" * 100)
        file.truncate(4 * limits.GIB)
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 4 * limits.MIB) * 1024)
    run_capped(
        f"""
        from workbench import limits
        limits.UNPACKED_BYTES = limits.GIB + 1
        wb = workbench.connect()
        for name, message in ("line.csv", "longer than the limit"), ("bomb.csv.gz", "unpacks to more than"):
            with pytest.raises(workbench.LimitError, match=message):
                wb.load_table("t", {str(tmp_path)!r} + "/" + name)
        assert wb.tables().empty
        """,
        gib=1,
    )


@pytest.mark.parametrize("mebibytes", [256, pytest.param(1088, marks=pytest.mark.exhaustive)])
def test_a_large_file_loads_in_bounded_memory(local, tmp_path, mebibytes):
    lines = (b"1,2.5," + b"x" * 1017 + b"\n") * 1024
    (tmp_path / "large.csv.gz").write_bytes(gzip.compress(b"a,b,c\n") + gzip.compress(lines) * mebibytes)
    program = f"""
        import pyarrow
        workbench.connect().load_table("t", {str(tmp_path / "large.csv.gz")!r})
        print(pyarrow.default_memory_pool().max_memory())
        """
    assert int(run_capped(program, gib=1)) < 200 * limits.MIB
    assert local.fs.du("workbench/tables") == mebibytes * limits.MIB
    local.fs.rm("workbench/tables", recursive=True)
