"""Where the workbench keeps users' data, and where it keeps downloads."""

import os
from pathlib import Path

import platformdirs

from workbench.errors import HomeError

FORMAT_VERSION = 1
_APP_NAME = "hadoop-workbench"


def home_dir() -> Path:
    """`WORKBENCH_HOME`, created on first use and refused if a newer release wrote it."""
    home = Path(os.environ.get("WORKBENCH_HOME") or platformdirs.user_data_dir(_APP_NAME)).expanduser().resolve()
    marker = home / "format-version"
    if not marker.exists():
        home.mkdir(parents=True, exist_ok=True)
        draft = home / f".format-version-{os.urandom(4).hex()}"
        draft.write_text(f"{FORMAT_VERSION}\n")
        draft.replace(marker)
    version = marker.read_text().strip()
    if version != str(FORMAT_VERSION):
        raise HomeError(
            f"{home} is in format {version!r}, and this release opens format {FORMAT_VERSION}. "
            "Upgrade to a newer workbench, or point WORKBENCH_HOME at another folder. Nothing was changed."
        )
    return home


def cache_dir() -> Path:
    """Downloads, shared between homes. Anything in it can be fetched again."""
    return platformdirs.user_cache_path(_APP_NAME, ensure_exists=True)
