"""One report: a notebook and its parameters in, a folder out."""

import dataclasses
import os
import shutil
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from workbench.errors import ReportError, WorkbenchError
from workbench.reporting import facts, folders, secrets
from workbench.reporting.notebooks import Notebook
from workbench.saving import REPORT_DIR_VARIABLE
from workbench.storage import local_disk

PAGE, FAILURE_PAGE, NOTEBOOK = "index.html", "partial.html", "notebook.ipynb"


@dataclass(frozen=True, kw_only=True)
class Run:
    notebook: Notebook
    values: Mapping[str, Any]
    """As `Notebook.checked` returns them."""
    folder: Path
    """Absolute, with no links in it."""
    cwd: Path = field(default_factory=Path.cwd)
    timeout: float | None = None


@dataclass(frozen=True)
class Outcome:
    run: Run
    seconds: float
    page: Path | None
    error: str = ""


class _NotPublished(ReportError):
    """Raised to keep the run's folder from being replaced. The partial run is in `kept`."""

    def __init__(self, message: str, kept: Path) -> None:
        super().__init__(message)
        self.kept = kept


def run_all(runs: Sequence[Run], jobs: int, finished: Callable[[Outcome], None]) -> None:
    """Make `jobs` reports at a time. An interrupt or SIGTERM stops them, waits for them, and is raised again."""
    stop = threading.Event()

    def work(run: Run) -> None:
        if not stop.is_set():
            finished(_attempt(run, stop))

    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = [pool.submit(work, run) for run in runs]
            while wait(futures, timeout=0.5).not_done:  # Woken now and then, as another thread may get the signal.
                pass
        finally:
            stop.set()
    for future in futures:
        future.result()


def _attempt(run: Run, stop: threading.Event) -> Outcome:
    started = time.monotonic()
    page: Path | None
    try:
        _make_report(run, stop)
        page, problem = run.folder / PAGE, ""
    except _NotPublished as error:
        page, problem = error.kept / (PAGE if (error.kept / PAGE).exists() else FAILURE_PAGE), str(error)
    except (WorkbenchError, OSError) as error:
        page, problem = None, str(error)
    return Outcome(run, time.monotonic() - started, page, problem)


def _make_report(run: Run, stop: threading.Event) -> None:
    folders.check_replaceable(run.folder)
    with local_disk.replacing(run.folder) as draft:
        draft.mkdir()
        with suppress(FileNotFoundError):
            shutil.copymode(run.folder, draft)  # A folder that was private stays private.
        problem = _fill(draft, run, stop)
        if not problem and (stranger := folders.stranger_in(run.folder)):
            problem = f"{stranger!r} was put in {run.folder} during the run, so that folder was left alone."
        if problem:
            failed = folders.failure_folder(run.folder)
            with local_disk.replacing(failed) as kept:
                draft.rename(kept)
            raise _NotPublished(problem, failed)
    if ((failed := folders.failure_folder(run.folder)) / folders.RUN_FILE).exists():
        local_disk.discard(failed)


def _fill(draft: Path, run: Run, stop: threading.Event) -> str:
    """Write the run's files, and return what went wrong, if anything."""
    from workbench.reporting.kernel import running_kernel

    started_at, started = datetime.now(UTC), time.monotonic()
    with running_kernel(run.cwd, {REPORT_DIR_VARIABLE: str(draft)}) as kernel, kernel.watched(stop, run.timeout):
        # Imported late, so that it overlaps with the kernel's start.
        import nbformat

        from workbench.reporting.execution import execute
        from workbench.reporting.pages import report_page

        document, failure = execute(run.notebook, run.values, kernel)
    parameters = {name: parameter.default for name, parameter in run.notebook.parameters.items()} | dict(run.values)
    page = FAILURE_PAGE if failure else PAGE
    record = {
        "notebook": run.notebook.name,
        "title": run.notebook.title,
        "status": "failed" if failure else "succeeded",
        "error": failure and dataclasses.asdict(failure),
        "started_at": started_at.isoformat(timespec="seconds"),
        "parameters": secrets.public(parameters),
        **facts.take_recorded(draft, os.environ.get("WORKBENCH_PROFILE") or "local"),
        "versions": facts.versions(),
        "timings": {"seconds": round(time.monotonic() - started, 3), "cells": facts.cell_timings(document)},
    }
    record = secrets.without_secrets(record, parameters)
    record["files"] = sorted({*folders.files_in(draft), NOTEBOOK, page, folders.RUN_FILE})
    folders.write_text(draft / NOTEBOOK, nbformat.v4.writes(document) + "\n")
    folders.write_text(draft / page, report_page(document, record, run.notebook.path.parent))
    folders.write_text(draft / folders.RUN_FILE, folders.json_text(record))
    return secrets.without_secrets(str(failure or ""), parameters)
