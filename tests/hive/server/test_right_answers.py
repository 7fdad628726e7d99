"""Where stock Hive 4.0.1 is wrong, and what only the server can be asked."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

import workbench
from tests.servers.hive import hive_at, running_hive
from workbench import QueryError
from workbench.cluster import patches
from workbench.progress import silent

SHOWS = [(1, "Alder", ["Drama", "War"]), (2, "birch", ["Comedy"]), (3, "War", ["War", "Comedy", "Drama"]), (4, "x", [])]
LINES = "".join(f"{id}\t{name}\t{'|'.join(kinds)}\n" for id, name, kinds in SHOWS)
CONDITIONS = {
    "a = 'War'": lambda id, name, a, b: a == "War",
    "b <> 'Drama'": lambda id, name, a, b: b != "Drama",
    "a < b": lambda id, name, a, b: a < b,
    "id = 2": lambda id, name, a, b: id == 2,
    "id > 1": lambda id, name, a, b: id > 1,
    "name = b": lambda id, name, a, b: name == b,
    "length(a) > id + 2": lambda id, name, a, b: len(a) > id + 2,
}
PAIRS = "shows LATERAL VIEW explode(kinds) x AS a LATERAL VIEW explode(kinds) y AS b"
SHAPES = [
    f"SELECT id, a, b FROM {PAIRS} WHERE {{}}",
    "SELECT id, a, b FROM pairs WHERE {}",
    f"WITH p AS (SELECT b, name, a, id FROM {PAIRS}) SELECT id, a, b FROM p WHERE {{}}",
    "SELECT id, a, b FROM pairs JOIN (SELECT id AS other FROM shows) s ON id = other WHERE {}",
    "SELECT id, a, b FROM pairs GROUP BY id, name, a, b HAVING {} ORDER BY count(*)",
]


@pytest.fixture
def shows(cluster, root):
    cluster.fs.write_bytes(f"{root}/shows/part-0", LINES.encode())
    database = f"test_{root.rpartition('/')[2]}"
    cluster.sql(f"CREATE DATABASE {database}; USE {database}")
    cluster.create_table("shows", f"{root}/shows", {"id": "INT", "name": "STRING", "kinds": "ARRAY<STRING>"})
    cluster.sql(f"CREATE VIEW pairs AS SELECT id, name, a, b FROM {PAIRS}")
    return cluster


@pytest.mark.parametrize("rounds", [1, pytest.param(30, marks=pytest.mark.exhaustive)])
def test_filters_after_lateral_view_are_kept(shows, rounds):
    pairs = [(id, name, *pair) for id, name, kinds in SHOWS for pair in itertools.product(kinds, repeat=2)]
    choose = random.Random(0)
    for shape in SHAPES * rounds:
        p, q, r = choose.sample(list(CONDITIONS), 3)
        outer, joiner = choose.choice([(all, "AND"), (any, "OR")])
        query = shape.format(f"({p} OR {q}) {joiner} {r}")
        kept = (row for row in pairs if outer([CONDITIONS[p](*row) or CONDITIONS[q](*row), CONDITIONS[r](*row)]))
        assert sorted(shows.sql(query).to_numpy().tolist()) == sorted([id, a, b] for id, _, a, b in kept), query


def test_a_tables_encoding_holds_in_a_job_even_after_reset(shows, root):
    shows.fs.write_bytes(f"{root}/latin/part-0", "café,1\nÅsa,2\n".encode("latin-1"))
    frame = shows.sql(f"""
        RESET;
        CREATE EXTERNAL TABLE latin (k STRING, n INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ','
        LOCATION '{root}/latin' TBLPROPERTIES ('serialization.encoding'='ISO-8859-1');
        SELECT k FROM latin ORDER BY n""")
    assert frame.k.tolist() == ["café", "Åsa"]


def test_added_files_reach_functions_that_name_them_but_no_view(shows, tmp_path):
    def files_on_the_server():
        listed = shows.hive._engine._connection.run("LIST FILES", silent)
        return [path.rpartition("/")[2] for (path,) in listed.tuples()]

    (tmp_path / "wanted.txt").write_text("birch\n")
    shows.sql(f"ADD FILE {tmp_path}/wanted.txt")
    assert files_on_the_server() == []
    shows.sql("SELECT length('./wanted.txt')")
    assert files_on_the_server() == ["wanted.txt"]
    with pytest.raises(QueryError, match="view cannot run an added script"):
        shows.sql("CREATE VIEW v AS SELECT TRANSFORM (name) USING 'grep -f wanted.txt' AS name FROM shows")


def test_a_failed_task_gives_its_cause_and_keeps_the_java_aside(shows):
    with pytest.raises(QueryError) as caught:
        shows.sql("SELECT count(*) FROM shows WHERE assert_true(id = 2) IS NULL")
    assert str(caught.value).splitlines()[0] == "A task failed: ASSERT_TRUE(): assertion failed."
    assert "org.apache.hadoop" in caught.value.detail


def test_types_that_pyhive_cannot_read(cluster):
    frame = cluster.sql("""SELECT CAST('2001-02-03 04:05:06 UTC' AS TIMESTAMP WITH LOCAL TIME ZONE) AS zoned,
                                  TIMESTAMP '2001-02-03 04:05:06.123456789' AS fine""")
    assert frame.zoned[0].startswith("2001-02-03 04:05:06") and frame.fine[0].nanosecond == 789


def test_overwrite_leaves_neither_stale_rows_nor_a_deleted_source(shows, root):
    export = f"INSERT OVERWRITE DIRECTORY '{root}/out' SELECT id FROM shows WHERE id = "
    shows.sql(f"{export} 1; {export} 2; EXPLAIN {export} 9")
    assert shows.fs.head(f"{root}/out") == "2\n"
    shows.sql(f"{export} 9")
    assert shows.fs.head(f"{root}/out") == ""
    with pytest.raises(QueryError, match="inside the table"):
        shows.sql(f"LOAD DATA INPATH '{root}/shows/part-0' OVERWRITE INTO TABLE shows")
    assert shows.fs.exists(f"{root}/shows/part-0")


@pytest.fixture
def stock_optimizer(local, tmp_path, monkeypatch):
    """The table `shows` on a HiveServer2 whose optimizer is as Apache ships it."""
    monkeypatch.setattr(patches, "FIXES", tuple(fix for fix in patches.FIXES if "calcite" not in fix.class_name))
    (tmp_path / "shows").mkdir()
    (tmp_path / "shows" / "part-0").write_text(LINES)
    with running_hive(tmp_path / "hive", {}) as server, hive_at(server.settings(), local) as hive:
        hive.sql(f"""CREATE EXTERNAL TABLE shows (id INT, name STRING, kinds ARRAY<STRING>)
                     ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' LOCATION '{tmp_path}/shows'""")
        yield hive


def test_the_bundled_optimizer_knows_of_division_by_zero(shows):
    bare = shows.hive._engine._connection
    bare.run("CREATE VIEW shares AS SELECT id, id / (id - 1) AS q, id / (id - 1) IS NULL AS lost FROM shows", silent)
    assert bare.run("SELECT lost, q IS NULL, q = q FROM shares WHERE id = 1", silent).tuples() == [(True, True, None)]
    assert bare.run("SELECT id FROM shares WHERE q = q AND id < 3", silent).tuples() == [(2,)]


@pytest.mark.cluster
def test_division_by_zero_is_seen_to_be_null_on_a_stock_server(stock_optimizer):
    shows = stock_optimizer
    shows.sql("CREATE DATABASE other; CREATE VIEW shares AS SELECT id, id / (id - 1) AS q FROM shows WHERE id < 3")
    shows.sql("CREATE VIEW other.filled AS SELECT coalesce(q, -1) AS filled, q FROM shares")
    assert shows._engine._connection.run("SELECT q IS NULL FROM shares", silent).tuples() == [(False,), (False,)]
    assert shows.sql("SELECT id FROM shares WHERE q IS NULL").id.tolist() == [1]
    assert shows.sql("SELECT filled FROM `other`.Filled WHERE q IS NULL").filled.tolist() == [-1]
    with pytest.raises(QueryError, match="by zero"):
        shows.sql("SELECT id DIV (id - 1) IS NULL FROM shows")
    frame = shows.sql("""
        SELECT coalesce(id / (id - 1), NULL, -1), id / (id - 1) IS NULL, NOT id / (id - 1) IS NOT NULL, kinds IS NULL,
               id = 1 IS NULL, 'a IS NULL'
        FROM shows WHERE id < 3 AND name IS NOT NULL""")
    assert frame.to_numpy().tolist() == [
        [-1, True, True, False, False, "a IS NULL"],
        [2, False, False, False, False, "a IS NULL"],
    ]
    assert shows.sql("SELECT id FROM shows WHERE NOT id / (id - 1) IS NOT NULL OR id = 9 IS NULL").id.tolist() == [1]
    functions = "SELECT isnull(id / (id - 1)), isnotnull (abs(id / (id - 1))) FROM shows WHERE id < 3"
    assert shows.sql(functions).to_numpy().tolist() == [[True, False], [False, True]]
    counts = "SELECT count(*) / count(IF(id > 9, 1, NULL)) AS share FROM shows"
    assert shows.sql(f"SELECT coalesce(share, 0) AS n FROM ({counts}) t WHERE share IS NULL").n.tolist() == [0]
    with pytest.raises(QueryError) as caught:
        shows.sql("SELECT 1 / 2 IS NULL, nope")
    _, line, caret = str(caught.value).splitlines()
    assert caret.index("^") == line.index("nope")


def test_a_matched_row_with_a_null_is_not_taken_for_a_match_that_is_missing(shows):
    shows.sql("CREATE TEMPORARY TABLE notes AS SELECT id, IF(id = 1, NULL, name) AS note FROM shows WHERE id < 4")
    lacking = shows.sql("SELECT s.id FROM shows s LEFT JOIN notes n ON s.id = n.id WHERE n.note IS NULL")
    assert sorted(lacking.id) == [1, 4]


def test_grouping_by_a_truncated_date(shows):
    month = "trunc(date_add(DATE '2001-01-30', id), 'MM')"
    frame = shows.sql(f"SELECT {month}, count(*) FROM shows GROUP BY {month}")
    assert sorted(frame.to_numpy().tolist()) == [["2001-01-01", 1], ["2001-02-01", 3]]


def test_queries_at_once_keep_to_their_own_files(shows, root):
    """Tasks inside one HiveServer2 share a record of "the current input file", unless the cluster is patched."""
    for part in range(4):
        shows.fs.write_bytes(f"{root}/parts/part={part}/rows", b"%d\n" % part * 100_000)
    shows.sql(f"""CREATE EXTERNAL TABLE parts (n INT) PARTITIONED BY (part INT) LOCATION '{root}/parts';
                  MSCK REPAIR TABLE parts""")
    query = (
        f"SELECT n, part, count(*) FROM {shows.hive.current_database()}.parts WHERE part <> %(but)s GROUP BY n, part"
    )

    def ask(but):
        with workbench.connect("cluster") as session:
            return [sorted(session.sql(query, {"but": but}).to_numpy().tolist()) for _ in range(3)]

    with ThreadPoolExecutor(4) as pool:
        for but, answers in enumerate(pool.map(ask, range(4))):
            assert answers == [[[part, part, 100_000] for part in range(4) if part != but]] * 3
