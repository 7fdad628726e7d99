"""The package works away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

REPOSITORY = Path(__file__).parent.parent


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def assert_reports(program, folder, **options):
    run(program, "report", "top_movies", "--out", folder / "run", cwd=folder, **options)
    best = pd.read_parquet(folder / "run" / "top_movies.parquet").iloc[0]
    assert (best["title"], best["ratings"]) == ("Godfather, The", 200)


def test_the_wheel_holds_all_that_a_report_needs(tmp_path):
    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, REPOSITORY)
    environment = {**os.environ, "PYTHONPATH": str(site)}
    where = "import workbench.shipped as s; print(s.notebooks_dir())"
    assert run(sys.executable, "-c", where, cwd=tmp_path, env=environment).strip() == str(site / "workbench/notebooks")
    assert_reports(site / "bin" / "workbench", tmp_path, env=environment)


@pytest.mark.exhaustive
@pytest.mark.timeout(1800)
def test_an_install_from_a_git_url_into_an_empty_environment(tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", f"git+{REPOSITORY.as_uri()}")
    assert_reports(tmp_path / "venv/bin/workbench", tmp_path)
