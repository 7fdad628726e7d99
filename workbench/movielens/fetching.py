"""Downloading a release's archive into the cache."""

import os
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from workbench.errors import DataError
from workbench.home import cache_dir
from workbench.limits import MIB
from workbench.movielens.releases import Release
from workbench.progress import Advance, Progress

_GROUPLENS = "https://files.grouplens.org/datasets/movielens"


def fetch(release: Release, progress: Progress) -> Path:
    """The archive's local path. Only a download with the right checksum is kept."""
    archive = f"{release.name}.zip"
    url = f"{os.environ.get('WORKBENCH_MOVIELENS_URL', _GROUPLENS).rstrip('/')}/{archive}"
    pooch.get_logger().setLevel("WARNING")
    try:
        with progress(archive) as advance:
            downloader = pooch.HTTPDownloader(progressbar=_Bar(advance), chunk_size=MIB // 4, timeout=(10, 60))
            return Path(
                pooch.retrieve(url, release.checksum, archive, cache_dir() / "movielens", downloader=downloader)
            )
    except requests.RequestException as error:
        cause, detail = f"the connection failed ({type(error).__name__})", str(error)
        if error.response is not None:
            cause = f"the server answered {error.response.status_code} {error.response.reason}"
    except ValueError as error:
        cause, detail = "its checksum is wrong, so it is damaged, another edition or a login page", str(error)
    raise DataError(
        f"Could not download {archive}: {cause}. Nothing was kept.\n"
        f"Get it another way from {_GROUPLENS}/{archive}, and pass the zip or its folder:\n"
        f'    wb.load_movielens("{release.name}", source="path/to/{archive}")\n'
        f"    workbench load {release.name} --source path/to/{archive}\n"
        'The data set "ml-sample" needs no download.',
        detail=detail,
    )


@dataclass
class _Bar:
    """The part of tqdm's interface that pooch calls."""

    advance: Advance
    total: int = 0
    received: int = 0

    def update(self, size: int) -> None:
        self.received += size
        self.advance(min(1, self.received / self.total) if self.total else 0)

    def reset(self) -> None:
        self.received = 0

    def close(self) -> None:
        self.advance(1)
