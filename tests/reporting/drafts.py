"""Small notebooks to run, and ways to watch a run."""

import json
import subprocess
import sys
from contextlib import contextmanager

import psutil


def write_notebook(path, *cells, parameters=None):
    """A cell is code, or `(kind, source, *tags)`."""
    listed = [("code", parameters, "parameters")] if parameters is not None else []
    listed += [("code", cell) if isinstance(cell, str) else cell for cell in cells]
    document = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": []}
    for number, (kind, source, *tags) in enumerate(listed):
        unrun = {"outputs": [], "execution_count": None} if kind == "code" else {}
        cell = {"id": f"c{number}", "cell_type": kind, "source": source, "metadata": {"tags": tags}}
        document["cells"].append(cell | unrun)
    path.write_text(json.dumps(document))
    return path


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run_record(folder):
    return json.loads((folder / "run.json").read_text())


def printed(folder):
    cells = json.loads((folder / "notebook.ipynb").read_text())["cells"]
    return "".join("".join(output.get("text", "")) for cell in cells for output in cell.get("outputs", []))


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def started(*arguments, cwd):
    """`workbench report ...` in the background."""
    command = [sys.executable, "-m", "workbench", "report", *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()
