"""The `cluster` profile: how a client reaches the bundled cluster."""

import json
from pathlib import Path

from workbench.cluster.layout import Layout
from workbench.cluster.processes import running_daemons
from workbench.errors import ServiceError
from workbench.settings import HdfsSettings, HiveSettings, Profile, YarnSettings

STREAMING = "org.apache.hadoop.streaming.HadoopStreaming"
FS_SHELL = "org.apache.hadoop.fs.FsShell"


def bundled_profile(home: Path) -> Profile:
    layout = Layout.stored(home)
    return Profile(
        name="cluster",
        hdfs=HdfsSettings(urls=(layout.url("namenode"),)),
        yarn=YarnSettings(
            resource_manager=layout.url("resourcemanager"),
            history_server=layout.url("historyserver"),
            streaming_command=client_command(home, STREAMING),
        ),
        hive=HiveSettings(host=layout.host("hiveserver"), port=layout.port("hiveserver")),
    )


def client_command(home: Path, main_class: str) -> tuple[str, ...]:
    """Runs one of Hadoop's own clients against the cluster, as `hadoop CLASS` would."""
    layout = Layout.stored(home)
    # Open ports would prove nothing: after a crash they may be another home's cluster.
    if not client_file(layout).exists() or not (layout.distributed or running_daemons(layout)):
        raise ServiceError("The bundled cluster is not running. Start it with `workbench cluster up`.")
    return (*json.loads(client_file(layout).read_text()), main_class)


def client_file(layout: Layout) -> Path:
    return layout.directory / "tmp" / "client.json"
