"""What `run.json` says of a run, and the foot of its page repeats."""

import json
import platform
from collections import defaultdict
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from workbench.saving import FACTS_FILE

_PACKAGES = ("hadoop-workbench", "papermill", "pandas", "pyarrow", "duckdb", "matplotlib", "pyhive", "hdfs")


def take_recorded(folder: Path, default_profile: str) -> dict[str, Any]:
    """What the notebook's sessions noted through `saving.record`. Their log is removed."""
    log = folder / FACTS_FILE
    noted: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for line in log.read_text(encoding="utf-8").splitlines() if log.exists() else []:
        with suppress(ValueError):  # A full disk or a killed kernel can cut the last line short.
            kind, facts = json.loads(line)
            if kind == "job" or facts not in noted[kind]:
                noted[kind].append(facts)
    log.unlink(missing_ok=True)
    return {
        "profile": ", ".join(profile["name"] for profile in noted["profile"]) or default_profile,
        "back_end": ", ".join(profile["back_end"] for profile in noted["profile"]) or None,
        "headline": " ".join(finding["headline"] for finding in noted["finding"]) or None,
        "data": noted["data"],
        "jobs": noted["job"],
        "tables": list({table["name"]: table for table in noted["table"]}.values()),
    }


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def cell_timings(document: Any) -> list[dict[str, Any]]:
    """Cells are numbered as a failure numbers them."""
    added = {"injected-parameters", "papermill-error-cell-tag"}
    cells = (cell for cell in document.cells if not added & set(cell.metadata.get("tags", ())))
    return [
        {"cell": number, "seconds": round(cell.metadata.papermill["duration"], 3)}
        for number, cell in enumerate(cells, 1)
        if cell.cell_type == "code" and cell.metadata.papermill["duration"] is not None
    ]
