"""Timing two ways of doing one thing, side by side."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import workbench
from workbench.home import home_dir
from workbench.session import Session

Action = Callable[[], Any]
USERS_HOME = str(home_dir())


def timed(action: Action, repeats: int = 3) -> tuple[float, Any]:
    """The median wall time, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = action()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def compare(
    case: str,
    ours: Action,
    peer_name: str,
    peer: Action,
    *,
    same: Callable[[Any, Any], bool],
    repeats: int = 3,
) -> None:
    """Time both in turn, so that a change in load hits both, and print a row if `same` accepts their results."""
    rounds = [(timed(ours, 1), timed(peer, 1)) for _ in range(repeats)]
    (_, our_result), (_, peer_result) = rounds[-1]
    if not same(our_result, peer_result):
        raise AssertionError(f"{case}: our result differs from that of {peer_name}")
    our_seconds, peer_seconds = (statistics.median(run[side][0] for run in rounds) for side in (0, 1))
    row(case, our_seconds, peer_name, peer_seconds)


def row(case: str, seconds: float, peer_name: str = "", peer_seconds: float | None = None, note: str = "") -> None:
    against = "| |" if peer_seconds is None else f"| {peer_seconds:.3g} | {peer_seconds / seconds:.2f}x"
    print(f"| {case} | {seconds:.3g} | {peer_name} {against} | {note} |", flush=True)


def command(*arguments: str | os.PathLike[str], **options: Any) -> bytes:
    """Run `workbench ...` and return what it prints."""
    program = Path(sys.executable).with_name("workbench")
    return subprocess.run([program, *arguments], check=True, stdout=subprocess.PIPE, **options).stdout


@contextmanager
def embedded() -> Iterator[tuple[Session, Path]]:
    """A session in a new home, which child processes inherit, and a folder for the peer's files."""
    with (
        tempfile.TemporaryDirectory(prefix="benchmark-") as folder,
        _environment(f"{folder}/home", "local"),
        workbench.connect() as session,
    ):
        yield session, Path(folder)


@contextmanager
def cluster() -> Iterator[Session]:
    """A session on the bundled cluster, which must be up in `WORKBENCH_HOME`."""
    with _environment(USERS_HOME, "cluster"), workbench.connect() as session:
        yield session


@contextmanager
def _environment(home: str, profile: str) -> Iterator[None]:
    with mock.patch.dict(os.environ, WORKBENCH_HOME=home, WORKBENCH_PROFILE=profile):
        yield
