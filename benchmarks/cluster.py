"""The bundled cluster's start, and a job on it against the same jars with Hadoop's default settings."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from benchmarks import harness
from workbench.cluster import control, patches, site
from workbench.cluster.layout import Layout, free_base_port
from workbench.cluster.profile import STREAMING, bundled_profile
from workbench.cluster.runtime import hadoop_command, prepare_runtime, write_overlay
from workbench.session import Session
from workbench.shipped import job_script

MAPPER, REDUCER = (job_script(f"film_ratings_{stage}.py") for stage in ("mapper", "reducer"))
HADOOP_ROLES = ("namenode", "datanode", "resourcemanager", "nodemanager", "historyserver")


def run(large: bool) -> None:
    rows = 1_000_000 if large else 100_000
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder, private_homes(Path(folder)) as (ours, stock):
        control.up(ours, base_port=free_base_port())
        if not large:
            time_warm_start(ours)
        control.up(stock, base_port=free_base_port(), roles=HADOOP_ROLES, settings=stock_settings(stock))
        with Session(bundled_profile(ours)) as our_session, Session(bundled_profile(stock)) as stock_session:
            ratings = our_session.load_movielens("synthetic", rows=rows).ratings
            stock_session.load_movielens("synthetic", rows=rows)
            stock_client = hadoop_command(STREAMING)
            stock_client[2] += f":{stock}/cluster/conf"
            stock_client.insert(1, "-Dhadoop.root.logger=WARN,console")
            outputs = (f"/output-{number}" for number in count())

            def submit(session: Session, client: list[str]) -> bytes:
                output = next(outputs)
                stages = ["-mapper", Path(MAPPER).name, "-reducer", Path(REDUCER).name]
                arguments = ["-files", f"{MAPPER},{REDUCER}", *stages, "-input", ratings, "-output", output]
                subprocess.run([*client, *arguments], check=True, capture_output=True)
                return session.fs.read_bytes(f"{output}/part-00000")

            def stream() -> bytes:
                return our_session.fs.read_bytes(
                    f"{our_session.stream(MAPPER, REDUCER, input=ratings).output}/part-00000"
                )

            harness.compare(
                f"Job on YARN, {rows:,} rows, `wb.stream`",
                stream,
                "Hadoop's default settings",
                lambda: submit(stock_session, stock_client),
                same=bytes.__eq__,
            )


@contextmanager
def private_homes(folder: Path) -> Iterator[list[Path]]:
    homes = [folder / "ours", folder / "stock"]
    try:
        yield homes
    finally:
        for home in homes:
            control.down(home)


def time_warm_start(home: Path) -> None:
    seconds = []
    for _ in range(3):
        control.down(home)
        seconds.append(harness.timed(lambda: harness.command("cluster", "up", env=in_home(home)), 1)[0])
    harness.row("Warm `workbench cluster up`", sorted(seconds)[1])


def in_home(home: Path) -> dict[str, str]:
    return {**os.environ, "WORKBENCH_HOME": str(home)}


def stock_settings(home: Path) -> site.Settings:
    """Only what it takes to run on loopback: no short waits, no class archive, no JVM options, Apache's sleeps."""
    layout = Layout(home)
    layout.directory.mkdir(parents=True)
    overlay = layout.directory / "loopback.jar"
    write_overlay(overlay, prepare_runtime(), patches.LOOPBACK)
    hosts = f"-Djdk.net.hosts.file={layout.directory}/conf/hosts"
    return {
        **dict.fromkeys([*site.SHORT_WAITS, "yarn.app.mapreduce.am.command-opts", "yarn.app.mapreduce.am.resource.mb"]),
        "mapreduce.application.classpath": f"{overlay}:{hadoop_command(STREAMING)[2]}",
        "yarn.app.mapreduce.am.admin-command-opts": hosts,
        "mapreduce.admin.map.child.java.opts": hosts,
        "mapreduce.admin.reduce.child.java.opts": hosts,
    }
