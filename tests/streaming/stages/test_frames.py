import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.streaming.stages.test_functions import rows, written
from workbench import JobError, UsageError
from workbench.streaming.stages import frames
from workbench.streaming.stages.task import frames as task_frames
from workbench.streaming.stages.task.columns import Columns, cells
from workbench.streaming.stages.task.text import field

COLUMNS = ["user", "movie", "rating"]


@pytest.fixture
def ratings():
    random = np.random.default_rng(1)
    return pd.DataFrame({name: random.integers(1, top, 3000) for name, top in zip(COLUMNS, [50, 200, 6], strict=True)})


def stored(wb, path, frame):
    return written(wb, path, frame.to_csv(sep="\t", header=False, index=False))


def test_each_frame_holds_whole_groups(wb, root, ratings):
    job = wb.stream_frames(
        lambda frame: frame.assign(name="film " + frame["movie"].astype(str), good=frame["rating"] > 3),
        lambda frame: frame.groupby(["name", "good"])["rating"].agg(["median", "size"]),
        key=["name", "good"],
        columns=COLUMNS,
        input=stored(wb, f"{root}/in", ratings),
        reducers=2,
    )
    expected = ratings.groupby(["movie", ratings["rating"] > 3])["rating"].agg(["median", "size"])
    assert sorted(rows(wb, job)) == sorted(f"film {m}\t{good}\t{a}\t{n}" for (m, good), a, n in expected.itertuples())
    loads = [task.input_records for task in job.tasks if task.stage == "reduce"]
    assert sum(loads) == 3000
    assert min(loads) > 1000


def test_combiner_and_many_buckets(local, ratings, monkeypatch):
    monkeypatch.setattr(frames, "_BUCKET_BYTES", 1000)

    def sums(frame):
        return frame.groupby("movie")["rating"].sum()

    source = stored(local, "/in", ratings)
    job = local.stream_frames(
        None, sums, combiner=sums, key="movie", columns=COLUMNS, usecols=COLUMNS[1:], input=source
    )
    assert rows(local, job) == [f"{movie}\t{stars}" for movie, stars in sums(ratings).items()]


def test_without_a_reducer(local):
    source = written(local, "/in", 'b::1::"x\n\na::\\N::\\N\nc::9007199254740993::\n')
    options = {"input": source, "columns": ["name", "number", "note"], "separator": "::", "mappers": 1}
    assert rows(local, local.stream_frames(lambda frame: frame, **options)) == [
        'b\t1\t"x',
        "a\t\\N\t\\N",
        "c\t9007199254740993\t",
    ]
    assert [row[0] for row in rows(local, local.stream_frames(key="name", **options))] == list("abc")


def test_whole_lines_by_default(local):
    job = local.stream_frames(
        lambda frame: frame["line"].str.split().explode().rename("word"),
        lambda frame: frame["word"].value_counts().sort_index(),
        key="word",
        input=written(local, "/in", "a b\tc\n1 a\n"),
    )
    assert rows(local, job) == ["1\t1", "a\t2", "b\t1", "c\t1"]


def test_types_are_guessed_once_and_fractions_may_come_late(local):
    source = written(local, "/in", "007\t1\t2\n" + "7\t1\t2\n" * 3000 + "7\t0.5\t2\n")
    job = local.stream_frames(
        None, lambda frame: frame.groupby("code").sum(), key="code", columns=["code", "a", "b"], input=source
    )
    assert rows(local, job) == ["007\t1.0\t2", "7\t3000.5\t6002"]


@pytest.mark.parametrize(
    ("reducer", "expected"),
    [
        (lambda frame: frame[["user", "rating"]].sum(), ["user\t3", "rating\t9"]),
        (lambda frame: frame.groupby(frame["user"] > frame["rating"]).size(), ["False\t2"]),
        (lambda frame: frame.set_index("user", drop=False), ["1\t10\t4", "2\t10\t5"]),
        (lambda frame: frame.groupby("movie")["rating"].nlargest(1), ["10\t5"]),
    ],
    ids=["labels", "unnamed groups", "a copy of a column", "row numbers"],
)
def test_an_index_is_written_if_it_holds_data(local, reducer, expected):
    source = written(local, "/in", "1\t10\t4\n2\t10\t5\n")
    job = local.stream_frames(None, reducer, key="movie", columns=COLUMNS, input=source, mappers=1)
    assert rows(local, job) == expected


def test_declared_types(local):
    columns = {"a": "STRING", "b": "float32", "c": "DATE", "d": str}
    job = local.stream_frames(
        lambda frame: frame.assign(year=frame["c"].dt.year, a=frame["a"] + "x", d=frame["d"] * 2),
        columns=columns,
        input=written(local, "/in", "1\t2\t2020-01-02\t3\n"),
    )
    assert rows(local, job) == ["1x\t2.0\t2020-01-02 00:00:00\t33\t2020"]


@pytest.mark.parametrize(
    ("text", "mapper", "message"),
    [
        ("1\t2\t3\n" * 1500 + "1\tx\t3\n", None, r"record '1\\tx\\t3' does not fit"),
        ("1\t2\t3\n1\t2\n", None, r"record '1\\t2' does not fit"),
        ("1\t2\t3\n", lambda frame: frame["stars"], r"(?s)KeyError: 'stars'.*1 rows \(user int64"),
        ("1\t2\t3\n", lambda frame: frame[["user"]], "key 'movie' is not among"),
        ("1\t2\t3\n", lambda frame: 5, "must return a DataFrame"),
        ("1\t2\t3\n", lambda frame: frame.assign(note="a\tb"), "(?s)neither a tab.*column 'note'"),
        ("1\t2\t3\n", lambda frame: frame.groupby("movie").agg({"movie": "count"}), "both 'movie'. Rename one"),
        ("1\t2\t3\n" * 1500 + f"1\t{10**20 + 1}\t3\n", None, "'movie' began with whole numbers"),
    ],
    ids=["type", "width", "exception", "key", "result", "tab", "index", "digits"],
)
def test_failures(local, text, mapper, message):
    with pytest.raises(JobError, match=message):
        local.stream_frames(mapper, key="movie", columns=COLUMNS, input=written(local, "/in", text), mappers=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "film"}, "'film' is not among"),
        ({"key": ()}, "Name the columns to group by"),
        ({"columns": {"movie": "BLOB"}}, "not BLOB"),
        ({"separator": ";"}, "cuts the input's first line into 1"),
        ({"colums": COLUMNS}, "unexpected keyword argument 'colums'"),
        ({"input": "/headed"}, "header line"),
    ],
)
def test_refusals(local, options, message):
    written(local, "/headed", "user\tmovie\trating\n1\t2\t3\n4\t5\t6\n")
    options = {"key": "movie", "columns": COLUMNS, "input": written(local, "/in", "1\t2\t3\n"), **options}
    with pytest.raises(UsageError, match=message):
        local.stream_frames(None, lambda frame: frame, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"movie";"rating"\n1;4\n2;3\n', "header line"),
        ("Ratings\n\n;rating\n1;4\n2;3\n", "header line"),
        ("1;4\n2;3,5\n", "'rating' seems to hold numbers, but has '3,5'"),
        ("1; 4\n2; 3\n", "but has ' 4'"),
        ('"1";"4"\n', """'movie' seems to hold numbers, but has '"1"'"""),
        ("1;4\n2;NA\n", "but has 'NA'"),
    ],
)
def test_numbers_are_never_guessed_to_be_text_and_summed_as_such(local, text, message):
    options = {"input": written(local, "/in", text), "separator": ";"}
    with pytest.raises(UsageError, match=message):
        frames.frame_request(local.fs, None, None, columns=["movie", "rating"], **options)
    assert frames.frame_request(local.fs, None, None, columns={"movie": str, "rating": str}, **options).mapper


def test_equal_keys_share_a_bucket_whatever_their_dtype():
    def hashes(values, dtypes):
        return {tuple(task_frames._hashes(pd.Series(values, dtype=dtype))) for dtype in dtypes}

    assert len(hashes([0, 7, None], ["Int8", "float32", "float64", object, "category"])) == 1
    assert len(hashes(["a", "é", None], ["string", object, "category"])) == 1
    assert len(hashes([pd.Timestamp(2020, 1, 2), None], ["M8[s]", "M8[ns]", object])) == 1


def test_floats_are_spelled_as_function_stages_spell_them():
    random = np.random.default_rng(2)
    for exponent in range(-8, 20):
        numbers = [*(random.uniform(1, 9.9, 50) * 10.0**exponent).tolist(), 0.0, -0.0, 4.0, 10.0**exponent]
        assert cells(pd.Series(numbers)).to_pylist() == list(map(field, numbers))


def test_blank_lines_are_rows_only_where_the_line_is_the_column():
    def read(names, data):
        return Columns(names=names, types=dict.fromkeys(names, pa.string()), used=names, separator="::").read(data)

    assert list(read(["line"], b"a::\x0e\n\n")["line"]) == ["a::\x0e", ""]
    assert read(["a", "b"], b"\n\x0e::y\n").to_numpy().tolist() == [["\x0e", "y"]]
    assert read(["a", "b"], b"\n\n").empty
