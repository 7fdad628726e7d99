"""Interrupts, and a server that stops, stalls or forgets the session."""

import gzip
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from tests.capped import run_capped
from tests.servers.hive import hive_at, running_hive
from tests.servers.programs import eventually, is_open
from workbench.errors import QueryError, ServiceError


def waiting_script(tmp_path):
    """A command that records its process id and then waits, and a function that gives the process."""
    pid_file = tmp_path / "pid"
    command = f'sh -c "echo $$ > {pid_file}.new; mv {pid_file}.new {pid_file}; exec sleep 600"'
    return command, lambda: psutil.Process(int(eventually(lambda: pid_file.exists() and pid_file.read_text())))


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_an_interrupt_cancels_the_query_and_keeps_the_session(cluster, tmp_path):
    command, started = waiting_script(tmp_path)
    fractions, shown = [], threading.Event()

    @contextmanager
    def progress(label):
        yield lambda fraction: (fractions.append(fraction), shown.set())

    def interrupt():
        script = started()
        shown.wait(120)
        os.kill(os.getpid(), signal.SIGINT)
        return script

    with hive_at(cluster.profile.hive, cluster, progress) as hive, ThreadPoolExecutor() as pool:
        hive.sql("CREATE TEMPORARY TABLE kept AS SELECT 7 AS n")
        shown.clear()
        script = pool.submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            hive.sql(f"SELECT TRANSFORM (n) USING '{command}' AS m FROM kept")
        assert eventually(lambda: has_ended(script.result()))
        assert hive.sql("SELECT sum(n) AS total FROM kept").total.tolist() == [7]
    assert fractions and all(0 <= fraction <= 1 for fraction in fractions)


def test_a_script_does_not_outlive_a_killed_client(cluster, tmp_path):
    command, started = waiting_script(tmp_path)
    (tmp_path / "wait.sh").write_text(f"exec {command}\n")
    statements = f"ADD FILE {tmp_path}/wait.sh; SELECT TRANSFORM (1) USING 'wait.sh' AS n"
    with subprocess.Popen([sys.executable, "-m", "workbench", "sql", "-e", statements]) as client:
        try:
            script = started()
        finally:
            client.kill()
    assert eventually(lambda: has_ended(script))


@pytest.mark.cluster
def test_a_server_that_is_killed_and_then_stalls(local, tmp_path):
    (tmp_path / "rows").mkdir()
    (tmp_path / "rows" / "part-0").write_text("1\n2\n")
    command, started = waiting_script(tmp_path)
    with running_hive(tmp_path / "hive", {}) as server, hive_at(server.settings(), local) as hive:
        hive.sql(f"""
            CREATE DATABASE shop; USE shop; SET my.setting=on; SET hivevar:floor=2;
            CREATE TABLE log (n INT);
            CREATE TABLE hidden (n INT);
            CREATE TEMPORARY TABLE hidden (n INT);
            CREATE TEMPORARY EXTERNAL TABLE outside (n INT) LOCATION '{tmp_path}/rows';
            CREATE TEMPORARY MACRO twice(n INT) n * 2;
        """)
        with ThreadPoolExecutor() as pool:
            script = pool.submit(lambda: (started(), server.process.kill())[0])
            with pytest.raises(ServiceError, match=r"stopped or dropped the connection.*not sent again"):
                hive.sql(f"INSERT INTO log SELECT TRANSFORM (n) USING '{command}' AS m FROM outside")
        assert eventually(lambda: has_ended(script.result()))
        eventually(lambda: not is_open(server.binary_port))
        with pytest.raises(ServiceError, match="port is closed"):
            hive.sql("SELECT 1")

        with ThreadPoolExecutor() as pool:
            restart = pool.submit(server.start)
            starting = eventually(lambda: server.process)
            starting.suspend()
            try:
                with pytest.raises(ServiceError, match="on this machine is still starting"):
                    hive.sql("SELECT 1")
            finally:
                starting.resume()
            restart.result()
        assert hive.sql("SELECT twice(n) AS n FROM outside WHERE n >= ${floor}").n.tolist() == [4]
        assert hive.sql("SET my.setting")["set"].tolist() == ["my.setting=on"]
        assert hive.sql("SELECT * FROM log").empty
        with pytest.raises(QueryError, match=r"temporary table shop\.hidden was lost"):
            hive.sql("SELECT * FROM hidden")
        hive.sql("DROP TABLE hidden")
        assert hive.sql("SELECT * FROM hidden").empty

        with hive_at(server.settings(timeout=3), local) as impatient:
            eventually(lambda: answers(impatient))
            server.process.suspend()
            try:
                with pytest.raises(ServiceError, match="did not answer within 3 s"):
                    impatient.sql("SELECT 1")
            finally:
                server.process.resume()
            assert eventually(lambda: answers(impatient))


def answers(hive):
    try:
        return hive.sql("SET my.key=1; SET my.key") is not None
    except ServiceError:
        return False


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("width", "gib", "refusal"),
    [(1, 2, "20,000,000 rows"), (999, 4, "2,147,483,648 bytes"), (999, 1.5, "does not fit")],
)
def test_a_huge_table_is_refused_under_a_memory_cap(cluster, root, width, gib, refusal):
    ten_megabytes = gzip.compress((b"x" * width + b"\n") * (10**7 // (width + 1)))
    cluster.fs.write_bytes(f"{root}/rows.gz", ten_megabytes * 250)
    code = f"""
        wb = workbench.connect()
        wb.sql("CREATE TEMPORARY EXTERNAL TABLE huge (line STRING) LOCATION '{root}'")
        with pytest.raises(workbench.LimitError, match={refusal!r}):
            wb.sql("SELECT * FROM huge")
        print(len(wb.sql("SELECT * FROM huge LIMIT 7")))
    """
    assert run_capped(code, gib=gib) == "7\n"


def test_a_query_that_fails_beside_a_script_ends(cluster, root):
    cluster.fs.write_bytes(f"{root}/numbers", b"".join(b"%d\n" % number for number in range(100_000)))
    cluster.sql(f"CREATE TEMPORARY EXTERNAL TABLE numbers (n INT) LOCATION '{root}'")
    with pytest.raises(QueryError, match="assertion failed"):
        cluster.sql("SELECT TRANSFORM (n, assert_true(n < 50000)) USING 'cat' AS a, b FROM numbers")
    with pytest.raises(QueryError, match="ended before it had read its input"):
        cluster.sql("SELECT TRANSFORM (n) USING 'head -1' AS a FROM numbers")
