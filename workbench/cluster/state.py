"""What the daemons keep on disk: creating it, and carrying it over when the cluster changes shape."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from zipfile import ZipFile

from workbench.cluster import site
from workbench.cluster.daemons import ROLES, Launcher
from workbench.cluster.layout import Layout, write_whole
from workbench.errors import ClusterError


def prepare_daemon(launcher: Launcher, daemon: str) -> None:
    """Call only while the daemon is stopped."""
    layout = launcher.layout
    shutil.rmtree(layout.directory / "tmp" / daemon, ignore_errors=True)
    if daemon == "namenode":
        main = [ROLES[daemon].main_class, "-D", f"dfs.namenode.name.dir=file://{_draft(layout, 'namenode')}"]
        _create_once(launcher, daemon, "namenode", [*main, "-format", "-nonInteractive"])
    elif daemon == "hiveserver":
        _create_metastore(launcher)
        _relocate_tables(launcher)


def _draft(layout: Layout, name: str) -> Path:
    return layout.java_directory / "data" / f"{name}.new"


def _create_once(launcher: Launcher, daemon: str, name: str, main: Sequence[str]) -> None:
    """`main` fills a draft, so that an interrupted first start leaves nothing half made."""
    draft = _draft(launcher.layout, name)
    if not draft.with_name(name).exists():
        shutil.rmtree(draft, ignore_errors=True)
        _run_tool(launcher, daemon, main)
        draft.rename(draft.with_name(name))


def _create_metastore(launcher: Launcher) -> None:
    """Hive's own creation on first use leaves tables out."""
    model = launcher.layout.java_directory / "tmp" / "hiveserver" / "package.jdo"
    with ZipFile(next(launcher.runtime.directory.glob("hive-exec-*.jar"))) as jar:
        jar.extract(model.name, model.parent)
    properties = {
        "ConnectionURL": f"jdbc:derby:{_draft(launcher.layout, 'metastore')};create=true",
        "ConnectionDriverName": "org.apache.derby.jdbc.EmbeddedDriver",
        "ConnectionUserName": "APP",
        "ConnectionPassword": "mine",
        "identifierFactory": "datanucleus1",
        "rdbms.useLegacyNativeValueStrategy": "true",
    }
    file = model.with_name("schema.properties")
    file.write_text("".join(f"datanucleus.{key}={value}\n" for key, value in properties.items()))
    main = ["org.datanucleus.store.schema.SchemaTool", "-create", "-props", str(file), str(model)]
    _create_once(launcher, "hiveserver", "metastore", main)


def _relocate_tables(launcher: Launcher) -> None:
    """The metastore names the NameNode in each location, and its old port may be another cluster's by now."""
    record = launcher.layout.directory / "data" / "metastore-namenode"
    current = f"hdfs://{launcher.layout.address('namenode')}"
    if record.exists() and (previous := record.read_text()) != current:
        tool = "org.apache.hadoop.hive.metastore.tools.metatool.HiveMetaTool"
        _run_tool(launcher, "hiveserver", [tool, "-updateLocation", current, previous])
    write_whole(record, current)


def _run_tool(launcher: Launcher, daemon: str, main: Sequence[str]) -> None:
    process = launcher.spawn(daemon, launcher.command(daemon, main=main), detached=True)
    try:
        status = process.wait()
    except BaseException:
        process.kill()
        raise
    if status:
        raise ClusterError(f"The files of {daemon} could not be set up. See {launcher.layout.log(daemon)}.")


def retire_nodes(layout: Layout) -> None:
    """Give the first DataNode the blocks of those that no longer run. Call only while all are stopped."""
    data = layout.directory / "data"
    first = data / "datanode-1"
    for retired in data.glob("datanode-*"):
        if int(retired.name.partition("-")[2]) <= layout.nodes:
            continue
        for checksums in retired.rglob("blk_*.meta"):
            _adopt_block(checksums, first / checksums.parent.relative_to(retired))
        for block_list in first.glob("current/*/current/replicas"):
            block_list.unlink()
        shutil.rmtree(retired)


def _adopt_block(checksums: Path, folder: Path) -> None:
    """A block is `blk_ID` beside `blk_ID_GENERATION.meta`. The later generation wins."""
    block, _, generation = checksums.stem.rpartition("_")
    held = list(folder.glob(f"{block}_*.meta"))
    if not checksums.with_name(block).exists() or any(
        int(path.stem.rpartition("_")[2]) >= int(generation) for path in held
    ):
        return
    folder.mkdir(parents=True, exist_ok=True)
    for path in (*held, folder / block):
        path.unlink(missing_ok=True)
    # Linked, and the checksums last, so that an interrupted move is finished by the next one.
    for name in (block, checksums.name):
        (folder / name).hardlink_to(checksums.with_name(name))


def spread_blocks(launcher: Launcher) -> None:
    """Files from when there was one node get their second copy, so that they too outlast a lost node."""
    copies = str(site.replication(launcher.layout))
    _run_tool(launcher, "namenode", ["org.apache.hadoop.fs.FsShell", "-setrep", copies, "/"])
