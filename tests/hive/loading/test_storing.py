"""`write_table`: exact values, and the old table or the new one whatever goes wrong."""

import datetime as dt
import errno
import itertools
import math
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench
from tests.hive.strategies import PIECES, awkward_text
from tests.storage.faults import FAULTS, at_each_step, fails_with_little_room
from workbench import DataError, ServiceError, UsageError


def values(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def test_every_flat_type_comes_back(wb, database):
    frame = pd.DataFrame(
        {
            "Small": pd.array([-128, None], "Int8"),
            "big": [2**63 - 1, 0],
            "unsigned": pd.array([2**64 - 1, 1], "UInt64"),
            "double": [0.1 + 0.2, -math.inf],
            "single": pd.array([3.5, None], "Float32"),
            "exact": [Decimal("12345678901234567890.12"), None],
            "flag": [True, None],
            "moment": [dt.datetime(2001, 2, 3, 4, 5, 6, 7), None],
            "kind": pd.Categorical(["C:\\new", ""]),
            "kinds": [["a", None, ""], []],
            "nothing": [None, None],
        }
    )
    assert values(wb.write_table("t", frame).frame()) == values(frame)


def test_what_text_cannot_hold_is_stored_as_parquet(wb, database):
    frame = pd.DataFrame(
        {
            "one": [[""], [None]],
            "record": [{"id": 1, "tags": ["x"]}, None],
            "raw": [b"\0\xff", None],
            "moment": pd.to_datetime(["2001-02-03 04:05:06.5", None]),
        }
    )
    table = wb.write_table("t", frame)
    assert values(table.frame()) == values(frame)
    assert wb.fs.ls(table)[0].endswith(".parquet")


def test_awkward_names_and_text_stay_text(wb, database):
    names = awkward_text.map(lambda text: f"c{text}.".lower()[:-1])

    @settings(max_examples=3 if wb.profile.hdfs else 15)
    @given(st.lists(awkward_text, max_size=20), names)
    def check(texts, name):
        texts = [*PIECES[::-1], *texts]
        frame = pd.DataFrame({'it\'s `a` "b"; -- %(x)s é': texts, "many": [[text, "|"] for text in texts]})
        wb.write_table("t", frame, overwrite=True)
        sorted_back = wb.sql("SELECT * FROM t SORT BY 1")  # Through a job, which has a reader of its own.
        assert list(sorted_back) == list(frame) and sorted(values(sorted_back)) == sorted(values(frame))
        try:
            table = wb.write_table("named", pd.DataFrame({name: [1]}), overwrite=True)
        except UsageError:
            return
        assert table.frame().to_dict("list") == {name: [1]}

    check()


def test_an_index_with_meaning_becomes_columns(local):
    frame = pd.DataFrame({"k": ["a", "a", "b"], "n": [1, 2, 4]})
    assert local.write_table("a", frame.groupby("k").n.agg(["sum"])).frame().to_dict("list") == {
        "k": ["a", "b"],
        "sum": [3, 4],
    }
    assert list(local.write_table("b", frame[frame.n > 1]).columns) == ["k", "n"]
    assert local.write_table("c", frame[:0]).frame().empty


def test_a_zone_becomes_utc_and_struct_fields_lower_case(local):
    frame = pd.DataFrame({"at": [pd.Timestamp("2001-02-03 04:00+02:00")], "record": [{"Id": 1}]})
    assert values(local.write_table("t", frame).frame()) == [[dt.datetime(2001, 2, 3, 2), {"id": 1}]]


@pytest.mark.parametrize(
    "cells",
    [
        *([1, "a"], [dt.timedelta(1)], [pd.Timestamp(1)], [object()], [2**70], ["a", b"b"]),
        *([dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 5)], [dt.datetime(2020, 1, 1), 7]),
    ],
    ids=lambda values: "-".join(type(value).__name__ for value in values),
)
def test_a_column_that_hive_cannot_hold_is_named(local, cells):
    with pytest.raises(DataError, match="Column 'odd'"):
        local.write_table("t", pd.DataFrame({"odd": cells}))
    assert local.tables().empty


def test_replacing_leaves_no_files_behind_and_takes_no_others(wb, database, root):
    wb.fs.write_bytes(f"{root}/part-0", b"0\n")
    wb.create_table("t", root, {"n": "INT"})
    with pytest.raises(UsageError, match="already exists"):
        wb.write_table("t", pd.DataFrame({"n": [1]}))
    first = wb.write_table("t", pd.DataFrame({"n": [1]}), overwrite=True)
    assert wb.write_table("t", pd.DataFrame({"n": [2]}), overwrite=True).location == first.location
    wb.sql("ALTER TABLE t RENAME TO renamed")
    wb.write_table("t", pd.DataFrame({"n": [3]}))
    last = wb.write_table("t", pd.DataFrame({"m": ["x"]}), overwrite=True)
    assert (values(wb.sql("SELECT * FROM renamed")), values(last.frame())) == ([[2]], [["x"]])
    assert wb.fs.ls(f"{last.location}/..") == sorted([first.location, last.location])
    wb.sql("DROP TABLE t")
    assert not wb.fs.exists(last) and wb.fs.exists(f"{root}/part-0")


def test_a_job_reads_a_table_but_cannot_replace_it(local):
    first, second = (local.write_table(name, pd.DataFrame({"k": ["a"], "n": [1]})) for name in ("first", "second"))
    assert local.fs.head(local.stream("cat", input=first)) == "a\t1\n"
    with pytest.raises((workbench.WorkbenchError, FileExistsError), match=r"data\.tsv"):
        local.stream("cat", input=first, output=second, overwrite=True)


class Fault:
    """Fails one call, counted over the engine's and the store's. After a kill, nothing more gets through."""

    def __init__(self, step, error, lasting):
        self.remaining, self.error, self.lasting = step, error, lasting

    def around(self, action):
        def call(*arguments):
            self.remaining -= 1
            if self.remaining == -1 or (self.lasting and self.remaining < 0):
                raise self.error
            return action(*arguments)

        return call


@pytest.mark.parametrize("new", [pd.DataFrame({"n": [2, 3]}), pd.DataFrame({"m": ["x"]})], ids=["same", "other"])
@pytest.mark.parametrize(
    ("error", "lasting"),
    [(KeyboardInterrupt(), False), (OSError(errno.ENOSPC, "Disk full"), False), (ServiceError("Killed"), True)],
    ids=["interrupt", "full", "kill"],
)
@pytest.mark.parametrize(
    "profile", ["local", pytest.param("cluster", marks=[pytest.mark.cluster, pytest.mark.exhaustive])]
)
def test_a_fault_at_any_step_leaves_a_whole_table(request, root, profile, new, error, lasting):
    wb, old = request.getfixturevalue(profile), pd.DataFrame({"n": [1]})
    name = f"t_{root.rpartition('/')[2]}"
    with workbench.connect(profile) as writer:
        for step in itertools.count():
            wb.write_table(name, old, overwrite=True)
            fault = Fault(step, error, lasting)
            with pytest.MonkeyPatch.context() as patch:
                calls = [
                    (writer.hive._engine, "execute"),
                    *((writer.fs.store, c) for c in ("create", "rename", "delete")),
                ]
                for owner, method in calls:
                    patch.setattr(owner, method, fault.around(getattr(owner, method)))
                try:
                    writer.write_table(f"default.{name}", new, overwrite=True)
                except type(error):
                    pass
            assert values(wb.sql(f"SELECT * FROM {name}")) in (values(old), values(new)), step
            if fault.remaining >= 0:
                break
    assert step > 3 and values(wb.sql(f"SELECT * FROM {name}")) == values(new)


@pytest.mark.parametrize("header", ["n", pytest.param("m", marks=pytest.mark.exhaustive)], ids=["same", "other"])
@pytest.mark.parametrize(
    "fault", [fault if fault == "kill" else pytest.param(fault, marks=pytest.mark.exhaustive) for fault in FAULTS]
)
def test_a_process_cut_at_any_step_of_load_table_leaves_a_whole_table(wb, database, tmp_path, fault, header):
    (old := tmp_path / "old.csv").write_text("n\n1\n")
    (new := tmp_path / "new.csv").write_text(f"{header}\n2\n3\n")
    wb.load_table("t", old)
    for _ in at_each_step(fault, f"wb.load_table('{database}.t', {str(new)!r}, overwrite=True)", sql=True):
        assert wb.sql("SELECT * FROM t").to_dict("list") in ({"n": [1]}, {header: [2, 3]})
        assert values(wb.load_table("t", old, overwrite=True).frame()) == [[1]]


@pytest.mark.parametrize("rows", [1, 100_000], ids=["catalog", "files"])
def test_a_full_disk_leaves_the_old_table(local, tmp_path, rows):
    local.write_table("t", pd.DataFrame({"n": [1]}))
    (new := tmp_path / "new.csv").write_text("m\n" + "2\n" * rows)
    fails_with_little_room(f"wb.load_table('t', {str(new)!r}, overwrite=True)", 1000)
    assert values(local.sql("SELECT n FROM t")) == [[1]]
    assert len(local.load_table("t", new, overwrite=True).frame()) == rows


@pytest.mark.parametrize("frame", [None, {"n": [1]}, [[1]], "a.csv"], ids=lambda value: type(value).__name__)
def test_only_a_frame_is_written(local, frame):
    with pytest.raises(UsageError, match="takes a name and a DataFrame"):
        local.write_table("t", frame)
