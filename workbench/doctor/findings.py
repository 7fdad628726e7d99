"""What a check reports, and the fixes for failures whose own messages name none."""

import re
from dataclasses import dataclass
from typing import Literal

from workbench.errors import WorkbenchError
from workbench.settings import Profile


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: Literal["ok", "FAILED", "skipped"]
    text: str


class Fault(WorkbenchError):
    """Something that only a check looks for."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}\nFix: {fix}")


_KNOWN_FAULTS = (
    (
        r"safe mode",
        "The NameNode is in safe mode, in which it allows no writes.",
        "wait for the DataNodes to report, and free disk space if it is low; then `hdfs dfsadmin -safemode leave`.",
    ),
    (
        r"in state standby",
        "No NameNode in the profile is active.",
        "list every NameNode in `urls`; `hdfs haadmin -getAllServiceState` shows them.",
    ),
    (
        r"Failed to find datanode|could only be (written|replicated) to",
        "HDFS has no live DataNode with free space.",
        "start the DataNodes, or free their disks; `hdfs dfsadmin -report` shows them.",
    ),
    (
        r"Cannot reach a DataNode at ([^:]*)",
        "The NameNode answers, but it sends reads and writes on to a DataNode's own address.\n{said}",
        'say in the profile where that DataNode is reached from here: hosts = {{ "{match[1]}" = "HOST:PORT" }}',
    ),
    (
        r"HDFS refused /: .*(?is:<html|<!doctype|WebApplicationException|NotFoundException)",
        "The address in `urls` does not answer as WebHDFS does.",
        "give the NameNode's web port, usually 9870 (9871 with https, 50070 on Hadoop 2).",
    ),
    (
        r"Permission denied: user=",
        "{said}",
        "set `user` in the profile, or have an administrator run "
        "`hdfs dfs -mkdir -p /user/{user}` and `hdfs dfs -chown {user} /user/{user}`.",
    ),
    (
        r"OutOfMemoryError|Java heap space|beyond .{1,20} memory limit",
        "There is too little memory. {said}",
        "raise mapreduce.map.memory.mb and mapreduce.reduce.memory.mb, or hive.tez.container.size, in `conf`.",
    ),
)


def explain(error: Exception, profile: Profile) -> str:
    if isinstance(error, Fault):
        return str(error)
    said = re.sub(r"\s*`workbench doctor` names the fix\.", "", str(error))
    user = profile.hdfs.user if profile.hdfs else ""
    for pattern, cause, fix in _KNOWN_FAULTS:
        if match := re.search(pattern, f"{said}\n{getattr(error, 'detail', '')}"):
            said = str(Fault(cause.format(said=said), fix.format(user=user, match=match)))
            break
    if profile.name == "cluster" and re.search("port is closed|no live", said):
        said += "\n`workbench cluster up` restarts whatever has stopped."
    return said
