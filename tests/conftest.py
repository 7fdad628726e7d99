"""One suite for both back ends: a test that takes `wb` runs on each."""

import os
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import workbench

REPOSITORY = Path(__file__).resolve().parent.parent
CLUSTER_HOME = Path(os.environ.get("WORKBENCH_TEST_HOME", REPOSITORY / ".cache" / "test-cluster"))
CLUSTER_PORTS = 23400
STARTED_BY_TESTS = CLUSTER_HOME / "started-by-tests"
FIXTURE_MARKS = {"cluster_home": "cluster", "chromium": "browser"}

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts background commands with SIGINT ignored, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def missing_requirements():
    """For each marker whose tests cannot run here, the reason."""
    from workbench.cluster.control import missing_tools

    reasons = {"cluster": missing_tools(), "browser": None if find_chromium() else "Chromium is not on PATH."}
    return {mark: reason for mark, reason in reasons.items() if reason}


def find_chromium():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in FIXTURE_MARKS.keys() & set(item.fixturenames):
            item.add_marker(FIXTURE_MARKS[fixture])


def pytest_runtest_setup(item):
    for mark in FIXTURE_MARKS.values():
        if item.get_closest_marker(mark) and (reason := missing_requirements().get(mark)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def pytest_terminal_summary(terminalreporter):
    if terminalreporter.stats.get("skipped"):
        for mark, reason in missing_requirements().items():
            terminalreporter.write_line(f"THE {mark.upper()} TESTS WERE LEFT OUT. {reason}", yellow=True, bold=True)


def pytest_sessionfinish(session):
    if not hasattr(session.config, "workerinput") and STARTED_BY_TESTS.exists():
        from workbench.cluster.control import down

        down(CLUSTER_HOME)
        shutil.rmtree(CLUSTER_HOME)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has a home of its own, and nothing of the developer's environment."""
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("WORKBENCH_HOME", str(path))
    for name in ("WORKBENCH_PROFILE", "WORKBENCH_REQUIRED_PROFILE", "WORKBENCH_CONFIG", "PYTHONUNBUFFERED"):
        monkeypatch.delenv(name, raising=False)
    return path


@pytest.fixture(scope="session")
def cluster_home():
    """The home of a running bundled cluster, which all tests share. Don't stop or reconfigure it."""
    from workbench.cluster.control import is_running, up

    if not is_running(CLUSTER_HOME):
        if "WORKBENCH_TEST_HOME" in os.environ:
            pytest.fail(f"No cluster is up in WORKBENCH_TEST_HOME ({CLUSTER_HOME}).")
        CLUSTER_HOME.mkdir(parents=True, exist_ok=True)
        STARTED_BY_TESTS.touch()
    if STARTED_BY_TESTS.exists():
        up(CLUSTER_HOME, base_port=CLUSTER_PORTS)
    return CLUSTER_HOME


@pytest.fixture(params=["local", pytest.param("cluster", marks=pytest.mark.cluster)])
def wb(request):
    """A session on each back end in turn. Child processes inherit its home and profile."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def local(home):
    with workbench.connect("local") as session:
        yield session


@pytest.fixture
def cluster(home, cluster_home, monkeypatch):
    monkeypatch.setenv("WORKBENCH_HOME", str(cluster_home))
    monkeypatch.setenv("WORKBENCH_PROFILE", "cluster")
    with workbench.connect("cluster") as session:
        yield session


@pytest.fixture
def root():
    """A path in the file system that no other test uses."""
    return f"/tests/{uuid.uuid4().hex[:12]}"


@pytest.fixture
def database(wb):
    """A new database, current in `wb`."""
    name = f"test_{uuid.uuid4().hex[:12]}"
    wb.sql(f"CREATE DATABASE {name}")
    wb.use(name)
    return name


@pytest.fixture
def cli(tmp_path):
    """Run `workbench ...` in `tmp_path`, on the profile of the test's session. `status=None` accepts any exit."""

    def run(*arguments, status=0, **options):
        options = {"cwd": tmp_path, "text": True, "capture_output": True, **options}
        done = subprocess.run([sys.executable, "-m", "workbench", *map(os.fspath, arguments)], **options)
        assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    return run


@pytest.fixture(scope="session")
def shared_data():
    """A folder of real MovieLens releases, which their licence keeps out of this repository."""
    folder = Path(os.environ.get("WORKBENCH_TEST_DATA", REPOSITORY.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("WORKBENCH_TEST_DATA names no folder of real MovieLens releases.")
    return folder


@pytest.fixture
def chromium():
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=quiet)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    return chromium.new_page()
