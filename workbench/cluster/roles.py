"""The kinds of daemon."""

from collections.abc import Collection
from typing import NamedTuple

from workbench.cluster.layout import Layout
from workbench.errors import UsageError


class Role(NamedTuple):
    title: str
    main_class: str
    per_node: bool = False
    needs_hdfs: bool = False
    """It writes to HDFS as it starts."""


ROLES = {
    "namenode": Role("NameNode", "org.apache.hadoop.hdfs.server.namenode.NameNode"),
    "datanode": Role("DataNode", "org.apache.hadoop.hdfs.server.datanode.DataNode", per_node=True),
    "resourcemanager": Role("ResourceManager", "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"),
    "nodemanager": Role("NodeManager", "org.apache.hadoop.yarn.server.nodemanager.NodeManager", per_node=True),
    "historyserver": Role("JobHistory", "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer", needs_hdfs=True),
    "hiveserver": Role("HiveServer2", "org.apache.hive.service.server.HiveServer2", needs_hdfs=True),
}


def role_of(daemon: str) -> str:
    """A daemon is named for its role, and for its node where there is one: `namenode`, `datanode-2`."""
    return daemon.partition("-")[0]


def daemon_names(layout: Layout, roles: Collection[str] = ROLES) -> list[str]:
    if unknown := set(roles) - ROLES.keys():
        raise UsageError(f"There is no role {min(unknown)!r}. The roles are: {', '.join(ROLES)}.")
    nodes = [f"-{number}" for number in range(1, layout.nodes + 1)]
    return [name + node for name, role in ROLES.items() if name in roles for node in (nodes if role.per_node else [""])]
