"""Reports against papermill followed by nbconvert, and every report on 25 million ratings."""

import json
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.harness import command, compare, embedded, row, timed
from workbench.reporting.notebooks import find_notebook, shipped_notebooks

PROGRAMS = Path(sys.executable).parent
PEER = "papermill, then nbconvert"
MATRIX = {"min_ratings": [20, 50, 100, 150], "top_n": [5, 10, 15]}
LARGE_ROWS = 25_000_000


def run(large: bool) -> None:
    if large:
        every_report_at_scale()
    else:
        one_report()
        batch_of_twelve()


def one_report() -> None:
    with embedded() as (_, folder):
        seconds, _ = timed(lambda: our_report(folder), repeats=1)
        row("`top_movies` in an empty home, with the load", seconds)
        compare("`top_movies`", lambda: our_report(folder), PEER, lambda: peer_report(folder, {}), same=same_results)


def batch_of_twelve() -> None:
    runs = [{"min_ratings": least, "top_n": n} for least in MATRIX["min_ratings"] for n in MATRIX["top_n"]]
    with embedded() as (wb, folder):
        wb.load_movielens()
        (folder / "batch.yaml").write_text(json.dumps({"reports": [{"notebook": "top_movies", "matrix": MATRIX}]}))

        def ours() -> list[str]:
            command("report", folder / "batch.yaml")
            names = (f"top_movies-{values['min_ratings']}-{values['top_n']}" for values in runs)
            return [line for name in names for line in results(folder / "batch" / "latest" / name / "notebook.ipynb")]

        def peer() -> list[str]:
            return [line for values in runs for line in peer_report(folder, values)]

        compare("a batch of 12 `top_movies`", ours, f"a loop over {PEER}", peer, same=same_results, repeats=1)


def every_report_at_scale() -> None:
    with embedded() as (wb, folder):
        wb.load_movielens("synthetic", rows=LARGE_ROWS)
        for name in shipped_notebooks():
            if not find_notebook(name).interactive:
                parameters = ["-p", "dataset", "synthetic", "-p", "rows", str(LARGE_ROWS)]
                seconds, cpu, peak = measured([PROGRAMS / "workbench", "report", name, *parameters], folder)
                note = f"{cpu:.0f} s of CPU; at most {peak / 2**20:,.0f} MiB in all its processes together"
                row(f"`{name}`, {LARGE_ROWS:,} ratings", seconds, note=note)


def our_report(folder: Path) -> list[str]:
    command("report", "top_movies", "--out", folder / "ours")
    return results(folder / "ours" / "notebook.ipynb")


def peer_report(folder: Path, values: dict[str, int]) -> list[str]:
    return results(papermill_report(shipped_notebooks()["top_movies"], folder, values))


def papermill_report(notebook: Path, folder: Path, values: dict[str, int]) -> Path:
    """Returns the executed notebook."""
    parameters = [word for name, value in values.items() for word in ("-p", name, str(value))]
    environment = {**os.environ, "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"}
    for arguments in (
        ["papermill", notebook, "peer.ipynb", *parameters],
        ["jupyter-nbconvert", "--to", "html", "peer.ipynb"],
    ):
        subprocess.run(arguments, cwd=folder, env=environment, check=True, capture_output=True)
    return folder / "peer.ipynb"


def results(notebook: Path) -> list[str]:
    """Each table, sentence and chart that the notebook showed, as text."""
    outputs = (output for cell in json.loads(notebook.read_text())["cells"] for output in cell.get("outputs", []))
    shown = (output["data"] for output in outputs if "data" in output)
    return ["".join(data["text/plain"]) for data in shown if "text/html" in data or "image/png" in data]


def same_results(ours: list[str], theirs: list[str]) -> bool:
    return bool(ours) and ours == theirs


def measured(arguments: list[str | Path], cwd: Path) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds, and the largest sum of resident memory over the command's processes."""
    started, cpu_before, peak = time.perf_counter(), children_cpu(), 0
    process = psutil.Popen(arguments, cwd=cwd, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(member.memory_info().rss for member in [process, *process.children(recursive=True)]))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - started, children_cpu() - cpu_before, peak


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
