"""`tests/homes` has a home in each format that was ever released. They are never regenerated."""

import shutil
from pathlib import Path

import pytest

import workbench
from workbench.home import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_home_opens_whole(home, version):
    shutil.copytree(Path(__file__).parent / "homes" / f"format-{version}", home, dirs_exist_ok=True)
    with workbench.connect() as wb:

        def rows(query):
            return wb.sql(query).to_numpy().tolist()

        assert wb.fs.ls("/titles") == ["/titles/_SUCCESS", "/titles/part-00000"]
        assert wb.fs.head("/titles") == "Alien\t\nAmélie\t\n"
        wb.use("club")
        assert rows("SHOW TABLES") == [["best"], ["films"], ["notes"], ["votes"]]
        assert rows("SELECT * FROM films ORDER BY id") == [
            [1, "Amélie", ["Comedy", "Romance"]],
            [2, "Alien", ["Horror"]],
        ]
        assert rows("SELECT * FROM notes") == [[2, {"seen": "2021-03-04"}]]
        assert rows("SELECT id, stars FROM votes WHERE season = '2021/22'") == [[1, 5.0]]
        assert rows("DESCRIBE votes")[0] == ["id", "int", "A film"]
        wb.sql("INSERT INTO votes PARTITION (season = '2020/21') VALUES (2, 3.5)")
        assert rows("SELECT * FROM best ORDER BY title") == [["Alien", 3.5], ["Amélie", 5.0]]


def test_a_new_home_records_its_format(home, local):
    assert (home / "format-version").read_text() == f"{FORMAT_VERSION}\n"


def test_a_newer_home_is_refused_and_left_alone(home, cli):
    (home / "format-version").write_text(f"{FORMAT_VERSION + 1}\n")
    with pytest.raises(workbench.HomeError, match="Upgrade"):
        workbench.connect()
    assert "Upgrade" in cli("cluster", "status", status=1).stderr
    assert [path.name for path in home.iterdir()] == ["format-version"]
