"""Jobs on the real cluster, checked against what YARN itself says."""

import os
import signal
import subprocess
import sys
import tarfile
import uuid
from contextlib import contextmanager

import psutil
import pytest

import workbench
from tests.servers import certificates, kdc
from tests.servers.hadoop import (
    HADOOP,
    choose_profile,
    install_hadoop_script,
    private_cluster,
    sections,
    secure_web,
    writes,
)
from tests.servers.programs import eventually, free_port
from tests.servers.sshd import running_sshd
from workbench.cluster import control
from workbench.errors import JobError, ServiceError
from workbench.profiles import resolve_profile
from workbench.session import Session
from workbench.streaming.engine import TASK_COUNTERS
from workbench.streaming.yarn.rest import YarnApi, items, job_id

AWKWARD = """-=o'hara "said" `id` $(id) ${x}; 100% #1 ../a\\b\nnext é 語"""
TALKER = """\
import os, sys
print("reporter:counter:mine,tasks,1", file=sys.stderr)
print("reporter:status:half way", file=sys.stderr)
print("End of LogType:stderr é", file=sys.stderr)
for line in sys.stdin:
    print(line.strip(), os.environ.get("PACKED"), open("side file é.txt").read(), sep="\\t")
"""


@pytest.fixture
def rows(cluster, root):
    cluster.fs.write_bytes(f"{root}/in/rows", b"a\nb\nc\nd\n")
    return f"{root}/in"


@pytest.fixture
def tag():
    return uuid.uuid4().hex


@pytest.fixture
def api(cluster):
    return YarnApi(cluster.profile.yarn)


def firewall(api):
    """`hosts` that put the nodes out of reach, so that logs have to come from JobHistory."""
    closed = f"127.0.0.1:{free_port()}"
    return {node["nodeHTTPAddress"]: closed for node in items(api.cluster("nodes"), "nodes", "node")}


def processes_with(text):
    found = psutil.process_iter(["cmdline"])
    return [process for process in found if text in " ".join(process.info["cmdline"] or ())]


def test_a_job_over_ssh_with_the_clusters_own_jar_and_a_packed_python(
    cluster_home, api, rows, tag, tmp_path, monkeypatch
):
    (tmp_path / "talker.py").write_text(TALKER)
    (tmp_path / "side file é.txt").write_text("beside")
    (tmp_path / "python").write_text(f'#!/bin/sh\nPACKED=packed exec {sys.executable} "$@"\n')
    (tmp_path / "python").chmod(0o755)
    with tarfile.open(tmp_path / "tasks.tar.gz", "w:gz") as packed:
        packed.add(tmp_path / "python", "bin/python")
    hadoop = install_hadoop_script(tmp_path / "hadoop", cluster_home)
    seen = {"map": [], "reduce": []}

    @contextmanager
    def progress(label):
        yield seen.get(label, []).append

    with running_sshd(tmp_path, path=f"{hadoop.parent}:/usr/bin:/bin") as ssh:
        profile = sections(cluster_home, "hdfs", "yarn")
        profile["yarn"] |= {"streaming_command": [], "submit": ssh, "queue": "default", "environment": "tasks.tar.gz"}
        profile["yarn"] |= {"hosts": firewall(api), "conf": {"mapred.job.map.memory.mb": 512}}
        choose_profile(monkeypatch, tmp_path, profile)
        with Session(resolve_profile(), progress=progress) as wb:
            files = [tmp_path / "side file é.txt"]
            conf = {"mapreduce.job.tags": tag, "mapreduce.reduce.memory.mb": 768}
            job = wb.stream(tmp_path / "talker.py", input=rows, files=files, name=AWKWARD, conf=conf)
            assert list(wb.fs.lines(job)) == [f"{key}\tpacked\tbeside\n".encode() for key in "abcd"]

    (application,) = api.tagged(tag)
    assert (application["name"], application["queue"].removeprefix("root.")) == (AWKWARD, "default")
    spent = job.counters["org.apache.hadoop.mapreduce.JobCounter"]
    assert [spent[f"MB_MILLIS_{kind}"] / spent[f"MILLIS_{kind}"] for kind in ("MAPS", "REDUCES")] == [512, 768]
    assert (job.counters["mine"], job.counters[TASK_COUNTERS]["MAP_INPUT_RECORDS"]) == ({"tasks": 2}, 4)
    assert [(task.stage, task.input_records, task.input_file, task.status) for task in job.tasks] == [
        ("map", 3, f"{rows}/rows", "half way"),
        ("map", 1, f"{rows}/rows", "half way"),
        ("reduce", 4, None, ""),
    ]
    assert all(0 < task.elapsed < job.elapsed for task in job.tasks)
    assert list(job.logs.values()) == ["End of LogType:stderr é\n"] * 2 + [""]
    assert all(fractions[0] == 0 and fractions[-1] == 1 for fractions in seen.values())


def test_the_first_failure_of_a_script_ends_the_job_but_a_killed_task_is_tried_again(cluster, api, rows, tag, tmp_path):
    script = tmp_path / "fails.py"
    script.write_text(
        "import os, signal, time\n"
        "attempt = int(os.environ['mapreduce_task_attempt_id'][-1])\n"
        "if attempt == 0:\n    os.kill(os.getpid(), signal.SIGKILL)\n"
        "if attempt > 1:\n    time.sleep(600)\n"
        "raise ValueError(f'attempt {attempt}')\n"
    )
    with pytest.raises(JobError, match="ValueError: attempt 1") as caught:
        cluster.stream(script, input=rows, mappers=1, conf={"mapreduce.job.tags": tag})
    assert (caught.value.stage, caught.value.input_file, caught.value.exit_status) == ("mapper", f"{rows}/rows", 1)
    (application,) = api.tagged(tag)
    assert application["state"] == "KILLED"
    assert not cluster.fs.glob(f"/tmp/hadoop-yarn/staging/*/.staging/{job_id(application)}")


@pytest.mark.exhaustive
def test_a_traceback_is_found_behind_a_firewall_with_no_history_server_named(
    cluster_home, api, rows, tmp_path, monkeypatch
):
    choose_profile(monkeypatch, tmp_path, sections(cluster_home, "hdfs", "yarn") | {"hosts": firewall(api)})
    with workbench.connect() as wb, pytest.raises(JobError, match="ZeroDivisionError"):
        wb.stream("python3 -c 1/0", input=rows, mappers=1)


@pytest.mark.exhaustive
def test_a_silent_script_is_not_tried_again(cluster, api, rows, tag):
    conf = {
        "mapreduce.job.tags": tag,
        "mapreduce.task.timeout": 15_000,
        "mapreduce.task.timeout.check-interval-ms": 500,
    }
    with pytest.raises(JobError, match="nothing for 15 seconds") as caught:
        cluster.stream("sh -c 'echo $mapreduce_task_attempt_id >&2; sleep 600'", input=rows, mappers=1, conf=conf)
    assert "_m_000000_0\n" in caught.value.stderr
    assert [application["state"] for application in api.tagged(tag)] == ["KILLED"]


@pytest.mark.parametrize("attempts", [1, pytest.param(2, marks=pytest.mark.exhaustive)])
def test_a_job_gets_the_attempts_that_it_asks_for(cluster, rows, tmp_path, attempts):
    script = tmp_path / "flaky.py"
    script.write_text(
        "import os\nassert os.environ['mapreduce_task_attempt_id'][-1] == '1', 'not yet'\nprint('done')\n"
    )
    options = {"input": rows, "mappers": 1, "reducers": 0, "conf": {"mapreduce.map.maxattempts": attempts}}
    if attempts == 1:
        with pytest.raises(JobError, match="AssertionError: not yet"):
            cluster.stream(script, **options)
    else:
        assert list(cluster.fs.lines(cluster.stream(script, **options))) == [b"done\t\n"]


@pytest.mark.parametrize(
    ("setting", "status", "message"),
    [
        ("mapreduce.job.queuename=nowhere", 5, "unknown queue: nowhere\nSet `queue`"),
        ("mapreduce.map.memory.mb=900000", 1, "too little memory"),
    ],
)
def test_what_yarn_turns_down_has_hadoops_exit_status(cli, rows, root, setting, status, message):
    done = cli("stream", "-D", setting, "-mapper", "cat", "-input", rows, "-output", f"{root}/out", status=status)
    assert message in done.stderr
    assert "\tat " not in done.stderr


@contextmanager
def slow_job(rows, output, tag):
    mapper = f"sh -c 'sleep 600; echo task-{tag}'"
    options = ["-D", f"mapreduce.job.tags={tag}", "-D", "mapreduce.job.maps=1", "-mapper", mapper, "-overwrite"]
    command = [sys.executable, "-m", "workbench", "stream", *options, "-input", rows, "-output", output]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True) as client:
        try:
            yield client
        finally:
            client.terminate()


def slow_tasks(tag):
    return [process for process in processes_with(f"task-{tag}") if process.info["cmdline"][0].endswith("/sh")]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_job_outlives_its_client(cluster, api, rows, root, tag, ending):
    cluster.fs.write_bytes(f"{root}/out/part-00000", b"old\n")
    with slow_job(rows, f"{root}/out", tag) as client:
        eventually(lambda: slow_tasks(tag))
        os.killpg(client.pid, ending)
        assert client.wait() == (-ending if ending == signal.SIGKILL else 128 + ending)
    if ending == signal.SIGKILL:
        eventually(lambda: not slow_tasks(tag))
    assert not slow_tasks(tag)
    eventually(lambda: [application["state"] for application in api.tagged(tag)] == ["KILLED"])
    eventually(lambda: not processes_with(tag))
    assert cluster.fs.read_bytes(f"{root}/out/part-00000") == b"old\n"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_submission_outlives_its_client(api, rows, root, tag, ending):
    with slow_job(rows, f"{root}/out", tag) as client:
        eventually(lambda: len(processes_with(tag)) > 1)
        client.send_signal(ending)
        client.wait()
    eventually(lambda: not processes_with(tag))
    eventually(lambda: all(application["state"] == "KILLED" for application in api.tagged(tag)))


def test_a_job_killed_through_yarn_says_so(api, rows, root, tag):
    with slow_job(rows, f"{root}/out", tag) as client:
        api.kill(eventually(lambda: api.tagged(tag))[0]["id"])
        assert "was killed" in client.stderr.read()
        assert client.wait() == 1


@pytest.mark.cluster
@pytest.mark.exhaustive
def test_without_jobhistory_a_job_keeps_its_output_and_a_failure_its_traceback(home, tmp_path, monkeypatch):
    with private_cluster(home, HADOOP):
        control.stop(home, "historyserver")
        choose_profile(monkeypatch, tmp_path, sections(home, "hdfs", "yarn"))
        with workbench.connect() as wb:
            wb.fs.write_bytes("/in", b"a\n")
            with pytest.warns(UserWarning, match="no counters"):
                assert list(wb.fs.lines(wb.stream("cat", input="/in"))) == [b"a\t\n"]
            with pytest.raises(JobError, match="ZeroDivisionError"):
                wb.stream("python3 -c 1/0", input="/in")


@pytest.mark.cluster
@pytest.mark.exhaustive
def test_a_job_whose_resourcemanager_dies_fails_cleanly_and_the_next_one_works(home, tag, monkeypatch):
    with private_cluster(home, HADOOP):
        monkeypatch.setenv("WORKBENCH_PROFILE", "cluster")
        with workbench.connect() as wb:
            wb.fs.write_bytes("/in", b"a\n")
            with slow_job("/in", "/out", tag) as client:
                eventually(lambda: slow_tasks(tag))
                control.stop(home, "resourcemanager", kill=True)
                control.up(home, roles=HADOOP)
                assert "ResourceManager" in client.stderr.read()
                assert client.wait() == 1
            eventually(lambda: not slow_tasks(tag))
            assert list(wb.fs.lines(wb.stream("cat", input="/in", output="/out"))) == [b"a\t\n"]


@pytest.mark.cluster
@pytest.mark.exhaustive
def test_yarn_behind_https_and_kerberos(home, tmp_path, monkeypatch):
    """Only its web ports: a NodeManager with Kerberos inside needs Hadoop's native library, which Maven lacks."""
    issued = certificates.issue(tmp_path, "localhost")
    manager, history = free_port(), free_port()
    with kdc.running_kdc(tmp_path) as realm:
        settings = secure_web(realm, issued) | {
            "yarn.http.policy": "HTTPS_ONLY",
            "yarn.resourcemanager.webapp.https.address": f"127.0.0.1:{manager}",
            "yarn.nodemanager.webapp.https.address": "127.0.0.1:${workbench.port}",
            "mapreduce.jobhistory.http.policy": "HTTPS_ONLY",
            "mapreduce.jobhistory.webapp.https.address": f"127.0.0.1:{history}",
        }
        with private_cluster(home, HADOOP, settings=settings, java_options=realm.java_options, verify=False) as layout:
            realm.log_in(monkeypatch)
            profile = sections(home, "yarn") | {"kerberos": True, "ca_file": issued.ca_file}
            profile["hdfs"] = {"urls": f"http://localhost:{layout.port('namenode-web')}"}
            profile["yarn"]["resource_manager"] = f"https://localhost:{manager}"
            choose_profile(monkeypatch, tmp_path, profile)
            with workbench.connect() as wb:
                eventually(lambda: writes(wb.fs, "/in"))
                job = wb.stream("sh -c 'cat; echo said >&2'", input="/in", mappers=1, reducers=0)
                assert (list(wb.fs.lines(job)), list(job.logs.values())) == ([b"/in\t\n"], ["said\n"])
                with pytest.raises(JobError, match="ZeroDivisionError"):
                    wb.stream("python3 -c 1/0", input="/in")
                applications = items(YarnApi(wb.profile.yarn).cluster("apps"), "apps", "app")
                assert sorted(application["finalStatus"] for application in applications) == ["KILLED", "SUCCEEDED"]
                realm.log_out(monkeypatch)
                with pytest.raises(ServiceError, match="`kinit`"):
                    YarnApi(wb.profile.yarn).metrics()
