"""Large files take other paths than small ones. Each must give what the recorded small cases give."""

import gzip
import io
import itertools
import json
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench import limits
from workbench.errors import LimitError, QueryError, UnsupportedError
from workbench.hive.embedded import listing, snapshot
from workbench.hive.embedded.formats import lines, plain, registry
from workbench.hive.embedded.formats.delimited import Delimited
from workbench.hive.types import Column, HiveType

COMMAS = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"
OPEN_CSV = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'"
USUAL_CELLS = {
    "TINYINT": ["0", "-127", "127", "07"],
    "INT": ["1", "-0", "2099999999", "007"],
    "BIGINT": ["999999999999999999", "-5"],
    "FLOAT": ["3.7", "16777217", "1.0000001788139343", "1e-19", "-0"],
    "DOUBLE": ["0.1", "1.0E7", "123456789012345678.123456789"],
    "DECIMAL(4,2)": ["1.5", "-99.99", "0"],
    "BOOLEAN": ["true", "FALSE"],
    "DATE": ["2024-02-29", "1000-01-01"],
    "TIMESTAMP": ["2024-01-05 10:00:00", "9999-12-31 23:59:59.999999"],
    "STRING": ["a", " é ", "", '"q"', "#", "\0", "\ufeff"],
    "CHAR(2)": ["a ", "abc"],
    "ARRAY<INT>": ["1\x022", ""],
}
ODD_CELLS = [
    "\\N",
    "",
    " 1",
    "3.9",
    "1e3",
    "128",
    "1.005",
    "t",
    "2023-02-29",
    "2024-01-05",
    "inf",
    "0x1F",
    "tRUE",
    "1,2",
    "a\rb",
    "\\,",
]
names = (f"t{number}" for number in itertools.count())


@st.composite
def text_tables(draw):
    types = draw(st.lists(st.sampled_from(sorted(USUAL_CELLS)), min_size=1, max_size=4))
    in_file = [*types, "STRING"][: draw(st.integers(1, len(types) + 1))]
    odd = draw(st.lists(st.sampled_from(ODD_CELLS), max_size=1))
    row = st.tuples(*(st.sampled_from(USUAL_CELLS[kind] + odd) for kind in in_file)).map(",".join)
    newline = draw(st.sampled_from(["\n", "\r\n"]))
    text = newline.join(draw(st.lists(row, min_size=2, max_size=6))) + draw(st.sampled_from([newline, ""]))
    clause = draw(st.sampled_from([COMMAS, f"{COMMAS} NULL DEFINED AS ''", rf"{COMMAS} ESCAPED BY '\\'", OPEN_CSV]))
    return types, text, clause, draw(st.integers(0, 1))


def read(wb, types, data, clause=COMMAS, header=0, file="f"):
    name = next(names)
    wb.fs.write_bytes(f"/{name}/{file}", data)
    columns = ", ".join(f"c{at} {kind}" for at, kind in enumerate(types))
    properties = f"TBLPROPERTIES ('skip.header.line.count'='{header}')"
    wb.sql(f"CREATE EXTERNAL TABLE {name} ({columns}) {clause} LOCATION '/{name}' {properties}")
    return wb.hive.execute(f"SELECT * FROM {name}").rows.to_pylist()


def count_as_large(patch):
    patch.setattr(snapshot, "LARGE_TABLE_BYTES", 0)
    patch.setattr(listing, "SMALL_FILE_BYTES", 0)


@settings(max_examples=120)
@given(table=text_tables())
def test_the_typed_readers_are_used_only_where_they_agree(local, table):
    types, text, clause, header = table
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain, "_layouts", lambda *_: [])
        by_the_rules = repr(read(local, types, text.encode(), clause, header))
    assert repr(read(local, types, text.encode(), clause, header)) == by_the_rules
    with pytest.MonkeyPatch.context() as patch:
        count_as_large(patch)
        assert repr(read(local, types, text.encode(), clause, header)) == by_the_rules


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        (b"", [None] * 40),
        (b"7,8", [7, 8] + [None] * 38),
        (b"7," * 41, [7] * 40),
        (b"0x7," * 39 + b"7", [None] * 39 + [7]),
    ],
    ids=["blank", "short", "long", "odd"],
)
def test_an_odd_line_in_a_wide_table(local, line, cells):
    rows = read(local, ["INT"] * 40, b"1," * 39 + b"\n" + line + b"\n")
    assert [list(row.values()) for row in rows] == [[1] * 39 + [None], cells]


@pytest.mark.parametrize(
    ("data", "reader"),
    [
        (b"1,a\n2,b\n", "typed"),
        (b"\xef\xbb\xbf1,caf\xc3\xa9\r\n\\N,\r\n", "typed"),
        (b"1,a,extra\n,b,\n", "typed"),
        (b"1,a\n2.5,b\n", "text"),
        (b"1,a\n\n2,b\n", None),
        (b"1,a\n2\n", None),
        (b"1,a\n2,caf\xe9\n", None),
        (b"1,a\n2,b\r\n", None),
    ],
)
def test_usual_files_take_the_fast_path_and_a_late_oddity_is_seen(tmp_path, monkeypatch, data, reader):
    monkeypatch.setattr(plain, "BLOCK_BYTES", 2)
    (tmp_path / "f").write_bytes(data)
    columns = [Column("n", HiveType("INT")), Column("s", HiveType("STRING"))]
    scan = Delimited(columns, {"field.delim": ","}).direct_scan(tmp_path / "f")
    assert (scan and ("typed" if scan.select[0] == "f0" else "text")) == reader


@pytest.mark.parametrize("block_bytes", [1, 2, 3, 5])
def test_lines_headers_and_footers_span_blocks(local, monkeypatch, block_bytes):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
    local.fs.write_bytes("/t/f.gz", gzip.compress("h1\r\nh2\r\né\r\n\r\nb\rc\nf1\r\nf2\r".encode()))
    local.sql("""
        CREATE EXTERNAL TABLE t (s STRING) LOCATION '/t'
        TBLPROPERTIES ('skip.header.line.count'='2', 'skip.footer.line.count'='2')""")
    assert local.sql("SELECT * FROM t").s.tolist() == ["é", "", "b", "c"]


def test_a_wide_table_is_read_and_written_by_the_same_rules(local):
    types = ["INT", "DOUBLE", "STRING", "ARRAY<INT>"] * 100
    [row] = read(local, types, b",".join([b"3.9", b"1e7", b"\\N", b"1\x02x"] * 99), file="[a]*.b?")
    assert list(row.values()) == [3, 1e7, None, [1, None]] * 99 + [None] * 4
    source = local.sql("SHOW TABLES").tab_name[0]
    local.sql(f"INSERT OVERWRITE DIRECTORY '/copy' {COMMAS} SELECT * FROM {source}")
    assert local.fs.head("/copy") == ",".join(["3", "1.0E7", "\\N", "1\x02\\N"] * 99 + ["\\N"] * 4) + "\n"


@pytest.mark.parametrize("large", [False, True])
def test_partitions_mix_plain_odd_and_compressed_files(local, monkeypatch, large):
    if large:
        count_as_large(monkeypatch)
    for path, data in {
        "p=1/a": b"1,x\n",
        "p=1/b": b"\n2\n",
        "p=2/c.gz": gzip.compress(b"3,z\n"),
        "p=3/d": b"4,w",
    }.items():
        local.fs.write_bytes(f"/t/{path}", data)
    local.sql(f"CREATE EXTERNAL TABLE t (n INT, s STRING) PARTITIONED BY (p INT) {COMMAS} LOCATION '/t'")
    local.sql("MSCK REPAIR TABLE t")
    assert len(local.sql("SELECT * FROM t LIMIT 2")) == 2
    totals = local.sql("SELECT p, COUNT(*), SUM(n) FROM t WHERE p <> 3 GROUP BY p ORDER BY p")
    assert totals.to_numpy().tolist() == [[1, 3, 3], [2, 1, 3]]
    for _ in range(3):  # Scanned, stored and kept.
        assert sorted(local.sql("SELECT concat(p, n, s) AS v FROM t").v.dropna()) == ["11x", "23z", "34w"]


def test_a_column_that_is_refused_does_not_spoil_a_second_query_of_a_large_table(local, monkeypatch):
    count_as_large(monkeypatch)
    local.fs.write_bytes("/t/f", b"1,2024-01-05 10:00:00.123456789\n")
    local.sql(f"CREATE TABLE t (n INT, at TIMESTAMP) {COMMAS} LOCATION '/t'")
    assert [local.sql("SELECT n FROM t").n[0] for _ in range(3)] == [1, 1, 1]
    with pytest.raises(UnsupportedError, match="nanoseconds"):
        local.sql("SELECT at FROM t")


def test_small_files_keep_their_own_headers_partitions_and_blame(local):
    for day in range(1, 4):
        for name in "ab":
            local.fs.write_bytes(f"/t/day=2024-01-0{day}/{name}", b"heading" + b'\n{"n": %d}' % day * day)
    local.sql("""
        CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (day DATE) STORED AS JSONFILE LOCATION '/t'
        TBLPROPERTIES ('skip.header.line.count'='1');
        MSCK REPAIR TABLE t""")
    counts = local.sql("SELECT n, dayofmonth(day), COUNT(*) FROM t GROUP BY n, day ORDER BY n")
    assert counts.to_numpy().tolist() == [[1, 1, 2], [2, 2, 4], [3, 3, 6]]
    local.fs.write_bytes("/t/day=2024-01-02/c", b"heading\nno JSON\n")
    with pytest.raises(QueryError, match="day=2024-01-02/c: JsonSerDe"):
        local.sql("SELECT * FROM t")


@pytest.mark.parametrize("large", [False, True])
def test_parquet_from_other_programs(local, monkeypatch, large):
    if large:
        count_as_large(monkeypatch)
    columns = {
        "Name": pa.array(["a"]).dictionary_encode(),
        "n": pa.array([1], pa.int16()),
        "at": pa.array([86_400_000], pa.timestamp("ms", "Europe/Paris")),
        "pair": [{"X": 1, "y": [2.5]}],
        "unused": pa.array([1], pa.uint64()),
    }
    pq.write_table(pa.table(columns), file := io.BytesIO())
    local.fs.write_bytes("/t/n=9/f.snappy.parquet", file.getvalue())
    local.sql("""
        CREATE EXTERNAL TABLE t (n BIGINT, name STRING, at TIMESTAMP, pair STRUCT<y:ARRAY<DOUBLE>,x:BIGINT>)
        STORED AS PARQUET LOCATION '/t'""")
    [row] = local.sql("SELECT n, name, CAST(at AS STRING), pair FROM t").to_numpy().tolist()
    assert row == [1, "a", "1970-01-02 00:00:00", {"y": [2.5], "x": 1}]


def test_a_replaced_file_is_read_again_even_with_the_same_size_and_time(local):
    local.sql("CREATE EXTERNAL TABLE t (n INT) LOCATION '/t'")
    for number in range(3):
        local.fs.write_bytes("/t/f", b"%d\n" % number)
        os.utime(local.fs.local_path("/t/f"), (0, 0))
        assert local.sql("SELECT n FROM t").n.tolist() == [number]
        local.fs.rm("/t/f")


@pytest.mark.parametrize("stored_as", sorted(set(registry.STORED_AS) - {"ORCFILE", "PARQUETFILE", "AVROFILE"}))
def test_a_damaged_file_is_named(local, stored_as):
    local.fs.write_bytes("/t/broken.gz", gzip.compress(json.dumps({"n": 1}).encode() * 50, mtime=0)[:-12])
    local.sql(f"CREATE EXTERNAL TABLE t (n INT) STORED AS {stored_as} LOCATION '/t'")
    with pytest.raises(QueryError, match=r"/t/broken\.gz is damaged"):
        local.sql("SELECT * FROM t")


def test_a_line_past_the_limit_is_refused(local, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 1000)
    with pytest.raises(LimitError, match="longer than the limit"):
        read(local, ["STRING"], b"x" * 2000 + b"\nshort\n")


def test_bytes_that_are_not_utf8_are_neither_misreported_nor_overwritten(local):
    local.fs.write_bytes("/t/f", b"caf\xe9\n")
    local.sql("CREATE TABLE t (s STRING) LOCATION '/t'")
    for statement in ("SELECT hex(s) FROM t", "INSERT OVERWRITE TABLE t SELECT s FROM t"):
        with pytest.raises(UnsupportedError, match=r"serialization\.encoding"):
            local.sql(statement)
    local.sql("ALTER TABLE t SET SERDEPROPERTIES ('serialization.encoding'='ISO-8859-1')")
    local.sql("INSERT OVERWRITE TABLE t SELECT upper(s) FROM t")
    assert local.fs.read_bytes("/t/000000_0") == b"CAF\xc9\n"


def test_values_that_differ_only_in_such_bytes_are_not_taken_for_one(wb, database, root):
    wb.fs.write_bytes(f"{root}/f", "1,Müller\n2,Müller\n".encode("latin-1"))
    wb.sql(f"CREATE TABLE t (n INT, name STRING) {COMMAS} LOCATION '{root}'")
    counting = "SELECT COUNT(DISTINCT name) AS n FROM t"
    if wb.profile.hdfs is None:
        assert wb.sql(counting).n[0] == 1
    wb.fs.write_bytes(f"{root}/g", "3,Möller\n".encode("latin-1"))
    assert wb.sql("SELECT name FROM t").name.tolist() == ["M\ufffdller"] * 3
    if wb.profile.hdfs is None:
        with pytest.raises(UnsupportedError, match=r"telling apart.*serialization\.encoding"):
            wb.sql(counting)
        wb.sql("ALTER TABLE t SET SERDEPROPERTIES ('serialization.encoding'='ISO-8859-1')")
    assert wb.sql(counting).n[0] == 2
