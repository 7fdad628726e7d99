"""Build the image, start a throwaway stack with two workers, and run the report inside it and from the host.

`make docker-check` runs this. COMPOSE names the command, if that is not `docker compose`. With `--no-build` it uses
the image that is there.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import requests

from workbench.cluster.health import settles

HERE = Path(__file__).resolve().parent
COMPOSE = [
    *shlex.split(os.environ.get("COMPOSE", "docker compose")),
    "-p",
    "workbench-check",
    "-f",
    HERE / "compose.yaml",
]
START_SECONDS = 600


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True)


def start(workers: int) -> None:
    run(*COMPOSE, "up", "--detach", "--scale", f"worker={workers}")
    status = [*COMPOSE, "exec", "-T", "lab", "workbench", "cluster", "status"]
    ready = f"HDFS has {workers + 1} nodes and YARN has {workers} node"
    if not settles(lambda: ready not in subprocess.run(status, capture_output=True, text=True).stdout, START_SECONDS):
        run(*COMPOSE, "logs", "--tail", "30")
        sys.exit("The stack did not come up.")


def report_on_host(profile: str, folder: Path) -> pd.DataFrame:
    run(sys.executable, "-m", "workbench", "report", "top_movies", "--profile", profile, "--out", folder / profile)
    return saved_table(folder / profile)


def saved_table(folder: Path) -> pd.DataFrame:
    return pd.read_parquet(next(folder.rglob("top_movies.parquet")))


def check(folder: Path) -> None:
    expected = report_on_host("local", folder)
    start(workers=2)
    run(*COMPOSE, "exec", "-T", "lab", "workbench", "report", "top_movies", "--out", "/tmp/inside")
    run(*COMPOSE, "cp", "lab:/tmp/inside", folder / "inside")
    pd.testing.assert_frame_equal(saved_table(folder / "inside"), expected)

    applications = requests.get("http://127.0.0.1:8088/ws/v1/cluster/apps", timeout=60).json()["apps"]["app"]
    assert {application["applicationType"] for application in applications} == {"MAPREDUCE", "TEZ"}
    assert requests.get("http://127.0.0.1:8888/api/contents", timeout=60).status_code == 403, "Jupyter wants no token"

    # The data set loaded above must outlast its containers, and a worker that does not come back.
    run(*COMPOSE, "down")
    start(workers=1)
    pd.testing.assert_frame_equal(report_on_host("docker", folder), expected)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(WORKBENCH_HOME=f"{folder}/home", WORKBENCH_CONFIG=str(HERE / "workbench.toml"))
        if "--no-build" not in sys.argv:
            run(*COMPOSE, "build")
        try:
            check(Path(folder))
        finally:
            run(*COMPOSE, "down", "--volumes")
    print("The report is the same embedded, inside the stack and from the host.")


if __name__ == "__main__":
    main()
