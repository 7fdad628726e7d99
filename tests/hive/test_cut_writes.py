"""A write on the cluster whose client is stopped, or whose disk is full. `embedded/test_faults.py` has the other."""

import signal
import subprocess
import sys

import psutil
import pytest

from tests.servers.programs import eventually
from workbench.errors import QueryError
from workbench.storage.http import http_session

WRITES = ["INSERT OVERWRITE TABLE old", "CREATE TABLE new AS"]


@pytest.fixture
def shop(cluster, root):
    """The name of the current database, which has the one table `old`."""
    name = root.replace("/", "_").strip("_")
    cluster.fs.write_bytes(f"{root}/old/rows", b"1\n")
    cluster.sql(f"CREATE DATABASE {name} LOCATION '{root}'; USE {name}; CREATE TABLE old (n INT)")
    yield name
    cluster.sql(f"USE default; DROP DATABASE {name} CASCADE")


def tables(wb):
    return {name: wb.sql(f"SELECT * FROM {name}").n.tolist() for name in wb.sql("SHOW TABLES").tab_name}


def check_nothing_changed_and_the_next_run_works(wb):
    assert tables(wb) == {"old": [1]}
    wb.sql(f"FROM (SELECT 2 AS n) two {WRITES[0]} SELECT n; {WRITES[1]} SELECT 3 AS n")
    assert tables(wb) == {"new": [3], "old": [2]}


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=["kill", "interrupt"])
def test_clients_that_are_stopped_in_the_middle_of_their_rows(cluster, shop, tmp_path, stop):
    for number, write in enumerate(WRITES):
        mark = tmp_path / f"pid-{number}"
        (tmp_path / "half.sh").write_text(f"seq 100000; echo $$ > {mark}.new; mv {mark}.new {mark}; exec sleep 600\n")
        text = f"ADD FILE {tmp_path}/half.sh; {write} SELECT TRANSFORM (n) USING 'sh half.sh' AS (n INT) FROM old"
        with subprocess.Popen([sys.executable, "-m", "workbench", "sql", "--database", shop, "-e", text]) as client:
            try:
                eventually(lambda mark=mark: mark.exists() or client.poll() is not None)
                script = psutil.Process(int(mark.read_text()))
            finally:
                client.send_signal(stop)
        assert client.returncode != 0
        eventually(lambda script=script: not script.is_running() or script.status() == psutil.STATUS_ZOMBIE)
    check_nothing_changed_and_the_next_run_works(cluster)


def test_a_quota_that_is_used_up(cluster, shop, root):
    def set_quota(size):
        hdfs, quota = cluster.profile.hdfs, {"op": "SETQUOTA", "storagespacequota": size}
        http_session(hdfs).put(f"{hdfs.urls[0]}/webhdfs/v1{root}", params=quota).raise_for_status()

    set_quota(100_000)
    for write in WRITES:
        with pytest.raises(QueryError, match="quota"):
            cluster.sql(f"{write} SELECT n + 1 AS n FROM old")
    set_quota(-1)
    check_nothing_changed_and_the_next_run_works(cluster)
