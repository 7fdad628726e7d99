"""What `workbench cluster` does without starting anything."""

import socket

import pytest

from tests.servers.programs import free_base_port


def test_status_and_down_before_the_first_start(cli):
    assert "workbench cluster up" in cli("cluster", "status", status=1).stdout
    assert "is down" in cli("cluster", "down").stdout
    assert "no logs yet" in cli("cluster", "logs", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["logs", "../../secret"], "datanode-1"),
        (["run", "janitor"], "worker"),
        (["up", "--from", "nowhere"], "does not exist"),
        pytest.param(["up", "--nodes", "0"], "1 to 16 nodes", marks=pytest.mark.cluster),
        pytest.param(["up", "--nodes", "500"], "1 to 16 nodes", marks=pytest.mark.cluster),
        pytest.param(["up", "--base-port", "80"], "1024 to", marks=pytest.mark.cluster),
    ],
)
def test_bad_arguments_are_refused(arguments, complaint, cli):
    done = cli("cluster", *arguments, status=None)
    assert done.returncode and complaint in done.stderr


@pytest.mark.cluster
def test_a_busy_port_gets_the_fix_in_one_line(cli, home):
    base = free_base_port()
    with socket.create_server(("127.0.0.1", base + 10)):
        (line,) = cli("cluster", "up", "--base-port", str(base), status=1).stderr.splitlines()
    assert f"Port {base + 10}" in line and "HiveServer2" in line and "--base-port" in line
    assert not (home / "cluster" / "logs").exists()
