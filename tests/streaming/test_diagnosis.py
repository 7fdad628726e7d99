"""What a failed task tells its author."""

import pickle

import pytest

from tests.streaming.scripts import write
from workbench.errors import JobError
from workbench.streaming.diagnosis import diagnose
from workbench.streaming.engine import TaskFailure
from workbench.streaming.job import Job


def failure_of(wb, *stages, **options):
    with pytest.raises(JobError) as caught:
        wb.stream(*stages, **options)
    return caught.value


def test_the_error_names_stage_task_input_and_traceback(local, sample):
    script = write("bad.py", "import sys\nfor line in sys.stdin:\n    int(line.split()[0])\n")
    error = failure_of(local, script, "reducer.py", input=sample, mappers=1)
    assert str(error).splitlines()[:5] == [
        "The mapper failed with exit code 1: bad.py",
        f"Task {error.task}, reading {sample}",
        "",
        "Traceback (most recent call last):",
        '  File "bad.py", line 3, in <module>',
    ]
    assert str(error).endswith("ValueError: invalid literal for int() with base 10: 'to'")
    assert error.task.endswith("_m_000000")
    assert pickle.loads(pickle.dumps(error)).stderr == error.stderr


@pytest.mark.parametrize("stage", ["combiner", "reducer"])
def test_later_stages_are_told_apart(local, sample, stage):
    error = failure_of(local, "cat", input=sample, **{stage: "sh -c 'printf oops >&2; exit 3'"})
    assert (error.stage, error.exit_code, error.stderr) == (stage, 3, "oops\n")


def test_a_script_runs_once_not_four_times(local, sample, tmp_path):
    failure_of(local, f"sh -c 'echo ran >> {tmp_path}/attempts; exit 1'", input=sample, mappers=1)
    assert (tmp_path / "attempts").read_text() == "ran\n"


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        ("print 'a'", "Python 2"),
        ("print '%s\\t%s' % (1, 2)", "Python 2"),
        ("import sys\nprint >> sys.stderr, 'a'", "Python 2"),
        ("try: int('a')\nexcept ValueError, error: pass", "Python 2"),
        ("raise ValueError, 'bad'", "Python 2"),
        ("{}.iteritems()", "Python 2"),
        ("import reducer", "Ship reducer.py too"),
        ("import no_such_library", "Install no_such_library"),
        ("open('u.item')", "Ship u.item"),
        ("b'\\xe9'.decode()", "not all UTF-8"),
        ("import os; os.kill(os.getpid(), 9)", "too much memory"),
        ("import sys\nfor n in range(121): print(f'reporter:counter:G,c{n},1', file=sys.stderr)", "120 counters"),
    ],
)
def test_advice_for_a_script(local, sample, script, advice):
    assert advice in str(failure_of(local, write("script.py", script), input=sample))


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("no-such-program", "neither shipped with the job nor installed"),
        ("python3.99 mapper.py", "python3.99 was not found"),
        ("cat | sort", "without a shell"),
        ("grep zebra", "nothing matches"),
    ],
)
def test_advice_for_a_command(local, sample, command, advice):
    assert advice in str(failure_of(local, command, input=sample))


@pytest.mark.parametrize("command", ["mapper.py", "python3 mapper.py"])
def test_a_script_that_was_not_shipped(local, sample, cli, command):
    assert "Ship mapper.py" in cli("stream", "-mapper", command, "-input", sample, "-output", "/out", status=1).stderr


def test_a_long_log_is_cut_to_its_end_and_java_stays_out():
    stack = "java.lang.RuntimeException: subprocess failed with code 1\n\tat org.apache.hadoop.PipeMapRed"
    log = "noise\n" * 1000 + 'File "/yarn/appcache/container_1_0001_01_000002/./r.py"\nlog4j:WARN No appenders\n'
    failure = TaskFailure(stage="reducer", task="task_1", stderr=log, exit_code=1, diagnostics=stack)
    error = diagnose(failure, Job(inputs=(), output="", reducer="r.py"))
    assert str(error).endswith('noise\nFile "r.py"')
    assert "961 earlier lines" in str(error)
    assert error.detail == stack
