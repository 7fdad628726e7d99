import json
import signal
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.capped import run_capped
from tests.reporting.drafts import is_gone, printed, started, write_notebook
from tests.servers.programs import eventually
from workbench import ReportError, WorkbenchError
from workbench.reporting.batch import run_batch
from workbench.reporting.batch_file import read_batch

NIGHTLY = Path(__file__).parents[2] / "reports" / "nightly.yaml"
CLEAN = """\
title: Café
timeout: 2m
parameters:
  code: 007
reports:
  - notebook: a.ipynb
    matrix:
      n: [1, 2]
      word: [no, null]
"""
CELL = """\
import pathlib, time
if word == 'wait':
    pathlib.Path(f'waiting-{n}').touch()
    time.sleep(600)
print(code, 2 // n)
"""


@pytest.fixture
def write(tmp_path):
    write_notebook(tmp_path / "a.ipynb", CELL, parameters="code = ''\nn = 1\nword: str | None = None")

    def write(content):
        (tmp_path / "b.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "b.yaml"

    return write


def dated(out):
    return sorted(path for path in out.iterdir() if path.name[0].isdigit())


def statuses(folder):
    return {run["name"]: run["status"] for run in json.loads((folder / "batch.json").read_text())["runs"]}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN + "keep:\n",
        f"# A title\n\n---\n{CLEAN}\n\n".replace("\n", "  \n"),
        CLEAN.replace("007", "'007'").replace("[1, 2]", "\n        - 1\n        - 2").replace("2m", "120"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_runs(write, content):
    batch = read_batch(write(content), {})
    assert batch.title == "Café"
    assert [(entry.name, entry.timeout, entry.values) for entry in batch.entries] == [
        (f"a-{n}-{word}", 120, {"code": "007", "n": n, "word": word}) for n in (1, 2) for word in ("no", None)
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("  code", "\tcode"), "line 4.*not tabs"),
        (CLEAN.replace("title: ", "title:\xa0"), "no-break spaces"),
        (CLEAN.replace("Café", "Alien: 3"), "line 1.*put quotes around"),
        (CLEAN.replace("code: ", "code:"), "a space after each colon"),
        (CLEAN.replace("timeout", "Timeout"), "Did you mean 'timeout'"),
        (CLEAN.replace("matrix", "matrx"), "report 1: .*Did you mean 'matrix'"),
        (CLEAN.replace("word:", "wrd:"), "Did you mean 'word'"),
        (CLEAN.replace("code", "cod"), "Did you mean 'code'"),
        (CLEAN.replace("[1, 2]", "1, 2"), "n needs a list"),
        (CLEAN.replace("[1, 2]", "[1, two]"), "n takes a whole number"),
        (CLEAN.replace("a.ipynb", "z.ipynb"), "no notebook 'z.ipynb'"),
        (CLEAN + "title: Again\n", "line 10: 'title' is given twice"),
        (CLEAN + "keep: 0\n", "`keep` takes a whole number above 0"),
        ("", "`reports` must be a list"),
        ("- a.ipynb", "must hold `name: value` lines"),
        ("reports: !!python/object/apply:os.getcwd []", "line 1"),
    ],
)
def test_a_bad_file_gets_its_cause(write, content, message):
    with pytest.raises(WorkbenchError, match=f"b.yaml.*{message}"):
        read_batch(write(content), {})


@given(position=st.integers(0, len(CLEAN)), cut=st.integers(0, 8), text=st.text("[]{}:,-?&*!|~#'\n\t a0", max_size=4))
def test_a_damaged_file_is_read_or_refused(write, position, cut, text):
    try:
        assert read_batch(write(CLEAN[:position] + text + CLEAN[position + cut :]), {}).entries
    except WorkbenchError as error:
        assert "b.yaml" in str(error)


@given(words=st.lists(st.text() | st.sampled_from(["../x", "a", "A", "a.failed", "é" * 300]), min_size=1, max_size=5))
def test_any_values_give_distinct_safe_folder_names(write, words):
    text = json.dumps({"reports": [{"notebook": "a.ipynb", "matrix": {"code": words}}]}, ensure_ascii=True)
    names = [entry.name for entry in read_batch(write(text), {}).entries]
    assert len({name.casefold() for name in names}) == len(words)
    assert all(name[0] == "a" and "/" not in name and len(name.encode()) < 200 for name in names)


def test_a_huge_matrix_is_refused_at_once(write):
    many = list(range(1000))
    path = write(f"reports: [{{notebook: a.ipynb, matrix: {{n: {many}, code: {many}, word: {many}}}}}]")
    code = f"""
        from workbench.cli.report import main
        with pytest.raises(workbench.LimitError) as refusal:
            main([{str(path)!r}])
        print(refusal.value)
    """
    assert "1,000 runs" in run_capped(code, gib=0.5)


def test_the_command_line_overrides_the_file(write):
    assert [entry.values["n"] for entry in read_batch(write(CLEAN), {"n": "5"}).entries] == [5, 5]


def test_the_shipped_batch_is_valid():
    batch = read_batch(NIGHTLY, {})
    assert (len(batch.entries), batch.out) == (12, NIGHTLY.with_suffix(""))


def test_from_cron_one_failure_stops_no_other_run(write, cli, tmp_path, home):
    path = write("reports: [{notebook: a.ipynb, parameters: {code: 007}, matrix: {n: [0, 1, 2]}}]")

    done = cli("report", path, "--jobs", "2", status=1, cwd="/", env={"WORKBENCH_HOME": str(home)}, input="")

    (folder,) = dated(tmp_path / "b")
    assert "2 of 3 reports succeeded" in done.stdout and "ZeroDivisionError" in done.stderr
    assert statuses(folder) == {"a-0": "failed", "a-1": "succeeded", "a-2": "succeeded"}
    assert printed(folder / "a-1") == "007 2\n"
    index = (tmp_path / "b" / "index.html").read_text()
    assert f"{folder.name}/a-2/index.html" in index and f"{folder.name}/a-0.failed/partial.html" in index
    assert not (tmp_path / "b" / "latest").is_symlink()


def test_latest_moves_only_on_success_and_retention_spares_it(write, tmp_path):
    path, out = write("keep: 1\nreports: [a.ipynb]"), tmp_path / "b"

    def run(n):
        return out / run_batch(read_batch(path, {"n": n}), lambda outcome: None)["folder"]

    annotated = run("1")
    (annotated / "a" / "notes.txt").write_text("mine")
    good, _, failed = run("2"), run("0"), run("0")
    assert (out / "latest").resolve() == good
    assert dated(out) == [annotated, good, failed]
    newest = run("1")
    assert dated(out) == [annotated, newest]
    assert printed(out / "latest" / "a") == " 2\n"


@pytest.mark.parametrize("name", ["index.html", "latest"])
def test_the_users_own_index_or_latest_is_kept(write, tmp_path, name):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / name).write_text("mine")
    with pytest.raises(ReportError, match="was not made by a batch"):
        run_batch(read_batch(write("reports: [a.ipynb]"), {}), print)
    assert (tmp_path / "b" / name).read_text() == "mine"


def test_a_timeout_fails_only_its_own_run(write, tmp_path):
    path = write("reports: [{notebook: a.ipynb, timeout: 1, parameters: {word: wait}}, a.ipynb]")
    slow, quick = run_batch(read_batch(path, {}), lambda outcome: None)["runs"]
    assert "timeout of 1 s" in slow["error"] and quick["status"] == "succeeded"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, "stopped"), (signal.SIGKILL, "running")])
def test_an_overlap_is_refused_and_a_signal_frees_the_lock(write, cli, tmp_path, number, status):
    path = write("keep: 1\njobs: 2\nreports: [{notebook: a.ipynb, parameters: {word: wait}, matrix: {n: [1, 2, 3]}}]")
    with started(path, cwd=tmp_path) as process:
        eventually(lambda: len(list(tmp_path.glob("waiting-*"))) == 2)
        assert "already running" in cli("report", path, status=75).stderr
        kernels = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        assert process.wait(120) != 0
    eventually(lambda: all(map(is_gone, kernels)))
    (folder,) = dated(tmp_path / "b")
    assert json.loads((folder / "batch.json").read_text())["status"] == status
    assert statuses(folder)["a-3"] == "not run"

    record = run_batch(read_batch(path, {"word": "go", "n": "1"}), lambda outcome: None)
    assert record["status"] == "succeeded"
    assert [path.name for path in dated(tmp_path / "b")] == [record["folder"]]


def test_the_files_profile_is_not_replaced_by_another(write, cli):
    done = cli("report", write("profile: cluster\nreports: [a.ipynb]"), "--profile", "local", status=1)
    assert "names the profile 'cluster'" in done.stderr
