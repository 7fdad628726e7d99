import csv
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from workbench import UsageError
from workbench.saving import save


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_REPORT_DIR", str(tmp_path))
    return tmp_path


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_outside_a_report_a_table_is_only_shown(local, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    local.save(pd.DataFrame({"n": range(100)}), "numbers")
    assert capsys.readouterr().out.startswith("numbers: the first 10 of 100 rows\n")
    assert not list(tmp_path.iterdir())


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1), min_size=1, max_size=5))
@example(["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", 'a,"b"\nc', "Amélie"])
def test_text_stays_text_in_a_spreadsheet_and_exact_in_parquet(folder, texts):
    save(pd.DataFrame({"=name": texts}), "t")
    assert pd.read_parquet(folder / "t.parquet")["=name"].tolist() == texts
    header, *cells = (cell for (cell,) in csv_rows(folder / "t.csv"))
    assert header == "'=name"
    for cell, text in zip(cells, texts, strict=True):
        assert cell in (text, f"'{text}") and not cell.lstrip().startswith(("=", "+", "-", "@"))
        assert cell == text or not text[0].isalnum()


def test_numbers_and_gaps_are_left_alone(folder):
    columns = {"i": pd.array([-1, None]), "f": [-1.5, None], "d": [Decimal("-2.5"), None]}
    save(pd.DataFrame({**columns, "c": pd.Categorical(["=a", None]), "l": [["=a"], None]}), "t")
    assert csv_rows(folder / "t.csv")[1:] == [["-1", "-1.5", "-2.5", "'=a", "['=a']"], [""] * 5]
    assert (folder / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")


FRAME = pd.DataFrame({"k": ["a", "a", "b"], "v": [1, 2, 3]})


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (FRAME[FRAME.v > 2], [["k", "v"], ["b", "3"]]),
        (FRAME.head(0), [["k", "v"]]),
        (FRAME.groupby("k").v.sum(), [["k", "v"], ["a", "3"], ["b", "3"]]),
        (FRAME.tail(1).set_index("k", drop=False), [["k", "v"], ["b", "3"]]),
        (FRAME.tail(1).groupby("k").agg(["min", "max"]), [["k", "v_min", "v_max"], ["b", "3", "3"]]),
        (FRAME.describe().head(1), [["index", "v"], ["count", "3.0"]]),
    ],
)
def test_an_index_that_means_something_is_kept(folder, frame, expected):
    save(frame, "t")
    assert csv_rows(folder / "t.csv") == expected
    assert list(pd.read_parquet(folder / "t.parquet")) == expected[0]


@pytest.mark.parametrize("name", ["", "../up", "a/b", "/abs", ".hidden", "a\nb", "x" * 300, None])
def test_a_name_cannot_leave_the_folder(folder, name):
    with pytest.raises(UsageError, match="cannot name a saved table"):
        save(FRAME, name)
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (None, "takes a DataFrame"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns named 'a'"),
        (pd.DataFrame({"mixed": [1, "a"]}), "one type in each column.*mixed"),
    ],
)
def test_what_cannot_be_saved_is_refused(folder, frame, message):
    with pytest.raises(UsageError, match=message):
        save(frame, "t")
    assert not list(folder.iterdir())
