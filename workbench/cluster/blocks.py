"""Keeping every HDFS block within reach when the number of nodes changes."""

import contextlib
import shutil
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from workbench.cluster import health, site
from workbench.cluster.daemons import Launcher
from workbench.cluster.layout import Layout
from workbench.cluster.profile import FS_SHELL

_CHECKSUM_FILES = "current/*/current/finalized/*/*/blk_*.meta"
_REPORT_SECONDS = 10
_COPY_SECONDS = 120


def retire_nodes(layout: Layout) -> None:
    """Give the first DataNode the blocks of those that no longer run. Call only while all are stopped."""
    retired = [folder for folder in _datanode_folders(layout) if int(folder.name.partition("-")[2]) > layout.nodes]
    _adopt(retired, layout.directory / "data" / "datanode-1")
    for folder in retired:
        shutil.rmtree(folder)


def share_blocks(layout: Layout, daemon: str) -> None:
    """Give a stopped DataNode every other's blocks, in case they don't come back. HDFS drops the spare copies."""
    own = layout.directory / "data" / daemon
    if any(own.glob("current/*/current/VERSION")):
        _adopt([folder for folder in _datanode_folders(layout) if folder != own], own)


def spread_blocks(launcher: Launcher) -> None:
    """Files from when there was one node get their second copy, so that they too outlast a lost node."""
    launcher.run_tool("namenode", [FS_SHELL, "-setrep", str(site.replication(launcher.layout)), "/"])
    health.settles(lambda: _has_lone_blocks(launcher.layout), _COPY_SECONDS)


def leave_safe_mode(launcher: Launcher) -> None:
    """Call once all DataNodes are in. A block that a power cut took will not come, and must not lock the rest away."""
    if not health.settles(lambda: health.problem(launcher.layout, "namenode"), _REPORT_SECONDS):
        launcher.run_tool("namenode", ["org.apache.hadoop.hdfs.tools.DFSAdmin", "-safemode", "leave"])


def _datanode_folders(layout: Layout) -> Iterable[Path]:
    return (layout.directory / "data").glob("datanode-*")


def _has_lone_blocks(layout: Layout) -> bool:
    """Counted on disk, since the NameNode's own figure lags."""
    copies = Counter(path.name for folder in _datanode_folders(layout) for path in folder.glob(_CHECKSUM_FILES))
    return 1 in copies.values()


def _adopt(sources: list[Path], target: Path) -> None:
    for source in sources:
        for checksums in source.glob(_CHECKSUM_FILES):
            with contextlib.suppress(FileNotFoundError):  # A running DataNode has deleted it meanwhile.
                _link_block(checksums, target / checksums.parent.relative_to(source))
        for cached_list in target.glob("current/*/current/replicas"):
            cached_list.unlink()


def _link_block(checksums: Path, folder: Path) -> None:
    """A block is `blk_ID` beside `blk_ID_GENERATION.meta`. The later generation wins."""
    block, _, generation = checksums.stem.rpartition("_")
    held = list(folder.glob(f"{block}_*.meta"))
    if any(int(path.stem.rpartition("_")[2]) >= int(generation) for path in held):
        return
    folder.mkdir(parents=True, exist_ok=True)
    for path in (*held, folder / block):
        path.unlink(missing_ok=True)
    # The checksums last, so that the next run finishes an interrupted one.
    for name in (block, checksums.name):
        (folder / name).hardlink_to(checksums.with_name(name))
