"""`create_table`, `wb.tables` and `Table`."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import workbench
from workbench import DataError, QueryError, UsageError

COLUMNS = {"id": "INT", "Name": "string", "kinds": "ARRAY<STRING>"}
ROWS = [[1, "<b>Alder</b>", ["Drama", "War"]], [2, "birch", []]]


@pytest.fixture
def shows(wb, root, database):
    wb.fs.write_bytes(f"{root}/shows/part-0", b"1\t<b>Alder</b>\tDrama|War\n2\tbirch\t\t\n")
    return f"{root}/shows"


def rows(wb, table):
    return wb.sql(f"SELECT * FROM {table}").to_numpy().tolist()


def test_a_table_is_a_path_a_parameter_and_a_display(wb, shows, database):
    table = wb.create_table("Shows", shows, COLUMNS)
    assert (str(table), os.fspath(table)) == (f"{database}.shows", shows)
    wb.use("default")
    assert wb.sql("SELECT * FROM %(t)s", {"t": table}).to_numpy().tolist() == ROWS
    page = table._repr_html_()
    assert "kinds: array&lt;string&gt;" in page and "&lt;b&gt;Alder" in page and "<b>Alder" not in page


def test_only_another_definition_needs_overwrite_which_keeps_the_data(wb, shows, root):
    wb.sql(f"""CREATE EXTERNAL TABLE shows (id INT, name STRING, kinds ARRAY<STRING>) ROW FORMAT DELIMITED
               FIELDS TERMINATED BY '\\t' COLLECTION ITEMS TERMINATED BY '|' LOCATION '{shows}/'""")
    wb.create_table("shows", shows, COLUMNS)
    with pytest.raises(UsageError, match="differs in its format"):
        wb.create_table("shows", shows, COLUMNS, items=";")
    wb.fs.write_bytes(f"{root}/other/part-0", b"a::1\n")
    with pytest.raises(UsageError, match="columns and location and format"):
        wb.create_table("shows", f"{root}/other", {"k": "STRING", "n": "INT"}, delimiter="::")
    assert rows(wb, "shows") == ROWS
    wb.create_table("shows", f"{root}/other", {"k": "STRING", "n": "INT"}, delimiter="::", overwrite=True)
    assert rows(wb, "shows") == [["a", 1]]
    assert wb.fs.ls(shows) == [f"{shows}/part-0"]


def test_replacing_a_managed_table_keeps_its_files(wb, shows, root):
    wb.sql(f"CREATE TABLE shows (line STRING) LOCATION '{root}/managed'")
    wb.fs.write_bytes(f"{root}/managed/part-0", b"precious\n")
    wb.create_table("shows", shows, COLUMNS, overwrite=True)
    assert wb.fs.read_bytes(f"{root}/managed/part-0") == b"precious\n"


def test_a_table_over_scratch_is_this_sessions_alone(wb, shows, database):
    wb.create_table("shows", shows, COLUMNS)
    for number in (7, 8):
        wb.fs.write_bytes(f"{(path := wb.scratch.new_path('job'))}/part-0", b"%d\n" % number)
        assert wb.create_table("shows", path, {"n": "INT"}, overwrite=True).temporary
        assert rows(wb, "shows") == [[number]]
    with workbench.connect(wb.profile.name) as other:
        assert rows(other, f"{database}.shows") == ROWS
    wb.create_table("shows", shows, {**COLUMNS, "id": "STRING"}, overwrite=True)
    assert rows(wb, "shows")[0][0] == "1"


@pytest.mark.parametrize("folder", ["a b", "it's;é#1 50%", "${x}`=-", "a%20b+c", "a,b", "a[1]*{x}?"])
def test_awkward_locations_work_or_are_refused(wb, database, root, folder):
    wb.fs.write_bytes(f"{root}/{folder}/part-0", b"1\n2\n")
    wb.sql("SET hivevar:x=replaced")
    try:
        table = wb.create_table("t", f"{root}/{folder}", {"n": "INT"})
    except UsageError as error:
        assert "Hive cannot read a directory" in str(error)
    else:
        assert wb.create_table("t", table, {"n": "INT"}) == table
        assert wb.sql("SELECT sum(n) AS n FROM t").n.tolist() == [3]


def test_tables_lists_every_database(local):
    local.sql("CREATE DATABASE b; CREATE TABLE b.t (n INT); CREATE VIEW v AS SELECT * FROM b.t")
    assert local.tables().to_numpy().tolist() == [["b", "t", "table"], ["default", "v", "view"]]
    local.fs.mkdir("/empty")
    with pytest.raises(UsageError, match="is a view"):
        local.create_table("v", "/empty", {"n": "INT"}, overwrite=True)
    assert len(local.sql("SHOW TABLES")) == 1


@pytest.mark.parametrize(
    ("content", "kind", "message"),
    [
        ("a,1\n", "INT", r"line 1 .* has 1 field separated by '\\t', and the table has 2"),
        ("a\t1\nb\t2\t3\n", "INT", "line 2 .* has 3 fields"),
        ("key\tn\na\t1\n", "INT", "holds 'n'.* header=True"),
        ("a\t3.9\n", "INT", "holds '3.9', which Hive cannot read as INT"),
        ("a\t 3\n", "INT", "holds ' 3'"),
        ("a\t300\n", "TINYINT", "holds '300'"),
        ("a\tinf\n", "DOUBLE", "holds 'inf'"),
        ("a\t300\n", "DECIMAL(4,2)", "holds '300'"),
        ("a\t1\n", "BOOLEAN", "holds '1'"),
        ("a\t2024-02-30\n", "DATE", "holds '2024-02-30'"),
        ("a\t881250949\n", "TIMESTAMP", "holds '881250949'"),
        ("a\tlonger\n", "VARCHAR(3)", "holds 'longer'"),
        ("a\t1|x\n", "ARRAY<INT>", "holds 'x'"),
        ("a\tk:1|j:x\n", "MAP<STRING,INT>", "holds 'x'"),
    ],
)
def test_columns_that_do_not_fit_are_refused(local, content, kind, message):
    local.fs.write_bytes("/in/part-0", content.encode())
    with pytest.raises(DataError, match=message):
        local.create_table("t", "/in", {"key": "STRING", "value": kind})


@pytest.mark.parametrize(
    ("name", "columns", "options"),
    [
        ("t; DROP TABLE x", {"n": "INT"}, {}),
        ("a.b.c", {"n": "INT"}, {}),
        ("t", {"n": "INT) LOCATION '/' --"}, {}),
        ("t", {"n": "INT", "N": "INT"}, {}),
        ("t", {"a.b": "INT"}, {}),
        ("t", {}, {}),
        ("t", ["n"], {}),
        ("t", {"n": "INT"}, {"delimiter": "1"}),
        ("t", {"n": "ARRAY<INT>"}, {"delimiter": "|"}),
    ],
)
def test_unusable_definitions_are_refused(local, name, columns, options):
    local.fs.mkdir("/in")
    with pytest.raises(UsageError):
        local.create_table(name, "/in", columns, **options)


def test_the_location_is_a_directory_that_exists(local):
    local.fs.write_bytes("/in/file", b"1\n")
    with pytest.raises(NotADirectoryError, match="such as /in"):
        local.create_table("t", "/in/file", {"n": "INT"})
    with pytest.raises(FileNotFoundError):
        local.create_table("t", "/typo", {"n": "INT"})


def test_eight_sessions_replace_and_read_one_table(wb, root, database):
    def work(number):
        with workbench.connect(wb.profile.name) as session:
            session.fs.write_bytes(f"{root}/{number}/part-0", b"%d\n" % number)
            session.create_table(f"{database}.t", f"{root}/{number}", {f"n{number}": "INT"}, overwrite=True)
            return session.sql(f"SELECT * FROM {database}.t")

    with ThreadPoolExecutor(8) as pool:
        for frame in pool.map(work, range(8)):
            assert list(frame) == [f"n{frame.iloc[0, 0]}"]
    assert wb.sql("SHOW TABLES").iloc[:, 0].tolist() == ["t"]


def test_a_missing_database_is_named(wb, root):
    wb.fs.mkdir(root)
    with pytest.raises(QueryError, match="no_such_database"):
        wb.create_table("no_such_database.t", root, {"n": "INT"})
