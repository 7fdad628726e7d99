import json
import os
import re
import resource
import signal
import sys

import nbformat
import psutil
import pytest

from tests.capped import run_capped
from tests.reporting.drafts import contents, is_gone, printed, run_record, started, write_notebook
from tests.servers.programs import eventually
from workbench import ReportError, limits
from workbench.reporting.notebooks import read_notebook
from workbench.reporting.run import Run, run_all
from workbench.storage import local_disk

WAIT = "import pathlib, time\nif wait:\n    pathlib.Path('waiting').touch()\n    time.sleep(600)"


@pytest.fixture
def report(tmp_path):
    """Run a notebook in this process, which saves importing papermill each time."""

    def run(notebook, out="out", timeout=None, **values):
        outcomes = []
        found = read_notebook(notebook)
        job = Run(notebook=found, values=found.checked(values), folder=tmp_path / out, cwd=tmp_path, timeout=timeout)
        run_all([job], 1, outcomes.append)
        return outcomes[0]

    return run


def hidden(folder):
    return [path.name for path in folder.iterdir() if path.name.startswith(".")]


def test_a_run_from_the_command_line(cli, tmp_path, monkeypatch):
    spec = tmp_path / "jupyter" / "kernels" / "python3"
    spec.mkdir(parents=True)
    (spec / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "other", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    awkward = "-a=\"b\" 'c' \\n {x} ${y} %s\né😀"
    cell = "import json, sys; print(json.dumps([sys.executable, code, flag, sizes, text]))"
    declared = "code = 'a=b'\nflag = True\nsizes: list[int] = []\ntext = ''"
    write_notebook(tmp_path / "my {notes}.ipynb", cell, parameters=declared)

    values = ["-p", "code", "007", "-p", "flag", "false", "-p", "sizes", "1,2", "-p", "text", awkward]
    done = cli("report", "my {notes}.ipynb", *values, "--profile", "local")

    folder = tmp_path / "reports" / "my {notes}"
    assert str(folder / "index.html") in done.stdout
    assert done.stderr == ""
    assert json.loads(printed(folder)) == [sys.executable, "007", False, [1, 2], awkward]
    record = run_record(folder)
    assert record["parameters"] == {"code": "007", "flag": False, "sizes": [1, 2], "text": awkward}
    assert (record["status"], record["profile"]) == ("succeeded", "local")
    assert sorted(contents(folder)) == record["files"] == ["index.html", "notebook.ipynb", "run.json"]
    nbformat.validate(nbformat.read(folder / "notebook.ipynb", 4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "topn", "3"], "Did you mean 'top_n'"),
        (["-p", "top_n", "-3"], "above 0"),
        (["-p", "top_n=3"], "two words"),
        (["-p", "top_n", "3", "-p", "top_n", "4"], "twice"),
        (["--profile", "nowhere"], "no profile 'nowhere'"),
        (["--timeout", "soon"], "such as 90"),
    ],
)
def test_bad_arguments_are_refused_before_anything_runs(cli, tmp_path, arguments, message):
    done = cli("report", "top_movies", *arguments, status=None)
    assert done.returncode and message in done.stderr
    assert not list(tmp_path.iterdir())


def test_help_lists_parameters_and_list_lists_notebooks(cli):
    shown = cli("report", "top_movies", "--help").stdout
    assert "min_ratings = 100  (a whole number)\n      Rank only films" in shown
    assert re.search(r"^genres +Which genres", cli("report", "--list").stdout, re.MULTILINE)
    assert "--out DIR" in cli("report", "--help").stdout


def test_a_failure_keeps_the_partial_notebook_and_the_last_good_report(report, cli, tmp_path):
    cells = [("markdown", "# Title"), "print('before')", "share = 1 / n", "print('after')"]
    notebook = write_notebook(tmp_path / "a.ipynb", *cells, parameters="n = 1")
    report(notebook)
    good = contents(tmp_path / "out")

    done = cli("report", "a.ipynb", "-p", "n", "0", "--out", "out", status=1)

    failed = tmp_path / "out.failed"
    assert "Cell 4 failed:\n    share = 1 / n\nZeroDivisionError: division by zero" in done.stderr
    assert str(failed / "notebook.ipynb") in done.stderr
    assert contents(tmp_path / "out") == good
    assert printed(failed) == "before\n"
    assert run_record(failed)["error"]["cell"] == 4
    assert "This run failed in cell 4" in (failed / "partial.html").read_text()

    assert not report(failed / "notebook.ipynb").error, "the kept notebook runs again, with its defaults"
    assert printed(tmp_path / "out") == "before\nafter\n"
    assert not failed.exists() and not hidden(tmp_path)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("import os; os.kill(os.getpid(), 9)", "killed by SIGKILL"),
        ("import sys; sys.exit(3)", "SystemExit: 3"),
        ("input()", "StdinNotImplementedError"),
    ],
)
def test_other_ways_to_fail(report, tmp_path, cell, cause):
    outcome = report(write_notebook(tmp_path / "a.ipynb", cell))
    assert "Cell 1 failed" in outcome.error and cause in outcome.error
    assert not (tmp_path / "out").exists()


def test_a_timeout_stops_the_cell(report, tmp_path):
    outcome = report(write_notebook(tmp_path / "a.ipynb", WAIT, parameters="wait = True"), timeout=2)
    assert "timeout of 2 s" in outcome.error
    assert run_record(tmp_path / "out.failed")["status"] == "failed"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_the_old_report_and_no_process(report, tmp_path, number):
    notebook = write_notebook(tmp_path / "a.ipynb", WAIT, parameters="wait = False")
    report(notebook)
    good = contents(tmp_path / "out")
    with started("a.ipynb", "-p", "wait", "true", "--out", "out", cwd=tmp_path) as process:
        eventually((tmp_path / "waiting").exists)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        assert process.wait(120) in (128 + number, -signal.SIGKILL)
    assert children
    eventually(lambda: all(map(is_gone, children)))
    assert contents(tmp_path / "out") == good
    assert not report(notebook).error
    assert not hidden(tmp_path)


@pytest.mark.parametrize(
    "work",
    [
        "wb.stream('sh slow.sh', input=root, files=['slow.sh'])",
        """wb.sql("ADD FILE slow.sh; SELECT TRANSFORM(1) USING 'sh slow.sh' AS a")""",
    ],
    ids=["job", "query"],
)
def test_sigterm_stops_the_running_work(wb, root, tmp_path, work):
    wb.fs.write_bytes(f"{root}/in", b"a\n")
    (tmp_path / "slow.sh").write_text(f"cd {tmp_path}; echo $$ > pid.new; mv pid.new pid; exec sleep 600\n")
    write_notebook(tmp_path / "a.ipynb", f"import workbench\nwb, root = workbench.connect(), {root!r}", work)
    with started("a.ipynb", cwd=tmp_path) as process:
        eventually(lambda: (tmp_path / "pid").exists() or process.poll() is not None, 400)
        assert process.poll() is None, process.stderr.read()
        task = psutil.Process(int((tmp_path / "pid").read_text()))
        process.terminate()
        assert process.wait(120) == 128 + signal.SIGTERM
        assert "told to stop" in process.stderr.read()
    eventually(lambda: is_gone(task))


@pytest.mark.parametrize(
    "cell",
    [
        "print('x' * size)",
        "import pandas, workbench.saving\nworkbench.saving.save(pandas.DataFrame({'a': range(size)}), 'a')",
    ],
    ids=["page", "table"],
)
def test_a_full_disk_leaves_the_old_report(report, cli, tmp_path, cell):
    report(write_notebook(tmp_path / "a.ipynb", cell, parameters="size = 1"))
    good = contents(tmp_path / "out")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    done = cli("report", "a.ipynb", "-p", "size", "900000", "--out", "out", status=1, preexec_fn=limit_file_size)
    assert "File too large" in done.stderr and "Traceback" not in done.stderr
    assert contents(tmp_path / "out") == good
    assert not hidden(tmp_path)


def test_a_cell_that_prints_without_end_is_stopped(report, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "REPORT_OUTPUT_BYTES", limits.MIB)
    outcome = report(write_notebook(tmp_path / "a.ipynb", "while True: print('x' * 1000, flush=True)"))
    assert "Cell 1 failed" in outcome.error and "over 1 MiB" in outcome.error
    assert (tmp_path / "out.failed" / "notebook.ipynb").stat().st_size < 2 * limits.MIB


@pytest.mark.parametrize("cell", ["while True: print('x' * 100_000)", "while True: display('x' * 100_000)"])
def test_endless_output_is_stopped_under_a_memory_cap(tmp_path, cell):
    notebook = write_notebook(tmp_path / "a.ipynb", cell)
    code = f"""
        from workbench.cli.report import main
        print(main([{str(notebook)!r}, "--out", {str(tmp_path / "out")!r}]))
    """
    assert run_capped(code) == "1\n"
    assert "over 128 MiB" in run_record(tmp_path / "out.failed")["error"]["cause"]


def test_modules_and_permissions_are_the_users(report, tmp_path):
    (tmp_path / "out").mkdir(0o700)
    (tmp_path / "helpers.py").write_text("print('imported')")
    report(write_notebook(tmp_path / "a.ipynb", "import helpers"))
    assert printed(tmp_path / "out") == "imported\n"
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_swap_that_is_cut_short_is_finished_by_the_next_run(tmp_path, renames):
    def publish(text):
        with local_disk.replacing(tmp_path / "out") as draft:
            draft.mkdir()
            (draft / "page").write_text(text)

    publish("old")
    if (child := os.fork()) == 0:
        rename, allowed = os.replace, iter(range(renames))
        os.replace = lambda *paths: rename(*paths) if next(allowed, None) is not None else os._exit(0)
        try:
            publish("new")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    with pytest.raises(ReportError), local_disk.replacing(tmp_path / "out"):
        raise ReportError("the next run fails")
    assert (tmp_path / "out" / "page").read_text() in ("old", "new")


def test_runs_side_by_side_leave_one_whole_report(tmp_path):
    notebook = read_notebook(write_notebook(tmp_path / "a.ipynb", "print(n)", parameters="n = 0"))
    outcomes = []
    run_all([Run(notebook=notebook, values={"n": n}, folder=tmp_path / "out") for n in range(3)], 3, outcomes.append)
    assert [outcome.error for outcome in outcomes] == [""] * 3
    assert printed(tmp_path / "out") == f"{run_record(tmp_path / 'out')['parameters']['n']}\n"
    assert not hidden(tmp_path)


@pytest.mark.parametrize("name", ["notes.txt", "index.html", "run.json", "data/a.csv"])
def test_a_folder_with_the_users_files_is_never_replaced(report, tmp_path, name):
    (tmp_path / "out" / name).parent.mkdir(parents=True)
    (tmp_path / "out" / name).write_text("{}")
    assert "which no report wrote" in report(write_notebook(tmp_path / "a.ipynb", "1")).error
    assert contents(tmp_path / "out") == {name: b"{}"}


def test_a_file_put_in_the_folder_during_the_run_survives(report, tmp_path):
    (tmp_path / "out").mkdir()
    outcome = report(write_notebook(tmp_path / "a.ipynb", "open('out/mine.txt', 'w').close()"))
    assert "'mine.txt' was put in" in outcome.error
    assert contents(tmp_path / "out") == {"mine.txt": b""}


def test_notes_beside_a_failed_run_survive_the_next_failure(report, tmp_path):
    (tmp_path / "out.failed").mkdir()
    (tmp_path / "out.failed" / "notes.txt").write_text("mine")
    assert report(write_notebook(tmp_path / "a.ipynb", "1 / 0")).page == tmp_path / "out.failed-2" / "partial.html"
    assert contents(tmp_path / "out.failed") == {"notes.txt": b"mine"}


def test_secrets_reach_the_notebook_and_no_file(report, tmp_path):
    declared = "db_password = ''\npin_token = ''\nurl = ''\ntop_n = 1"
    cells = ["print(db_password, url, len(pin_token))", "raise ValueError(db_password)"]
    values = {"db_password": 'hünter\\2"2', "pin_token": "x9z", "url": "https://me:opensesame@example.org/a"}
    outcome = report(write_notebook(tmp_path / "a.ipynb", *cells, parameters=declared), **values)

    failed = tmp_path / "out.failed"
    assert printed(failed) == "(hidden) https://me:(hidden)@example.org/a 3\n"
    assert run_record(failed)["parameters"]["top_n"] == 1
    for text in [outcome.error.encode(), *contents(failed).values()]:
        assert not re.search(rb"nter\\|x9z|opensesame", text)
