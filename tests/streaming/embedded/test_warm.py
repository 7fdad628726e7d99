"""Function stages are forked from processes that outlast a job. No job may be able to tell."""

import atexit
import json
import os
import random
import signal
import site
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil
import pytest

import workbench
from tests.servers.programs import eventually
from tests.streaming.scripts import write
from tests.streaming.test_faults import has_ended
from workbench.errors import JobError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere each task is a new interpreter.")


@pytest.fixture
def answers(local, tmp_path, monkeypatch):
    """What `question()` gives in each of several map tasks."""
    monkeypatch.chdir(tmp_path)
    for number in range(4):
        local.fs.write_bytes(f"/in/{number}", b"x\n")

    def ask(question, **options):
        job = local.stream(lambda line: ("answer", [question()]), input="/in", reducers=0, **options)
        return [json.loads(line.partition("\t")[2])[0] for line in job.head()]

    return ask


def test_the_same_processes_serve_each_job_until_the_session_closes(local, answers):
    servers = set(answers(lambda: os.getppid()))
    assert len(servers - {os.getpid()}) == 2
    assert set(answers(lambda: os.getppid())) == servers
    local.close()
    assert not any(map(psutil.pid_exists, servers))


def test_a_task_finds_what_a_new_interpreter_would(answers):
    def surroundings():
        folder = os.getcwd()
        paths = [path.replace(folder, "") for path in dict.fromkeys([*sys.path, tempfile.gettempdir()])]
        names = sorted(os.environ.keys() - {"COLD"})
        return paths, names, sorted(os.listdir("/proc/self/fd")), hasattr(workbench, "connect"), sys.argv[1:]

    assert answers(surroundings) == answers(surroundings, env={"COLD": "1"})


def test_nothing_of_one_job_reaches_the_next(answers):
    def leave_traces():
        import side

        os.environ["LEFT"] = json.left = side.NAME
        return side.NAME

    def traces():
        return [os.environ.get(name) for name in ("LEFT", "secret")], hasattr(json, "left"), "side" in sys.modules

    for name in ("first", "second"):
        side = write("side.py", f"NAME = {name!r}")
        assert answers(leave_traces, files=side, conf={"secret": "x"}) == [name] * 4
    assert answers(traces) == [[[None, None], False, False]] * 4


def test_tasks_differ_where_they_would_on_a_cluster(local, answers):
    assert len(set(answers(lambda: hash("text")))) > 1
    assert len(set(answers(lambda: random.random()))) == 4
    job = local.stream_frames(lambda frame: frame.assign(line=np.random.rand()), input="/in")
    assert len(set(job.head())) == 4


def test_what_an_interpreter_reads_as_it_starts_is_honoured(answers):
    assert len(set(answers(lambda: hash("text"), env={"PYTHONHASHSEED": "1"}))) == 1
    assert set(answers(lambda: time.timezone, conf={"TZ": "XXX-3"})) == {-3 * 3600}
    assert set(answers(lambda: __import__("socket").OWN, files=write("socket.py", "OWN = 7"))) == {7}


def test_exit_handlers_run_and_open_files_are_flushed(answers, tmp_path):
    def leave_open():
        json.log = open(tmp_path / "left", "a")  # noqa: SIM115
        json.log.write("x")

    answers(leave_open)
    answers(lambda: atexit.register(lambda: (tmp_path / "handled").touch()) and None)
    assert ((tmp_path / "left").read_text(), (tmp_path / "handled").exists()) == ("xxxx", True)


def test_installing_a_package_starts_new_servers(answers, tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    monkeypatch.setattr(site, "getusersitepackages", lambda: tmp_path / "site")
    before = set(answers(lambda: os.getppid()))
    (tmp_path / "site" / "new-1.0.dist-info").mkdir()
    assert before.isdisjoint(answers(lambda: os.getppid()))


def test_a_crash_is_reported_and_a_dead_server_replaced(answers):
    with pytest.raises(JobError, match="SIGKILL"):
        answers(lambda: os.kill(os.getpid(), signal.SIGKILL))
    for server in set(answers(lambda: os.getppid())) - {os.getpid()}:
        os.kill(server, signal.SIGKILL)
    assert answers(lambda: 1) == [1] * 4


def test_forks_and_threads_of_a_session_run_jobs_side_by_side(answers):
    code = """
import multiprocessing.pool, workbench
wb = workbench.connect()
def run(number):
    job = wb.stream(lambda line: ("sum", number), lambda key, values: (key, sum(values)), input="/in",
                    output=f"/out/{number}", overwrite=True)
    return job.head() == [f"sum\\t{4 * number}"]
assert run(9) and all(multiprocessing.get_context("fork").Pool(2).map(run, range(4)))
assert all(multiprocessing.pool.ThreadPool(2).map(run, range(4)))
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_killed_session_leaves_no_process(answers, tmp_path):
    started = tmp_path / "started"
    code = f"""
import os, time, workbench
def mapper(line):
    open({str(started)!r}, "w").close()
    time.sleep(600)
workbench.connect().stream(mapper, input="/in/0", mappers=1)
"""
    with subprocess.Popen([sys.executable, "-c", code]) as session:
        eventually(started.exists, 120)
        family = [process.pid for process in psutil.Process(session.pid).children(recursive=True)]
        session.kill()
    assert len(family) >= 3
    eventually(lambda: all(map(has_ended, family)), 120)
