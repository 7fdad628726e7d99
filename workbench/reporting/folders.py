"""The folders that runs leave. Only a folder that holds nothing but one of our runs is ever replaced or removed."""

import itertools
import json
import os
from pathlib import Path
from typing import Any

from workbench.errors import ReportError

RUN_FILE = "run.json"
LEFT_BY_VIEWERS = (".DS_Store", "Thumbs.db", ".ipynb_checkpoints")


def failure_folder(folder: Path) -> Path:
    """Where a failed run goes: in place of the last one, unless someone has put a file of their own there."""
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    candidates = (folder.with_name(f"{folder.name}.failed{suffix}") for suffix in suffixes)
    return next(path for path in candidates if not (path.is_file() or path.is_symlink() or stranger_in(path)))


def files_in(folder: Path) -> list[str]:
    found = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
    return sorted(str(path) for path in found if not set(path.parts) & set(LEFT_BY_VIEWERS))


def read_json(path: Path) -> dict[str, Any]:
    """Nothing, if the file is missing or is not a JSON object."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return document if isinstance(document, dict) else {}


def json_text(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False, default=repr, skipkeys=True) + "\n"


def write_text(path: Path, text: str) -> None:
    """A file name that is not UTF-8 can reach a report as a parameter, and must not stop it."""
    path.write_text(text, encoding="utf-8", errors="replace")


def stranger_in(folder: Path) -> str | None:
    """The name of something in `folder` that the run there, if any, did not write."""
    try:
        identity = folder.stat().st_ino
        stranger = _first_unlisted(folder)
        swapped = folder.stat().st_ino != identity  # By a run beside this one, while we looked.
    except FileNotFoundError:
        return None
    return stranger_in(folder) if swapped else stranger


def _first_unlisted(folder: Path) -> str | None:
    ours = read_json(folder / RUN_FILE).get("files")
    ours = ours if isinstance(ours, list) else []
    top_level = {*(str(name).partition("/")[0] for name in ours), *LEFT_BY_VIEWERS}
    strangers = sorted(set(os.listdir(folder)) - top_level) or [name for name in files_in(folder) if name not in ours]
    return strangers[0] if strangers else None


def check_replaceable(folder: Path) -> None:
    if folder.is_file():
        raise ReportError(f"{folder} is a file, and a report needs a folder. Give --out another name.")
    example = f"Give --out a folder of its own, such as {folder / 'report'}."
    if stranger := stranger_in(folder):
        raise ReportError(f"{folder} holds {stranger!r}, which no report wrote, and a run replaces it whole. {example}")
    if folder.is_mount() or folder == Path.cwd():
        what = "a mount point" if folder.is_mount() else "the working directory"
        raise ReportError(f"{folder} is {what}, and a run replaces its folder whole. {example}")
