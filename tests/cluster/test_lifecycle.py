"""Clusters of their own, beside the shared one, which these tests stop, kill, move and resize."""

import concurrent.futures
import contextlib
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest

import workbench
from tests.servers.programs import eventually, free_base_port
from workbench.cluster import control, health
from workbench.cluster.layout import Layout
from workbench.cluster.processes import cluster_processes, running_daemons, stop_processes
from workbench.errors import ClusterError, ServiceError

pytestmark = pytest.mark.cluster

HDFS = ("namenode", "datanode")
FILES = {f"/kept/{number}": f"{number}\n".encode() for number in range(12)}


def write_files():
    with workbench.connect("cluster") as wb:
        for path, content in FILES.items():
            wb.fs.write_bytes(path, content)


def read_files():
    with workbench.connect("cluster") as wb:
        return {path: wb.fs.read_bytes(path) for path in FILES}


def processes_of_node(layout, node):
    """Its two daemons and its containers, which all work in the node's folders."""
    for process in cluster_processes(layout):
        with contextlib.suppress(psutil.Error):
            if re.search(rf"/(datanode|nodemanager)-{node}\b", process.cwd()):
                yield process


def test_data_survives_kill_down_and_other_ports(private_home, cli):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        base = str(free_base_port())
        list(pool.map(lambda _: cli("cluster", "up", "--base-port", base), range(2)))
    layout = Layout.stored(private_home)
    assert len(cluster_processes(layout)) == 6
    write_files()
    with workbench.connect("cluster") as wb:
        job = wb.stream("cat", "cat", input="/kept", output="/sorted", mappers=1)
        wb.create_table("numbers", job, {"n": "INT"})
        wb.sql("CREATE TABLE parts (n INT) PARTITIONED BY (p INT); INSERT INTO parts PARTITION (p = 1) VALUES (7)")

    control.stop(private_home, "historyserver", kill=True)
    assert "JobHistory       not running" in cli("cluster", "status", status=1).stdout
    namenode = running_daemons(layout)["namenode"]
    cli("cluster", "up")
    assert running_daemons(layout)["namenode"] == namenode

    stop_processes(cluster_processes(layout), kill=True)
    with pytest.raises(ServiceError, match="workbench cluster up"):
        workbench.connect("cluster")
    moved = private_home.rename(private_home.with_name("moved"))
    try:
        control.up(moved, base_port=free_base_port())
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("WORKBENCH_HOME", str(moved))
            with workbench.connect("cluster") as wb:
                assert sorted(wb.sql("SELECT n FROM numbers")["n"]) == list(range(12))
                assert wb.sql("SELECT * FROM parts").to_numpy().tolist() == [[7, 1]]
    finally:
        control.down(moved)
    assert not cluster_processes(Layout.stored(moved))


def test_files_survive_a_change_in_the_number_of_nodes(private_home):
    control.up(private_home, base_port=free_base_port(), roles=HDFS)
    write_files()
    control.up(private_home, nodes=3, roles=HDFS)
    control.stop(private_home, "datanode-1", kill=True)
    layout = Layout.stored(private_home)
    eventually(lambda: health.live_datanodes(layout) == 2)
    assert read_files() == FILES

    with workbench.connect("cluster") as wb:
        wb.fs.write_bytes("/never-on-the-first-node", b"here")
    control.up(private_home, nodes=1, roles=HDFS)
    with workbench.connect("cluster") as wb:
        assert wb.fs.read_bytes("/never-on-the-first-node") == b"here"
    assert read_files() == FILES


def test_a_job_survives_losing_a_node(private_home, tmp_path):
    roles = (*HDFS, "resourcemanager", "nodemanager", "historyserver")
    layout = control.up(private_home, nodes=2, base_port=free_base_port(), roles=roles)
    started, go = tmp_path / "started", tmp_path / "go"
    mapper = tmp_path / "mapper.sh"
    mapper.write_text(f"#!/bin/sh\npwd -P >> {started}\nuntil [ -e {go} ]; do sleep 0.1; done\ncat\n")
    with workbench.connect("cluster") as wb, concurrent.futures.ThreadPoolExecutor() as pool:
        wb.fs.write_bytes("/in", b"b\na\n")
        job = pool.submit(wb.stream, str(mapper), "cat", input="/in", mappers=1)
        try:
            eventually(lambda: (job.done() and job.result()) or (started.exists() and started.read_text()))
            node = started.read_text().partition("/nodemanager-")[2][0]
            stop_processes(processes_of_node(layout, node), kill=True)
            assert [wb.fs.read_bytes("/in") for _ in range(10)] == [b"b\na\n"] * 10
        finally:
            go.touch()
        assert wb.fs.read_bytes(f"{job.result().output}/part-00000") == b"a\t\nb\t\n"
    assert {daemon.name for daemon in control.status(private_home) if daemon.problem} >= {f"nodemanager-{node}"}


def test_a_daemon_that_cannot_start_is_named_and_nothing_is_left(private_home):
    with pytest.raises(ClusterError, match=r"datanode-1 stopped: .*nonsense.*cluster logs datanode-1"):
        control.up(
            private_home, base_port=free_base_port(), roles=HDFS, settings={"dfs.datanode.handler.count": "nonsense"}
        )
    assert not cluster_processes(Layout.stored(private_home))


def test_roles_run_in_the_foreground_and_wait_for_each_other(private_home):
    layout = Layout(private_home, base_port=free_base_port())
    layout.store()
    command = [sys.executable, "-m", "workbench", "cluster", "run"]
    roles = [subprocess.Popen([*command, role], stderr=subprocess.DEVNULL) for role in ("datanode", "namenode")]
    try:
        eventually(lambda: not health.problem(layout, "namenode"))
        write_files()
    finally:
        for role in roles:
            role.terminate()
    assert [role.wait() for role in roles] == [128 + signal.SIGTERM] * 2
    assert not cluster_processes(layout)


@pytest.mark.exhaustive
def test_lost_blocks_do_not_lock_the_other_files_away(private_home):
    control.up(private_home, base_port=free_base_port(), roles=HDFS)
    write_files()
    control.down(private_home)
    for file in sorted(private_home.rglob("blk_*"))[:8]:
        file.unlink()
    control.up(private_home, roles=HDFS)
    with workbench.connect("cluster") as wb:
        wb.fs.write_bytes("/new", b"")
        assert wb.fs.read_bytes("/kept/11") == b"11\n"


@pytest.mark.exhaustive
def test_it_works_after_two_minutes_asleep(private_home):
    layout = control.up(private_home, base_port=free_base_port())
    with workbench.connect("cluster") as wb:
        wb.sql("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
        asleep = cluster_processes(layout)
        for process in asleep:
            process.suspend()
        time.sleep(120)
        for process in asleep:
            process.resume()
        wb.fs.write_bytes("/in", b"a\n")
        assert wb.fs.read_bytes(f"{wb.stream('cat', input='/in').output}/part-00000") == b"a\t\n"
        assert wb.sql("INSERT INTO t VALUES (2); SELECT sum(n) AS total FROM t")["total"][0] == 3
    assert not any(daemon.problem for daemon in control.status(private_home))


@pytest.mark.exhaustive
def test_it_starts_from_a_stick_into_a_cache_with_a_space(private_home, empty_cache, cli):
    cli("cluster", "up", "--base-port", str(free_base_port()), "--from", empty_cache)
    with workbench.connect("cluster") as wb:
        wb.fs.write_bytes("/in", b"1\n2\n")
        wb.create_table("t", wb.stream("cat", input="/in"), {"n": "INT"})
        assert wb.sql("SELECT sum(n) AS total FROM t")["total"][0] == 3


@pytest.mark.exhaustive
@pytest.mark.timeout(2 * 3600)
def test_two_thousand_queries_in_a_row(private_home):
    control.up(private_home, base_port=free_base_port())
    with workbench.connect("cluster") as wb:
        wb.sql("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
    for first in range(0, 2000, 10):
        with workbench.connect("cluster") as wb:
            for number in range(first, first + 10):
                assert wb.sql(f"SELECT sum(n) + {number} AS total FROM t")["total"][0] == number + 1
