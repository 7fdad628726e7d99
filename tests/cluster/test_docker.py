"""What can be checked of `docker/` without an engine. `make docker-check` runs it."""

from pathlib import Path

import yaml

from workbench.cluster.foreground import PARTS
from workbench.profiles import resolve_profile

DOCKER = Path(__file__).parents[2] / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]


def test_each_service_runs_the_role_that_it_is_named_for():
    assert {name: service["command"] for name, service in SERVICES.items()} == {
        role: f"workbench cluster run {role}" for role in {*PARTS, "lab"} - {"nodemanager"}
    }


def test_ports_are_published_on_loopback_only():
    assert {port.partition(":")[0] for service in SERVICES.values() for port in service.get("ports", ())} == {
        "127.0.0.1"
    }


def test_the_hosts_profile_matches_the_stack(monkeypatch):
    monkeypatch.setenv("WORKBENCH_CONFIG", str(DOCKER / "workbench.toml"))
    profile = resolve_profile("docker")
    published = {port.rpartition(":")[0] for service in SERVICES.values() for port in service.get("ports", ())}
    urls = [*profile.hdfs.urls, profile.yarn.resource_manager, profile.yarn.history_server]
    addresses = {*(url.removeprefix("http://") for url in urls), *profile.hdfs.hosts.values()}
    assert addresses | {f"{profile.hive.host}:{profile.hive.port}"} <= published
    assert SERVICES["lab"]["container_name"] in profile.yarn.submit
