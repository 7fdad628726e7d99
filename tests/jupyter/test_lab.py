"""The lessons in real JupyterLab. Screenshots are left in each test's temporary folder."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import nbformat
import psutil
import pytest
import requests
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect

from tests.reporting.drafts import is_gone
from tests.servers.programs import eventually

PATIENCE_MS = 180_000
THEMES = {"light": "JupyterLab Light", "dark": "JupyterLab Dark"}
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture
def lab(tmp_path, page):
    settings = tmp_path / "settings" / "@jupyterlab"
    (settings / "notebook-extension").mkdir(parents=True)
    # By default only the cells in view are in the page.
    (settings / "notebook-extension" / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    (settings / "apputils-extension").mkdir()
    (settings / "apputils-extension" / "themes.jupyterlab-settings").write_text('{"adaptive-theme": true}')
    environment = {
        **os.environ,
        "JUPYTER_RUNTIME_DIR": str(tmp_path / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(settings.parent),
        "JUPYTERLAB_WORKSPACES_DIR": str(tmp_path / "workspaces"),
    }
    command = [sys.executable, "-m", "workbench", "lab", "--no-browser", "--port=0"]
    server = subprocess.Popen(command, cwd=tmp_path, env=environment)
    try:
        info = eventually(lambda: answering(tmp_path / "runtime" / f"jpserver-{server.pid}.json"))
        page.set_default_timeout(PATIENCE_MS)
        page.set_viewport_size({"width": 1200, "height": 1000})
        yield SimpleNamespace(**info, folder=tmp_path / "workbench-notebooks", process=psutil.Process(server.pid))
    finally:
        server.terminate()
        server.wait()


def answering(info_file):
    with suppress(OSError, ValueError):
        info = json.loads(info_file.read_text())
        return requests.get(f"{info['url']}api").ok and info


def menu(page, *path):
    for label in path:
        page.locator(".lm-MenuBar-itemLabel, .lm-Menu-itemLabel").get_by_text(label, exact=True).click()


def run_all(page, lab, notebook):
    page.goto(f"{lab.url}lab/tree/{notebook}?reset&token={lab.token}")
    expect(page.locator("#jp-main-statusbar")).to_contain_text("| Idle")
    menu(page, "Run", "Run All Cells")


def photograph(page, element, file):
    for scheme, theme in THEMES.items():
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        expect(element).to_be_visible()
        element.evaluate("element => element.scrollIntoView({block: 'center'})")
        page.screenshot(path=f"{file}-{scheme}.png")


def test_a_learner_opens_the_lab_and_runs_lessons(lab, page, tmp_path):
    listening = [c.laddr.ip for c in lab.process.net_connections() if c.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1"]
    assert requests.get(f"{lab.url}api/contents").status_code == 403

    page.goto(f"{lab.url}?token={lab.token}")
    photograph(page, page.get_by_role("heading", name="Welcome to the Hadoop workbench"), tmp_path / "welcome")
    outputs = page.locator(".jp-OutputArea-output")

    run_all(page, lab, "workshop/3-streaming.ipynb")
    expect(outputs.get_by_text("Not tried.")).to_have_count(2)
    expect(page.locator(".wb-flow")).to_contain_text("Shuffle")
    photograph(page, page.locator(".wb-flow"), tmp_path / "trace")
    photograph(page, outputs.filter(has_text="workshop/means").first, tmp_path / "job")

    run_all(page, lab, "workshop/4-failures.ipynb")
    expect(outputs.get_by_text("Not tried.")).to_have_count(2)
    error = outputs.filter(has_text="could not convert string to float")
    assert "late.tsv" in error.inner_text()
    assert "site-packages" not in error.inner_text()
    assert len(error.inner_text().splitlines()) < 20
    photograph(page, error, tmp_path / "error")

    run_all(page, lab, "workshop/6-hive.ipynb")
    expect(outputs.get_by_text("to try the bare calls")).to_have_count(1)
    photograph(page, outputs.locator("table", has_text="Godfather"), tmp_path / "table")
    photograph(page, outputs.locator("img"), tmp_path / "chart")


def test_a_running_job_shows_progress_and_can_be_interrupted(lab, page, tmp_path):
    slow = (
        "import os, time, workbench\n"
        "def mapper(line):\n"
        f"    open(f'{tmp_path}/{{os.getpid()}}.pid', 'w').close()\n"
        "    time.sleep(0.02)\n"
        "wb = workbench.connect()\n"
        "wb.stream(mapper, input=wb.load_movielens().ratings, output='slow')"
    )
    notebook = nbformat.read(lab.folder / "welcome.ipynb", 4)
    notebook.cells = [new_code_cell(slow)]
    nbformat.write(notebook, lab.folder / "slow.ipynb")
    run_all(page, lab, "slow.ipynb")
    bar = page.locator(".jp-OutputArea-output label", has_text="map").locator("progress")
    photograph(page, bar, tmp_path / "progress")
    tasks = eventually(lambda: [psutil.Process(int(file.stem)) for file in tmp_path.glob("*.pid")])

    menu(page, "Kernel", "Interrupt Kernel")
    expect(page.locator(".jp-OutputArea")).to_have_text("KeyboardInterrupt: The job was killed.", use_inner_text=True)
    expect(bar).to_have_count(0)
    page.screenshot(path=tmp_path / "interrupted.png")
    eventually(lambda: all(map(is_gone, tasks)))
