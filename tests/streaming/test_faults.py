"""After a kill, an interrupt or a full disk, the old output is whole, no task runs, and the next job works."""

import errno
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import workbench
from tests.servers.programs import eventually
from tests.streaming.scripts import COUNTS, output_of, write
from workbench.errors import JobError
from workbench.streaming.embedded import scheduling

HANGING = 'sleep 600 &\necho $! $$ "$PWD" > "$1.part" && mv "$1.part" "$1"\nwait\n'


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def count_words(local, sample):
    """Has run once already, so there is an output to lose."""

    def run():
        return local.stream("mapper.py", "reducer.py", input=sample, output="/jobs/out", overwrite=True)

    run()
    return run


def assert_recovers(local, count_words):
    assert local.fs.read_bytes("/jobs/out/part-00000") == COUNTS
    with workbench.connect() as session:
        assert output_of(session.stream("cat", input="/jobs/out", output="/jobs/next")) == COUNTS
    assert output_of(count_words()) == COUNTS
    assert sorted(os.listdir(local.fs.local_path("/jobs"))) == ["next", "out"]


@pytest.mark.parametrize("stage", ["mapper", "combiner", "reducer"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_mid_job(local, sample, count_words, tmp_path, stage, ending):
    started = tmp_path / "started"
    stages = {"mapper": "cat", stage: f"{write('hang.sh', HANGING)} {started}"}
    code = (
        "import workbench; "
        f"workbench.connect().stream(**{stages}, input={sample!r}, output='/jobs/out', mappers=1, overwrite=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as session:
        eventually(started.exists, 120)
        session.send_signal(ending)
    assert session.returncode in (-ending, 128 + ending)

    *pids, task_folder = started.read_text().split()
    eventually(lambda: all(map(has_ended, pids)) and not Path(task_folder).parent.exists(), 120)
    assert_recovers(local, count_words)


def test_one_failure_ends_the_other_tasks(local, sample, count_words, tmp_path):
    started = tmp_path / "started"
    failing = 'if [ "$mapreduce_task_partition" = 1 ]; then until [ -e "$1" ]; do sleep 0.02; done; exit 7; fi\n'
    with pytest.raises(JobError, match="exit code 7"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(scheduling, "core_count", lambda: 2)
        local.stream(f"{write('m.sh', failing + HANGING)} {started}", input=sample, output="/jobs/out", overwrite=True)
    eventually(lambda: all(map(has_ended, started.read_text().split()[:2])), 120)
    assert_recovers(local, count_words)


@pytest.mark.parametrize(
    ("step", "options"),
    [
        ("shipping", {"files": "large"}),
        ("map output", {"reducers": 0}),
        ("spill", {"reducer": "wc -l"}),
        ("reduce output", {"reducer": "sh -c 'cat; seq 200000'", "mapper": "cat"}),
    ],
)
def test_no_room_to_write(local, sample, count_words, step, options):
    """A limit on file size fails writes as a full disk does, and needs no privileges."""
    write("large", bytes(200_000))
    job = {"mapper": "seq 200000", "input": sample, "output": "/jobs/out", "overwrite": True, **options}
    code = (
        "import workbench.streaming.embedded.shuffle as shuffle, workbench; shuffle.MEMORY_BUDGET = 10**5; "
        f"workbench.connect().stream(**{job})"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", code],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert os.strerror(errno.EFBIG) in done.stderr.splitlines()[-1]
    assert_recovers(local, count_words)


def test_eight_sessions_replace_one_output(local, sample):
    arguments = ["stream", "-input", sample, "-output", "/out", "-numReduceTasks", "3", "-overwrite", "-mapper"]
    command = [sys.executable, "-m", "workbench", *arguments]
    sessions = [subprocess.Popen([*command, f"seq -f %g-{number} 30"]) for number in range(8)]
    assert [session.wait() for session in sessions] == [0] * 8
    writers = [line.strip().partition(b"-")[2] for line in local.fs.lines("/out")]
    assert (len(writers), len(set(writers))) == (60, 1)
    assert sorted(os.listdir(local.fs.local_path("/"))) == ["out", "tests"]
