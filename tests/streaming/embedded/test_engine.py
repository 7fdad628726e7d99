"""What only the embedded engine does: refusals, spills, limits and progress."""

import io
import sys
import tarfile
from collections import Counter
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from tests.streaming.scripts import output_of, write
from workbench import limits
from workbench.errors import JobError, LimitError, UnsupportedError
from workbench.session import Session
from workbench.streaming.arguments import parse_arguments
from workbench.streaming.embedded import mapping, process, shuffle
from workbench.streaming.embedded.plan import VALUE_ORDER
from workbench.streaming.embedded.transform import run_script
from workbench.streaming.engine import TASK_COUNTERS
from workbench.streaming.job import Shipped


@pytest.mark.parametrize(
    "arguments",
    [
        ["-reducer", "org.apache.hadoop.mapred.lib.LongSumReducer"],
        ["-partitioner", "com.example.ByYear", "-numReduceTasks", "2"],
        ["-inputformat", "SequenceFileAsTextInputFormat"],
        ["-outputformat", "org.apache.hadoop.mapred.SequenceFileOutputFormat"],
        ["-inputreader", "StreamXmlRecordReader,begin=a,end=b"],
        ["-io", "typedbytes"],
        ["-D", "mapred.output.key.comparator.class=com.example.Backwards"],
        ["-D", "mapred.output.value.groupfn.class=com.example.FirstField"],
        ["-D", "mapreduce.map.failures.maxpercent=10"],
        ["-D", "mapred.output.compress=true", "-D", "mapred.output.compression.codec=com.example.Lzo"],
    ],
    ids=lambda arguments: arguments[1],
)
def test_what_needs_java_is_refused(local, sample, arguments):
    job = parse_arguments(["-input", sample, "-output", "/out", "-mapper", "cat", *arguments]).job
    with pytest.raises(UnsupportedError, match="`cluster` profile"):
        local.jobs.run(job)
    assert not local.fs.exists("/out")


@pytest.mark.parametrize("combiner", [None, "reducer.py"])
def test_spilling_changes_nothing(local, sample, monkeypatch, combiner):
    words = [str(number * number % 5003) if number % 2 else "huge" for number in range(200_000)]
    local.fs.write_bytes("/words", "\n".join(words).encode())
    monkeypatch.setattr(process, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(mapping, "COMBINE_BYTES", 400_000)
    monkeypatch.setattr(shuffle, "MEMORY_BUDGET", 100_000)
    job = local.stream("mapper.py", "reducer.py", combiner=combiner, input="/words", reducers=2)
    assert sorted(output_of(job).decode().splitlines()) == sorted(f"{w}\t{n}" for w, n in Counter(words).items())
    assert job.counters[TASK_COUNTERS]["REDUCE_INPUT_GROUPS"] == len(set(words))
    assert local.fs.ls(job) == [f"{job}/{name}" for name in ("_SUCCESS", "part-00000", "part-00001")]


def test_values_are_not_sorted_and_their_order_can_be_varied(local):
    local.fs.write_bytes("/in", b"".join(b"k\t%d\n" % digit for digit in (3, 1, 4, 5, 9, 2, 6)))

    def values(order):
        job = local.stream("cat", input="/in", conf={VALUE_ORDER: order}, mappers=1)
        return "".join(line[-1] for line in job.head())

    assert (values("arrival"), values("reversed")) == ("3145926", "6295413")
    assert values("shuffled:1") == values("shuffled:1") != values("shuffled:2")


def test_counters_status_and_logs(local, sample):
    script = write(
        "report.sh",
        "while read line; do echo 'reporter:counter:Mine,lines,2' >&2; done\n"
        "echo 'reporter:status: first' >&2; echo 'reporter:status: nearly there ' >&2\n"
        "echo 'reporter:counter:Mine,broken' >&2; printf 'a note' >&2\n",
    )
    job = local.stream(script, input=sample, reducers=0)
    assert job.counters["Mine"] == {"lines": 6}
    assert [(task.status, job.logs[task.id]) for task in job.tasks] == [("nearly there", "a note\n")] * 2


def test_progress_reaches_the_end_of_both_phases(local, sample):
    seen = {}

    @contextmanager
    def progress(label):
        yield seen.setdefault(label, []).append

    with Session(local.profile, progress=progress) as session:
        session.stream("cat", "cat", input=sample, mappers=5)
    assert [(label, fractions[-1]) for label, fractions in seen.items()] == [("map", 1), ("reduce", 1)]
    assert seen["map"] == sorted(seen["map"])


def test_progress_counts_what_the_mapper_has_read(local, sample, tmp_path):
    local.fs.write_bytes("/in", b"x\n" * 50_000)
    quarter_read = []

    def advance(fraction):
        if fraction > 0.2 and not quarter_read:
            quarter_read.append(fraction)
            (tmp_path / "go").touch()

    mapper = write("m.sh", f"head -c 25000; until [ -e {tmp_path}/go ]; do sleep 0.02; done; cat\n")
    with Session(local.profile, progress=lambda label: nullcontext(advance)) as session:
        session.stream(mapper, input="/in", mappers=1, reducers=0)
    assert quarter_read[0] < 0.5


def test_a_silent_task_times_out_and_a_reporting_one_does_not(local, sample):
    with pytest.raises(JobError, match=r"nothing for 0\.2 seconds"):
        local.stream("sleep 600", input=sample, conf={"mapred.task.timeout": 200})
    alive = "sh -c 'for n in $(seq 25); do echo reporter:status:alive >&2; sleep 0.1; done'"
    assert local.stream(alive, input=sample, conf={"mapred.task.timeout": 2000}).tasks[0].status == "alive"


def test_a_failing_exit_code_can_be_accepted(local, sample):
    assert local.stream("grep zebra", input=sample, conf={"stream.non.zero.exit.is.failure": False}).head() == []


def test_a_damaged_compressed_file_is_named(local):
    local.fs.write_bytes("/in/a.gz", b"plain text\n")
    with pytest.raises(JobError, match=r"/in/a\.gz cannot be decompressed"):
        local.stream("cat", input="/in")


def test_a_long_record_passes_whole(local):
    local.fs.write_bytes("/in", b"b\t" + b"x" * 5_000_000 + b"\n" + b"a" * 3_000_000 + b"\n")
    lines = output_of(local.stream("cat", "cat", input="/in", reducers=2)).splitlines()
    assert sorted(map(len, lines)) == [3_000_001, 5_000_002]


def test_the_output_limit_grows_with_the_input(local, sample, monkeypatch):
    monkeypatch.setattr(limits, "TASK_OUTPUT_BYTES", 1000)
    assert len(output_of(local.stream("sh -c 'cat; seq 400'", input=sample, mappers=1))) > 1000
    with pytest.raises(LimitError, match="without end"):
        local.stream("yes", input=sample)


@pytest.mark.parametrize("mappers", [1, 2])
def test_an_input_line_past_the_limit_is_refused(local, monkeypatch, mappers):
    monkeypatch.setattr(limits, "RECORD_BYTES", 10_000)
    local.fs.write_bytes("/in", b"x" * 30_000 + b"\n")
    with pytest.raises(LimitError, match="A line of /in"):
        local.stream("wc -l", input="/in", mappers=mappers)


def tar_with(*entries):
    with tarfile.open("archive.tar", "w") as archive:
        for name, kind, target in entries:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, target
            archive.addfile(info, io.BytesIO())
    return "archive.tar"


@pytest.mark.parametrize(
    "entries",
    [
        [("../escaped", tarfile.REGTYPE, "")],
        [("out", tarfile.SYMTYPE, "../..")],
        [("out", tarfile.SYMTYPE, ".."), ("out/escaped", tarfile.REGTYPE, "")],
        [("out", tarfile.SYMTYPE, "later/.."), ("later", tarfile.SYMTYPE, ".")],
        [("hard", tarfile.LNKTYPE, "../../staged/mapper.py")],
    ],
)
def test_no_archive_entry_leads_out(local, sample, entries):
    with pytest.raises(JobError, match="cannot be unpacked"):
        local.stream("cat", input=sample, archives=tar_with(*entries))


def test_a_script_over_one_local_file(local, sample):
    shipped = [Shipped(str(Path("mapper.py").resolve()), "mapper.py")]
    source, target = Path(write("rows", "a b\n")), Path("printed")
    run_script("mapper.py", shipped, source, target, fs=local.fs, python=sys.executable)
    assert target.read_text() == "a\t1\nb\t1\n"
    with pytest.raises(JobError, match="The script failed with exit code 1: false"):
        run_script("false", [], source, target, fs=local.fs, python=sys.executable)
