"""The cluster that all tests share, as users find it."""

import concurrent.futures
import contextlib

import psutil
import pytest
import requests

from workbench.cluster import control
from workbench.cluster.layout import Layout
from workbench.cluster.processes import cluster_processes

BROWSER = {"User-Agent": "Mozilla/5.0"}


@pytest.fixture
def layout(cluster_home):
    return Layout.stored(cluster_home)


def listeners_during(layout, work):
    """Each main class that listened while `work` ran, with the address."""
    seen = set()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        while concurrent.futures.wait([working], timeout=0.1).not_done:
            for process in cluster_processes(layout):
                with contextlib.suppress(psutil.Error):
                    sockets = process.net_connections("tcp")
                    seen |= {(process.cmdline()[-1], each.laddr.ip) for each in sockets if each.status == "LISTEN"}
        working.result()
    return seen


def test_every_listener_is_on_loopback_while_a_job_and_a_query_run(cluster, layout, root):
    def work():
        cluster.fs.write_bytes(f"{root}/in/words", b"b\na\nb\n")
        job = cluster.stream("cat", "uniq", input=f"{root}/in")
        table = cluster.create_table(f"words_{root[-8:]}", job, {"word": "STRING"})
        assert cluster.sql("SELECT max(word) AS last FROM %(t)s", {"t": table})["last"][0] == "b"

    seen = listeners_during(layout, work)
    assert {address for _, address in seen} == {"127.0.0.1"}
    programs = {program.rpartition(".")[2] for program, _ in seen}
    assert programs >= {"MRAppMaster", "NodeManager", "HiveServer2"}


def test_up_leaves_a_running_cluster_alone(cluster_home):
    before = control.status(cluster_home)
    control.up(cluster_home)
    assert [daemon.pid for daemon in control.status(cluster_home)] == [daemon.pid for daemon in before]


def test_status_and_logs(cluster, layout, cli):
    shown = cli("cluster", "status").stdout
    for text in ("DataNode 1", "NodeManager 1", "JobHistory", "HiveServer2", "YARN has 1 node", layout.url("namenode")):
        assert text in shown
    assert cli("cluster", "logs", "NameNode", "-n", "3").stdout.count("\n") == 4
    assert cli("cluster", "logs").stdout.count("==> ") == 6


def test_the_web_pages_work_in_a_browser(cluster, layout, root, page):
    cluster.fs.write_bytes(f"{root}/seen-in-a-browser", b"")
    page.goto(layout.url("namenode"))
    page.get_by_text("Live Nodes").wait_for()
    page.goto(f"{layout.url('namenode')}/explorer.html#{root}")
    page.get_by_text("seen-in-a-browser").wait_for()
    page.goto(layout.url("resourcemanager"))
    page.get_by_role("link", name="Nodes", exact=True).click()
    page.get_by_role("cell", name="RUNNING", exact=True).wait_for()


def test_a_foreign_web_page_can_neither_read_files_nor_start_programs(layout):
    assert requests.get(f"{layout.url('namenode')}/webhdfs/v1/?op=LISTSTATUS", headers=BROWSER).status_code == 400
    submit = f"{layout.url('resourcemanager')}/ws/v1/cluster/apps/new-application"
    assert requests.post(submit, headers=BROWSER).status_code == 400
    assert requests.post(submit).status_code == 403


@pytest.mark.parametrize("daemon", ["namenode", "datanode-1", "resourcemanager", "nodemanager-1", "historyserver"])
def test_a_browser_is_served_only_under_this_machines_names(cluster, layout, root, daemon):
    cluster.fs.write_bytes(f"{root}/private", b"text")
    read = f"/webhdfs/v1{root}/private?op=OPEN&namenoderpcaddress={layout.address('namenode')}"

    def statuses(host):
        headers = {"Host": f"{host}:{layout.port(f'{daemon}-web')}", "Accept-Language": "en"}
        paths = ["/conf", read] if daemon in ("namenode", "datanode-1") else ["/conf", "/jmx"]
        return {requests.get(layout.url(daemon) + path, headers=headers).status_code for path in paths}

    assert statuses("localhost") == statuses("127.0.0.1") == {200}
    assert statuses("pages.invalid") == statuses("127.0.0.1.pages.invalid") == {403}


def test_the_json_serde_of_the_tutorials_is_there(cluster, root):
    cluster.fs.write_bytes(f"{root}/films.json", b'{"title": "Heat"}\n')
    serde = "ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'"
    films = cluster.sql(f"CREATE TEMPORARY EXTERNAL TABLE f (title STRING) {serde} LOCATION '{root}'; SELECT * FROM f")
    assert list(films["title"]) == ["Heat"]
