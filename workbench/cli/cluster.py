"""`workbench cluster`: the bundled Hadoop and Hive."""

import functools
import os
import sys
from collections import deque
from pathlib import Path

import click

from workbench.cluster import control, foreground, health, jars
from workbench.cluster.layout import Layout
from workbench.cluster.roles import ROLES, daemon_names, role_of
from workbench.errors import ClusterError, UsageError
from workbench.home import home_dir
from workbench.jupyter.lab import open_lab
from workbench.jupyter.progress import progress_bar

_RUNNABLE = (*foreground.PARTS, "lab")


@click.group()
def command() -> None:
    """Start, stop and inspect the bundled Hadoop and Hive."""


@command.command()
@click.option("--nodes", type=int, metavar="N", help="DataNode and NodeManager pairs. Default: as before, at first 1.")
@click.option(
    "--base-port", type=int, metavar="PORT", help="Use ports from here up, or Hadoop's own for 0. Remembered."
)
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Take the jars from here, not from Maven.",
)
def up(nodes: int | None, base_port: int | None, source: Path | None) -> None:
    """Start what is not running, and wait until each service answers."""
    layout = control.up(home_dir(), nodes=nodes, base_port=base_port, source=source, progress=progress_bar)
    print(f"The cluster is up, with {_nodes(layout.nodes)}. Use it with `--profile cluster`.")
    for role in ("namenode", "resourcemanager", "historyserver", "hiveserver"):
        print(f"  {ROLES[role].title:<17}{_link(layout, role)}")


@command.command()
def down() -> None:
    """Stop the services and any running task. Files and tables are kept."""
    control.down(home_dir())
    print("The cluster is down. Its files and tables are kept.")


@command.command()
def status() -> None:
    """Show each service. The exit status is 0 only if all of them answer."""
    home = home_dir()
    layout, found = Layout.stored(home), control.status(home)
    for name, pid, problem in found:
        title = " ".join([ROLES[role_of(name)].title, *name.split("-")[1:]])
        link = "" if problem == control.NOT_RUNNING else _link(layout, name)
        print(f"{title:<17}{problem or 'up':<15} {f'pid {pid}' if pid else '':<12}{link}".rstrip())
    ailing = [daemon for daemon in found if daemon.problem]
    if not ailing:
        storing, computing = health.live_datanodes(layout), health.live_nodemanagers(layout)
        print(f"\nThe cluster is up. HDFS has {_nodes(storing)} and YARN has {_nodes(computing)}.")
    elif all(daemon.problem == control.NOT_RUNNING for daemon in found):
        print("\nThe cluster is down. Start it with `workbench cluster up`.")
    elif not layout.distributed:
        fix = "workbench cluster down; workbench cluster up" if ailing[0].pid else "workbench cluster up"
        print(f"\n`workbench cluster logs {ailing[0].name}` may say why. `{fix}` brings it back.")
    sys.exit(1 if ailing else 0)


@command.command()
@click.argument("service", required=False)
@click.option("--lines", "-n", type=click.IntRange(0), default=40, help="How many of the last lines. Default: 40.")
def logs(service: str | None, lines: int) -> None:
    """Show the end of the logs: all, a role's, or those of one daemon such as datanode-2."""
    layout = Layout.stored(home_dir())
    names = daemon_names(layout)
    chosen = [name for name in names if service is None or service.lower() in (name, role_of(name))]
    if not chosen:
        raise UsageError(f"There is no service {service!r}. The services are: {', '.join(names)}.")
    paths = [path for path in map(layout.log, chosen) if path.exists()]
    if not paths:
        raise ClusterError("There are no logs yet. Start the cluster with `workbench cluster up`.")
    for path in paths:
        print(f"==> {path} <==")
        with path.open(errors="replace") as log:
            sys.stdout.writelines(deque(log, lines))


@command.command()
@click.option(
    "--to", "target", type=click.Path(file_okay=False, path_type=Path), help="Also copy them here, for `up --from DIR`."
)
def fetch(target: Path | None) -> None:
    """Download Hadoop's and Hive's jars, and check their hashes."""
    cached = jars.fetch(progress=progress_bar)
    if target:
        jars.export(target)
    print(f"{len(jars.all_pinned())} jars are in {target or cached}.")


@command.command(epilog=f"The roles are: {', '.join(_RUNNABLE)}.")
@click.argument("role")
def run(role: str) -> None:
    """Run one role in the foreground, once the services that it needs answer."""
    if role not in _RUNNABLE:
        raise UsageError(f"There is no role {role!r}. The roles are: {', '.join(_RUNNABLE)}.")
    home, announce = home_dir(), functools.partial(print, file=sys.stderr)
    if role != "lab":
        sys.exit(foreground.run(home, role, announce))
    foreground.join_as_client(home, announce)
    os.environ["WORKBENCH_PROFILE"] = "cluster"
    # A port that is published from a container does not reach its loopback.
    open_lab(None, ["--ip=0.0.0.0", "--no-browser"] if Layout.stored(home).distributed else [])


def _nodes(count: int) -> str:
    return "1 node" if count == 1 else f"{count} nodes"


def _link(layout: Layout, daemon: str) -> str:
    return f"jdbc:hive2://{layout.address(daemon)}" if daemon == "hiveserver" else f"{layout.url(daemon)}/"
