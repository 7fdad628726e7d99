"""Each limit at its real size, under a memory cap: a refusal or an answer, never a dead kernel."""

import gzip
import sys
import zipfile

import pytest

from tests.capped import run_capped
from workbench import limits
from workbench.limits import GIB, MIB
from workbench.streaming.stages.task import groups

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the memory cap.")
exhaustive = pytest.mark.exhaustive

# Each task takes memory, so their number must not follow the machine's cores.
START = """
from workbench.streaming.embedded import scheduling
scheduling.core_count = lambda: 2
wb = workbench.connect()
"""


@pytest.fixture(autouse=True)
def line(local):
    local.fs.write_bytes("/in", b"x\n")


def answer(code, gib=2):
    return run_capped(START + code, gib=gib).strip()


def refusal(call, gib=2):
    return answer(f"print(pytest.raises(workbench.LimitError, lambda: {call}).value)", gib)


def repeated(local, path, data, times):
    """A small file that is read as a large one."""
    local.fs.write_bytes(path, gzip.compress(data, 1) * times)


@pytest.mark.parametrize(
    ("mapper", "message"),
    [
        pytest.param("yes " + "x" * 1000, "limit. Does it loop without end?", marks=exhaustive, id="output"),
        pytest.param("cat /dev/zero", "longer than the limit of 64 MiB", id="line"),
        pytest.param("sh -c 'cat /dev/zero >&2'", "256 MiB to its standard error", id="log"),
    ],
)
def test_a_mapper_without_end(local, mapper, message):
    assert message in refusal(f"wb.stream({mapper!r}, input='/in', output='/out', mappers=1)")
    assert not local.fs.exists("/out")


@pytest.mark.parametrize("path", ["/long", "/long.gz"])
@pytest.mark.parametrize("call", ["wb.stream('wc -l', input={!r})", "wb.stream_frames(input={!r})"])
def test_an_input_line_past_the_limit(local, path, call):
    repeated(local, "/long.gz", bytes(MIB), 4096)
    with local.fs.local_path("/long").open("wb") as file:
        file.truncate(4 * GIB)
    assert f"A line of {path}" in refusal(call.format(path))


@pytest.mark.parametrize(
    ("start", "records"),
    [
        pytest.param("key\t", 1, id="one"),
        pytest.param("key\t", 12, id="values", marks=exhaustive),
        pytest.param("", 2, id="keys", marks=exhaustive),
    ],
)
def test_records_just_within_the_limit(tmp_path, start, records):
    mapper = tmp_path / "mapper.py"
    mapper.write_text(f"for _ in range({records}): print({start!r}.ljust({limits.RECORD_BYTES - 2}))")
    job = f"wb.stream('{mapper}', 'wc -l', input=['/in', '/in'], mappers=1, reducers=2)"
    assert answer(f"print(*{job}.head())", gib=4) == str(2 * records)


@pytest.mark.parametrize(
    "options", ["mappers=10**9", "reducers=10**9", "input_format='NLineInputFormat'"], ids=lambda text: text[:7]
)
def test_too_many_tasks(local, options):
    local.fs.write_bytes("/lines", b"x\n" * 5_000_000)
    assert "100,000 tasks" in refusal(f"wb.stream('cat', input='/lines', {options})")


@exhaustive
def test_thousands_of_tasks_with_long_logs():
    code = """
job = wb.stream("cat", "sh -c 'head -c 1000000 /dev/zero >&2; echo end >&2'", input="/in", mappers=1, reducers=2500)
print(len(job.tasks), job.logs[job.tasks[-1].id][-4:])
"""
    assert answer(code) == "2501 end"


def test_an_archive_that_unpacks_to_too_much(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(MIB))
        archive.filelist *= limits.UNPACKED_BYTES // MIB + 1
    assert "big.zip unpacks to more" in refusal(f"wb.stream('cat', input='/in', archives='{tmp_path}/big.zip')")


@pytest.mark.parametrize(
    ("data", "times", "gib"),
    [
        pytest.param(b"1\n" * MIB, 2048, 2, id="rows"),
        pytest.param(b"1\n" * MIB + b"\t" * 100_000 + b"\n", 1, 2, id="a stray wide line"),
        pytest.param(b"\t" * 10 * MIB + b"\n", 1, 2, id="columns"),
        pytest.param((b"x" * 1023 + b"\n") * 1024, 8192, 4, id="bytes", marks=exhaustive),
    ],
)
def test_too_much_for_a_frame(local, data, times, gib):
    repeated(local, "/large.gz", data, times)
    code = """
job = wb.stream("cat", input="/in")
wb.fs.mv("/large.gz", f"{job}/part-00001.gz")
print(pytest.raises(workbench.LimitError, job.frame).value)
"""
    assert "more than a DataFrame's limit" in answer(code, gib)


@pytest.mark.parametrize(
    ("count", "width"),
    [
        pytest.param(3 * groups.VALUES_IN_MEMORY, 1, id="millions"),
        pytest.param(30_000_000, 20, id="many", marks=exhaustive),
        pytest.param(250_000, 10_000, id="long", marks=exhaustive),
    ],
)
def test_one_huge_key_reaches_a_function(count, width):
    code = f"""
def reducer(key, values):
    return len(values), sum(map(len, values))
mapper = "sh -c 'yes \\"key\\t{"x" * width}\\" | head -n {count // 4}'"
wb.fs.write_bytes("/four", b"x\\n" * 4)
print(*wb.stream(mapper, reducer, input="/four", mappers=4).head())
"""
    assert answer(code) == f"{count}\t{count * width}"


@pytest.mark.parametrize(
    ("limit", "gib"), [(64 * MIB, 2), pytest.param(limits.FRAME_BYTES, 4, marks=exhaustive)], ids=["lowered", "real"]
)
def test_one_huge_key_is_refused_to_a_frame_reducer(local, limit, gib):
    for number in range(12):
        local.fs.write_bytes(f"/parts/{number}", b"x\n")
    code = f"""
import numpy as np, pandas as pd
workbench.limits.FRAME_BYTES = {limit}
def run(files):
    return wb.stream_frames(
        lambda frame: pd.DataFrame({{"key": 1, "value": np.arange({limit // 16 // 8})}}),
        lambda frame: frame.groupby("key").size(),
        key="key",
        input=[f"/parts/{{number}}" for number in range(files)],
    )
print(*run(2).head(), pytest.raises(workbench.LimitError, run, 12).value)
"""
    printed = answer(code, gib)
    assert printed.startswith(f"1\t{2 * limit // 16 // 8} ")
    assert "shrink them with a combiner" in printed
