"""Running a batch into a dated folder, and keeping its index, its `latest` link and its earlier folders in order."""

import fcntl
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from workbench.errors import ReportError
from workbench.reporting import folders, secrets
from workbench.reporting.batch_file import Batch, Entry
from workbench.reporting.pages import GENERATOR, batch_page
from workbench.reporting.run import PAGE, Outcome, Run, run_all
from workbench.storage import local_disk
from workbench.storage.swapping import DRAFT_PREFIX

LATEST, BATCH_FILE = "latest", "batch.json"
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d{6}\.\d{3}Z")


class OverlapError(ReportError):
    exit_status = os.EX_TEMPFAIL


def run_batch(batch: Batch, finished: Callable[[Outcome], None]) -> dict[str, Any]:
    """Run every entry, whichever of them fail, and return what `batch.json` says."""
    out = batch.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    with _only_batch_in(out):
        _check_ours(out)
        started_at, started = datetime.now(UTC), time.monotonic()
        folder = out / f"{started_at:%Y-%m-%dT%H%M%S}.{started_at.microsecond // 1000:03}Z"
        rows = {entry.name: _row(entry) for entry in batch.entries}
        record: dict[str, Any] = {
            "title": batch.title,
            "folder": folder.name,
            "status": "running",
            "started_at": started_at.isoformat(timespec="seconds"),
            "runs": list(rows.values()),
        }
        with local_disk.replacing(folder) as draft:
            draft.mkdir()
            folders.write_text(draft / BATCH_FILE, folders.json_text(record))

        def note(outcome: Outcome) -> None:
            rows[outcome.run.folder.name].update(_result(outcome, folder))
            finished(outcome)

        record["status"] = "stopped"
        try:
            run_all([_run(entry, folder, batch.path.parent) for entry in batch.entries], batch.jobs, note)
            record["status"] = "failed" if any(row["error"] for row in rows.values()) else "succeeded"
        finally:
            record["seconds"] = round(time.monotonic() - started, 3)
            _conclude(folder, record, batch.keep)
    return record


def _run(entry: Entry, folder: Path, cwd: Path) -> Run:
    return Run(notebook=entry.notebook, values=entry.values, folder=folder / entry.name, cwd=cwd, timeout=entry.timeout)


def _row(entry: Entry) -> dict[str, Any]:
    return {
        "name": entry.name,
        "notebook": entry.notebook.name,
        "title": entry.notebook.title,
        "parameters": secrets.public(entry.values),
        "status": "not run",
        **dict.fromkeys(["seconds", "page", "headline", "error"]),
    }


def _result(outcome: Outcome, folder: Path) -> dict[str, Any]:
    return {
        "status": "failed" if outcome.error else "succeeded",
        "seconds": round(outcome.seconds, 3),
        "page": outcome.page and str(outcome.page.relative_to(folder)),
        "headline": folders.read_json(outcome.run.folder / folders.RUN_FILE).get("headline"),
        "error": outcome.error or None,
    }


@contextmanager
def _only_batch_in(out: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it leaves no file, and ends with the process however that ends."""
    descriptor = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OverlapError(f"Another batch is already running in {out}, so this one did not start.") from None
        yield
    finally:
        os.close(descriptor)


def _check_ours(out: Path) -> None:
    index, latest = out / PAGE, out / LATEST
    other_page = index.exists() and (GENERATOR.encode() not in index.read_bytes() or (out / folders.RUN_FILE).exists())
    other_link = os.path.lexists(latest) and not (latest.is_symlink() and _STAMP.fullmatch(os.readlink(latest)))
    if other_page or other_link:
        taken = index if other_page else latest
        raise ReportError(f"{taken} was not made by a batch, which would replace it. Give --out another folder.")


def _conclude(folder: Path, record: dict[str, Any], keep: int) -> None:
    out = folder.parent
    _publish(folder / PAGE, batch_page(record))
    _publish(folder / BATCH_FILE, folders.json_text(record))
    if record["status"] == "succeeded":
        link = folder / f"{DRAFT_PREFIX}{LATEST}"
        link.symlink_to(folder.name)
        link.replace(out / LATEST)
    earlier = sorted((path for path in out.iterdir() if path != folder and _is_batch(path)), reverse=True)
    for old in earlier[keep - 1 :]:
        if old != (out / LATEST).resolve() and _holds_only_runs(old):
            local_disk.discard(old)
    history = [folders.read_json(path / BATCH_FILE) for path in earlier if path.exists()]
    _publish(out / PAGE, batch_page(record, prefix=f"{folder.name}/", history=history))


def _publish(path: Path, text: str) -> None:
    with local_disk.replacing(path) as draft:
        folders.write_text(draft, text)


def _is_batch(path: Path) -> bool:
    return bool(_STAMP.fullmatch(path.name)) and folders.read_json(path / BATCH_FILE).get("folder") == path.name


def _holds_only_runs(folder: Path) -> bool:
    return all(
        child.name in (PAGE, BATCH_FILE, *folders.LEFT_BY_VIEWERS)
        or child.name.startswith(DRAFT_PREFIX)
        or (child.is_dir() and not folders.stranger_in(child))
        for child in folder.iterdir()
    )
