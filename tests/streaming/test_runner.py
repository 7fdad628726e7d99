"""`wb.stream` with scripts and commands."""

import hashlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.streaming.scripts import COUNTS, SUMS, TEXT, WORDS, output_of, write
from workbench.errors import JobError, UsageError
from workbench.streaming.engine import TASK_COUNTERS

ON_BOTH_IN_SWEEPS = pytest.mark.parametrize(
    "wb", ["local", pytest.param("cluster", marks=[pytest.mark.cluster, pytest.mark.exhaustive])], indirect=True
)


def test_common_slips_are_forgiven(wb, sample):
    mapper = write("jobs/words", "\ufeff#!/no/such/python\r\nimport helper\r\n")
    write("jobs/helper.py", WORDS)
    combiner = write("jobs/combine.sh", "\ufeff#!/bin/sh\r\nexec python sums.py\r\n")
    reducer = write("sums.py", SUMS.partition("\n")[2])
    before = {name: Path(name).read_bytes() for name in (mapper, combiner, reducer)}

    job = wb.stream(mapper, Path(reducer), combiner=combiner, files="jobs/helper.py", input=sample)

    assert output_of(job) == COUNTS
    assert before == {name: Path(name).read_bytes() for name in before}
    counted = job.counters[TASK_COUNTERS]
    assert [counted[f"{name}_RECORDS"] for name in ("MAP_INPUT", "COMBINE_INPUT", "REDUCE_OUTPUT")] == [3, 6, 4]
    assert [task.stage for task in job.tasks] == ["map", "map", "reduce"]


def test_awkward_text_stays_text(wb, sample, root):
    awkward = "-= é;%20 `x` ${x} 'a' \"b\" #,[1]{*}"
    source = f"{root}/in {awkward}/part"
    wb.fs.write_bytes(source, b"x\n")
    mapper = write(
        "my script's #1 é%20.py",
        "import os, sys\nfor row in sys.stdin:\n"
        "    print(os.environ['VALUE'], os.environ['mapreduce_job_name'], open('side;é.txt').read(), sep='\\t')\n",
    )
    write("a,b/side;é.txt", "side")

    job = wb.stream(
        mapper,
        input=source,
        output=f"{root}/out {awkward}",
        files=["a,b/side;é.txt"],
        env={"VALUE": awkward},
        name=awkward,
        reducers=0,
        mappers=1,
    )

    assert job.output == f"{root}/out {awkward}"
    assert output_of(job).decode() == f"{awkward}\t{awkward}\tside\n"


@settings(max_examples=15)
@given(st.lists(st.sampled_from([*"a'\"` ;%#=-é\n,*[{\\", "${x}", ".."]), min_size=1, max_size=5).map("".join))
def test_any_name_can_be_a_path_a_variable_and_a_job(local, root, name):
    source = f"{root}/{hashlib.md5(name.encode()).hexdigest()}/x{name}"
    local.fs.write_bytes(source, b"x\n", overwrite=True)
    show = "python -c \"import os; print(ascii([os.environ[n] for n in ('V', 'mapreduce_job_name')]))\""
    job = local.stream(
        show, input=source, output=f"{source}-out", env={"V": name}, name=name, mappers=1, overwrite=True
    )
    assert job.head() == [ascii([name, name]) + "\t"]


def test_one_result_is_the_next_input_or_side_file(local, sample):
    counts = local.stream("mapper.py", "python3 reducer.py", input=sample)
    assert output_of(local.stream(None, "reducer.py", input=[counts, counts])).startswith(b"be\t4\n")
    side = local.stream(f"cat {Path(counts).name}/part-00000", input=sample, files=[counts], mappers=1, reducers=0)
    assert output_of(side) == COUNTS


def test_a_side_file_may_be_in_the_file_system(local, sample):
    job = local.stream("grep -c be lookup", input=sample, files=f"{sample}#lookup", mappers=1)
    assert job.head() == ["2\t"]


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
@pytest.mark.parametrize("script", [WORDS, '#!/bin/sh\nfor word in $(cat); do\n  echo "$word\t1"\ndone\n'])
def test_scripts_as_editors_save_them(local, sample, script, line_end):
    saved = script.replace("\n", line_end)
    assert output_of(local.stream(write("words", saved.encode("utf-8-sig")), "reducer.py", input=sample)) == COUNTS
    with pytest.raises(UsageError, match="saved as UTF-16"):
        local.stream(write("words", saved.encode("utf-16")), input=sample)


def test_a_script_may_have_any_name(local, sample):
    assert output_of(local.stream(write("-$a,\"b'.py", WORDS), "reducer.py", input=sample)) == COUNTS


def test_two_scripts_with_one_name(local, sample):
    job = local.stream(write("map/main.py", WORDS), write("main.py", SUMS), input=sample)
    assert output_of(job) == COUNTS


@ON_BOTH_IN_SWEEPS
def test_scripts_in_a_shipped_folder_and_in_the_file_system_are_mended(wb, sample, root, cli):
    write("job/words.sh", "#!/bin/sh\r\ntr ' ' '\\n' | sed '/^$/d; s/$/\t1/'\r\n")
    wb.fs.write_bytes(f"{root}/sums", SUMS.replace("\n", "\r\n").encode())
    stages = ["-mapper", "./job/words.sh", "-reducer", "sums"]
    cli("stream", "-files", f"job,hdfs://{root}/sums", *stages, "-input", sample, "-output", f"{root}/out")
    assert wb.fs.read_bytes(f"{root}/out/part-00000") == COUNTS


@ON_BOTH_IN_SWEEPS
def test_another_interpreter(wb, sample):
    os.chmod(write("other python", '#!/bin/sh\necho "ran $1"\n'), 0o755)
    assert wb.stream("mapper.py", input=sample, python="./other python", mappers=1).head() == ["ran mapper.py\t"]


def test_tasks_run_this_python_and_inherit_nothing(local, sample, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    probe = write("probe.py", "import os, sys\nprint(sys.executable, 'PYTHONUNBUFFERED' in os.environ, sep='\\t')")
    assert local.stream(probe, input=sample, mappers=1).head() == [f"{sys.executable}\tFalse"]


def test_a_task_cannot_alter_the_users_files(local, sample):
    local.stream("sh -c 'chmod u+w mapper.py; echo > mapper.py'", input=sample, files="mapper.py")
    assert Path("mapper.py").read_text() == WORDS


def test_an_embedded_job_does_not_load_pandas(local, sample):
    code = f"import sys, workbench; workbench.connect().stream('cat', 'cat', input={sample!r}, reducers=2)"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'pandas' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"mapper": "maper.py"}, FileNotFoundError, "mapper maper.py does not exist"),
        ({"mapper": " "}, UsageError, "mapper is empty"),
        ({"mapper": 3}, UsageError, "not 3"),
        ({"files": "absent.txt"}, FileNotFoundError, "Cannot ship"),
        ({"files": "mapper.py#../up"}, UsageError, "under the name"),
        ({"files": ["mapper.py#a", "reducer.py#a"]}, UsageError, "would both be a"),
        ({"input": "mapper.py"}, FileNotFoundError, "copy it there"),
        ({"input": []}, UsageError, "at least one input"),
        ({"input": "/tests"}, JobError, "Not a file"),
        ({"reducers": -1}, UsageError, "negative"),
        ({"reducers": "two"}, UsageError, "whole number"),
        ({"env": {"A B": "c"}}, UsageError, "environment variable"),
        ({"conf": {"mapreduce.output.textoutputformat.separator": "\x01"}}, UsageError, "XML"),
    ],
)
def test_bad_arguments_are_named_and_nothing_is_written(local, sample, root, options, error, message):
    with pytest.raises(error, match=message):
        local.stream(**{"mapper": "cat", "input": sample, "output": f"{root}/out", **options})
    assert local.fs.ls(root) == [sample]


def test_an_existing_output_needs_overwrite(local, sample, root, cli):
    arguments = ["stream", "-input", sample, "-output", f"{root}/out", "-mapper"]
    cli(*arguments, "cat", "-numReduceTasks", "3")
    assert "already exists" in cli(*arguments, "cat", status=5).stderr
    with pytest.raises(FileExistsError):
        local.stream("cat", input=sample, output=f"{root}/out")
    cli(*arguments, "sed s/be/see/", "-overwrite")
    assert local.fs.head(f"{root}/out") == "\t\nnot to see\t\nto see or\t\n"


def test_overwrite_spares_all_but_job_output(local, sample, root):
    job = local.stream("cat", input=sample, output=f"{root}/out")
    local.fs.write_bytes(f"{root}/notes/part-00000/mine.txt", b"mine")
    before = [(entry.path, entry.size) for entry in local.fs.walk(root)]
    for source, output, message in [
        (sample, sample, "is a file"),
        (sample, root, "overlaps"),
        (job, job, "overlaps"),
        (f"{root}/o*/part-*", job, "overlaps"),
        (sample, f"{root}/notes", "no job's output"),
    ]:
        with pytest.raises(JobError, match=message):
            local.stream("cat", input=source, output=output, overwrite=True)
    assert [(entry.path, entry.size) for entry in local.fs.walk(root)] == before
    assert local.fs.read_bytes(sample) == TEXT


def test_help_and_usage_errors(cli):
    assert "-numReduceTasks" in cli("stream", "-help").stdout
    assert "-output is required" in cli("stream", "-input", "/in", status=1).stderr


def test_the_shown_command_runs_again_as_printed(wb, root, sample, cli):
    def mapper(line):
        sides = [Path(name).read_text() for name in ("side file.txt", "100%", "stored é")]
        return "".join(sides), 1

    write("my files/side file.txt", "a")
    write("my files/other", "b")
    wb.fs.write_bytes(f"{root}/stored é", b"c")
    files = ["my files/side file.txt", "my files/other#100%25", f"{root}/stored é"]
    job = wb.stream(mapper, lambda key, ones: (key, sum(ones)), input=sample, files=files, mappers=1)
    wb.fs.rm(job, recursive=True)
    arguments = shlex.split(job.command.replace("\\\n", ""))[2:]
    if wb.profile.yarn:
        subprocess.run([*wb.profile.yarn.streaming_command, *arguments], check=True)
    else:
        cli("stream", *arguments)
    assert job.head() == ["abc\t3"]
