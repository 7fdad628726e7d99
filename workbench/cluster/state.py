"""What the daemons keep on disk: creating it, and carrying it over to other ports."""

import shutil
from collections.abc import Callable
from pathlib import Path

from workbench.cluster.daemons import Launcher
from workbench.cluster.layout import write_whole
from workbench.cluster.roles import ROLES


def prepare_daemon(launcher: Launcher, daemon: str) -> None:
    """Call only while the daemon is stopped."""
    layout = launcher.layout
    shutil.rmtree(layout.directory / "tmp" / daemon, ignore_errors=True)
    if daemon == "namenode":
        _create_once(launcher, "namenode", _format_namespace)
    elif daemon == "hiveserver":
        _create_once(launcher, "metastore", _create_metastore)
        _relocate_tables(launcher)


def _create_once(launcher: Launcher, name: str, fill: Callable[[Launcher, Path], None]) -> None:
    """Through a draft, so that an interrupted first start leaves nothing half made."""
    folder = launcher.layout.java_directory / "data" / name
    if not folder.exists():
        draft = folder.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        fill(launcher, draft)
        draft.rename(folder)


def _format_namespace(launcher: Launcher, draft: Path) -> None:
    main = [ROLES["namenode"].main_class, "-D", f"dfs.namenode.name.dir=file://{draft}", "-format", "-nonInteractive"]
    launcher.run_tool("namenode", main)


def _create_metastore(launcher: Launcher, draft: Path) -> None:
    """Hive's own creation on first use leaves tables out."""
    model = launcher.layout.java_directory / "tmp" / "hiveserver" / "package.jdo"
    write_whole(model, launcher.runtime.read("hive-exec", model.name).decode())
    properties = {
        "ConnectionURL": f"jdbc:derby:{draft};create=true",
        "ConnectionDriverName": "org.apache.derby.jdbc.EmbeddedDriver",
        "ConnectionUserName": "APP",
        "ConnectionPassword": "mine",
        "identifierFactory": "datanucleus1",
        "rdbms.useLegacyNativeValueStrategy": "true",
    }
    file = model.with_name("schema.properties")
    file.write_text("".join(f"datanucleus.{key}={value}\n" for key, value in properties.items()))
    main = ["org.datanucleus.store.schema.SchemaTool", "-create", "-props", str(file), str(model)]
    launcher.run_tool("hiveserver", main)


def _relocate_tables(launcher: Launcher) -> None:
    """The metastore names the NameNode in each location, and its old port may be another cluster's by now."""
    record = launcher.layout.directory / "data" / "metastore-namenode"
    current = f"hdfs://{launcher.layout.address('namenode')}"
    if record.exists() and (previous := record.read_text()) != current:
        tool = "org.apache.hadoop.hive.metastore.tools.metatool.HiveMetaTool"
        launcher.run_tool("hiveserver", [tool, "-updateLocation", current, previous])
    write_whole(record, current)
