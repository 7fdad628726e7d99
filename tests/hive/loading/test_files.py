"""`load_table`: a file as people save it gives the clean file's table, or a message that names the cause."""

import csv
import datetime as dt
import gzip
import io
import warnings

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hive.strategies import awkward_text
from workbench import DataError, LimitError, UsageError, limits

CLEAN = 'id,title,price,day\n1,"Amélie, la suite",1234.5,2024-01-15\n2,"Say ""hi""\nagain",-0.25,2024-02-03\n3,,7,\n'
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
        ('a,b\n"1,2",x\n', {}, ["1,2", "x"]),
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


def test_types_come_from_every_row(load):
    table = load("n,m\n" + "1,1\n" * 70_000 + "2.5,about 3\n")
    assert table.columns == {"n": "double", "m": "string"}
    assert "data row 70,001 holds 'about 3'" in load.notes
    assert values(table)[-1] == [2.5, "about 3"]


def test_names_become_ones_that_hive_allows(load):
    table = load(",Sepal.Length,Unit Price,a,A\n0,1,2,3,4\n")
    assert list(table.frame()) == ["_c0", "sepal_length", "unit price", "a", "a_1"]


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


@pytest.mark.parametrize("options", [{"sep": ";"}, {"decimal": "x"}, {"delimiter": "::"}, {"encoding": "klingon"}])
def test_unusable_options(load, options):
    with pytest.raises(UsageError):
        load(CLEAN, **options)


def test_limits(load, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 100)
    with pytest.raises(LimitError):
        load("a,b\n1," + "x" * 200 + "\n")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with pytest.raises(LimitError, match="unpacks to more than"):
        load(gzip.compress(b"a,b\n" + b"1,2\n" * 1000), name="a.csv.gz")
