"""The bundled cluster's start, and a job on it against the same jars with Hadoop's default settings."""

import os
import statistics
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import harness
from workbench.cluster import control, patches, site
from workbench.cluster.layout import free_base_port
from workbench.cluster.profile import STREAMING, bundled_profile
from workbench.cluster.roles import ROLES
from workbench.cluster.runtime import hadoop_command, prepare_runtime, write_overlay
from workbench.session import Session
from workbench.shipped import job_script

MAPPER, REDUCER = (job_script(f"film_ratings_{stage}.py") for stage in ("mapper", "reducer"))


def run(large: bool) -> None:
    with private_home() as tuned, private_home() as stock:
        control.up(tuned, base_port=free_base_port())
        if not large:
            time_warm_start(tuned)
        control.up(
            stock, base_port=free_base_port(), roles=ROLES.keys() - {"hiveserver"}, settings=stock_settings(stock)
        )
        time_job(tuned, stock, rows=1_000_000 if large else 100_000)


@contextmanager
def private_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        try:
            yield Path(folder)
        finally:
            control.down(Path(folder))


def time_warm_start(home: Path) -> None:
    environment = {**os.environ, "WORKBENCH_HOME": str(home)}
    seconds = []
    for _ in range(3):
        control.down(home)
        seconds.append(harness.timed(lambda: harness.command("cluster", "up", env=environment), repeats=1)[0])
    harness.row("Warm `workbench cluster up`", statistics.median(seconds))


def time_job(tuned: Path, stock: Path, rows: int) -> None:
    java, _, class_path, _ = hadoop_command(STREAMING)
    client = [java, "-Dhadoop.root.logger=INFO,console", "-cp", f"{class_path}:{stock}/cluster/conf", STREAMING]
    stages = ["-files", f"{MAPPER},{REDUCER}", "-mapper", Path(MAPPER).name, "-reducer", Path(REDUCER).name]
    with Session(bundled_profile(tuned)) as ours, Session(bundled_profile(stock)) as theirs:
        ratings = ours.load_movielens("synthetic", rows=rows).ratings
        theirs.fs.write_bytes("/ratings", b"".join(map(ours.fs.read_bytes, ours.fs.ls(ratings))))

        def our_job() -> bytes:
            return ours.fs.read_bytes(f"{ours.stream(MAPPER, REDUCER, input=ratings).output}/part-00000")

        def their_job() -> bytes:
            output = f"/{uuid.uuid4()}"
            subprocess.run([*client, *stages, "-input", "/ratings", "-output", output], check=True, capture_output=True)
            return theirs.fs.read_bytes(f"{output}/part-00000")

        case = f"Job on YARN, {rows:,} rows"
        harness.compare(case, our_job, "Hadoop's default settings", their_job, same=bytes.__eq__)


def stock_settings(home: Path) -> site.Settings:
    """Only what it takes to run on loopback: no short waits, no class archive, no JVM options, Apache's sleeps."""
    overlay = home / "loopback.jar"
    write_overlay(overlay, prepare_runtime(), patches.LOOPBACK)
    _, _, class_path, _ = hadoop_command(STREAMING)
    hosts = f"-Djdk.net.hosts.file={home}/cluster/conf/hosts"
    return {
        **dict.fromkeys([*site.SHORT_WAITS, "yarn.app.mapreduce.am.command-opts", "yarn.app.mapreduce.am.resource.mb"]),
        "mapreduce.application.classpath": f"{overlay}:{class_path}",
        "yarn.app.mapreduce.am.admin-command-opts": hosts,
        "mapreduce.admin.map.child.java.opts": hosts,
        "mapreduce.admin.reduce.child.java.opts": hosts,
    }
