"""Each failure is provoked on real services."""

import subprocess
import sys

import pytest

from tests.servers.hadoop import HDFS, choose_profile, private_cluster, sections
from tests.servers.programs import eventually, free_port
from workbench.cluster import control
from workbench.cluster.profile import client_command
from workbench.doctor import checks
from workbench.profiles import resolve_profile


@pytest.fixture
def doctor(monkeypatch, tmp_path):
    """Gives the text of each check that fails on a profile."""

    def failures(profile, **changes):
        for key, value in changes.items():
            profile = {**profile, key: {**profile[key], **value} if key in profile else value}
        choose_profile(monkeypatch, tmp_path, profile)
        return {found.check: found.text for found in checks.examine(resolve_profile()) if found.verdict == "FAILED"}

    return failures


@pytest.fixture(scope="module")
def awkward_home(tmp_path_factory):
    """Its DataNode goes by a name that nobody knows, and its node has room for a job's master and no more."""
    home = tmp_path_factory.mktemp("awkward")
    settings = {"dfs.datanode.hostname": "datanode.invalid", "yarn.nodemanager.resource.memory-mb": 1280}
    with private_cluster(home, (*HDFS, "resourcemanager", "nodemanager"), settings=settings, verify=False):
        eventually(lambda: all(daemon.problem is None for daemon in control.status(home)[:1]))
        yield home


def test_a_healthy_profile_passes_and_keeps_nothing(wb, cli):
    report = cli("doctor").stdout
    verdicts = [line.split()[:2] for line in report.splitlines()[1:-1]]
    assert all(verdict == "ok" for verdict, _ in verdicts), report
    assert {"write", "job", "python", "query"} <= {check for _, check in verdicts}
    assert "workbench_doctor" not in wb.sql("SHOW TABLES").to_numpy()


def test_closed_ports(cli, monkeypatch, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    profile = {"hdfs": {"urls": url}, "yarn": {"resource_manager": url}, "hive": {"host": "127.0.0.1", "port": port}}
    choose_profile(monkeypatch, tmp_path, profile)
    report = cli("doctor", status=1).stdout
    for service in ("the NameNode", "the ResourceManager", "HiveServer2"):
        assert f"{service} at 127.0.0.1:{port}: the port is closed. Start" in report
    assert report.count("skipped") == 4


def test_one_services_port_given_for_another(doctor, cluster_home):
    profile = sections(cluster_home, "hdfs", "yarn")
    swapped = {"hdfs": {"urls": profile["yarn"]["resource_manager"]}}
    found = doctor(profile, **swapped, yarn={"resource_manager": profile["hdfs"]["urls"][0]})
    assert "does not answer as WebHDFS does" in found["files"]
    assert "does not answer as the ResourceManager does" in found["yarn"]


def test_permission_denied(doctor, cluster_home):
    (text,) = doctor(sections(cluster_home, "hdfs"), user="stranger").values()
    assert "Permission denied: user=stranger" in text
    assert "hdfs dfs -chown stranger /user/stranger" in text


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [
        ({"transport": "http"}, 'transport = "binary"'),
        ({"auth": "nosasl"}, "with SASL"),
        ({"tls": True}, "tls = false"),
    ],
)
def test_wrong_transport_or_authentication(doctor, cluster_home, wrong, fix):
    assert fix in doctor(sections(cluster_home, "hdfs", "hive"), hive=wrong)["hive"]


def test_no_python_on_the_nodes(doctor, cluster_home):
    text = doctor(sections(cluster_home, "hdfs", "yarn"), python="/opt/absent/python3")["python"]
    assert "no Python at `/opt/absent/python3`" in text
    assert "Fix: set `python`" in text


def test_another_python_on_the_nodes(doctor, cluster_home, monkeypatch):
    monkeypatch.setattr(checks, "OUR_PYTHON", "3.99")
    text = doctor(sections(cluster_home, "hdfs", "yarn"), python=sys.executable)["python"]
    assert f"is Python {sys.version.split()[0]}, and this is 3.99" in text


def test_too_little_memory_for_the_master(doctor, cluster_home):
    conf = {"yarn.app.mapreduce.am.resource.mb": 900_000}
    assert "too little memory" in doctor(sections(cluster_home, "hdfs", "yarn"), yarn={"conf": conf})["job"]


@pytest.mark.cluster
def test_the_faults_of_an_awkward_cluster_one_after_another(doctor, awkward_home):
    def safe_mode(action):
        admin = client_command(awkward_home, "org.apache.hadoop.hdfs.tools.DFSAdmin")
        subprocess.run([*admin, "-safemode", action], check=True, capture_output=True)

    files, jobs = sections(awkward_home, "hdfs"), sections(awkward_home, "hdfs", "yarn")
    text = doctor(files)["write"]
    assert "DataNode at datanode.invalid" in text
    assert '"datanode.invalid" =' in text

    hosts = {"datanode.invalid": "127.0.0.1"}
    eventually(lambda: "yarn" not in doctor(jobs))
    assert "too little memory: the job waits for a container" in doctor(jobs, hosts=hosts)["job"]

    safe_mode("enter")
    assert "hdfs dfsadmin -safemode leave" in doctor(files, hosts=hosts)["write"]
