"""Whether each service really answers."""

import json
import socket
import time
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from typing import Any

from workbench.cluster.layout import Layout
from workbench.cluster.roles import role_of

_TIMEOUT_SECONDS = 20
_POLL_SECONDS = 0.1
_SILENT = "not answering"
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def problem(layout: Layout, daemon: str) -> str | None:
    """What keeps a daemon from doing its work, in a few words."""
    try:
        return _CHECKS[role_of(daemon)](layout, daemon)
    except (OSError, HTTPException, ValueError, LookupError):
        return _SILENT


def closed_port(layout: Layout, daemon: str) -> str | None:
    """The check for a service that wants credentials or TLS."""
    try:
        socket.create_connection((layout.host(daemon), layout.ports(daemon)[0]), _TIMEOUT_SECONDS).close()
    except OSError:
        return _SILENT
    return None


def settles(trouble: Callable[[], object], seconds: float) -> bool:
    """Whether `trouble` comes to report none in that time."""
    deadline = time.monotonic() + seconds
    while trouble():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def live_datanodes(layout: Layout) -> int:
    return len(_datanode_addresses(layout))


def live_nodemanagers(layout: Layout) -> int:
    return int(_get(f"{layout.url('resourcemanager')}/ws/v1/cluster/metrics")["clusterMetrics"]["activeNodes"])


def _datanode_addresses(layout: Layout) -> list[str]:
    nodes = json.loads(_bean(layout, "namenode", "NameNode,name=NameNodeInfo::LiveNodes")["LiveNodes"])
    return [node["infoAddr"] for node in nodes.values()]


def _get(url: str) -> Any:
    with _direct.open(
        urllib.request.Request(url, headers={"Accept": "application/json"}), None, _TIMEOUT_SECONDS
    ) as reply:
        return json.load(reply)


def _bean(layout: Layout, daemon: str, attribute: str) -> Any:
    return _get(f"{layout.url(daemon)}/jmx?get=Hadoop:service={attribute}")["beans"][0]


def _namenode(layout: Layout, daemon: str) -> str | None:
    # Until it is active it has not yet decided on safe mode, and claims to be out of it.
    if _bean(layout, daemon, "NameNode,name=NameNodeStatus::State")["State"] != "active":
        return "starting"
    state = _bean(layout, daemon, "NameNode,name=FSNamesystemState::FSState")["FSState"]
    return None if state == "Operational" else "in safe mode"


def _datanode(layout: Layout, daemon: str) -> str | None:
    links = json.loads(_bean(layout, daemon, "DataNode,name=DataNodeInfo::BPServiceActorInfo")["BPServiceActorInfo"])
    reported = any(link["ActorState"] == "RUNNING" for link in links)
    return None if reported and layout.address(f"{daemon}-web") in _datanode_addresses(layout) else "not registered"


def _resourcemanager(layout: Layout, daemon: str) -> str | None:
    return None if _get(f"{layout.url(daemon)}/ws/v1/cluster/info")["clusterInfo"]["state"] == "STARTED" else "starting"


def _nodemanager(layout: Layout, daemon: str) -> str | None:
    node = _get(f"{layout.url(daemon)}/ws/v1/node/info")["nodeInfo"]
    if not node["nodeHealthy"]:
        return f"unhealthy: {node['healthReport']}"
    known = _get(f"{layout.url('resourcemanager')}/ws/v1/cluster/nodes/{node['id']}")["node"]
    return None if known["state"] == "RUNNING" else "not registered"


def _historyserver(layout: Layout, daemon: str) -> str | None:
    _get(f"{layout.url(daemon)}/ws/v1/history/info")
    return closed_port(layout, daemon)


def _hiveserver(layout: Layout, daemon: str) -> str | None:
    from pyhive import hive
    from thrift.Thrift import TException
    from thrift.transport.TSocket import TSocket
    from thrift_sasl import TSaslClientTransport

    if closed_port(layout, daemon):
        return _SILENT
    connection = TSocket(layout.host(daemon), layout.port(daemon))
    connection.setTimeout(_TIMEOUT_SECONDS * 1000)
    login = hive.get_installed_sasl(host=layout.host(daemon), sasl_auth="PLAIN", username="workbench", password="-")
    try:
        with hive.Connection(thrift_transport=TSaslClientTransport(lambda: login, "PLAIN", connection)) as session:
            session.cursor().execute("SHOW DATABASES")
    except (TException, hive.Error):
        return _SILENT
    return None


_CHECKS = {
    "namenode": _namenode,
    "datanode": _datanode,
    "resourcemanager": _resourcemanager,
    "nodemanager": _nodemanager,
    "historyserver": _historyserver,
    "hiveserver": _hiveserver,
}
