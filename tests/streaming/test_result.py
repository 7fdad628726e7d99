"""A job's output as a DataFrame."""

import pandas as pd
import pytest

from workbench.errors import DataError, UsageError


@pytest.fixture
def job_with(local):
    def run(data, **options):
        local.fs.write_bytes("/in", data, overwrite=True)
        return local.stream("cat", input="/in", **options)

    return run


def test_numbers_are_recognised_where_nothing_is_lost(job_with):
    job = job_with(b'1\t4.5\t007\t"NA\t\\N\t99999999999999999999\n2\t3\t8\t\t5\t1\n', reducers=3)
    frame = job.frame(["id", "mean", "code", "title", "gap", "huge"]).sort_values("id")
    assert frame.to_dict("list") == {
        "id": [1, 2],
        "mean": [4.5, 3.0],
        "code": ["007", "8"],
        "title": ['"NA', ""],
        "gap": [None, 5],
        "huge": ["99999999999999999999", "1"],
    }
    assert frame["id"].dtype == pd.Int64Dtype()


def test_types_can_be_given(job_with):
    job = job_with(b"1\t2\t2020-01-31\n")
    frame = job.frame({"id": "STRING", "mean": float, "day": "DATE"})
    assert frame.iloc[0].tolist() == ["1", 2.0, pd.Timestamp("2020-01-31")]
    with pytest.raises(DataError, match="'day' is not all INT"):
        job.frame({"id": "INT", "mean": "INT", "day": "INT"})
    with pytest.raises(UsageError, match=r"2 columns are named, but .* has 3 fields"):
        job.frame(["id", "mean"])


def test_hadoops_trailing_tab_is_no_column(job_with):
    job = job_with(b"b\na\n")
    assert job.frame(["word"]).to_dict("list") == {"word": ["a", "b"]}
    assert job.frame().shape == (2, 1)


def test_an_empty_output_keeps_its_columns(job_with):
    assert job_with(b"").frame(["a", "b"]).to_dict("list") == {"a": [], "b": []}


@pytest.mark.parametrize("codec", ["Default", "Gzip", "BZip2", "Snappy", "Lz4", "ZStandard"])
def test_compressed_output_reads_back_and_feeds_the_next_job(local, job_with, codec):
    conf = {
        "mapred.output.compress": True,
        "mapred.output.compression.codec": f"org.apache.hadoop.io.compress.{codec}Codec",
        "mapred.textoutputformat.separator": ",",
    }
    job = job_with(b"".join(b"%06d\tx\n" % (2 * number) for number in range(40_000)), conf=conf, reducers=2)
    assert job.frame({"number": "INT", "x": "STRING"})["number"].sum() == 40_000 * 39_999
    assert local.stream("wc -l", input=job).frame()[0].sum() == 40_000
