"""`LOCAL` and `ADD FILE` mean this machine, on every profile."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import workbench
from workbench import QueryError, UsageError

ONE_ROW = "(SELECT 1 AS n) t"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_loading_local_files_leaves_them_in_place(wb, database, tmp_path):
    (folder := tmp_path / "my data [1]").mkdir()
    for name, content in {"a b.csv": "1\n", "_c.csv": "2\n", "d.txt": "3\n"}.items():
        (folder / name).write_text(content)
    (tmp_path / "e.txt").write_text("4\n")
    wb.sql(
        """CREATE TABLE t (n INT);
           LOAD DATA LOCAL INPATH 'my data [1]' INTO TABLE t;
           LOAD DATA LOCAL INPATH %(hidden)s INTO TABLE t;
           load data local inpath '*.txt' into table t""",
        {"hidden": folder / "_c.csv"},
    )
    assert sorted(wb.sql("SELECT n FROM t").n) == [1, 2, 3, 4]
    assert len(list(folder.iterdir())) == 3
    with pytest.raises(FileNotFoundError, match="on this machine"):
        wb.sql("LOAD DATA LOCAL INPATH 'typo.csv' OVERWRITE INTO TABLE t")


def test_a_local_directory_is_replaced_only_by_a_whole_result(wb, tmp_path):
    def contents():
        return "".join(path.read_text() for path in sorted((tmp_path / "out" / "rows").iterdir()))

    export = "INSERT OVERWRITE LOCAL DIRECTORY 'out/rows' ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"
    wb.sql(f"{export} SELECT 1, 'a'; {export} SELECT 2, 'b'")
    assert contents() == "2,b\n"
    with pytest.raises(QueryError):
        wb.sql(f"{export} SELECT nope")
    (tmp_path / "out" / "rows" / "thesis.txt").write_text("mine\n")
    with pytest.raises(UsageError, match=r"would delete 'thesis\.txt'"):
        wb.sql(f"{export} SELECT 3, 'c'")
    assert contents() == "2,b\nmine\n"


def test_four_sessions_each_run_their_own_script(wb, tmp_path):
    def work(number):
        (folder := tmp_path / f"session {number}").mkdir()
        (folder / "tag.py").write_text("import sys, helper\nfor line in sys.stdin: print(helper.TAG)\n")
        answers = []
        with workbench.connect(wb.profile.name) as session:
            for edit in "ab":
                (folder / "helper.py").write_text(f"TAG = '{number}{edit}'\n")
                session.sql(f"ADD FILES '{folder}/tag.py' '{folder}/helper.py'")
                answers += session.sql(f"SELECT TRANSFORM (n) USING 'python tag.py' AS tag FROM {ONE_ROW}").tag.tolist()
        return answers

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[f"{number}a", f"{number}b"] for number in range(4)]


def test_a_failed_script_shows_its_traceback(wb, tmp_path):
    (tmp_path / "bad.py").write_text("#!/usr/bin/env python3\r\nraise KeyError('no such film')\r\n")
    with pytest.raises(QueryError, match=r"(?s)bad\.py\", line 2.*KeyError: 'no such film'"):
        wb.sql(f"ADD FILE bad.py; SELECT TRANSFORM (n) USING 'bad.py' AS m FROM {ONE_ROW}")
    assert [uri.rpartition("/")[2] for uri in wb.sql("LIST FILES").resource] == ["bad.py"]
    with pytest.raises(QueryError, match=r"bad\.py"):
        wb.sql(f"DELETE FILE bad.py; SELECT TRANSFORM (n) USING 'python bad.py' AS m FROM {ONE_ROW}")
    with pytest.raises(FileNotFoundError):
        wb.sql("ADD FILE typo.py")
